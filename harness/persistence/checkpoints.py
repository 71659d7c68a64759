"""The checkpoint policy: the log is durable before the agent does what cannot be taken back."""

from collections.abc import Callable
from typing import Any, Protocol

from harness.session import Session, SessionStore

CHECKPOINTS = (
    "step",  # before a step begins, so the last step's results are safe
    "request",  # before a request leaves for the model
    "tool",  # before a tool touches the world
)


class Loop(Protocol):
    session: Session

    def before(self, point: Any, hook: Callable[[], None]) -> None: ...


def install_checkpoints(agent: Loop, store: SessionStore) -> None:
    """Flush before each checkpoint. If the flush raises, the action behind it never happens."""
    for point in CHECKPOINTS:
        agent.before(point, lambda: store.flush(agent.session))
