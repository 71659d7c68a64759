"""The JSONL backend: one file a session, in the format and the place that dsh uses."""

import io
import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import zstandard

from harness import disk
from harness.persistence.backend import Backend, Snapshot, Snapshots, not_found
from harness.persistence.errors import CorruptLogError, LogError, PersistenceError, SessionExistsError, naming
from harness.persistence.format import frames, layout
from harness.persistence.format.as_saved import to_utf8
from harness.persistence.format.contents import LINE
from harness.persistence.format.header import header_from
from harness.persistence.format.layout import PLAIN_NAME, ZSTD_NAME
from harness.persistence.format.lines import decode_line
from harness.persistence.format.writer import append_events, create_file, is_as_written
from harness.persistence.reader import Log, read_file
from harness.persistence.repair import tidy_file
from harness.session import Event, Header

HEADER_BYTES = 65536  # How far into a file a listing looks for its header.
UNREADABLE = (LogError, ValueError, OSError, zstandard.ZstdError)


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
        self._index = layout.FolderIndex(self.root)
        self._paths: dict[str, Path] = {}  # where each session was last found
        self._new: set[str] = set()  # ids being created, which no scan need look for
        self._tidy_at: dict[str, str] = {}  # a revision at which each was read and needed no tidying

    def locate(self, header: Header) -> Path:
        return layout.log_path(self.root, header, compress=self._compress)

    def create(self, header: Header) -> None:
        if reason := layout.unusable_id(header.id):
            raise PersistenceError(f"the id {header.id[:40]!r} {reason}: choose another")
        self._index.expect(self.locate(header).parent)
        if not self._search(header.id):
            self._check_name_is_free(header.id)
            self._check_encoding()
            self._new.add(header.id)
        super().create(header)

    def read(self, session_id: str) -> Log:
        path = self._search(session_id) or self._require(session_id)
        revision = _revision(path)
        log, contents, _ = read_file(path, self.event_types)
        if log.header.id != session_id:
            with naming(path):
                raise CorruptLogError(f"line 1: the header names {log.header.id!r}, not {session_id!r}")
        if not log.torn_tail and is_as_written(path, contents):
            self._tidy_at[session_id] = revision
        return log

    def write(self, header: Header, events: Sequence[Event]) -> None:
        if events[0].seq == 0 and self._find(header.id) is None:
            self._check_name_is_free(header.id)
            create_file(self.locate(header), header, events, compress=self._compress, pack=self._pack)
        else:
            append_events(self._require(header.id), events, pack=self._pack)

    def list_snapshots(self) -> Snapshots:
        return [found for _, found in self._survey() if isinstance(found, Snapshot)]

    def unlisted(self) -> dict[str, str]:
        return {folder.name: found for folder, found in self._survey() if isinstance(found, str)}

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        if session_id not in self._unwritten:
            return disk.lock(disk.real_path(self._require(session_id)))
        path = self.locate(self._unwritten[session_id])
        self._index.add(path.parent)
        return disk.lock(path)

    def revision(self, session_id: str) -> str | None:
        path = self._find(session_id)
        return _revision(path) if path else None

    def tidy(self, session_id: str) -> None:
        path = self._require(session_id)
        if self._tidy_at.get(session_id) != _revision(path):
            tidy_file(path, self.event_types)

    def _survey(self) -> Iterable[tuple[Path, Snapshot | str]]:
        """Each session's folder with its snapshot, or with why it has none: one bad folder hides no other."""
        found: dict[Path, tuple[Path, Snapshot | str]] = {}  # by real path, as two links may lead to one folder

        def note(folder: Path, outcome: Snapshot | str) -> None:
            found.setdefault(disk.real_path(folder), (folder, outcome))

        def unreadable(folder: Path, error: OSError) -> None:
            note(folder, f"{folder} cannot be read: {error.strerror}")

        for folder in self._index.scan(unreadable):
            try:
                for path in layout.newest_logs(folder)[:1]:
                    note(folder, _snapshot(path) or f"{path} has no readable header: `harness inspect` says why")
            except OSError as error:
                unreadable(folder, error)
        return found.values()

    def _find(self, session_id: str) -> Path | None:
        """The session's log. It is nearly always where it was last time, which costs the same in any root."""
        known = self._paths.get(session_id)
        if known and known in layout.newest_logs(known.parent):
            return known
        if (path := self._search(session_id)) or session_id in self._new:
            return path
        self._index.scan()  # dsh may have created it, or somebody moved it, without touching the root.
        return self._search(session_id)

    def _search(self, session_id: str) -> Path | None:
        """Look in every project. Where names ignore case, the folder of `shed` may hold the log of `Shed`."""
        paths = [path for path in self._logs_named(session_id) if not _is_namesake(path, session_id)]
        if len(paths) > 1:
            raise PersistenceError(f"session {session_id!r} is stored twice: move {paths[0]} or {paths[1]} away")
        if not paths:
            return None
        self._paths[session_id] = paths[0]
        self._new.discard(session_id)
        return paths[0]

    def _logs_named(self, session_id: str) -> Sequence[Path]:
        return self._index.logs(layout.session_folder(session_id))

    def _check_name_is_free(self, session_id: str) -> None:
        for path in self._logs_named(session_id):
            raise SessionExistsError(f"{path} belongs to an id that differs from {session_id!r} only in case")

    def _check_encoding(self) -> None:
        """A root keeps to one encoding, so its first log speaks for all."""
        ours, other = (ZSTD_NAME, PLAIN_NAME) if self._compress else (PLAIN_NAME, ZSTD_NAME)
        for folder in self._index.all():
            if os.path.exists(folder / other):
                raise PersistenceError(
                    f"{self.root} holds {other} files, and dsh refuses a root that mixes encodings: "
                    f'pass compression="{"none" if self._compress else "zstd"}", or choose another root'
                )
            if os.path.exists(folder / ours):
                return

    def _require(self, session_id: str) -> Path:
        if path := self._find(session_id):
            return path
        raise not_found(session_id, self.root)


def _revision(path: Path) -> str:
    status = path.stat()
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _snapshot(path: Path) -> Snapshot | None:
    try:
        return Snapshot(_peek_header(path), _revision(path)) if path.is_file() else None  # A pipe would never end.
    except UNREADABLE:
        return None


def _is_namesake(path: Path, session_id: str) -> bool:
    found = _snapshot(path)
    return found is not None and found.header.id != session_id and found.header.id.lower() == session_id.lower()


def _peek_header(path: Path) -> Header:
    with io.BufferedReader(io.FileIO(path)) as file:
        if file.peek().startswith(frames.MAGIC):
            start = zstandard.ZstdDecompressor().stream_reader(file).read(HEADER_BYTES)
        else:
            start = file.read(HEADER_BYTES)
    first = LINE.search(to_utf8(start))
    return header_from(decode_line(first[0] if first else b""))
