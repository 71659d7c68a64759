"""Events and arguments in a few words, for counterexamples and tables."""

import json
import pprint
from collections.abc import Sequence
from typing import Any

from harness.session import Event, message_text
from harness.session.surface import message_of
from harness.visible import shorten

LISTED = 14


def gist(event: Event) -> str:
    """What an event says, on one line."""
    if event.surface_op is not None:
        message = message_of(event)
        return message_text(message) or ("(no text)" if message["content"] else "(empty content)")
    match event.type, event.data:
        case "assistant/chunk", {"chunk": {"type": kind, **rest}}:
            piece = rest.get("text", rest.get("argumentsDelta"))
            return str(kind) if piece is None else f"{kind} {piece!r}"
    return json.dumps(event.data, ensure_ascii=False)


def surface_move(event: Event) -> str:
    move = event.surface_op
    return f"replace {move['start']} to {move['end']}" if isinstance(move, dict) else move or ""


def list_events(events: Sequence[Event], *, times: bool = False) -> str:
    """A small table of events, as text."""
    if not events:
        return ""
    columns = {
        "seq": [str(event.seq) for event in events[:LISTED]],
        "time": [str(event.time) if times else "" for event in events[:LISTED]],
        "type": [event.type for event in events[:LISTED]],
        "surface_op": [surface_move(event) for event in events[:LISTED]],
        "data": [shorten(gist(event), 100) for event in events[:LISTED]],
    }
    kept = [[name, *cells] for name, cells in columns.items() if any(cells)]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in kept]
    rows = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join(rows + [f"… and {len(events) - LISTED} more"] * (len(events) > LISTED))


def describe_log(events: Sequence[Event]) -> tuple[str, str]:
    if not events:
        return "an empty log", ""
    backwards = any(later.time < earlier.time for earlier, later in zip(events, events[1:], strict=False))
    return f"a log of {len(events)} event{'s' * (len(events) > 1)}", list_events(events, times=backwards)


def describe_arguments(*arguments: Any) -> tuple[str, str]:
    match arguments:
        case [[*events]] if all(isinstance(event, Event) for event in events):
            return describe_log(events)
    return "this input", "\n".join(pprint.pformat(value, width=100, sort_dicts=False) for value in arguments)
