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


def _traps(write: g.Move, n: int) -> list[list[Event]]:
    """The hazards, and logs of one look-alike each.

    Those go first to make a short counterexample, and last too, where a diagnosis uses them to tell
    the ways of matching a type loosely apart.
    """
    alone: list[Any] = [g.ask, g.stranger, (g.bystander, 4), (g.bystander, 5), *LOOKALIKES[n:18:6], (m.fragment, n)]
    decoys = [g.play(move) for move in alone]
    return [*decoys, *_hazards(write), *decoys]


def _of(events: Sequence[Event], *types: str) -> list[Event]:
    return [event for event in events if event.type in types]


def _since_last(events: list[Event], is_mark: Callable[[Event], bool]) -> list[Event]:
    return events[max((event.seq for event in events if is_mark(event)), default=0) :]


def _usual_suspects(fold: Fold, kind: str) -> dict[str, Fold]:
    """The mistakes that any last-write-wins fold can make."""

    def loosely(matches: Callable[[Event], bool]) -> Fold:
        return lambda events: fold([Event(kind, it.seq, it.time, it.data) if matches(it) else it for it in events])

    key = {"plan/mode": "active", "session/title": "title", "todo/write": "todos"}[kind]
    by_type = f"Your fold takes another type of event for `{kind}`. Compare the whole type, with `==`."
    return {
        f"Your fold stops at the first `{kind}` event. Which one is in force?": lambda events: fold(
            _of(events, kind)[:1]
        ),
        "Your fold sorts the events by `time`. Clocks get set back: the list is already in the true order.": (
            lambda events: fold(sorted(events, key=lambda event: event.time))
        ),
        "Your fold picks the event with the latest `time`. Clocks get set back: go by the order of the list.": (
            lambda events: fold(sorted(_of(events, kind), key=lambda event: -event.time)[:1])
        ),
        "Your fold forgets the state at `session/end-seed`. A fork or a restart keeps all that came before.": (
            lambda events: fold(_since_last(events, lambda event: event.type == "session/end-seed"))
        ),
        "Your fold forgets the state at a compaction. That changes the surface, and this state is not on it.": (
            lambda events: fold(_since_last(events, lambda event: isinstance(event.surface_op, dict)))
        ),
        "Your fold skips `ignorable` events. That flag is for readers that do not know the type, and you do.": (
            lambda events: fold([event for event in events if not event.ignorable])
        ),
        f"Your fold takes any payload with `{key}`. A plugin may use that key too: go by the event's type.": loosely(
            lambda event: isinstance(event.data, dict) and key in event.data
        ),
        f"{by_type} Its start is not enough.": loosely(lambda event: event.type.startswith(kind)),
        f"{by_type} Its end is not enough.": loosely(lambda event: event.type.endswith(kind)),
        f"{by_type} Being part of it is not enough.": loosely(lambda event: kind in event.type),
        f'{by_type} `in "{kind}"` looks for a substring.': loosely(lambda event: event.type in kind),
        f"{by_type} The part before the slash is not enough.": loosely(
            lambda event: event.type.startswith(kind.split("/")[0] + "/")
        ),
        "Your fold looks only at the first event. Is your `return` inside the loop?": lambda events: (
            fold(events[:1]) if events else None
        ),
        "Your fold looks only at the log's last event. Other types of event must leave the state as it was.": (
            lambda events: fold(events[-1:])
        ),
        f'Your fold returns the whole payload. The value is under its key `"{key}"`.': lambda events: (
            _of(events, kind)[-1].data if _of(events, kind) else fold([])
        ),
    }


def _lasting_one_turn(fold: Fold) -> dict[str, Fold]:
    def reset_at(kind: str) -> Fold:
        return lambda events: fold(_since_last(events, lambda event: event.type == kind))

    return {
        f"Your fold starts afresh at `{it}`. This state outlasts the turn.": reset_at(it)
        for it in ("turn/start", "turn/end")
    }


def judge_fold_plan_mode(answer: Any) -> str:
    fold = state.fold_plan_mode

    def values(events: list[Event]) -> list[bool]:
        return [event.data["active"] for event in _of(events, "plan/mode")]

    suspects = _usual_suspects(fold, "plan/mode") | _lasting_one_turn(fold)
    suspects |= {
        "In your fold, once the mode is on it stays on. A later `plan/mode` can switch it off.": lambda events: any(
            values(events)
        ),
        "Your fold takes every `plan/mode` to mean on. Read its `active`.": lambda events: bool(values(events)),
        "Your fold flips the mode at each event. An event holds the whole value, so two in a row may agree.": (
            lambda events: len(values(events)) % 2 == 1
        ),
        "With no `plan/mode` event your fold should give `False`, not `None`.": lambda events: [None, *values(events)][
            -1
        ],
        "Your fold starts with the mode on. It should start from `False`, on every call.": lambda events: [
            True,
            *values(events),
        ][-1],
        "Your fold always gives `False`. Is the type spelled `plan/mode`, and is its value kept?": lambda events: False,
    }
    advice = "Start from `False` on every call, and let each `plan/mode` event replace the value."
    _judge(answer, fold, [m.plan], _traps(m.plan, 0), suspects, advice)
    return "right on generated logs, and on four that dsh recorded"


def judge_fold_session_title(answer: Any) -> str:
    fold = state.fold_session_title

    def from_source(events: list[Event], *kinds: str) -> list[Event]:
        return [event for event in _of(events, "session/title") if event.data["source"]["kind"] in kinds]

    suspects = _usual_suspects(fold, "session/title") | _lasting_one_turn(fold)
    suspects |= {
        "Your fold lets a user's title beat a later one. That is the writer's business: take the last.": (
            lambda events: fold(from_source(events, "user") or events)
        ),
        "Your fold takes only a user's titles. Every source counts.": lambda events: fold(from_source(events, "user")),
        "Your fold passes over a fallback title. Every source counts.": lambda events: fold(
            from_source(events, "user", "provider")
        ),
        'With no title your fold should give `None`, not `""`.': lambda events: fold(events) or "",
        "Your fold turns an empty title into `None`. Return the text as it is.": lambda events: fold(events) or None,
        "Your fold passes over an empty title. It is a write like any other.": lambda events: fold(
            [event for event in _of(events, "session/title") if event.data["title"]]
        ),
        "Your fold trims the title. Return it as it was logged.": lambda events: (it := fold(events)) and it.strip(),
    }
    small = [g.play((m.title, first), (m.title, second)) for first in range(3) for second in (0, 1, 2, 3, 7, 9)]
    small.append(g.play(m.long_title))
    advice = "Start from `None`, and let each `session/title` event replace the value with its title, unchanged."
    _judge(answer, fold, [m.title], small + _traps(m.title, 1), suspects, advice)
    return "right on generated logs with every source of title, and on four that dsh recorded"


WANTED = ("approval/asked", "todo/write", "session/title")


def _firsts(events: list[Event]) -> dict[str, tuple[int, Any]]:
    found: dict[str, tuple[int, Any]] = {}
    for event in _of(events, *WANTED):
        found.setdefault(event.type, (event.seq, event.surface_op))
    return found


def judge_find_log_only(answer: Any) -> str:
    suspects: dict[str, Fold] = {
        "Your function keeps the last event. This time we want the first of each type.": lambda events: _firsts(
            events[::-1]
        ),
        "Your function assumes `None`. Report what the event's own `surface_op` says.": lambda events: {
            kind: (seq, None) for kind, (seq, _) in _firsts(events).items()
        },
        "Your function leaves out an event with a `surface_op`, so the claim could never be found false. Report it.": (
            lambda events: _firsts([event for event in events if event.surface_op is None])
        ),
        "Your dict has a key for a type that is not in the log. Leave it out.": lambda events: (
            dict.fromkeys(WANTED) | _firsts(events)
        ),
        "Your values are lists. Each should be a tuple, `(seq, surface_op)`.": lambda events: {
            kind: list(pair) for kind, pair in _firsts(events).items()
        },
        "Your values are events. Each should be the pair `(seq, surface_op)`.": lambda events: {
            kind: events[seq] for kind, (seq, _) in _firsts(events).items()
        },
        "Your function reports other types too. Keep to the three.": lambda events: {
            event.type: (event.seq, None) for event in reversed(events) if event.surface_op is None
        },
        "Your function stops at its first find. Go on, for the other two types.": lambda events: dict(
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

    def cleared_if(clears: Callable[[Event], bool]) -> Fold:
        return lambda events: fold(_of(_since_last(events, clears), "todo/write"))

    def cleared_by(*kinds: str) -> Fold:
        return cleared_if(lambda event: event.type in kinds)

    def too(when: str) -> str:
        return f"Your fold clears the list {when} too. Only `turn/start` should."

    def this_turn(events: list[Event]) -> list[Json]:
        writes = _of(_since_last(events, lambda event: event.type == "turn/start"), "todo/write")
        return [item for event in writes for item in event.data["todos"]]

    suspects: dict[str, Fold] = {
        "Your fold never clears the list. A `turn/start` should set it back to `None`.": cleared_by(),
        "Your fold clears the list at `turn/end`. It should stay until the next `turn/start`.": cleared_by("turn/end"),
        too("at `turn/end`"): cleared_by("turn/start", "turn/end"),
        too("at `step/start`"): cleared_by("turn/start", "step/start"),
        too("at a user's message"): cleared_by("turn/start", "user/message"),
        too("at `compaction/start`"): cleared_by("turn/start", "compaction/start"),
        too("at other `turn/` events"): cleared_if(lambda event: event.type.startswith("turn/")),
        too("at other `/start` events"): cleared_if(lambda event: event.type.endswith("/start")),
        "Your fold clears the list at a user's message. Only `turn/start` should.": cleared_by("user/message"),
        "Your fold gives `[]` when there is no list. It should give `None`.": lambda events: fold(events) or [],
        "After a `turn/start` your fold gives `[]`. It should give `None`.": lambda events: (
            fold(events) or [] if _of(events, "turn/start") else fold(events)
        ),
        "Your fold turns an empty list into `None`. `[]` was written, so `[]` is the state.": (
            lambda events: fold(events) or None
        ),
        "Your fold passes over a write of `[]`. It replaces the list like any other.": lambda events: fold(
            [event for event in events if event.type != "todo/write" or event.data["todos"]]
        ),
        "Your fold adds the writes together. Each one holds the whole list, and replaces the last.": lambda events: (
            None if fold(events) is None else this_turn(events)
        ),
        "Your fold merges items by their content. They have no identity: each write replaces the whole list.": (
            lambda events: (
                None if fold(events) is None else list({item["content"]: item for item in this_turn(events)}.values())
            )
        ),
        "Your fold drops completed items. Return the list as it was written.": lambda events: (
            (items := fold(events)) and [item for item in items if item["status"] != "completed"]
        ),
    }
    small = [g.play(g.turn, m.todos, (m.todos, n)) for n in range(len(m.TODO_LISTS))]
    small += [g.play(g.turn, m.todos, *[g.turn] * turns) for turns in (1, 2)]
    advice = "Two types of event change the state: `todo/write` replaces it, and `turn/start` sets it to `None`."
    suspects |= _usual_suspects(fold, "todo/write")
    _judge(answer, fold, [m.todos, m.todos, g.turn], small + _traps(m.todos, 2), suspects, advice)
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
    "Your fold passes over the tombstone, so a cleared goal lives on.": _goal(
        on_clear=lambda goal, rounds: (goal, rounds)
    ),
    "Your fold keeps the rounds after a tombstone. Set them to 0.": _goal(on_clear=lambda goal, rounds: (None, rounds)),
    "Your fold misses the rounds. They come from messages, between the changes.": _goal(counts=lambda event: False),
    "In your fold a new goal inherits the old one's rounds. Take `roundsStarted` from each `goal/change`.": _goal(
        on_snapshot=lambda data, rounds: (data["goal"], rounds)
    ),
    "Your fold sets the rounds to 0 at every `goal/change`. Take its `roundsStarted`.": _goal(
        on_snapshot=lambda data, rounds: (data["goal"], 0)
    ),
    "Your fold drops a completed goal. It is the goal until it is cleared or replaced.": _goal(
        on_snapshot=lambda data, _: (
            None if data["goal"]["phase"] == "complete" else data["goal"],
            data["roundsStarted"],
        )
    ),
    "Your fold takes `complete` for a tombstone. Only `clear` is one.": _goal(
        on_snapshot=lambda data, _: (
            (None, 0) if data["operation"] == "complete" else (data["goal"], data["roundsStarted"])
        )
    ),
    "Your fold counts every user message as a round. Only one whose source has the kind `goal` is one.": _goal(
        counts=lambda event: event.type == "user/message"
    ),
    "Your fold counts any message with a `round`. Its source's `kind` must be exactly `goal`.": _goal(
        counts=lambda event: event.type == "user/message" and "round" in event.data["source"]
    ),
    "Your fold misses a round that was compacted away. Read the log, not the surface.": lambda events: _goal()(
        [event for event in events if event.seq not in Surface(events).shadowed]
    ),
    "Your fold sorts the events by `time`. The list is already in the true order.": lambda events: _goal()(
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
