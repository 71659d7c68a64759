"""Writing a log file: it is born whole with its first batch, and grows a batch at a time."""

from collections.abc import Sequence
from pathlib import Path

from harness import disk
from harness.persistence.format import frames, packing
from harness.persistence.format.lines import encode_line
from harness.session import Event, Header


def encode_header(header: Header, *, compress: bool) -> bytes:
    line = encode_line(header.to_json())
    return frames.compress(line) if compress else line


def encode_batch(events: Sequence[Event], *, compress: bool, pack: bool = True) -> bytes:
    records = packing.pack(events) if pack else (event.to_json() for event in events)
    text = b"".join(map(encode_line, records))
    return frames.compress(text) if compress else text


def create_file(path: Path, header: Header, events: Sequence[Event], *, compress: bool, pack: bool) -> None:
    first_batch = encode_batch(events, compress=compress, pack=pack)
    disk.publish(path, encode_header(header, compress=compress) + first_batch)


def append_events(path: Path, events: Sequence[Event], *, pack: bool = True) -> None:
    """Add one batch, in the encoding that the file already has."""
    if events:
        with path.open("rb") as file:
            compress = file.read(len(frames.MAGIC)) == frames.MAGIC
        disk.append(path, encode_batch(events, compress=compress, pack=pack))
