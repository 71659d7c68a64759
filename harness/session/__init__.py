"""A session is an append-only list of events. Everything else is derived from it (lesson 0)."""

from harness.session.events import EVENT_TYPES, SURFACE_TYPES, Event, Header, InvalidEventError
from harness.session.log import ForkError, Session
from harness.session.messages import message_text, user_message
from harness.session.store import SessionStore
from harness.session.surface import Surface, derive_messages

__all__ = [
    "EVENT_TYPES",
    "SURFACE_TYPES",
    "Event",
    "ForkError",
    "Header",
    "InvalidEventError",
    "Session",
    "SessionStore",
    "Surface",
    "derive_messages",
    "message_text",
    "user_message",
]
