"""Writing a log file: it is born whole with its first batch, and grows a batch at a time."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness import disk
from harness.persistence.errors import TooLargeError
from harness.persistence.format import frames, limits, packing
from harness.persistence.format.contents import Contents
from harness.persistence.format.layout import LOG_NAMES
from harness.persistence.format.lines import encode_line
from harness.session import Event, Header

STRAY_SPACE = re.compile(rb"\n\s")


def encode_header(header: Header, *, compress: bool) -> bytes:
    line = encode_line(header.to_json())
    return frames.compress(line) if compress else line


def encode_batch(events: Sequence[Event], *, compress: bool, pack: bool = True) -> bytes:
    records = packing.pack(events) if pack else (event.to_json() for event in events)
    try:
        text = b"".join(map(encode_line, records))
    except TooLargeError:  # Each event fits on a line, but a row of them need not.
        text = b"".join(encode_line(event.to_json()) for event in events)
    return frames.compress(text) if compress else text


def create_file(path: Path, header: Header, events: Sequence[Event], *, compress: bool, pack: bool) -> None:
    first_batch = encode_batch(events, compress=compress, pack=pack)
    disk.publish(path, encode_header(header, compress=compress) + first_batch)


def append_events(path: Path, events: Sequence[Event], *, pack: bool = True) -> None:
    """Add one batch, in the encoding that the file already has."""
    if events:
        with path.open("rb") as file:
            compress = file.read(len(frames.MAGIC)) == frames.MAGIC
        batch = encode_batch(events, compress=compress, pack=pack)
        if path.stat().st_size + len(batch) > limits.MAX_LOG_BYTES:
            raise TooLargeError(
                f"no reader opens over {limits.MAX_LOG_BYTES // limits.MIB} MiB, so nothing was written"
            )
        disk.append(path, batch)


class Ending(NamedTuple):
    """Where a file's good part ends. A read finds it out, so that cutting a torn tail takes no second one."""

    length: int  # in bytes of the file
    rescued: bytes = b""  # a new frame, of the whole lines in a torn one


def find_ending(path: Path, contents: Contents, end: int) -> Ending | None:
    """None unless the text up to `end` is spelled just as we spell it: anything else is a job for `tidy_file`."""
    text = contents.text
    bare_lines = text.startswith(b"{") and text.endswith(b"\n", 0, end) and not STRAY_SPACE.search(text, 0, end)
    if contents.resaved or LOG_NAMES.get(path.name) != contents.compressed or not bare_lines:
        return None
    if not contents.compressed:
        return Ending(end)
    rescued = text[contents.sealed : end]
    return Ending(contents.framed, frames.compress(rescued) if rescued else b"")


def cut_tail(path: Path, ending: Ending) -> None:
    """Hold the file's lock, and be sure that it has not changed since `ending` was found."""
    if path.stat().st_size > ending.length:
        data = path.read_bytes()
        disk.keep(path, data[ending.length :])  # First keep, then cut: a crash may come between.
        disk.replace(path, data[: ending.length] + ending.rescued)
