"""The JSONL backend: one file a session, in the format and the place that dsh uses."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import zstandard

from harness import disk
from harness.persistence.backend import Backend, Snapshot, Snapshots, not_found
from harness.persistence.errors import CorruptLogError, LogError, PersistenceError, naming
from harness.persistence.format import frames, layout
from harness.persistence.format.as_saved import to_utf8
from harness.persistence.format.contents import LINE
from harness.persistence.format.header import header_from
from harness.persistence.format.lines import decode_line
from harness.persistence.format.writer import append_events, create_file
from harness.persistence.reader import Log, read_file
from harness.persistence.repair import tidy_file
from harness.session import Event, Header

HEADER_BYTES = 65536  # How far into a file a listing looks for its header.
LONGEST_NAME = 255


class JsonlBackend(Backend):
    """`compression` is "zstd" or "none"; `pack` stores runs of streamed pieces as rows."""

    def __init__(
        self,
        root: str | os.PathLike[str],
        *,
        compression: str = "zstd",
        pack: bool = True,
        event_types: Iterable[str] = (),
    ) -> None:
        if compression not in ("zstd", "none"):
            raise ValueError(f'compression must be "zstd" or "none", not {compression!r}')
        super().__init__(event_types=event_types)
        self.root, self._compress, self._pack = Path(root).absolute(), compression == "zstd", pack

    def locate(self, header: Header) -> Path:
        return layout.log_path(self.root, header, compress=self._compress)

    def create(self, header: Header) -> None:
        if len(layout.session_folder(header.id)) > LONGEST_NAME:
            raise PersistenceError(f"the id {header.id[:40]!r}... is too long to be a folder's name")
        other, choice = (layout.PLAIN_NAME, "none") if self._compress else (layout.ZSTD_NAME, "zstd")
        if self._find(header.id) is None and any(self.root.glob(f"*/*/{other}")):
            raise PersistenceError(
                f"{self.root} holds {other} files, and dsh refuses a root that mixes encodings: "
                f'pass compression="{choice}", or choose another root'
            )
        super().create(header)

    def read(self, session_id: str) -> Log:
        path = self._require(session_id)
        log = read_file(path, self.event_types)[0]
        if log.header.id != session_id:
            with naming(path):
                raise CorruptLogError(f"line 1: the header names {log.header.id!r}, not {session_id!r}")
        return log

    def write(self, header: Header, events: Sequence[Event]) -> None:
        if events[0].seq == 0 and self._find(header.id) is None:
            create_file(self.locate(header), header, events, compress=self._compress, pack=self._pack)
        else:
            append_events(self._require(header.id), events, pack=self._pack)

    def list_snapshots(self) -> Snapshots:
        return [found for _, found in self._survey() if isinstance(found, Snapshot)]

    def unlisted(self) -> dict[str, str]:
        return {path.parent.name: found for path, found in self._survey() if isinstance(found, str)}

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        if session_id not in self._unwritten:
            return disk.lock(self._require(session_id).resolve())
        path = self.locate(self._unwritten[session_id])
        disk.make_directory(path.parent)
        return disk.lock(path)

    def revision(self, session_id: str) -> str | None:
        path = self._find(session_id)
        return _revision(path) if path else None

    def tidy(self, session_id: str) -> None:
        tidy_file(self._require(session_id), self.event_types)

    def _survey(self) -> Iterator[tuple[Path, Snapshot | str]]:
        """Each log with its snapshot, or with why it has none: one bad log hides no other."""
        for folder in sorted(self.root.glob("*/*/")):
            for path in layout.newest_logs(folder)[:1]:
                try:
                    yield path, Snapshot(_peek_header(path), _revision(path))
                except (LogError, ValueError, OSError, zstandard.ZstdError):
                    yield path, f"{path} has no readable header: `harness inspect` says why"

    def _find(self, session_id: str) -> Path | None:
        """An id alone finds a session, so every project's folder is tried."""
        name = layout.session_folder(session_id)
        if not 0 < len(name) <= LONGEST_NAME:
            return None
        paths = [path for project in self.root.glob("*/") for path in layout.newest_logs(project / name)]
        if len(paths) > 1:
            raise PersistenceError(f"session {session_id!r} is stored twice: move {paths[0]} or {paths[1]} away")
        return paths[0] if paths else None

    def _require(self, session_id: str) -> Path:
        if path := self._find(session_id):
            return path
        raise not_found(session_id, self.root)


def _revision(path: Path) -> str:
    status = path.stat()
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _peek_header(path: Path) -> Header:
    with io.BufferedReader(io.FileIO(path)) as file:
        if file.peek().startswith(frames.MAGIC):
            start = zstandard.ZstdDecompressor().stream_reader(file).read(HEADER_BYTES)
        else:
            start = file.read(HEADER_BYTES)
    first = LINE.search(to_utf8(start))
    return header_from(decode_line(first[0] if first else b""))
