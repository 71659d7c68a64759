"""Finding the logs of a root, by id or all together. One odd folder hides no other."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

import zstandard

from harness import disk
from harness.persistence.errors import LogError, PersistenceError, SessionExistsError
from harness.persistence.format import frames, layout
from harness.persistence.format.as_saved import to_utf8
from harness.persistence.format.contents import LINE
from harness.persistence.format.header import header_from
from harness.persistence.format.layout import PLAIN_NAME, ZSTD_NAME
from harness.persistence.format.lines import decode_line
from harness.session import Header

HEADER_BYTES = 65536  # How far into a file a listing looks for its header.
Listed = tuple[Header, str]  # a log's header and revision


class LogFinder:
    def __init__(self, root: Path) -> None:
        self._root, self._index = root, layout.FolderIndex(root)
        self._paths: dict[str, Path] = {}  # where each session was last found
        self._new: set[str] = set()  # ids being created, which no scan need look for

    def find(self, session_id: str) -> Path | None:
        """The session's log. It is nearly always where it was last time, which costs the same in any root."""
        known = self._paths.get(session_id)
        if known and known in layout.newest_logs(known.parent):
            return known
        if (path := self.search(session_id)) or session_id in self._new:
            return path
        self._index.scan()  # dsh may have created it, or somebody moved it, without touching the root.
        return self.search(session_id)

    def search(self, session_id: str) -> Path | None:
        """Look in every project. Where names ignore case, the folder of `shed` may hold the log of `Shed`."""
        paths = [path for path in self._logs_named(session_id) if not _is_namesake(path, session_id)]
        if len(paths) > 1:
            raise PersistenceError(f"session {session_id!r} is stored twice: move {paths[0]} or {paths[1]} away")
        if not paths:
            return None
        self._paths[session_id] = paths[0]
        self._new.discard(session_id)
        return paths[0]

    def survey(self) -> Iterable[tuple[Path, Listed | str]]:
        """Each session's folder with its header and revision, or with why it has none."""
        found: dict[Path, tuple[Path, Listed | str]] = {}  # by real path, as two links may lead to one folder

        def note(folder: Path, outcome: Listed | str) -> None:
            found.setdefault(disk.real_path(folder), (folder, outcome))

        def unreadable(folder: Path, error: OSError) -> None:
            note(folder, f"{folder} cannot be read: {error.strerror}")

        for folder in self._index.scan(unreadable):
            try:
                for path in layout.newest_logs(folder)[:1]:
                    if header := _peek_header(path):
                        note(folder, (header, revision_of(path)))
                    else:
                        note(folder, f"{path} has no readable header: `harness inspect` says why")
            except OSError as error:
                unreadable(folder, error)
        return found.values()

    def expect(self, session_id: str, path: Path) -> None:
        """Note that a log is to be created, or say why it cannot be. An id that is stored is the caller's to refuse."""
        if reason := layout.unusable_id(session_id):
            raise PersistenceError(f"the id {session_id[:40]!r} {reason}: choose another")
        self._index.expect(path.parent)
        if not self.search(session_id):
            self.check_name_is_free(session_id)
            self._check_encoding(path.name)
            self._new.add(session_id)

    def make_folder(self, folder: Path) -> None:
        self._index.add(folder)

    def check_name_is_free(self, session_id: str) -> None:
        if taken := self._logs_named(session_id):
            raise SessionExistsError(f"{taken[0]} belongs to an id that differs from {session_id!r} only in case")

    def _logs_named(self, session_id: str) -> list[Path]:
        return self._index.logs(layout.session_folder(session_id))

    def _check_encoding(self, name: str) -> None:
        """A root keeps to one encoding, so its first log speaks for all."""
        other, choice = (PLAIN_NAME, "none") if name == ZSTD_NAME else (ZSTD_NAME, "zstd")
        for folder in self._index.all():
            if os.path.exists(folder / other):
                raise PersistenceError(
                    f"{self._root} holds {other} files, and dsh refuses a root that mixes encodings: "
                    f'pass compression="{choice}", or choose another root'
                )
            if os.path.exists(folder / name):
                return


def revision_of(path: Path) -> str:
    status = path.stat()
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _is_namesake(path: Path, session_id: str) -> bool:
    header = _peek_header(path)
    return header is not None and header.id != session_id and header.id.lower() == session_id.lower()


def _peek_header(path: Path) -> Header | None:
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        return None
    try:
        with io.BufferedReader(io.FileIO(path)) as file:
            if file.peek().startswith(frames.MAGIC):
                start = zstandard.ZstdDecompressor().stream_reader(file).read(HEADER_BYTES)
            else:
                start = file.read(HEADER_BYTES)
        first = LINE.search(to_utf8(start))
        return header_from(decode_line(first[0] if first else b""))
    except (LogError, ValueError, OSError, zstandard.ZstdError):
        return None
