"""A fold as the cache stores it, and the test of whether a stored one may be trusted."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, to_builtins

from harness.projections.unit import Fold, Unit
from harness.session import Event, Header, InvalidEventError
from harness.session.events import Count, Json, copy_json, shaped


class Row(Struct, rename="camel"):
    state_version: int
    seq: Count  # the watermark
    state: Any
    seal: str


def row_of(fold: Fold, header: Header, last: Event) -> Json:
    """`last` is the event at the fold's watermark."""
    row: Json = to_builtins(Row(fold.unit.state_version, fold.seq, copy_json(fold.state), _seal(fold, header, last)))
    return row


def parse_row(record: Any, unit: Unit) -> Row | None:
    """A unit's row in a session's record, unless it is missing, misshapen or of another state_version."""
    try:
        row = shaped(shaped(record, dict[str, Any], "the record").get(unit.key), Row, "the row")
    except InvalidEventError:
        return None
    return row if row.state_version == unit.state_version else None


def restore(unit: Unit, row: Row | None, header: Header, events: Sequence[Event]) -> Fold | None:
    """Carry a row on through `events`, if they hold the very event at which it stopped."""
    if row is None or not events or not events[0].seq <= row.seq <= events[-1].seq:
        return None
    fold, position = Fold(unit, row.state, row.seq), row.seq - events[0].seq
    if row.seal != _seal(fold, header, events[position]):
        return None
    fold.advance(events[position + 1 :])
    return fold if fold.failure is None else None  # It may have failed only because its state came from JSON.


def _seal(fold: Fold, header: Header, last: Event) -> str:
    """A digest that ties a state to one place in one log.

    It no longer fits if the state is damaged, if another session has taken the id, or if the log
    was cut back and has grown past the watermark again with other events.
    """
    place = json.dumps([header.to_json(), last.to_json()], sort_keys=True)
    content = json.dumps([fold.unit.key, fold.unit.state_version, fold.state])
    return hashlib.sha256((place + content).encode("ascii")).hexdigest()
