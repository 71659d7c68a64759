"""The surface: which events the model sees, and in what order.

The log only grows, but the model's view must sometimes shrink. So a message says how it
changes the view: it is added at the end, or it stands in for a stretch of earlier messages.
"""

from collections.abc import Iterable

from harness.session.events import Event, InvalidEventError, Json


class Surface:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.current: list[int] = []  # seqs, in the order that the model reads them
        self.shadowed: set[int] = set()  # seqs that a replacement took out of view
        self._events: dict[int, Event] = {}
        for event in events:
            if event.surface_op is not None:
                self.apply(event)

    def apply(self, event: Event) -> None:
        """Take in the next event. One that does not fit raises and changes nothing."""
        if event.surface_op is None:
            return
        if event.surface_op == "append":
            self.current.append(event.seq)
        else:
            span = self._span(event)
            self.shadowed.update(self.current[span])
            self.current[span] = [event.seq]
        self._events[event.seq] = event

    def messages(self) -> list[Json]:
        """What the next request would carry. Providers refuse an empty reply or system prompt, so it is left out."""
        messages = (message_of(self._events[seq]) for seq in self.current)
        return [message for message in messages if message["content"] or message["role"] in ("user", "tool")]

    def _span(self, event: Event) -> slice:
        """Find what a replacement removes: by position, since the surface is not sorted by seq."""
        start, end = event.surface_op["start"], event.surface_op["end"]
        try:
            first = self.current.index(start)
            span = slice(first, self.current.index(end, first) + 1)
        except ValueError:
            raise InvalidEventError(f"seqs {start} to {end} are not a stretch of the surface") from None
        removed = self.current[span]
        if uncited := set(removed) - set(event.source_event_seqs or ()):
            raise InvalidEventError(f"a replacement must cite what it removes, and omits seq {min(uncited)}")
        if event.type == "tool/result" and (len(removed) > 1 or not _same_result(self._events[start], event)):
            raise InvalidEventError("a tool/result may replace one tool/result, and change only its content")
        return span


def derive_messages(events: Iterable[Event]) -> list[Json]:
    """The conversation that a model would be sent after these events."""
    return Surface(events).messages()


def message_of(event: Event) -> Json:
    message: Json = event.data if event.type == "user/message" else event.data["message"]
    return message


def _same_result(old: Event, new: Event) -> bool:
    def without_output(event: Event) -> Json:
        message = message_of(event)
        wrappers = [block | {"content": None} for block in message["content"] if message["role"] == "user"]
        return {**event.data, "message": message | {"content": wrappers}}

    return old.type == new.type and without_output(old) == without_output(new)
