"""What there is to find in a log: one document for each event that has text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from harness.session import Event, Surface

SurfaceState = Literal["current", "shadowed", "log-only"]


@dataclass(frozen=True)
class Document:
    session_id: str
    seq: int
    type: str
    time: int
    surface: SurfaceState
    text: str


def fold_surface(events: Sequence[Event]) -> dict[int, SurfaceState]:
    """Each seq's state at the end of a log. `derive_messages` uses the same `Surface`, so they cannot disagree."""
    surface = Surface(events)
    states: dict[int, SurfaceState] = {event.seq: "log-only" for event in events}
    states.update(dict.fromkeys(surface.current, "current"))
    states.update(dict.fromkeys(surface.shadowed, "shadowed"))
    return states


def documents_of(session_id: str, events: Sequence[Event]) -> list[Document]:
    states = fold_surface(events)
    return [
        Document(session_id, event.seq, event.type, event.time, states[event.seq], text)
        for event in events
        if (text := text_of(event))
    ]


def text_of(event: Event) -> str:
    """Most payloads were never checked, so whatever is not text where text belongs is left out."""
    parts = (part.strip() for part in _parts(event) if isinstance(part, str))
    return "\n".join(filter(None, parts))


def _parts(event: Event) -> Iterator[Any]:
    match event.type, event.data:
        case ("user/message", {"content": blocks}) | ("assistant/message", {"message": {"content": blocks}}):
            yield from _block_parts(blocks)
        case "tool/result", {"message": {"content": blocks}}:
            yield from _block_parts(blocks)
            yield from _fields(event.data.get("error"), "name", "code")
        case "tool/call", call:
            yield from _fields(call, "name", "arguments")
        case "todo/write", {"todos": list(todos)}:
            for todo in todos:
                yield from _fields(todo, "status", "content")
        case "turn/end", {"reason": {"kind": "error"} as reason}:
            yield "error"
            yield from _fields(reason.get("error"), "message")
        case "turn/end", {"reason": {"kind": "aborted" | "max-tokens" | "interrupted" as kind}}:
            yield kind


def _block_parts(blocks: list[Any]) -> Iterator[Any]:
    """Reasoning and images are not searched."""
    for block in blocks:
        match block:
            case {"type": "text", "text": text}:
                yield text
            case {"type": "tool-call"}:
                yield from _fields(block, "name", "arguments")
            case {"type": "tool-result", "content": list(inner)}:
                yield from _block_parts(inner)


def _fields(record: Any, *keys: str) -> list[Any]:
    return [record.get(key) for key in keys] if isinstance(record, dict) else []
