"""Packed rows: a run of streamed pieces, stored without repeating their envelope.

A row is a way to store events, not an event. Nothing above the reader ever sees one.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, pairwise
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from harness.session import Event, InvalidEventError
from harness.session.events import MAX_INT, Count, Int, Json, shaped

SHORTEST_RUN = 3
CHUNK_OF_ROW = {
    "text-chunks": "text-delta",
    "reasoning-chunks": "reasoning-delta",
    "tool-call-chunks": "tool-call-delta",
}
ROW_OF_CHUNK = {chunk: row for row, chunk in CHUNK_OF_ROW.items()}


class Run(Struct, forbid_unknown_fields=True):
    turn: int | float
    step: int | float
    index: int | float
    dt: list[Int]


class TextRun(Run):
    texts: list[str]


class CallRun(Run):
    id: str
    args: list[str]
    name: str | UnsetType = UNSET


class Row(Struct, forbid_unknown_fields=True):
    type: str
    seq0: Count
    time0: Int
    data: Any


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
    run = row.data = shaped(row.data, CallRun if row.type == "tool-call-chunks" else TextRun, row.type)
    pieces = run.args if isinstance(run, CallRun) else row.data.texts
    if len(pieces) != len(run.dt) + 1:
        raise InvalidEventError(f"a row of {len(pieces)} pieces cannot have {len(run.dt)} time gaps")
    return row, len(pieces)


def unpack(row: Row) -> list[Event]:
    run = row.data
    kind, turn, step, index = CHUNK_OF_ROW[row.type], run.turn, run.step, run.index
    if isinstance(run, CallRun):
        call = {"id": run.id} if run.name is UNSET else {"id": run.id, "name": run.name}
        chunks = [{"type": kind, "index": index, **call, "argumentsDelta": piece} for piece in run.args]
    else:
        chunks = [{"type": kind, "index": index, "text": piece} for piece in run.texts]
    seqs = range(row.seq0, row.seq0 + len(chunks))
    times = accumulate(run.dt, initial=row.time0)
    return [
        Event("assistant/chunk", seq, time, {"turn": turn, "step": step, "chunk": chunk})
        for seq, time, chunk in zip(seqs, times, chunks, strict=True)
    ]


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
