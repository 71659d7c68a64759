from collections import Counter
from itertools import groupby

from tests.course.answers import right, wrong


@right("count_by_type")
def with_a_counter(events):
    return Counter(event.type for event in events)


@wrong("count_by_type", "never_adds")
def never_adds(events):
    return {event.type: 1 for event in events}


@wrong("count_by_type", "counts_the_last_run")
def groups_unsorted(events):
    return {kind: len(list(run)) for kind, run in groupby(events, lambda event: event.type)}


@wrong("count_by_type", "raised")
def subscripts(events):
    return Counter(event["type"] for event in events)


@wrong("count_by_type", "changed-input")
def eats_the_list(events):
    counts = Counter()
    while events:
        counts[events.pop().type] += 1
    return counts


@wrong("count_by_type", "returns-none")
def prints(events):
    print(Counter(event.type for event in events))


@wrong("count_by_type", "wrong-type")
def pairs(events):
    return Counter(event.type for event in events).most_common()


def derive(events, replace, keep=lambda message: message["content"] or message["role"] == "user"):
    surface = []
    for event in events:
        if event.surface_op == "append":
            surface.append(event)
        elif event.surface_op:
            surface = replace(surface, event, event.surface_op["start"], event.surface_op["end"])
    return [message for event in surface if keep(message := event.data.get("message", event.data))]


def splice(surface, event, start, end):
    seqs = [old.seq for old in surface]
    return surface[: seqs.index(start)] + [event] + surface[seqs.index(end) + 1 :]


@right("derive_messages")
def keeps_events(events):
    return derive(events, splice)


@wrong("derive_messages", "appends_the_replacement")
def ignores_replacement(events):
    return derive(events, lambda surface, event, start, end: [*surface, event])


@wrong("derive_messages", "puts_the_summary_last")
def summary_last(events):
    return derive(events, lambda *move: [old for old in splice(*move) if old is not move[1]] + [move[1]])


@wrong("derive_messages", "compares_seqs")
def by_number(events):
    def replace(surface, event, start, end):
        kept = [old for old in surface if not start <= old.seq <= end or old.seq == start]
        return [event if old.seq == start else old for old in kept]

    return derive(events, replace)


@wrong("derive_messages", "sends_empty_replies")
def sends_empty_replies(events):
    return derive(events, splice, keep=lambda message: True)


@wrong("derive_messages", "drops_every_empty_message")
def drops_all_empty(events):
    return derive(events, splice, keep=lambda message: message["content"])


@wrong("derive_messages", "skips_empty_replies_altogether")
def drops_empty_too_early(events):
    return derive([e for e in events if e.type != "assistant/message" or e.data["message"]["content"]], splice)


@wrong("derive_messages", "wrong-answer")
def removes_all_that_is_cited(events):
    def replace(surface, event, start, end):
        return [old for old in splice(surface, event, start, end) if old.seq not in event.source_event_seqs]

    return derive(events, replace)


@wrong("derive_messages", "sorts_around_the_gap")
def by_sides(events):
    def replace(surface, event, start, end):
        return [old for old in surface if old.seq < start] + [event] + [old for old in surface if old.seq > end]

    return derive(events, replace)


wrong("derive_messages", "wrong-answer")(lambda events: [event for event in events if event.surface_op])
wrong("derive_messages", "sends_every_surface_event")(
    lambda events: [event.data.get("message", event.data) for event in events if event.surface_op]
)
