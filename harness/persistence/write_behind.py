"""One session's queue of events that are announced but not yet durable."""

import logging
import threading
from collections.abc import Callable

from harness.session import Event

logger = logging.getLogger(__name__)


class WriteBehind:
    def __init__(self, write: Callable[[list[Event]], None], window: float) -> None:
        self._write, self._window = write, window
        self._queue: list[Event] = []
        self._timer: threading.Timer | None = None
        self._guard = threading.Lock()  # held for an instant, around the queue and the timer
        self._writing = threading.Lock()  # held for a whole write, so that batches keep their order

    def __len__(self) -> int:
        return len(self._queue)

    def put(self, event: Event) -> None:
        """Queue an event and return at once. The first one opens the window; none extends it."""
        with self._guard:
            self._queue.append(event)
            if self._timer is None:
                self._timer = threading.Timer(self._window, self._window_closed)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        """Write until the queue is empty. The caller waits, and sees any failure."""
        while self._write_batch():
            pass

    def _window_closed(self) -> None:
        try:
            self._write_batch()
        except Exception as error:  # Nobody is waiting. The next event or flush tries again.
            logger.warning("a background write failed, and its events stay queued: %s", error)

    def _write_batch(self) -> bool:
        with self._writing:
            with self._guard:
                batch = list(self._queue)
                if self._timer is not None:
                    self._timer.cancel()
                    self._timer = None
            if batch:
                self._write(batch)
                with self._guard:
                    del self._queue[: len(batch)]  # Only now: a failed write keeps its events.
            return bool(batch)
