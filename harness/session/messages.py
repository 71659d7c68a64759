"""Building and reading messages, so that nobody spells their nesting by hand."""

import uuid
from typing import Any

from harness.session.events import Json


def user_message(text: str, *, message_id: str | None = None, source: Json | None = None) -> Json:
    """The payload of a `user/message`. `source` says who wrote it, if not the user."""
    return {
        "id": message_id or str(uuid.uuid4()),
        "role": "user",
        "content": [{"type": "text", "text": text}],
        "source": source or {"kind": "user"},
    }


def tool_message(call_id: str, text: str, *, message_id: str, is_error: bool = False) -> Json:
    """The message inside a `tool/result`. Its role is "user": it is input to the model."""
    output = [{"type": "text", "text": text}]
    return {
        "id": message_id,
        "role": "user",
        "content": [{"type": "tool-result", "toolCallId": call_id, "content": output, "isError": is_error}],
        "source": {"kind": "tool", "callId": call_id},
    }


def blocks_of_type(content: list[Any], kind: str) -> list[Json]:
    """Nobody checked a message's blocks, so one may be anything at all."""
    return [block for block in content if isinstance(block, dict) and block.get("type") == kind]


def message_text(message: Json) -> str:
    """A message as a person would skim it: its text, tool calls and tool results."""
    return " ".join(filter(None, map(_block_text, message["content"])))


def _block_text(block: Any) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "tool-call", "name": name, "arguments": arguments}:
            return f"{name}({arguments})"
        case {"type": "tool-result", "content": list()}:
            return message_text(block)
    return ""
