"""Lesson 3's judges for the functions that read a log."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from harness import state
from harness.course import generate as g
from harness.course.exercises import logged_state_logs as m
from harness.course.files import recorded
from harness.course.judging import compare, require_function
from harness.session import Event, Surface
from harness.session.events import Json

Fold = Callable[[list[Event]], Any]
RECORDINGS = ("dsh/shed.jsonl", "dsh/shed-compacted.jsonl", "dsh/plants-goal.jsonl", "dsh/dumplings.jsonl.zstd")
LOOKALIKES = [(m.lookalike, n) for n in (*range(18), *range(36, 54))]
SHED_MOMENTS = (40, 100, 165)  # in plan mode; with todos; after the compaction


def _judge(
    answer: Any,
    reference: Fold,
    favoured: list[g.Move],
    small: Sequence[list[Event]],
    suspects: Mapping[str, Fold],
    advice: str,
) -> None:
    shed = recorded("dsh/shed-compacted.jsonl").events
    logs = [[], *small, *(shed[:end] for end in SHED_MOMENTS), *(recorded(name).events for name in RECORDINGS)]
    cases = st.tuples(g.logs((*favoured * 6, *m.SURROUNDINGS)))
    also = [(log,) for log in logs]
    compare(answer, reference, cases, also=also, suspects=suspects, describe=m.describe, advice=advice)


def _hazards(write: g.Move) -> list[list[Event]]:
    """A state is written, and then comes one thing that a careless fold would trip on."""
    afterwards: list[list[Any]] = [
        [(write, 1)],
        [write],
        [(write, 1), (write, 2)],
        [(write, 57)],
        [(g.clock_jump, 9), (write, 1)],
        [g.clock_jump, g.chunk, (write, 1)],  # The two writes have the same time.
        [m.seed],
        [m.seed, (write, 1)],
        [g.turn],
        [g.turn, (write, 3), g.turn],
        [g.turn, (write, 2), (g.turn, 1), m.seed],
        [g.ask, g.reply, (g.compact, 4)],
        [(g.stranger, 1), (g.stranger, 2), (g.stranger, 3), *((g.bystander, n) for n in range(8))],
        [*LOOKALIKES],
        [g.chunk] * 600,
    ]
    return [g.play(write), *(g.play(g.ask, write, *moves) for moves in afterwards)]


def _decoys(n: int) -> list[list[Event]]:
    """One look-alike a log. They tell the ways of matching a type loosely apart, so they go last."""
    alone: list[Any] = [g.ask, g.stranger, (g.bystander, 4), (g.bystander, 5), *LOOKALIKES[n:18:6]]
    return [g.play(move) for move in alone]


def _of(events: Sequence[Event], *types: str) -> list[Event]:
    return [event for event in events if event.type in types]


def _since_last(events: list[Event], is_mark: Callable[[Event], bool]) -> list[Event]:
    return events[max((event.seq for event in events if is_mark(event)), default=0) :]


def _usual_suspects(fold: Fold, kind: str) -> dict[str, Fold]:
    """The mistakes that any last-write-wins fold can make."""

    def loosely(matches: Callable[[Event], bool]) -> Fold:
        return lambda events: fold([Event(kind, it.seq, it.time, it.data) if matches(it) else it for it in events])

    key = {"plan/mode": "active", "session/title": "title", "todo/write": "todos"}[kind]
    by_type = f"Another type of event is taken for `{kind}`. Compare the whole type, with `==`."
    return {
        f"Your fold stops at the first `{kind}` event. Which one is in force?": lambda events: fold(
            _of(events, kind)[:1]
        ),
        "The events are ordered by `time`. Clocks get set back: the list is already in the true order.": (
            lambda events: fold(sorted(events, key=lambda event: event.time))
        ),
        "The event with the latest `time` wins. Clocks get set back: go by the order of the list.": (
            lambda events: fold(sorted(_of(events, kind), key=lambda event: -event.time)[:1])
        ),
        "The state is forgotten at `session/end-seed`. A fork or a restart keeps all that came before it.": (
            lambda events: fold(_since_last(events, lambda event: event.type == "session/end-seed"))
        ),
        "The state is forgotten at a compaction. That changes the surface, and this state is not on it.": (
            lambda events: fold(_since_last(events, lambda event: isinstance(event.surface_op, dict)))
        ),
        "An `ignorable` event is skipped. That flag is for readers that do not know the type, and you do.": (
            lambda events: fold([event for event in events if not event.ignorable])
        ),
        f"Any payload with `{key}` in it counts. A plugin may use that key too: go by the event's type.": loosely(
            lambda event: isinstance(event.data, dict) and key in event.data
        ),
        f"{by_type} Its start is not enough.": loosely(lambda event: event.type.startswith(kind)),
        f"{by_type} Its end is not enough.": loosely(lambda event: event.type.endswith(kind)),
        f"{by_type} Being part of it is not enough.": loosely(lambda event: kind in event.type),
        f"{by_type} The part before the slash is not enough.": loosely(
            lambda event: event.type.startswith(kind.split("/")[0] + "/")
        ),
        "Only the log's first event is looked at. Is your `return` inside the loop?": lambda events: (
            fold(events[:1]) if events else None
        ),
        "Only the log's last event is looked at. Any other type of event must leave the state as it was.": (
            lambda events: fold(events[-1:])
        ),
        f'The whole payload is returned. The value is under its key `"{key}"`.': lambda events: (
            _of(events, kind)[-1].data if _of(events, kind) else fold([])
        ),
    }


def _lasting_one_turn(fold: Fold) -> dict[str, Fold]:
    def reset_at(kind: str) -> Fold:
        return lambda events: fold(_since_last(events, lambda event: event.type == kind))

    return {f"The state is reset at `{it}`. It outlasts the turn.": reset_at(it) for it in ("turn/start", "turn/end")}


def judge_fold_plan_mode(answer: Any) -> str:
    fold = state.fold_plan_mode

    def values(events: list[Event]) -> list[bool]:
        return [event.data["active"] for event in _of(events, "plan/mode")]

    suspects = _usual_suspects(fold, "plan/mode") | _lasting_one_turn(fold)
    suspects |= {
        "Once on, it stays on. A later `plan/mode` can switch it off again.": lambda events: any(values(events)),
        "Every `plan/mode` is taken to mean on. Read its `active`.": lambda events: bool(values(events)),
        "Each event flips the mode. It holds the whole value, so two in a row may say the same.": (
            lambda events: len(values(events)) % 2 == 1
        ),
        "With no `plan/mode` event the answer is `False`, not `None`.": lambda events: [None, *values(events)][-1],
        "With no `plan/mode` event the mode is off.": lambda events: [True, *values(events)][-1],
        "The answer is always `False`. Is the type spelled `plan/mode`, and is its value kept?": lambda events: False,
    }
    advice = "Start from `False` on every call, and let each `plan/mode` event replace the value."
    _judge(answer, fold, [m.plan], _hazards(m.plan) + _decoys(0), suspects, advice)
    return "right on generated logs, and on four that dsh recorded"


def judge_fold_session_title(answer: Any) -> str:
    fold = state.fold_session_title

    def from_source(events: list[Event], *kinds: str) -> list[Event]:
        return [event for event in _of(events, "session/title") if event.data["source"]["kind"] in kinds]

    suspects = _usual_suspects(fold, "session/title") | _lasting_one_turn(fold)
    suspects |= {
        "A user's title beats a later one. That is the writer's business: the fold takes the last.": (
            lambda events: fold(from_source(events, "user") or events)
        ),
        "Only a user's title counts. Every source does.": lambda events: fold(from_source(events, "user")),
        "A fallback title is passed over. Every source counts.": lambda events: fold(
            from_source(events, "user", "provider")
        ),
        'With no title the answer is `None`, not `""`.': lambda events: fold(events) or "",
        "An empty title is turned into `None`. Return the text as it is.": lambda events: fold(events) or None,
        "An empty title is passed over. It is a write like any other.": lambda events: fold(
            [event for event in _of(events, "session/title") if event.data["title"]]
        ),
        "The title is trimmed. Return it as it was logged.": lambda events: (it := fold(events)) and it.strip(),
    }
    small = [g.play((m.title, first), (m.title, second)) for first in range(3) for second in (0, 1, 2, 3, 7, 9)]
    advice = "Start from `None`, and let each `session/title` event replace the value with its title, unchanged."
    _judge(answer, fold, [m.title], small + _hazards(m.title) + _decoys(1), suspects, advice)
    return "right on generated logs with every source of title, and on four that dsh recorded"


WANTED = ("approval/asked", "todo/write", "session/title")


def _firsts(events: list[Event]) -> dict[str, tuple[int, Any]]:
    found: dict[str, tuple[int, Any]] = {}
    for event in _of(events, *WANTED):
        found.setdefault(event.type, (event.seq, event.surface_op))
    return found


def judge_find_log_only(answer: Any) -> str:
    suspects: dict[str, Fold] = {
        "A later event replaces an earlier one. This time we want the first of each type.": lambda events: _firsts(
            events[::-1]
        ),
        "`None` is assumed, not read. Report what the event's own `surface_op` says.": lambda events: {
            kind: (seq, None) for kind, (seq, _) in _firsts(events).items()
        },
        "An event that has a `surface_op` is left out, so the claim could never be found false. Report it.": (
            lambda events: _firsts([event for event in events if event.surface_op is None])
        ),
        "A type that is not in the log gets no key.": lambda events: dict.fromkeys(WANTED) | _firsts(events),
        "Each value is a tuple, `(seq, surface_op)`, not a list.": lambda events: {
            kind: list(pair) for kind, pair in _firsts(events).items()
        },
        "Each value is the pair `(seq, surface_op)`, not the event.": lambda events: {
            kind: events[seq] for kind, (seq, _) in _firsts(events).items()
        },
        "Other types are reported too. Keep to the three.": lambda events: {
            event.type: (event.seq, None) for event in reversed(events) if event.surface_op is None
        },
        "The search stops at its first find. Go on, for the other two types.": lambda events: dict(
            list(_firsts(events).items())[:1]
        ),
    }
    writes = (m.approval, m.todos, m.title)
    forged = [[Event(it.type, it.seq, it.time, it.data, surface_op="append") for it in g.play(move)] for move in writes]
    small = [g.play(*writes, (g.clock_jump, 9), *writes), g.play(*LOOKALIKES, (m.approval, 1), *writes), *forged]
    advice = "Keep an event if its whole type is one of the three, and that type is not in your dict yet."
    _judge(answer, _firsts, list(writes), small, suspects, advice)
    seqs = ", ".join(f"{kind} at {seq}" for kind, (seq, _) in answer(recorded("dsh/shed.jsonl").events).items())
    return f"right on generated logs. In the shed's it finds {seqs}, and none has a surface_op"


def judge_fold_todos(answer: Any) -> str:
    fold = state.fold_todos

    def cleared_by(*kinds: str) -> Fold:
        return lambda events: fold(_of(_since_last(events, lambda event: event.type in kinds), "todo/write"))

    def this_turn(events: list[Event]) -> list[Json]:
        writes = _of(_since_last(events, lambda event: event.type == "turn/start"), "todo/write")
        return [item for event in writes for item in event.data["todos"]]

    suspects: dict[str, Fold] = {
        "The list is never cleared. A `turn/start` sets it back to `None`.": cleared_by(),
        "The list is cleared at `turn/end`. It stays until the next `turn/start`.": cleared_by("turn/end"),
        "`turn/end` clears the list too. Only `turn/start` does.": cleared_by("turn/start", "turn/end"),
        "`step/start` clears the list too. Only `turn/start` does.": cleared_by("turn/start", "step/start"),
        "A user's message clears the list. Only `turn/start` does.": cleared_by("user/message"),
        "No list is `None`, not `[]`: both at first and after a `turn/start`.": lambda events: fold(events) or [],
        "A `turn/start` gives `None`, not `[]`.": lambda events: (
            fold(events) or [] if _of(events, "turn/start") else fold(events)
        ),
        "An empty list is turned into `None`. `[]` was written, so `[]` is the state.": (
            lambda events: fold(events) or None
        ),
        "A write of `[]` is passed over. It replaces the list like any other.": lambda events: fold(
            [event for event in events if event.type != "todo/write" or event.data["todos"]]
        ),
        "Writes are added together. Each one holds the whole list, and replaces the last.": lambda events: (
            None if fold(events) is None else this_turn(events)
        ),
        "Items are merged by their content. They have no identity: each write replaces the whole list.": (
            lambda events: (
                None if fold(events) is None else list({item["content"]: item for item in this_turn(events)}.values())
            )
        ),
        "Completed items are dropped. Return the list as it was written.": lambda events: (
            (items := fold(events)) and [item for item in items if item["status"] != "completed"]
        ),
    }
    small = [g.play(g.turn, m.todos, (m.todos, n)) for n in range(len(m.TODO_LISTS))]
    small += [g.play(g.turn, m.todos, *[g.turn] * turns) for turns in (1, 2)]
    advice = "Two types of event change the state: `todo/write` replaces it, and `turn/start` sets it to `None`."
    suspects |= _usual_suspects(fold, "todo/write")
    _judge(answer, fold, [m.todos, m.todos, g.turn], small + _hazards(m.todos) + _decoys(2), suspects, advice)
    return "right on generated logs, and on four that dsh recorded"


def _two_keys(result: Any) -> Any:
    if isinstance(result, dict) and {"goal", "roundsStarted"} <= result.keys():
        return {"goal": result["goal"], "roundsStarted": result["roundsStarted"]}
    return result


def _is_round(event: Event) -> bool:
    return event.type == "user/message" and event.data["source"]["kind"] == "goal"


def _goal(
    *,
    counts: Callable[[Event], bool] = _is_round,
    on_snapshot: Callable[[Json, int], tuple[Any, int]] = lambda data, rounds: (data["goal"], data["roundsStarted"]),
    on_clear: Callable[[Any, int], tuple[Any, int]] = lambda goal, rounds: (None, 0),
) -> Fold:
    """The goal's fold without its rules, and with one part that can be swapped for a mistake."""

    def fold(events: list[Event]) -> Json:
        goal, rounds = None, 0
        for event in events:
            if event.type == "goal/change":
                is_clear = event.data["operation"] == "clear"
                goal, rounds = on_clear(goal, rounds) if is_clear else on_snapshot(event.data, rounds)
            elif counts(event):
                rounds = event.data["source"].get("round", rounds + 1)
        return {"goal": goal, "roundsStarted": rounds}

    return fold


GOAL_SUSPECTS: dict[str, Fold] = {
    "The tombstone is passed over, so a cleared goal lives on.": _goal(on_clear=lambda goal, rounds: (goal, rounds)),
    "The tombstone leaves the rounds behind. It sets them to 0.": _goal(on_clear=lambda goal, rounds: (None, rounds)),
    "Rounds are not counted. They come from messages, between the changes.": _goal(counts=lambda event: False),
    "A new goal inherits the old one's rounds. Take `roundsStarted` from each `goal/change`.": _goal(
        on_snapshot=lambda data, rounds: (data["goal"], rounds)
    ),
    "Every `goal/change` sets the rounds to 0. Take its `roundsStarted`.": _goal(
        on_snapshot=lambda data, rounds: (data["goal"], 0)
    ),
    "A completed goal is dropped. It is the goal until it is cleared or replaced.": _goal(
        on_snapshot=lambda data, _: (
            None if data["goal"]["phase"] == "complete" else data["goal"],
            data["roundsStarted"],
        )
    ),
    "Every user message counts as a round. Only one whose source has the kind `goal` does.": _goal(
        counts=lambda event: event.type == "user/message"
    ),
    "Any message with a `round` counts. Its source's `kind` must be exactly `goal`.": _goal(
        counts=lambda event: event.type == "user/message" and "round" in event.data["source"]
    ),
    "A round that was compacted away is not counted. The fold reads the log, not the surface.": lambda events: _goal()(
        [event for event in events if event.seq not in Surface(events).shadowed]
    ),
    "The events are ordered by `time`. The list is already in the true order.": lambda events: _goal()(
        sorted(events, key=lambda event: event.time)
    ),
}


def judge_fold_goal(answer: Any) -> str:
    require_function(answer)
    begun = (m.goal, m.goal_round, m.goal_round)
    afterwards: list[list[Any]] = [
        [],
        *([(m.goal, first)] for first in range(6)),
        *([(m.goal, first), (m.goal, second)] for first in (0, 1, 3, 4) for second in range(4)),
        [(m.goal, 3), (m.goal, 3), m.goal_round],
        [(m.goal, 1), m.goal, m.goal_round],
        *([(m.false_round, n)] for n in range(3)),
        [g.ask, g.turn, g.turn, g.turn, m.seed, (g.stranger, 2), *LOOKALIKES],
        [g.ask, (g.compact, 8)],
        [(g.clock_jump, 9), m.goal],
    ]
    small = [g.play(m.goal), *(g.play(*begun, *moves) for moves in afterwards)]
    advice = "Three kinds of event matter: the tombstone, any other change, and a round's message. Follow each by hand."
    _judge(
        lambda events: _two_keys(answer(events)),
        lambda events: _two_keys(state.fold_goal(events)),
        [m.goal, m.goal_round] * 2,
        small,
        GOAL_SUSPECTS,
        advice,
    )
    return "right on generated histories with all seven operations, and on the one that dsh recorded"
