"""Spill: a tool result too big to send goes to a file, and the log keeps its two ends and a reference.

Sizes are in bytes of UTF-8. Half an emoji, which a tool's output may hold, counts as three and is kept as it is.
"""

import hashlib
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from harness import disk
from harness.session import Session
from harness.storage.errors import MalformedMediumError, StorageError

logger = logging.getLogger(__name__)
LOCATOR = re.compile(r"\.spill/session-[0-9a-f]{12}/(?P<digest>[0-9a-f]{16})-[A-Za-z0-9_-]*\.txt")


class SpillRef(NamedTuple):
    locator: str  # where the full text is: a path from the store's root
    bytes: int  # how big it is
    retrieval_hint: str = "Read that file for the rest."  # what the model can do about it

    def notice(self, omitted: int) -> str:
        return f"[{omitted} bytes left out of the middle. Full text: {self.locator}. {self.retrieval_hint}]"


class SpillStore:
    """Give it the agent's workspace as its root, and the `read` tool can follow a locator."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).absolute()

    def reference(self, session_id: str, name: str, text: str) -> SpillRef:
        """Where a text would be saved. It is named by its digest, so saving it twice makes one file."""
        data, label = _encode(text), re.sub(r"[^A-Za-z0-9_-]", "_", name[:40])
        return SpillRef(f".spill/session-{_digest(_encode(session_id))[:12]}/{_digest(data)}-{label}.txt", len(data))

    def save(self, session_id: str, name: str, text: str) -> SpillRef:
        """Return once the text is durable, so that a log never points at a file that a crash took."""
        ref = self.reference(session_id, name, text)
        path = self.root / ref.locator
        disk.make_directory(path.parent)
        disk.replace(path, _encode(text))
        return ref

    def read(self, locator: str) -> str:
        if not (parts := LOCATOR.fullmatch(locator)):
            raise StorageError(f"{locator!r} is not a spill locator")
        data = (self.root / locator).read_bytes()
        if _digest(data) != parts["digest"]:
            raise MalformedMediumError(f"{self.root / locator} has been changed since it was spilled")
        return _decode(data)


def preview(text: str, ref: SpillRef, cap: int) -> str | None:
    """Head, tail, a blank line and the notice, within `cap` bytes. None if even the notice does not fit."""
    # The notice gives a number that depends on the room it leaves, so allow for the longest that it can be.
    room = cap - len(_encode(f"\n\n{ref.notice(ref.bytes)}"))
    if room < 0:
        return None
    data = _encode(text)
    head_end = min(room - room // 2, len(data))
    tail_start = max(len(data) - room // 2, head_end)
    while _inside_character(data, head_end):
        head_end -= 1
    while _inside_character(data, tail_start):
        tail_start += 1
    return f"{_decode(data[:head_end] + data[tail_start:])}\n\n{ref.notice(tail_start - head_end)}"


@dataclass(frozen=True)
class SpillPolicy:
    """A filter for tool results. If a result cannot be spilled it stays whole: too long is better than lost."""

    store: SpillStore
    session_id: str
    cap: int

    def __call__(self, call: Any, text: str) -> str:
        # `read` is how the model fetches a spilled text. Spilling that would send it round in a circle.
        if call.name == "read" or len(_encode(text)) <= self.cap:
            return text
        short = preview(text, self.store.reference(self.session_id, call.name, text), self.cap)
        if short is None:
            logger.warning("a result of %r stays whole: no notice fits in %d bytes", call.name, self.cap)
            return text
        try:
            self.store.save(self.session_id, call.name, text)
        except OSError as error:
            logger.warning("a result of %r stays whole: it could not be spilled: %s", call.name, error)
            return text
        return short


class Loop(Protocol):
    session: Session
    result_filters: list[Any]


def install_spill(agent: Loop, store: SpillStore, *, max_inline_bytes: int = 50_000) -> None:
    """Spill each later tool result that is over the cap."""
    if max_inline_bytes < 0:
        raise ValueError(f"max_inline_bytes cannot be negative, and is {max_inline_bytes}")
    # A second policy replaces the first. Otherwise it would spill the first one's preview.
    others = [old for old in agent.result_filters if not isinstance(old, SpillPolicy)]
    agent.result_filters[:] = [*others, SpillPolicy(store, agent.session.id, max_inline_bytes)]


def _inside_character(data: bytes, position: int) -> bool:
    """In UTF-8, every byte of a character but its first starts with the bits 10."""
    return position < len(data) and data[position] >> 6 == 0b10


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
