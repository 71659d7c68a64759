"""Full-text search over a corpus. The index is derived from the logs, so losing it loses only time."""

import logging
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from harness import disk
from harness.persistence import PersistenceError
from harness.projections.corpus import Corpus, Entry
from harness.projections.documents import Document, SurfaceState
from harness.projections.snippets import snippet
from harness.projections.tables import Tables
from harness.session.events import T

INDEX_NAME = "search-index.sqlite3"
LARGEST_PAGE = 100
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hit(Document):
    snippet: str  # one line from around the first match, safe to print; `text` is exactly as logged


@dataclass(frozen=True)
class Results:
    hits: list[Hit]  # one page, best first
    total: int  # hits on all pages
    skipped: dict[str, str]  # why a session could not be searched, by id


class SearchIndex:
    """The index is one file in `folder`, closed between calls. With no folder, each search builds one in memory."""

    def __init__(self, corpus: Corpus, folder: str | os.PathLike[str] | None = None) -> None:
        self.corpus = corpus
        self.path = None if folder is None else Path(folder).absolute() / INDEX_NAME

    def refresh(self) -> list[str]:
        """Bring the index up to date with the stored logs, and say which were read. Every search does this first."""
        entries = self.corpus.sessions()
        return self._using(lambda database: self._refresh(database, entries)[0])

    def search(
        self,
        text: str,
        *,
        surface: SurfaceState | None = None,
        session_id: str | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> Results:
        """The events that hold every word of `text`, in any order."""
        _check_request(text, surface, limit, offset)
        entries = self.corpus.sessions()

        def ask(database: sqlite3.Connection) -> Results:
            _, skipped = self._refresh(database, entries)
            skipped |= self.corpus.backend.unlisted() if self.corpus.backend else {}
            tables = Tables(database)
            for entry in entries:
                if entry.live:
                    self._add(tables, entry, skipped)
            found, total = tables.find(text, surface, session_id, limit, offset)
            database.rollback()  # Live sessions were there for this search only: a crash could yet undo them.
            return Results([Hit(**vars(it), snippet=snippet(it.text, text)) for it in found], total, skipped)

        return self._using(ask)

    def _refresh(self, database: sqlite3.Connection, entries: list[Entry]) -> tuple[list[str], dict[str, str]]:
        tables = Tables(database)
        indexed = tables.revisions()
        stored = {entry.header.id: entry for entry in entries if not entry.live}
        for session_id, revision in list(indexed.items()):
            if session_id not in stored or stored[session_id].revision != revision:
                tables.remove(session_id)
                del indexed[session_id]
        # The revisions were taken before the logs are read. One that grows in between is just read again next time.
        missing = [session_id for session_id in stored if session_id not in indexed]
        skipped: dict[str, str] = {}
        for session_id in missing:
            self._add(tables, stored[session_id], skipped)
        database.commit()
        return [session_id for session_id in missing if session_id not in skipped], skipped

    def _add(self, tables: Tables, entry: Entry, skipped: dict[str, str]) -> None:
        try:
            documents = self.corpus.documents(entry.header.id)
        except (PersistenceError, OSError) as error:  # One refused log hides no other.
            skipped[entry.header.id] = str(error)
        else:
            tables.add(entry.header.id, entry.revision, documents)

    def _using(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do some work on the index. One that is damaged, or of another version, is thrown away and built again."""
        if self.path is None:
            return _attempt(work, None)
        disk.make_directory(self.path.parent)
        with disk.lock(self.path, timeout=60):
            try:
                return _attempt(work, self.path)
            except _Unusable as error:
                logger.info("rebuilding the search index: %s", error)
                self.path.unlink(missing_ok=True)
                return _attempt(work, self.path)


class _Unusable(OSError):
    """SQLite could not do the work. If a new file fails too, the caller hears this."""


def _attempt(work: Callable[[sqlite3.Connection], T], path: Path | None) -> T:
    if path is not None and not path.exists():
        disk.publish(path, b"")  # It will hold the logs' text, and SQLite would make it readable by everyone.
    try:
        with closing(sqlite3.connect(path or ":memory:")) as database:
            return work(database)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise _Unusable(f"SQLite could not use the search index in {path or 'memory'}: {error}") from error


def _check_request(text: str, surface: str | None, limit: int, offset: int) -> None:
    if not isinstance(text, str):
        raise ValueError(f"the text to search for is a string, not {text!r}")
    if surface is not None and surface not in get_args(SurfaceState):
        raise ValueError(f"no such surface state as {surface!r}: choose from {', '.join(get_args(SurfaceState))}")
    if not isinstance(limit, int) or not 1 <= limit <= LARGEST_PAGE:
        raise ValueError(f"a page holds 1 to {LARGEST_PAGE} hits, not {limit!r}: use offset for the next page")
    if not isinstance(offset, int) or offset < 0:
        raise ValueError(f"offset is the number of hits to pass over, and cannot be {offset!r}")
