"""The JSONL backend: one file a session, in the format and the place that dsh uses."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from harness import disk
from harness.persistence.backend import Backend, Snapshot, Snapshots, not_found
from harness.persistence.errors import CorruptLogError, naming
from harness.persistence.format import layout
from harness.persistence.format.finder import LogFinder, revision_of
from harness.persistence.format.writer import Ending, append_events, create_file, cut_tail, find_ending
from harness.persistence.reader import Log, read_file
from harness.persistence.repair import tidy_file
from harness.session import Event, Header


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
        self._finder = LogFinder(self.root)
        self._endings: dict[str, tuple[str, Ending | None]] = {}  # as last read, with the revision then

    def locate(self, header: Header) -> Path:
        return layout.log_path(self.root, header, compress=self._compress)

    def create(self, header: Header) -> None:
        self._finder.expect(header.id, self.locate(header))
        super().create(header)

    def read(self, session_id: str) -> Log:
        path = self._finder.search(session_id) or self._require(session_id)
        revision = revision_of(path)
        log, contents, end = read_file(path, self.event_types)
        if log.header.id != session_id:
            with naming(path):
                error = CorruptLogError(f"line 1: the header names {log.header.id!r}, not {session_id!r}")
                error.remedy = "If its folder was renamed or copied, give the name back, and use `fork` for a copy."
                raise error
        self._endings[session_id] = revision, find_ending(path, contents, end)
        return log

    def write(self, header: Header, events: Sequence[Event]) -> None:
        if events[0].seq == 0 and self._finder.find(header.id) is None:
            self._finder.check_name_is_free(header.id)
            create_file(self.locate(header), header, events, compress=self._compress, pack=self._pack)
        else:
            append_events(self._require(header.id), events, pack=self._pack)

    def list_snapshots(self) -> Snapshots:
        return [Snapshot(*found) for _, found in self._finder.survey() if not isinstance(found, str)]

    def unlisted(self) -> dict[str, str]:
        return {folder.name: found for folder, found in self._finder.survey() if isinstance(found, str)}

    def lock(self, session_id: str) -> AbstractContextManager[object]:
        if session_id not in self._unwritten:
            return disk.lock(disk.real_path(self._require(session_id)))
        path = self.locate(self._unwritten[session_id])
        self._finder.make_folder(path.parent)
        return disk.lock(path)

    def revision(self, session_id: str) -> str | None:
        path = self._finder.find(session_id)
        return revision_of(path) if path else None

    def tidy(self, session_id: str) -> None:
        path = self._require(session_id)
        revision, ending = self._endings.pop(session_id, (None, None))
        if ending and revision == revision_of(path):
            cut_tail(path, ending)
        else:
            tidy_file(path, self.event_types)

    def _require(self, session_id: str) -> Path:
        if path := self._finder.find(session_id):
            return path
        raise not_found(session_id, self.root)
