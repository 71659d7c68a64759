"""The judge of `resume_fold`: the row must be right, and no event may be folded that need not be."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import product
from typing import Any

from hypothesis import strategies as st

from harness.course import generate as g
from harness.course.describe import describe_log
from harness.course.files import recorded
from harness.course.judging import Case, Wrong, compare, require_function, same, versus
from harness.projections import Unit
from harness.session import Event
from harness.session.events import Json

Resume = Callable[[Unit, Json | None, list[Event]], Json]
# Each key says what the unit does. The last two have states that are falsy, or None, and still good.
UNITS = (
    Unit("lists the seqs that it is given", list, lambda seqs, event: [*seqs, event.seq], state_version=2),
    Unit("starts True, and flips at each event", lambda: True, lambda state, event: not state, state_version=0),
    Unit("starts as 'new', then holds the last surface_op", lambda: "new", lambda state, event: event.surface_op),
)


def _case(unit: Unit, events: list[Event], watermark: int | None, version_gap: int) -> Case:
    """The row is what a fold really left, perhaps of a longer log, perhaps under another version."""
    if watermark is None:
        return unit, None, events
    longer = events + [Event("step/start", seq, 0, {}) for seq in range(len(events), watermark + 1)]
    state = reduce(unit.apply, longer[: watermark + 1], unit.init())
    version = abs(unit.state_version + version_gap)
    return unit, {"state_version": version, "seq": watermark, "state": ["stale"] if version_gap else state}, events


def _case_near_the_end(unit: Unit, events: list[Event], ahead: int | None, version_gap: int) -> Case:
    """Counting the watermark from the end lets a failing log shrink, and its row with it."""
    return _case(unit, events, None if ahead is None else max(len(events) - 1 + ahead, -1), version_gap)


def _usable(unit: Unit, row: Json, events: list[Event]) -> bool:
    return bool(row["state_version"] == unit.state_version and row["seq"] < len(events))


def _resume(usable: Callable[[Unit, Json, list[Event]], bool] = _usable, step: int = 1, first: int = 0) -> Resume:
    """A fold that carries on `step` events after the watermark of a `usable` row, and otherwise starts at `first`."""

    def resume(unit: Unit, row: Json | None, events: list[Event]) -> Json:
        state, start = (row["state"], row["seq"] + step) if row and usable(unit, row, events) else (unit.init(), first)
        state = reduce(unit.apply, events[max(start, 0) :], state)
        return {"state_version": unit.state_version, "seq": len(events) - 1, "state": state}

    return resume


SUSPECTS: dict[str, Resume] = {
    "In your answer the event at the watermark is folded a second time. It is in the state already.": _resume(step=0),
    "Your answer misses the first event after the watermark.": _resume(step=2),
    "Your answer trusts a row of another `state_version`. Its state means something else: start over.": _resume(
        lambda unit, row, events: row["seq"] < len(events)
    ),
    "Your answer trusts a row of a higher `state_version`. Any difference means starting over.": _resume(
        lambda unit, row, events: row["state_version"] >= unit.state_version and row["seq"] < len(events)
    ),
    "Your answer trusts a row of a lower `state_version`. Any difference means starting over.": _resume(
        lambda unit, row, events: row["state_version"] <= unit.state_version and row["seq"] < len(events)
    ),
    "Your answer trusts a row that is ahead of the log. It holds events that the log lacks: start over.": _resume(
        lambda unit, row, events: row["state_version"] == unit.state_version
    ),
    "Your answer trusts a row just one event ahead of the log. The last seq is `len(events) - 1`.": _resume(
        lambda unit, row, events: row["state_version"] == unit.state_version and row["seq"] <= len(events)
    ),
    "Your new watermark is one too high. It is the seq of the last event, not the number of events.": (
        lambda unit, row, events: _resume()(unit, row, events) | {"seq": len(events)}
    ),
    "Your new row keeps the old row's watermark. It must move to the last event.": lambda unit, row, events: (
        _resume()(unit, row, events) | ({"seq": row["seq"]} if row and _usable(unit, row, events) else {})
    ),
    "Your new row keeps the old row's `state_version`. It must have the unit's.": lambda unit, row, events: (
        _resume()(unit, row, events) | ({"state_version": row["state_version"]} if row else {})
    ),
    "Your answer takes a falsy state for a missing one. False, 0 and None are states like any other.": (
        lambda unit, row, events: _resume()(unit, row and row | {"state": row["state"] or unit.init()}, events)
    ),
    "Your new row always has the `state_version` 1. It must have the unit's.": lambda *case: (
        _resume()(*case) | {"state_version": 1}
    ),
    "Your state never moves on. `unit.apply` changes nothing: keep the state that it returns.": (
        lambda unit, row, events: _resume()(replace(unit, apply=lambda state, event: state), row, events)
    ),
    "Your answer passes over the log-only events. A unit is given every event.": lambda unit, row, events: _resume()(
        replace(unit, apply=lambda state, event: unit.apply(state, event) if event.surface_op else state), row, events
    ),
    "When your answer starts over, it misses seq 0. With nothing folded, the watermark is -1.": _resume(first=1),
    "Your answer returns only the state. The task asks for a whole row.": lambda *case: _resume()(*case)["state"],
}


def _describe(unit: Unit, row: Json | None, events: list[Event]) -> tuple[str, str]:
    phrase, listing = describe_log(events)
    return phrase, f"unit  {unit.key} (state_version {unit.state_version})\nrow   {row}\n\n{listing}".strip()


def judge_resume_fold(answer: Any) -> str:
    require_function(answer)

    def watched(unit: Unit, row: Json | None, events: list[Event]) -> Any:
        folded: list[int] = []

        def apply(state: Any, event: Event) -> Any:
            folded.append(event.seq)
            return unit.apply(state, event)

        expected = _resume()(unit, row, events)
        tail = list(range(row["seq"] + 1 if row and _usable(unit, row, events) else 0, len(events)))
        actual = answer(replace(unit, apply=apply), row, events)
        if same(expected, actual) and len(folded) > len(tail):
            advice = (
                "Your row is right, but it took too much work. A row is usable whenever its version matches and its "
                "watermark is within the log, whatever its state. Then only later events need folding, once each."
            )
            raise Wrong("too many events folded", f"seqs given to apply:\n{versus(tail, folded)}", advice=advice)
        return actual

    units, gaps = st.sampled_from(UNITS), st.sampled_from((0, 0, 0, -1, 1))
    logs = [g.play(*[g.turn, g.ask, g.reply][:length]) for length in range(4)]
    small = [_case(*choice) for choice in product(UNITS, logs, (None, *range(-1, 5)), (0, -1, 1))]
    shed = recorded("dsh/shed-compacted.jsonl").events
    compare(
        watched,
        _resume(),
        st.builds(_case_near_the_end, units, g.logs(longest=8), st.none() | st.integers(-8, 3), gaps),
        also=[*small, _case(UNITS[0], shed, 157, 0)],
        suspects=SUSPECTS,
        describe=_describe,
        advice="Find which of the three keys differs. The version is the unit's, the seq is the last event's, and the "
        "state is what `unit.apply` returned last, starting from a usable row's state or else from `unit.init()`.",
    )
    return "right for every kind of row, and folds only the tail"
