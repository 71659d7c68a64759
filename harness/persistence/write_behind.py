"""One session's queue of events that are announced but not yet durable."""

import logging
import threading
from collections.abc import Callable

from harness.session import Event

logger = logging.getLogger(__name__)


class WriteBehind:
    def __init__(self, write: Callable[[list[Event]], None], window: float) -> None:
        self._write, self._window = write, window
        self._queue: dict[int, Event] = {}  # by seq, so that an event put twice is written once
        self._timer: threading.Timer | None = None
        self._writing = threading.RLock()  # held for a whole write, so that batches keep their order

    def __len__(self) -> int:
        return len(self._queue)

    def put(self, event: Event) -> None:
        """Queue an event and return at once. The first one opens the window; none extends it."""
        self._queue[event.seq] = event
        timer = self._timer
        if timer is None or not timer.is_alive():
            self._timer = timer = threading.Timer(self._window, self._window_closed)
            timer.daemon = True
            timer.start()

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
            timer, self._timer = self._timer, None  # First, so that an event too late for this batch opens a window.
            if timer is not None:
                timer.cancel()
            batch = list(self._queue.copy().values())
            if batch:
                self._write(batch)
            for event in batch:
                del self._queue[event.seq]  # Only now: a failed write keeps its events.
            return bool(batch)
