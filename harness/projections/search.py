"""Full-text search over a corpus. The index is derived from the logs, so losing it loses only time."""

import logging
import os
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from harness import disk, sqlite
from harness.persistence import PersistenceError
from harness.projections.corpus import Corpus, Revisions
from harness.projections.documents import Document, SurfaceState
from harness.projections.snippets import snippet
from harness.projections.tables import SCHEMA, Tables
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
        revisions = self.corpus.revisions()
        return self._using(lambda database: self._refresh(Tables(database), revisions, None)[0])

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
        revisions = self.corpus.revisions(session_id)  # A search of one session looks at no other.
        unlisted = self.corpus.backend.unlisted() if self.corpus.backend and session_id is None else {}

        def ask(database: sqlite3.Connection) -> Results:
            tables = Tables(database)
            _, skipped = self._refresh(tables, revisions, session_id)
            database.commit()
            database.execute("BEGIN")
            for live in (name for name, revision in revisions.items() if revision is None):
                self._add(tables, live, None, skipped)
            found, total = tables.find(text, surface, session_id, limit, offset)
            database.rollback()  # Live sessions were there for this search only: a crash could yet undo them.
            hits = [Hit(**vars(document), snippet=snippet(document.text, text)) for document in found]
            return Results(hits, total, skipped | unlisted)

        return self._using(ask)

    def _refresh(self, tables: Tables, revisions: Revisions, only: str | None) -> tuple[list[str], dict[str, str]]:
        indexed = tables.revisions(only)
        for session_id, revision in indexed.items():
            if revisions.get(session_id) != revision:
                tables.remove(session_id)
        # The revisions were taken before the logs are read. One that grows in between is just read again next time.
        missing = [name for name, revision in revisions.items() if revision not in (None, indexed.get(name))]
        skipped: dict[str, str] = {}
        for session_id in missing:
            self._add(tables, session_id, revisions[session_id], skipped)
        return [session_id for session_id in missing if session_id not in skipped], skipped

    def _add(self, tables: Tables, session_id: str, revision: str | None, skipped: dict[str, str]) -> None:
        try:
            documents = self.corpus.documents(session_id)
        except (PersistenceError, OSError) as error:  # One refused log hides no other.
            skipped[session_id] = str(error)
        else:
            tables.add(session_id, revision, documents)

    @disk.unlocking_on_interrupt
    def _using(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do some work on the index. One that is damaged, or of another version, is thrown away and built again."""
        if self.path is None:
            return self._attempt(work)
        disk.make_directory(self.path.parent)
        with disk.lock(self.path, timeout=60):
            try:
                return self._attempt(work)
            except OSError as error:
                logger.info("rebuilding the search index: %s", error)
                self.path.unlink(missing_ok=True)
                return self._attempt(work)

    def _attempt(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            with sqlite.transaction(self.path, SCHEMA, write=True) as database:
                return work(database)
        except (sqlite.RefusedError, UnicodeDecodeError) as error:
            raise OSError(f"the search index in {self.path or 'memory'} cannot be used: {error}") from error


def _check_request(text: str, surface: str | None, limit: int, offset: int) -> None:
    if not isinstance(text, str):
        raise ValueError(f"the text to search for is a string, not {text!r}")
    if surface is not None and surface not in get_args(SurfaceState):
        raise ValueError(f"no such surface state as {surface!r}: choose from {', '.join(get_args(SurfaceState))}")
    if not isinstance(limit, int) or not 1 <= limit <= LARGEST_PAGE:
        raise ValueError(f"a page holds 1 to {LARGEST_PAGE} hits, not {limit!r}: use offset for the next page")
    if not isinstance(offset, int) or offset < 0:
        raise ValueError(f"offset is the number of hits to pass over, and cannot be {offset!r}")
