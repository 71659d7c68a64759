import copy
import re
from collections import Counter, defaultdict
from functools import reduce

from harness import words
from harness.projections import Unit
from harness.session import Surface
from tests.course.answers import right, wrong


def unit(apply, init=dict):
    return Unit("token_usage", init, apply)


def is_billed(event):
    return event.type == "assistant/message" and "usage" in event.data


def model_of(event):
    return event.data["message"]["source"]["model"]


def add_into(totals, event):
    entry = totals.setdefault(model_of(event), {"input": 0, "output": 0})
    entry["input"] += event.data["usage"]["inputTokens"]
    entry["output"] += event.data["usage"]["outputTokens"]
    return totals


def counting(update, counts=is_billed, init=dict):
    return unit(lambda state, event: update(state, event) if counts(event) else state, init)


def add_to_copy(state, event):
    return add_into(copy.deepcopy(state), event)


def add_to_defaults(state, event):
    totals = copy.deepcopy(state)
    totals[model_of(event)]["input"] += event.data["usage"]["inputTokens"]
    totals[model_of(event)]["output"] += event.data["usage"]["outputTokens"]
    return totals


def add_counters(state, event):
    usage = Counter(input=event.data["usage"]["inputTokens"], output=event.data["usage"]["outputTokens"])
    return state | {model_of(event): dict(Counter(state.get(model_of(event))) + usage)}


ELSEWHERE = {}
right("token_usage")(counting(add_to_copy))
for says, answer in {
    "changed its input, the old state": counting(add_into),
    "shallow copy": counting(lambda state, event: add_into(dict(state), event)),
    "trip through JSON": counting(add_to_defaults, init=lambda: defaultdict(lambda: {"input": 0, "output": 0})),
    "not pure": counting(lambda state, event: copy.deepcopy(add_into(ELSEWHERE, event))),
    "not plain JSON": counting(lambda state, event: state | {model_of(event): (1, 2)}),
    "returned a copy": unit(lambda state, event: add_to_copy(state, event) if is_billed(event) else dict(state)),
    "returned None": unit(lambda state, event: add_to_copy(state, event) if is_billed(event) else None),
    "must add to them": counting(lambda state, event: state | add_into({}, event)),
    "drops the other models": counting(lambda s, event: {model_of(event): add_to_copy(s, event)[model_of(event)]}),
    "this reply has none": counting(add_to_copy, lambda event: event.type == "assistant/message"),
    "Go by the type": counting(add_to_copy, lambda event: is_billed(event) and event.surface_op == "append"),
    "No other event counts": counting(
        add_to_copy, lambda event: event.type.endswith("/message") and "usage" in (event.data or ())
    ),
    "totals of 0": counting(add_counters),
    "exact name": counting(
        lambda state, event: {name.lower(): totals for name, totals in add_to_copy(state, event).items()}
    ),
    "changed the event": counting(lambda state, event: state | {model_of(event): event.data.pop("usage")}),
    "not a reply": counting(add_to_copy, lambda event: "usage" in (event.data or ())),
    "its first reply": counting(add_to_defaults),
    '["source"]["model"]': counting(lambda state, event: state | {event.data["model"]: {}}),
    "keys of the usage": Unit(
        "token_usage",
        dict,
        counting(add_to_copy).apply,
        view=lambda state: {m: {"inputTokens": t["input"], "outputTokens": t["output"]} for m, t in state.items()},
    ),
    "should be a Unit": add_to_copy,
}.items():
    wrong("token_usage", says)(answer)


def resuming(usable, after=1, state_of=lambda unit, row: row["state"], extra=0, first=0, fold=reduce):
    def resume(unit, row, events):
        state, start = unit.init(), first
        if row and usable(row["state_version"] - unit.state_version, row["seq"] - len(events) + 1):
            state, start = state_of(unit, row), row["seq"] + after
        state = fold(unit.apply, [event for event in events if event.seq >= start], state)
        return {"state": state, "seq": len(events) - 1 + extra, "state_version": unit.state_version}

    return resume


def sound(newer, ahead):
    return newer == 0 and ahead <= 0


right("resume_fold")(resuming(sound))
for says, answer in {
    "folded a second time": resuming(sound, after=0),
    "another `state_version`": resuming(lambda newer, ahead: ahead <= 0),
    "higher `state_version`": resuming(lambda newer, ahead: newer >= 0 and ahead <= 0),
    "row that is ahead of the log": resuming(lambda newer, ahead: newer == 0),
    "just one event ahead": resuming(lambda newer, ahead: newer == 0 and ahead <= 1),
    "too many events": resuming(lambda newer, ahead: False),
    "too much work": resuming(lambda newer, ahead: newer == 0 and ahead < 0),
    "falsy state": resuming(sound, state_of=lambda unit, row: row["state"] or unit.init()),
    "one too high": resuming(sound, extra=1),
    "misses seq 0": resuming(sound, first=1),
    "never moves on": resuming(sound, fold=lambda apply, tail, state: state),
    "log-only events": resuming(sound, fold=lambda apply, tail, s: reduce(apply, [e for e in tail if e.surface_op], s)),
    "always has the `state_version` 1": lambda *case: resuming(sound)(*case) | {"state_version": 1},
    "whole row": lambda *case: resuming(sound)(*case)["state"],
}.items():
    wrong("resume_fold", says)(answer)


@wrong("resume_fold", "changed its input")
def updates_the_row(unit, row, events):
    fresh = resuming(sound)(unit, row, events)
    if row:
        row.update(fresh)
    return fresh


@right("fold_surface")
def whatever_is_not_current(events):
    current = Surface(events).current
    return {e.seq: "current" if e.seq in current else "shadowed" if e.surface_op else "log-only" for e in events}


def shadowing(hides):
    def fold(events):
        replacements = [event for event in events if isinstance(event.surface_op, dict)]
        hidden = {old.seq for new in replacements for old in events[: new.seq] if hides(old, new)}
        return {e.seq: "shadowed" if e.seq in hidden else "current" if e.surface_op else "log-only" for e in events}

    return fold


def within(old, new):
    return new.surface_op["start"] <= old.seq <= new.surface_op["end"]


def splicing(splice):
    def fold(events):
        surface = []
        for event in events:
            if event.surface_op == "append":
                surface.append(event.seq)
            elif move := event.surface_op:
                surface = splice(surface, surface.index(move["start"]), surface.index(move["end"]), event.seq)
        return {e.seq: "current" if e.seq in surface else "shadowed" if e.surface_op else "log-only" for e in events}

    return fold


for says, answer in {
    "stops one short": splicing(lambda old, first, last, new: [*old[:first], new, *old[max(first, last) :]]),
    "begins at the front": splicing(lambda old, first, last, new: [new, *old[last + 1 :]]),
    "replacement at the front": splicing(lambda old, a, b, new: [new, *(s for s in old if s not in old[a : b + 1])]),
    "replacement at the end": splicing(lambda old, a, b, new: [*(s for s in old if s not in old[a : b + 1]), new]),
    "has a hyphen": lambda events: {seq: s.replace("-", "_") for seq, s in whatever_is_not_current(events).items()},
    "shadows nothing": shadowing(lambda old, new: False),
    "Only events on the surface": shadowing(within),
    "no longer sorted": shadowing(lambda old, new: old.surface_op and within(old, new)),
    "cite more than it removes": shadowing(lambda old, new: old.seq in new.source_event_seqs),
    "leaves in view": shadowing(lambda old, new: old.surface_op and old.seq in new.source_event_seqs),
    "second compaction": lambda events: (
        whatever_is_not_current(events) | {e.seq: "current" for e in events if isinstance(e.surface_op, dict)}
    ),
    "asks for a dict": lambda events: list(whatever_is_not_current(events).values()),
}.items():
    wrong("fold_surface", says)(answer)


def every_hit(index, text, step=20, **options):
    offsets = range(0, index.search(text, **options).total, step)
    return [hit for offset in offsets for hit in index.search(text, offset=offset, **options).hits]


def places(hits, *states):
    return [(hit.session_id, hit.seq) for hit in hits if hit.surface in (states or ["shadowed"])]


@right("find_shadowed")
def filters_afterwards(index, text):
    return sorted(places(every_hit(index, text)))


@right("find_shadowed")
def one_hit_at_a_time(index, text):
    return sorted(places(every_hit(index, text, step=1, limit=1, surface="shadowed")))


for says, answer in {
    "any number of pages": lambda index, text: sorted(
        place for offset in range(0, 1000, 100) for place in places(index.search(text, limit=100, offset=offset).hits)
    ),
    "asks for tuples": lambda index, text: [list(place) for place in filters_afterwards(index, text)],
    "1 to 100 hits": lambda index, text: sorted(places(index.search(text, limit=1000).hits)),
    "never saw those": lambda index, text: sorted(places(every_hit(index, text), "shadowed", "log-only")),
    "Sort them": lambda index, text: places(every_hit(index, text)),
    "21 are shadowed": lambda index, text: sorted(places(index.search(text, surface="shadowed").hits)),
    "first page of 20": lambda index, text: sorted(places(index.search(text, surface="shadowed", limit=20).hits)),
    "holds just 100": lambda index, text: sorted(places(index.search(text, surface="shadowed", limit=100).hits)),
    "take up places": lambda index, text: sorted(places(index.search(text).hits)),
    "from every page": lambda index, text: sorted(places(every_hit(index, text, step=21))),
}.items():
    wrong("find_shadowed", says)(answer)


@wrong("find_shadowed", "Move `offset` on")
def never_turns_the_page(index, text):
    hits = []
    while page := index.search(text, surface="shadowed").hits:
        hits += page
    return sorted(places(hits))


def cutting(pieces, word="[a-z0-9]+", prepare=str.lower):
    def terms(text):
        runs = re.findall("[\u4e00-\u9fff]+", text)
        return re.findall(word, prepare(text)) + [piece for run in runs for piece in pieces(run)]

    return terms


def stretches(run):
    return {run[start:end] for end in range(len(run) + 1) for start in range(end)}


right("search_terms")(cutting(stretches))
right("search_terms")(words.search_terms)
right("search_terms")(lambda text: set(words.search_terms(text)))
for says, answer in {
    "term by itself": cutting(lambda run: [run]),
    "lose the order": cutting(list),
    "one character finds nothing": cutting(lambda run: [run[at : at + 2] for at in range(max(len(run) - 1, 1))]),
    "matches only itself": cutting(lambda run: [run, *words.search_terms(run)]),
    "Case must not matter": cutting(stretches, "[A-Za-z0-9]+", str),
    "Digits make words": cutting(stretches, "[a-z]+"),
    "part of an English word": cutting(stretches, "[a-z0-9]"),
    "break at '.'": cutting(stretches, "[a-z0-9.]+"),
    'break at "\'"': cutting(stretches, "[a-z0-9']+"),
    "break at '-'": cutting(stretches, "[a-z0-9-]+"),
    "letters from digits": cutting(stretches, "[a-z]+|[0-9]+"),
    "word's ending": lambda text: [term.removesuffix("s") for term in words.search_terms(text)],
    "across a space": lambda text: words.search_terms(re.sub("(?<=[\u4e00-\u9fff]) ", "", text)),
    "across punctuation": lambda text: cutting(stretches)(text.replace("，", "")),
}.items():
    wrong("search_terms", says)(answer)
