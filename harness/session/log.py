"""The live log. It appends and announces; it knows nothing about files."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from harness.listeners import Listeners, Unsubscribe
from harness.session.events import OTHER_RELEASES_TYPES, Event, Header, InvalidEventError, Json, copy_json
from harness.session.rules import accepted
from harness.session.surface import Surface

Clock = Callable[[], int]
logger = logging.getLogger(__name__)


class ForkError(ValueError):
    """A session cannot be forked at that point."""


def now() -> int:
    return time.time_ns() // 1_000_000


class Session:
    """A new session, or, given a `Header` and a `seed` of earlier events, one that carries on.

    `event_types` declares this program's own types, beside the ones that every reader knows.
    """

    def __init__(
        self,
        header: Header | str | None = None,
        seed: Iterable[Event] | None = None,
        *,
        cwd: str | None = None,
        event_types: Iterable[str] = (),
        clock: Clock = now,
    ) -> None:
        if not isinstance(header, Header):
            header = Header(id=str(uuid.uuid4()) if header is None else header, created_at=clock(), cwd=cwd)
        self.header, self.id, self.clock = header, header.id, clock
        self.event_types = frozenset(event_types)
        self.lock = threading.RLock()  # Hold it to keep the log still across several reads.
        self._events: list[Event] = []
        self._surface: Surface | None = None  # derived from the events, when it is needed
        self._listeners: Listeners[Event] = Listeners(f"a subscriber of session {self.id!r}", logger)
        self._announcing = False
        if seed is not None:
            seed_types = self.event_types | OTHER_RELEASES_TYPES
            for event in seed:
                self._add(accepted(event, seed_types))
            self._end_seed()

    @classmethod
    def adopt(cls, header: Header, events: Iterable[Event], *, event_types: Iterable[str], clock: Clock) -> Self:
        """Like a seed, for events that a reader has just checked: they are neither copied nor checked again."""
        session = cls(header, event_types=event_types, clock=clock)
        session._events.extend(events)
        session._end_seed()
        return session

    @property
    def events(self) -> tuple[Event, ...]:
        return tuple(self._events)

    def events_from(self, seq: int) -> list[Event]:
        return self._events[seq:]

    @property
    def next_seq(self) -> int:
        return len(self._events)

    def append(
        self,
        type: str,
        data: Any,
        *,
        surface_op: str | Json | None = None,
        source_event_seqs: list[int] | None = None,
        ignorable: bool = False,
    ) -> Event:
        """Record that something happened, then tell the subscribers."""
        with self.lock:
            if self._announcing:
                raise RuntimeError("a subscriber cannot append: the others would hear events out of order")
            event = Event(type, self.next_seq, self.clock(), data, source_event_seqs, surface_op, ignorable)
            event = accepted(event, self.event_types)  # A checked copy: the caller may go on changing its dict.
            self._add(event)
            self._announce(event)
            return event

    def subscribe(self, listener: Callable[[Event], None]) -> Unsubscribe:
        """Hear of each later event. Call the result to stop."""
        return self._listeners.add(listener)

    def derive_messages(self) -> list[Json]:
        with self.lock:
            self._surface = self._surface or Surface(self._events)
            return [copy_json(message) for message in self._surface.messages()]

    def fork(self, child_id: str | None = None, boundary: int | None = None) -> "Session":
        """A new session that starts with a copy of events 0 to `boundary` (default: all of them)."""
        seed = self.events
        if boundary is not None:
            if not 0 <= boundary < len(seed):
                raise ForkError(f"no event has seq {boundary}: {self.id!r} holds {len(seed)} events")
            seed = seed[: boundary + 1]
        if turn := open_turn(seed):
            raise ForkError(f"the turn that starts at seq {turn[0].seq} is still open there: fork between turns")
        header = Header(
            id=str(uuid.uuid4()) if child_id is None else child_id,
            created_at=self.clock(),
            cwd=self.header.cwd,
            parent_session=self.id,
            seed_length=len(seed),
        )
        return Session(header, seed, event_types=self.event_types, clock=self.clock)

    def _end_seed(self) -> None:
        if not self._events or self._events[-1].type != "session/end-seed":
            self.append("session/end-seed", {})

    def _add(self, event: Event) -> None:
        if event.seq != self.next_seq:
            raise InvalidEventError(f"expected seq {self.next_seq}, got {event.seq}")
        if event.surface_op is None:
            self._events.append(event)
        else:
            # Set aside until it agrees with the events again: after a Ctrl-C in between, it is derived afresh.
            surface, self._surface = self._surface or Surface(self._events), None
            surface.apply(event)
            self._events.append(event)
            self._surface = surface

    def _announce(self, event: Event) -> None:
        try:
            self._announcing = True
            self._listeners.tell(event)
            self._announcing = False
        except BaseException:  # Not `finally`, where a Ctrl-C could land just before the reset.
            self._announcing = False
            raise


def open_turn(events: Sequence[Event]) -> Sequence[Event]:
    """The events of the last turn if it never ended; otherwise none."""
    for position in reversed(range(len(events))):
        if events[position].type == "turn/start":
            return events[position:]
        if events[position].type == "turn/end":
            break
    return ()
