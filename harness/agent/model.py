"""What the loop needs of a model, and one that reads its replies from a script and streams them as if it were real."""

import json
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Protocol

from msgspec import Struct

from harness.session.events import Json


class Model(Protocol):
    """docs/agent.md lists the chunks, and says when `stream` is also given `system=` and `tools=`."""

    config: Json  # at least {"provider": …, "model": …}; it is logged, so it holds no key

    def stream(self, messages: list[Json], request_id: str) -> Iterator[Json]:
        """Send a request, and yield the chunks of its answer. Raise if it cannot be had whole."""


class ModelError(RuntimeError):
    """The model gave no usable answer. `status` is the HTTP status, if a server refused."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Call(Struct):
    """A tool that the model asks for."""

    name: str
    arguments: Json = {}


class Reply(Struct):
    text: str = ""
    calls: list[Call] = []
    reasoning: str = ""


class ScriptedModel:
    """Answers each request with the next reply. `delay` is the pause before each piece, in seconds."""

    config: Json = {"provider": "scripted", "model": "scripted-1"}

    def __init__(self, replies: Iterable[Reply | str], *, delay: float = 0.0) -> None:
        self.replies = deque(Reply(reply) if isinstance(reply, str) else reply for reply in replies)
        self.delay = delay
        self.requests: list[list[Json]] = []  # the messages of every request, as received

    def stream(self, messages: list[Json], request_id: str, *, system: str = "") -> Iterator[Json]:
        self.requests.append(messages)
        if not self.replies:
            raise RuntimeError(f"the model's script has no reply left for request {len(self.requests)}")
        reply, sent = self.replies.popleft(), 0
        for index, block in enumerate(_blocks(reply, request_id)):
            yield {"type": "block-start", "index": index, "blockType": block["type"]}
            for delta in _deltas(block):
                if self.delay:
                    time.sleep(self.delay)
                sent += 1
                yield {"type": f"{block['type']}-delta", "index": index, **delta}
            yield {"type": "block-end", "index": index, "block": block}
        read = len(json.dumps([message["content"] for message in messages])) // 4  # A token is about 4 bytes.
        yield {"type": "usage", "usage": {"inputTokens": read, "outputTokens": sent}}
        yield {"type": "finish", "reason": {"kind": "tool-calls" if reply.calls else "stop"}}


def _blocks(reply: Reply, request_id: str) -> Iterator[Json]:
    if reply.reasoning:
        yield {"type": "reasoning", "text": reply.reasoning}
    if reply.text:
        yield {"type": "text", "text": reply.text}
    for number, call in enumerate(reply.calls, 1):
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        yield {
            "type": "tool-call",
            "id": f"call-{request_id}-{number}",
            "name": call.name,
            "arguments": arguments,
        }


def _deltas(block: Json) -> list[Json]:
    if block["type"] == "tool-call":
        call = {"id": block["id"], "name": block["name"]}
        return [call | {"argumentsDelta": piece} for piece in _words(block["arguments"])]
    return [{"text": piece} for piece in _words(block["text"])]


def _words(text: str) -> list[str]:
    return re.findall(r"\s*\S+|\s+", text)
