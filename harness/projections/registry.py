"""The registry keeps every unit up to date with every live session, through one subscription."""

import logging
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakKeyDictionary

from harness.listeners import Listeners, Subscriber, Unsubscribe
from harness.projections.unit import Fold, Snapshot, Unit, snapshot_of
from harness.session import Event, Session, SessionStore
from harness.session.events import copy_json

Listener = Callable[[Session, str, Any, int], None]
logger = logging.getLogger(__name__)


class Registry(Subscriber):
    """Once it is closed, snapshots still stay right, since they catch up by themselves."""

    def __init__(self, store: SessionStore, units: Iterable[Unit] = ()) -> None:
        self.store = store
        self._units: dict[str, Unit] = {}
        self._folds: WeakKeyDictionary[Session, dict[str, Fold]] = WeakKeyDictionary()  # They go with the session.
        self._listeners: Listeners[[Session, str, Any, int]] = Listeners("a listener to a projection", logger)
        for unit in units:
            self.register(unit)
        super().__init__(store.subscribe("event", self._on_event))

    @property
    def units(self) -> tuple[Unit, ...]:
        return tuple(self._units.values())

    def register(self, unit: Unit) -> None:
        """Add a unit, at any time. Two with one key and one state_version are taken to be the same."""
        known = self._units.setdefault(unit.key, unit)
        if known.state_version != unit.state_version:
            raise ValueError(
                f"{unit.key!r} is registered with state_version {known.state_version}, "
                f"so it cannot also have {unit.state_version}: use another key, or a new registry"
            )

    def subscribe(self, listener: Listener) -> Unsubscribe:
        """Call `listener(session, key, value, seq)` when an event changes a state. Call the result to stop."""
        return self._listeners.add(lambda session, key, value, seq: listener(session, key, copy_json(value), seq))

    def snapshot(self, session: Session) -> Snapshot:
        with session.lock:  # No event can arrive between one value and the next.
            return snapshot_of(self.folds(session), session.next_seq - 1)

    def folds(self, session: Session, news: Event | None = None) -> list[Fold]:
        """Each unit's fold, brought up to the end of the log. Hold the session's lock."""
        folds = self._folds.setdefault(session, {})
        for unit in self.units:
            if unit.key not in folds:
                folds[unit.key] = Fold.start(unit)
            fold = folds[unit.key]
            if news is not None and news.seq == fold.seq + 1:
                fold.advance([news])
            elif fold.seq < session.next_seq - 1:  # A late unit, or a resumed session, has history to read.
                fold.advance(session.events)
        return list(folds.values())

    def _on_event(self, session: Session, event: Event) -> None:
        # Every unit takes the event before any listener hears, so nobody sees half of a change.
        changed = [fold for fold in self.folds(session, event) if fold.changed_at == event.seq]
        if self._listeners:
            for key, value in snapshot_of(changed, event.seq).values.items():
                self._listeners.tell(session, key, value, event.seq)
