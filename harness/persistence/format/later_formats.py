"""Formats 1 to 4, which later dsh releases write. They can be viewed here, never written.

Their records are respelled just enough for the surface and the folds of format 0 to read them.
"""

from typing import Any

import msgspec

from harness.session import EVENT_TYPES, SURFACE_TYPES, Event, Header, InvalidEventError
from harness.session.events import OTHER_RELEASES_TYPES, Json, shaped
from harness.session.rules import Message, check_payload

VERSIONS = (1, 2, 3, 4)
FORMAT_0_TYPES = EVENT_TYPES | OTHER_RELEASES_TYPES
LATER_SURFACE_TYPES = SURFACE_TYPES | {"system/message", "developer/message"}
LATER_EVENT_TYPES = (EVENT_TYPES - {"assistant/chunk", "tool/code-dispatch", "tool/code-dispatch-start"}) | {
    *LATER_SURFACE_TYPES,
    *("assistant/attempt", "image/offload", "model/selection", "job/registered", "job/settled"),
    *("tool/ptc-dispatch", "tool/ptc-dispatch-start", "deliverables/presented"),
    *("feedback/message-put", "feedback/message-delete", "subagent/catalog"),
    *("subagent/model-selection-policy", "working-directory/change", "workspace/changes"),
    "session-log-deepseek/delivery-accepted",
}


class Wrapped(msgspec.Struct):
    message: Message


def event_types_of(version: int) -> frozenset[str]:
    if version < 2:
        return FORMAT_0_TYPES
    return FORMAT_0_TYPES | LATER_EVENT_TYPES if version == 2 else LATER_EVENT_TYPES


def with_seed(header: Header, events: list[Event]) -> Header:
    """From format 2 on, a fork marks the end of what it inherited in its log, not in its header."""
    if header.version >= 2 and header.parent_session:
        for event in reversed(events):
            match event.type, event.data:
                case "session/end-seed", {"inherited": True}:
                    return msgspec.structs.replace(header, seed_length=event.seq)
    return header


def respell(record: Json, version: int) -> None:
    """Check a record's payload, and spell its envelope as format 0 does."""
    kind = record["type"]
    if kind in ("system/message", "developer/message") or (kind == "tool/result" and version == 4):
        shaped(record.get("data"), Wrapped, kind)
    elif kind in SURFACE_TYPES:
        check_payload(kind, record.get("data"))
    elif kind not in LATER_EVENT_TYPES:  # dsh lets no plugin's event touch the surface.
        record.pop("surfaceOp", None)
        record.pop("sourceEventSeqs", None)
    match record.get("surfaceOp"):
        case {"op": "replace", "startSeq": start, "endSeq": end}:
            record["surfaceOp"] = {"op": "replace", "start": start, "end": end}


def expand_sources(record: Json) -> None:
    """Since dsh 0.1.2, a run of seqs may be spelled [first, last]."""
    if isinstance(sources := record.get("sourceEventSeqs"), list) and list in map(type, sources):
        record["sourceEventSeqs"] = _expand(sources, record["seq"])


def respell_closer(closer: Event, version: int) -> Event:
    """Format 4 gives a tool result a role of its own and no wrapping block."""
    if version != 4 or closer.type != "tool/result":
        return closer
    message = closer.data["message"]
    fields = {key: message["content"][0][key] for key in ("toolCallId", "content", "isError")}
    return msgspec.structs.replace(closer, data=closer.data | {"message": message | fields | {"role": "tool"}})


def _expand(sources: list[Any], own_seq: int) -> list[Any]:
    seqs: list[Any] = []
    for entry in sources:
        match entry:
            case [int(first), int(last)] if 0 <= first <= last < own_seq:
                seqs.extend(range(first, last + 1))
            case _:
                seqs.append(entry)
        if len(seqs) > own_seq:
            raise InvalidEventError("sourceEventSeqs names more events than came before")
    return seqs
