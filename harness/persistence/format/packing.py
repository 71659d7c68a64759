"""Packed rows: a run of streamed pieces, stored without repeating their envelope.

A row is a way to store events, not an event. Nothing above the reader ever sees one.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, count, groupby, pairwise, repeat
from typing import Any

from msgspec import UNSET, Struct, UnsetType, field

from harness.session import Event, InvalidEventError
from harness.session.events import MAX_INT, Count, Int, Json, shaped, whole_numbers

SHORTEST_RUN = 3
ROW_OF_CHUNK = {
    "text-delta": "text-chunks",
    "reasoning-delta": "reasoning-chunks",
    "tool-call-delta": "tool-call-chunks",
}


class Run(Struct, forbid_unknown_fields=True):
    """The payload of a row."""

    turn: int | float
    step: int | float
    index: int | float
    dt: list[Int]  # milliseconds from each piece to the next

    def chunk(self, piece: str) -> Json:
        raise NotImplementedError


class TextRun(Run):
    pieces: list[str] = field(name="texts")

    def chunk(self, piece: str) -> Json:
        return {"type": "text-delta", "index": self.index, "text": piece}


class ReasoningRun(TextRun):
    def chunk(self, piece: str) -> Json:
        return {"type": "reasoning-delta", "index": self.index, "text": piece}


class CallRun(Run):
    id: str
    pieces: list[str] = field(name="args")
    name: str | UnsetType = UNSET

    def chunk(self, piece: str) -> Json:
        name = {} if self.name is UNSET else {"name": self.name}
        return {"type": "tool-call-delta", "index": self.index, "id": self.id, **name, "argumentsDelta": piece}


RUN_OF_ROW: dict[str, type[TextRun | CallRun]] = {
    "text-chunks": TextRun,
    "reasoning-chunks": ReasoningRun,
    "tool-call-chunks": CallRun,
}


class Row(Struct, forbid_unknown_fields=True):
    type: str
    seq0: Count
    time0: Int
    data: Any


class PackedChunk(Event, frozen=True, gc=False):
    """An event from a row. It points at its checked run, and spells its payload out when asked.

    Nine events in ten are these and few are ever read, so two dicts each would double a load's cost.
    """

    piece: str = ""

    # Event's own `data` field, under a second name: the property below hides the first.
    stored = Event.data

    @property  # type: ignore[misc]
    def data(self) -> Any:
        run = self.stored
        if not isinstance(run, Run):  # A changed copy, as `msgspec.structs.replace` makes, may hold a payload.
            return run
        return {"turn": run.turn, "step": run.step, "chunk": run.chunk(self.piece)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Event) and self.to_json() == other.to_json()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(self.copy())


def pack(events: Iterable[Event]) -> Iterator[Json]:
    """Turn one batch of consecutive events into the records to store."""
    for shared, group in groupby(events, _shared_part):
        run = list(group)
        gaps = [later.time - earlier.time for earlier, later in pairwise(run)]
        if shared is None or len(run) < SHORTEST_RUN or max(map(abs, gaps)) > MAX_INT:
            yield from (event.to_json() for event in run)
            continue
        row_type, place, call = shared
        plural, singular = ("args", "argumentsDelta") if call else ("texts", "text")
        data = {**place, "dt": gaps, **call, plural: [event.data["chunk"][singular] for event in run]}
        yield {"type": row_type, "seq0": run[0].seq, "time0": run[0].time, "data": data}


def parse_row(record: Json) -> tuple[Row, int]:
    """Check a row, and count the events in it."""
    row = shaped(record, Row, "the packed row")
    try:
        run = shaped(row.data, RUN_OF_ROW[row.type], row.type)
    except InvalidEventError:  # Its time gaps may be spelled 1.0, which is too rare to look for first.
        run = shaped(whole_numbers(row.data), RUN_OF_ROW[row.type], row.type)
    row.data = run
    if len(run.pieces) != len(run.dt) + 1:
        raise InvalidEventError(f"a row of {len(run.pieces)} pieces cannot have {len(run.dt)} time gaps")
    return row, len(run.pieces)


def unpack(row: Row) -> list[Event]:
    run = row.data
    seqs, times, unset = count(row.seq0), accumulate(run.dt, initial=row.time0), repeat(None)
    # The fields of PackedChunk in order, a column each: `map` runs this loop at the speed of C.
    columns = repeat("assistant/chunk"), seqs, times, repeat(run), unset, unset, repeat(False), run.pieces
    return list(map(PackedChunk, *columns))


def _shared_part(event: Event) -> tuple[str, Json, Json] | None:
    """What the events of one row have in common; None if a row could not give this event back."""
    if event.type != "assistant/chunk" or event.ignorable:
        return None
    match event.data:
        case {"turn": turn, "step": step, "chunk": {"type": str(kind), "index": index, **rest}, **more}:
            place = {"turn": turn, "step": step, "index": index}
        case _:
            return None
    if more or kind not in ROW_OF_CHUNK or any(type(number) not in (int, float) for number in place.values()):
        return None
    keys = {"id", "argumentsDelta"} | (rest.keys() & {"name"}) if kind == "tool-call-delta" else {"text"}
    if rest.keys() != keys or not all(isinstance(value, str) for value in rest.values()):
        return None
    return ROW_OF_CHUNK[kind], place, {key: rest[key] for key in ("id", "name") if key in rest}
