"""Reading a log without touching it: bytes to text, text to records, records to events."""

import gc
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.persistence import recovery
from harness.persistence.errors import TooLargeError, naming
from harness.persistence.format import later
from harness.persistence.format.assemble import assemble
from harness.persistence.format.contents import LINE, Contents, read_contents
from harness.persistence.format.header import parse_header
from harness.persistence.format.scan import Scan, scan
from harness.session import Event, Header


@dataclass(frozen=True)
class Log:
    header: Header
    events: list[Event]  # as stored, with packed rows unpacked
    torn_tail: str | None = None  # a sentence about what a crash left after them

    @property
    def closers(self) -> list[Event]:
        """The events that recovery would add to end an open turn."""
        return [later.respell_closer(event, self.header.version) for event in recovery.closers(self.events)]

    def __repr__(self) -> str:
        return f"<Log {self.header.id!r}: format {self.header.version}, {len(self.events)} events>"


def read_log(
    path: str | os.PathLike[str],
    *,
    event_types: Collection[str] = (),
    progress: Callable[[float], None] = lambda fraction: None,
) -> Log:
    """Read and check a log of format 0, 3 or 4, or raise a `LogError`. This never writes."""
    return read_file(Path(path), event_types, later.VERSIONS, progress)[0]


def read_file(
    path: Path,
    event_types: Collection[str] = (),
    also_accept: Collection[int] = (),
    progress: Callable[[float], None] = lambda fraction: None,
) -> tuple[Log, Contents, int]:
    """Also give what a writer needs: the file's contents, and where their good lines end."""
    with naming(path), _in_bulk():
        contents = read_contents(path)
        first = LINE.search(contents.text)
        header = parse_header(first[0] if first else b"", also_accept)
        found = scan(contents, first.end() if first else 0, progress)
        events = assemble(header, found.records, event_types, lambda at: f"line {contents.line_number(at)}")
        return Log(header, events, _describe_tail(contents, found)), contents, found.end


def _describe_tail(contents: Contents, found: Scan) -> str | None:
    if contents.compressed and contents.framed < len(contents.raw):
        size = len(contents.raw) - contents.framed
        return (
            f"Torn tail: the last {size} bytes, from byte {contents.framed}, are not a whole frame. "
            "Only whole lines are read from them."
        )
    if found.fault:
        size = len(contents.text) - found.end
        return f"Torn tail at {found.fault}. The {size} bytes from there on are not read."
    return None


@contextmanager
def _in_bulk() -> Iterator[None]:
    """Pause the cycle collector: JSON has no cycles, and searching for them doubles a long load."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    except MemoryError:
        raise TooLargeError("it does not fit in the memory that this process may use") from None
    finally:
        if gc.get_count()[0] > 100_000 and not gc.get_freeze_count():
            gc.freeze()  # These two calls file the new objects as old ones,
            gc.unfreeze()  # or the very next allocation would start the search after all.
        if was_enabled:
            gc.enable()
