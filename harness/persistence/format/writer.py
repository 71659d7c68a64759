"""Writing a log file: it is born whole with its first batch, and grows a batch at a time."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness import disk
from harness.persistence.errors import TooLargeError
from harness.persistence.format import frames, limits, packing
from harness.persistence.format.contents import Contents
from harness.persistence.format.layout import LOG_NAMES
from harness.persistence.format.lines import encode_line
from harness.session import Event, Header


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


def is_as_written(path: Path, contents: Contents) -> bool:
    """Is the file spelled just as we would spell it? Then, unless its tail is torn, it needs no tidying."""
    rightly_named = LOG_NAMES.get(path.name) == contents.compressed
    bare_lines = contents.text.startswith(b"{") and not re.search(rb"\n\s", contents.text)
    return rightly_named and not contents.resaved and bare_lines and contents.text.endswith(b"\n")
