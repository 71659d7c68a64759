"""Lesson 0: the session log."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import Any

from hypothesis import strategies as st

from harness.course import generate as g
from harness.course.files import recorded
from harness.course.judging import Wrong, compare
from harness.course.syllabus import Lesson, Option
from harness.session import EVENT_TYPES, Event, derive_messages, message_text
from harness.session.events import Json
from harness.session.surface import message_of

LESSON = Lesson("00_session_log", "The session log", minutes=30)
RECORDINGS = ("agent/picnic.jsonl", "dsh/shed.jsonl", "dsh/shed-compacted.jsonl")


def _recordings() -> list[tuple[list[Event]]]:
    return [(recorded(name).events,) for name in RECORDINGS]


def _count(events: list[Event]) -> dict[str, int]:
    return dict(Counter(event.type for event in events))


@LESSON.exercise(
    "count_by_type",
    hints=[
        "An event's type is `event.type`: an attribute, not a key.",
        "Start with an empty dict and walk the events. What should happen the first time that you meet a type?",
        "`counts[event.type] = counts.get(event.type, 0) + 1`, or look up `collections.Counter`.",
    ],
)
def judge_count_by_type(answer: Any) -> str:
    suspects: dict[str, Callable[[list[Event]], Any]] = {
        "Every count is 1. A type that comes again must add to its count, not set it.": lambda events: dict.fromkeys(
            _count(events), 1
        ),
        "Every count is one short. The first event of a type counts too.": lambda events: {
            kind: count - 1 for kind, count in _count(events).items()
        },
        "Only the last run of each type is counted. A type can come back later in the log.": lambda events: {
            kind: len(list(run)) for kind, run in groupby(event.type for event in events)
        },
        "Only surface events are counted. Log-only events count too.": lambda events: _count(
            [event for event in events if event.surface_op]
        ),
        "Streamed pieces are left out. Each `assistant/chunk` is an event like any other.": lambda events: _count(
            [event for event in events if event.type != "assistant/chunk"]
        ),
        "A plugin's own types are left out. Count whatever type is there.": lambda events: _count(
            [event for event in events if event.type in EVENT_TYPES]
        ),
        "The key is the whole type, with the part after the slash.": lambda events: dict(
            Counter(event.type.partition("/")[0] for event in events)
        ),
    }
    small = [(g.play(g.ask, g.turn, g.ask),), (g.play(g.chunk, g.stranger),)]
    compare(
        answer,
        _count,
        st.tuples(g.logs()),
        also=small + _recordings(),
        suspects=suspects,
        advice="Start from an empty dict on every call, and add one for each event. Absent types get no key.",
    )
    return "right on generated logs and on three recorded ones"


def _derive(
    place: Callable[[list[Event], Event], list[Event]],
    keep: Callable[[Json], Any] = lambda message: message["content"] or message["role"] != "assistant",
) -> Callable[[list[Event]], list[Json]]:
    """A derivation that handles a replacement with `place`, and sends the messages that `keep` likes."""

    def derive(events: list[Event]) -> list[Json]:
        surface: list[Event] = []
        for event in events:
            if event.surface_op:
                surface = [*surface, event] if event.surface_op == "append" else place(surface, event)
        return [message for message in map(message_of, surface) if keep(message)]

    return derive


def _ends(surface: list[Event], event: Event) -> tuple[list[Event], list[Event]]:
    """What comes before the stretch that an event replaces, and what comes after."""
    seqs = [old.seq for old in surface]
    return surface[: seqs.index(event.surface_op["start"])], surface[seqs.index(event.surface_op["end"]) + 1 :]


def _in_place(surface: list[Event], event: Event) -> list[Event]:
    before, after = _ends(surface, event)
    return [*before, event, *after]


def _by_number(surface: list[Event], event: Event) -> list[Event]:
    start, end = event.surface_op["start"], event.surface_op["end"]
    kept = [old for old in surface if old.seq == start or not start <= old.seq <= end]
    return [event if old.seq == start else old for old in kept]


def _by_range(surface: list[Event], event: Event) -> list[Event]:
    start, end = event.surface_op["start"], event.surface_op["end"]
    kept = [old for old in surface if not start <= old.seq <= end]
    kept.insert(len(_ends(surface, event)[0]), event)
    return kept


def _by_sides(surface: list[Event], event: Event) -> list[Event]:
    start, end = event.surface_op["start"], event.surface_op["end"]
    return [*(old for old in surface if old.seq < start), event, *(old for old in surface if old.seq > end)]


UNSORTED = "After one replacement the surface is no longer sorted: go by position."
DERIVE_SUSPECTS: dict[str, Callable[[list[Event]], Any]] = {
    "A replacement is treated like an append. It must also take messages out of view.": _derive(
        lambda surface, event: [*surface, event]
    ),
    "A replacement is passed over. Its `surface_op` is a dict, not the string `append`.": _derive(
        lambda surface, event: surface
    ),
    "The replacement goes to the end. It belongs in the gap that it leaves.": _derive(
        lambda surface, event: [old for part in _ends(surface, event) for old in part] + [event]
    ),
    "The message at `end` survives. The stretch includes both of its ends.": _derive(
        lambda surface, event: [
            *_ends(surface, event)[0],
            event,
            *(old for old in surface if old.seq == event.surface_op["end"]),
            *_ends(surface, event)[1],
        ]
    ),
    "`start` and `end` are used as list positions. They are seqs: first find where they are.": _derive(
        lambda surface, event: [*surface[: event.surface_op["start"]], event, *surface[event.surface_op["end"] + 1 :]]
    ),
    f"Seqs are compared as numbers. {UNSORTED}": _derive(_by_number),
    f"The stretch is taken to be a range of seqs. {UNSORTED}": _derive(_by_range),
    f"Smaller seqs are put before the gap, and larger ones after. {UNSORTED}": _derive(_by_sides),
    "An assistant message with empty `content` is sent. Leave it out of the result.": _derive(
        _in_place, keep=lambda message: True
    ),
    "Every empty message is dropped. The rule is for the assistant's only.": _derive(
        _in_place, keep=lambda message: message["content"]
    ),
    "Tool results are missing. `tool/result` is the third surface type.": _derive(
        _in_place,
        keep=lambda message: message["source"]["kind"] != "tool" and (message["content"] or message["role"] == "user"),
    ),
    "The whole payload is returned. In two of the three types the message is under the key `message`.": (
        lambda events: [event.data for event in events if event.surface_op]
    ),
}


@LESSON.exercise(
    "derive_messages",
    hints=[
        "Make two passes. First build the surface, as a list of seqs. Then turn each seq into its message.",
        "For a replacement, `surface.index(seq)` says where `start` and `end` are. "
        "Keep empty replies on the surface until the second pass: a replacement may name one.",
        "Assigning to a slice swaps a stretch for one item: `surface[first : last + 1] = [event.seq]`. "
        "And `events[seq]` is the event with that seq.",
    ],
)
def judge_derive_messages(answer: Any) -> str:
    small = [
        g.play(g.turn, g.ask, g.reply, g.tool_result),
        g.play(g.ask, (g.reply, 1), (g.ask, 6), (g.reply, 4), (g.reply, 2), g.stranger),
        g.play(g.turn, g.ask, g.reply, g.compact),
        g.play(g.ask, (g.reply, 1), (g.compact, 4)),  # it ends on a reply that is never sent
        g.play(g.ask, g.reply, g.compact, (g.compact, 4)),  # its start is a larger seq than its end
        g.play(g.ask, g.reply, g.ask, (g.compact, 40)),  # it cites more than it removes
        g.play(g.ask, g.reply, g.ask, (g.compact, 1), (g.compact, 24), g.clock_jump, g.ask),
        g.play(g.tool_result, g.ask, g.prune, (g.compact, 13), (g.compact, 6)),
    ]
    try:
        compare(
            answer,
            derive_messages,
            st.tuples(g.logs((*g.CONVERSATION, g.compact, *g.BACKGROUND))),
            also=[(log,) for log in small] + _recordings(),
            suspects=DERIVE_SUSPECTS,
            show=lambda messages: [f"{message['role']}: {message_text(message)}" for message in messages],
            advice="Play these events by hand, one at a time, and write down the surface after each.",
        )
    except Wrong as wrong:
        if any("got       [Event(" in detail for detail in wrong.details):
            wrong.advice = "These are events. Return the message that is inside each."
        elif wrong.summary.startswith("raised ValueError"):
            wrong.advice = "A replacement names a seq that is not on your surface. Did an empty reply leave too early?"
        raise
    return "right on generated logs and on three recorded ones, dsh's compaction included"


LESSON.question(
    "what_the_model_sees",
    "A plugin wants the model to know today's date. What must it do?",
    Option(
        "Add a message to the list that `derive_messages` returned.",
        "That list is a copy, made for one reader. The next request is derived afresh.",
    ),
    Option("Append any event that holds the date.", "Being in the log is not enough: a log-only event is never sent."),
    Option(
        "Append a surface event that holds the date.",
        "Requests are derived from surface events, and from nothing else in the conversation.",
        right=True,
    ),
)
LESSON.question(
    "after_compaction",
    "A compaction replaces 16 messages with one summary. What happens to the number of events in the log?",
    Option("It goes up.", "The summary and its bookkeeping are appended. Only the derived view shrinks.", right=True),
    Option("It goes down by 15.", "That is the number of messages. Nothing ever leaves the log."),
    Option(
        "It stays the same: the 16 events are marked as hidden.",
        "Marking them would be an edit. The summary says what it hides, so the old events need not change.",
    ),
)
LESSON.question(
    "which_came_first",
    "Event A has seq 7 and time 5000. Event B has seq 8 and time 4200. Which happened first?",
    Option("B: its time is earlier.", "Time is whatever the clock said, and a clock can be set back."),
    Option("A: its seq is lower.", "Seq is the order of appending, and nothing can change it.", right=True),
    Option(
        "Neither can be trusted: the log is corrupt.",
        "Time may go backwards in a sound log. A gap or a repeat in seq would be damage.",
    ),
)
