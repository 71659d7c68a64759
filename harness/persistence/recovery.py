"""Closers: the events that end a turn which a crash left open.

The turn's work is kept. What is added is the truth about the rest: it was interrupted.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.session import Event
from harness.session.log import open_turn
from harness.session.messages import tool_message

NOT_STARTED = "The process stopped before this call began. It did nothing, and is safe to make again."
OUTCOME_UNKNOWN = "The process stopped during this call. It may have taken effect: check before you retry."


def closers(events: Sequence[Event]) -> list[Event]:
    """A result for each unanswered call, then the end of the step, then the end of the turn."""
    turn = open_turn(events)
    if not turn:
        return []
    number, time, seq = _counter(turn[0], "turn"), events[-1].time, len(events)
    added = [
        _lost_result(call_id, {"turn": number, "step": step}, call_seq, seq + position, time)
        for position, (call_id, (step, call_seq)) in enumerate(unanswered_calls(turn).items())
    ]
    steps = [event for event in turn if event.type in ("step/start", "step/end")]
    if steps and steps[-1].type == "step/start":
        added.append(Event("step/end", seq + len(added), time, {"turn": number, "step": _counter(steps[-1])}))
    added.append(Event("turn/end", seq + len(added), time, {"turn": number, "reason": {"kind": "interrupted"}}))
    return added


def unanswered_calls(turn: Sequence[Event]) -> dict[str, tuple[int, int | None]]:
    """For each call with no result: its step, and the seq at which it started, if it did."""
    pending: dict[str, tuple[int, int | None]] = {}
    for event in turn:
        match event.type, event.data:
            case "assistant/message", {"message": {"content": blocks}}:
                pending |= dict.fromkeys(_call_ids(blocks), (_counter(event), None))
            case "tool/call", {"callId": str(call_id)} if call_id in pending:
                pending[call_id] = (pending[call_id][0], event.seq)
            case "tool/result", {"message": {"source": {"callId": str(call_id)}}}:
                pending.pop(call_id, None)
            case "step/end", _:
                pending.clear()
    return pending


def _lost_result(call_id: str, place: dict[str, int], call_seq: int | None, seq: int, time: int) -> Event:
    if call_seq is None:
        advice, name, code, sources = NOT_STARTED, "ToolNotStartedError", "TOOL_NOT_STARTED", None
    else:
        advice, name, code, sources = OUTCOME_UNKNOWN, "ToolOutcomeUnknownError", "TOOL_OUTCOME_UNKNOWN", [call_seq]
    message = tool_message(call_id, advice, message_id=f"interrupted-tool-result-{call_id}-{seq}", is_error=True)
    data = {**place, "message": message, "error": {"name": name, "code": code}}
    return Event("tool/result", seq, time, data, sources, "append")


def _call_ids(blocks: list[Any]) -> Iterator[str]:
    for block in blocks:
        match block:
            case {"type": "tool-call", "id": str(call_id)} if call_id:
                yield call_id


def _counter(event: Event, key: str = "step") -> int:
    """The turn or step that an event names. Nobody checked these payloads, and a closer must be valid."""
    value = event.data.get(key) if isinstance(event.data, dict) else None
    return value if type(value) is int and value >= 1 else 1
