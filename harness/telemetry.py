"""Telemetry: a copy of the log for somebody else to study (lesson 3).

It is a subscriber like any other. It adds no events, nothing is ever read back from it, and a
record that cannot be delivered is dropped. It is off unless asked for, because logs hold secrets.
"""

import json
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import disk
from harness.listeners import Subscriber
from harness.session import Event, Session, SessionStore
from harness.session.events import Json, copy_json
from harness.session.store import Point

__all__ = ["FileSink", "Telemetry"]

RECORD_VERSION = 1
logger = logging.getLogger(__name__)


class Telemetry(Subscriber):
    """Hand `sink` a record of each new event. `redact` sees it first, and returns it, a changed one or None."""

    def __init__(
        self,
        store: SessionStore,
        sink: Callable[[Json], object],
        *,
        enabled: bool = False,
        redact: Callable[[Json], Json | None] = lambda record: record,
    ) -> None:
        if not isinstance(enabled, bool):  # The text "false", from a settings file, must not switch it on.
            raise ValueError(f"enabled is True or False, not {enabled!r}")
        self._sink, self._redact = sink, redact
        self._streaming: dict[str, Any] = {}  # session id -> the turn and step of its last chunk
        listeners: dict[Point, Any] = {"event": self._on_event, "disposed": self._forget} if enabled else {}
        super().__init__(*(store.subscribe(point, listener) for point, listener in listeners.items()))

    def _on_event(self, session: Session, event: Event) -> None:
        match event.type, event.data:
            case "assistant/chunk", {"turn": turn, "step": step}:
                if self._streaming.get(session.id) == (turn, step):
                    return  # The first chunk times the reply. The message will repeat the rest.
                self._streaming[session.id] = (turn, step)
        try:
            if (record := self._redact(_record(session, event))) is not None:
                self._sink(record)
        except Exception as error:  # Only the class is logged: the message may quote what was to be redacted.
            logger.warning("telemetry dropped seq %d of session %r: %s", event.seq, session.id, type(error).__name__)

    def _forget(self, session: Session) -> None:
        self._streaming.pop(session.id, None)


class FileSink:
    """One record a line, in a private file that the first record creates. A failed write leaves no part of its line."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def __call__(self, record: Json) -> None:
        line = json.dumps(record, allow_nan=False).encode("ascii") + b"\n"
        if self.path.exists() and not self.path.is_file():  # A terminal or a pipe has no end to cut back to.
            self.path.write_bytes(line)
            return
        disk.make_directory(self.path.parent)
        with disk.lock(self.path):  # Or undoing our half line could cut off another writer's whole one.
            with open(self.path, "a+b", opener=lambda path, flags: os.open(path, flags, disk.PRIVATE_FILE)) as file:
                file.seek(max(file.tell() - 1, 0))
                torn = file.read(1) not in (b"", b"\n")  # A killed writer's half line must not spoil this one.
            disk.append(self.path, b"\n" + line if torn else line)


def _record(session: Session, event: Event) -> Json:
    header = session.header
    attributes = {
        "session.id": header.id,
        "session.cwd": header.cwd,
        "session.parent": header.parent_session,
        "session.seed_length": header.seed_length,
        "event.type": event.type,
        "event.seq": event.seq,
    }
    return {
        "version": RECORD_VERSION,
        "time": event.time,
        "severity": "error" if _is_failure(event) else "info",
        "attributes": {key: value for key, value in attributes.items() if value is not None},
        "body": copy_json(event.data),  # A copy, so that redacting it cannot rewrite history.
    }


def _is_failure(event: Event) -> bool:
    if event.type == "tool/result":
        return bool(event.data["message"]["content"][0].get("isError"))
    return event.type == "turn/end" and event.data["reason"]["kind"] == "error"
