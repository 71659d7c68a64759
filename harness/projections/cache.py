"""The cache remembers how far each fold got, so that a stored session costs only the events since.

It is a short cut and never a source: whatever is wrong with it, the answer is a refold.
"""

import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from harness.listeners import Subscriber
from harness.persistence import Backend, PersistenceError
from harness.projections.registry import Registry
from harness.projections.rows import parse_row, restore, row_of
from harness.projections.unit import Fold, Snapshot, snapshot_of
from harness.session import Event, Header, InvalidEventError, Session
from harness.session.events import Json
from harness.storage import Domain, DomainSpec, StorageError, StorageHub

# Records are checked when they are used and not by the domain, so that a bad one costs only its own session.
DOMAIN = DomainSpec("projection_cache", version=1, tables={"sessions": Any})
logger = logging.getLogger(__name__)


class ProjectionCache(Subscriber):
    """A live session is saved at the end of each turn, at disposal, and `every` so many events."""

    def __init__(self, registry: Registry, backend: Backend, hub: StorageHub, *, every: int = 200) -> None:
        if not isinstance(every, int) or every < 1:
            raise ValueError(f"every is a number of events, from 1 up, and cannot be {every!r}")
        self.registry, self.backend, self.hub, self.every = registry, backend, hub, every
        self._domain: Domain | None = None
        self._last_warning = ""
        super().__init__(
            registry.store.subscribe("event", self._on_event),
            # The coordinator drains a session that is disposed, so there is no flush to ask for.
            registry.store.subscribe("disposed", lambda session: self._put(session.id, self._rows(session))),
        )

    def snapshot(self, session_id: str) -> Snapshot:
        """The values of a live or stored session. A stored log is only read, and the cache is brought up to date."""
        if (session := self.registry.store.live.get(session_id)) is not None:
            return self.registry.snapshot(session)
        record, units = self._get(session_id), self.registry.units
        rows = [(unit, parse_row(record, unit)) for unit in units]
        # Read from the watermark itself, not from after it: that event shows that the log still gets there.
        floor = min((row.seq if row else 0 for _, row in rows), default=0)
        log = self.backend.read_from(session_id, floor)
        restored = [restore(unit, row, log.header, log.events) for unit, row in rows]
        if floor > 0 and None in restored:
            log = self.backend.read_from(session_id, 0)
        folds = [fold or Fold.start(unit) for unit, fold in zip(units, restored, strict=True)]
        for fold in folds:
            fold.advance(log.events)
        self._put(session_id, _rows_of(folds, log.header, log.events))
        return snapshot_of(folds, log.events[-1].seq if log.events else -1)

    def save(self, session: Session) -> None:
        """Take the states, flush the log, then store them. In that order, the cache cannot get ahead of the log."""
        rows = self._rows(session)
        self.registry.store.flush(session)
        self._put(session.id, rows)

    def _on_event(self, session: Session, event: Event) -> None:
        if event.type == "turn/end" or (event.seq + 1) % self.every == 0:
            try:
                self.save(session)
            except (PersistenceError, OSError) as error:  # The events stay queued, and the next flush reports it.
                self._warn(error)

    def _rows(self, session: Session) -> Json:
        with session.lock:
            return _rows_of(self.registry.folds(session), session.header, session.events)

    def _get(self, session_id: str) -> Any:
        try:
            return self._open().get("sessions", session_id)
        except (StorageError, OSError) as error:
            self._warn(error)
            return None

    def _put(self, session_id: str, rows: Json) -> None:
        stored = self._get(session_id)
        record = (stored if isinstance(stored, dict) else {}) | rows  # Another program's units keep their rows.
        if rows and json.dumps(record) != json.dumps(stored):  # As text, since Python holds False equal to 0.
            try:
                self._open().put("sessions", session_id, record)
            except (StorageError, OSError) as error:
                self._warn(error)

    def _open(self) -> Domain:
        """A refused medium is left as it is and tried again next time, so deleting it is enough to mend it."""
        if self._domain is None:
            self._domain = self.hub.open(DOMAIN)
        return self._domain

    def _warn(self, error: Exception) -> None:
        if str(error) != self._last_warning:
            logger.warning("carrying on without the projection cache: %s", error)
        self._last_warning = str(error)


def _rows_of(folds: Iterable[Fold], header: Header, events: Sequence[Event]) -> Json:
    rows = {}
    for fold in folds:
        if events and fold.failure is None:
            with suppress(InvalidEventError):  # A state that is not JSON is reported by the snapshot.
                rows[fold.unit.key] = row_of(fold, header, events[-1])
    return rows
