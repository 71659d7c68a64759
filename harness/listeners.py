"""The one way to keep listeners and to call them."""

import logging
from collections.abc import Callable
from typing import Generic, ParamSpec, Self

News = ParamSpec("News")
Unsubscribe = Callable[[], None]


class Listeners(Generic[News]):
    """Called in the order added. A failure is logged as "`who` failed", so `who` is "a subscriber of …"."""

    def __init__(self, who: str, logger: logging.Logger) -> None:
        self._who, self._logger = who, logger
        self._listeners: dict[object, Callable[News, object]] = {}

    def __len__(self) -> int:
        return len(self._listeners)

    def add(self, listener: Callable[News, object]) -> Unsubscribe:
        """Call the result to stop listening. Calling it again does nothing."""
        ticket = object()  # One function may be added twice, and each has its own way out.
        self._listeners[ticket] = listener

        def unsubscribe() -> None:
            self._listeners.pop(ticket, None)

        return unsubscribe

    def tell(self, *news: News.args, **named: News.kwargs) -> None:
        """Announce what has happened, whatever a listener makes of it: every one of them hears.

        An error is logged. A KeyboardInterrupt or SystemExit is raised, but only when the rest have heard.
        """
        stop: BaseException | None = None
        for listener in list(self._listeners.values()):
            try:
                listener(*news, **named)
            except Exception:
                self._logger.exception("%s failed", self._who)
            except BaseException as error:
                stop = stop or error
        if stop is not None:
            raise stop

    def ask(self, *news: News.args, **named: News.kwargs) -> None:
        """Call the listeners about something that any of them may refuse: the first error is the caller's."""
        for listener in list(self._listeners.values()):
            listener(*news, **named)


class Subscriber:
    """The base of whatever listens until it is closed, or until its `with` block ends."""

    def __init__(self, *subscriptions: Unsubscribe) -> None:
        self._subscriptions = subscriptions

    def close(self) -> None:
        """Stop listening."""
        for unsubscribe in self._subscriptions:
            unsubscribe()
        self._subscriptions = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
