"""The small log files that `read_header` and `set_version` are tried on."""

from typing import Any

from harness.persistence.format.lines import encode_line
from harness.session.events import Json


def header(version: int = 0, cwd: str = "/work") -> Json:
    return {"type": "session", "version": version, "id": "s", "createdAt": 0, "cwd": cwd, "delegationDepth": 0}


def note(data: Any) -> bytes:
    """The line of an event."""
    return encode_line({"type": "plugin/note", "seq": 0, "time": 0, "data": data, "ignorable": True})


def cut_inside_a_character(line: bytes) -> bytes:
    first_wide = next(position for position, byte in enumerate(line) if byte > 127)
    return line[: first_wide + 1]
