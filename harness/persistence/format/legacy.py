"""Shapes that early dsh builds wrote under format 0. They are upgraded in memory, never on disk."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from harness.session import InvalidEventError
from harness.session.events import Json, shaped
from harness.session.rules import Source

TYPES = frozenset({"turn/start", "turn/end", "user/message", "steering/message", "assistant/message", "tool/result"})


class TriggeredTurn(Struct, forbid_unknown_fields=True):
    turn: Annotated[int, Meta(ge=1)]
    trigger: Source


class Upgrader:
    """Rewrites the records of one log in place, in order."""

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self._result_ids: dict[int, Any] = {}  # A replacing result inherits the id of the one it replaces.

    def upgrade(self, record: Json) -> None:
        kind, data = record["type"], record.get("data")
        if kind not in TYPES or not isinstance(data, dict):
            return
        if kind == "turn/start":
            if "trigger" in data:
                record["data"] = {"turn": shaped(data, TriggeredTurn, kind).turn}
        elif kind == "turn/end":
            if "reason" in data:
                data["reason"] = _end_reason(data["reason"])
        elif kind == "steering/message":
            record["type"], record["data"] = "user/message", self._steering(record, data)
        elif "message" not in data:
            self._wrap_message(record, data)
        if kind == "tool/result" and isinstance(data.get("message"), dict):
            self._result_ids[record["seq"]] = data["message"].get("id")

    def _new_id(self, record: Json) -> str:
        return f"legacy-message:{self._session_id}:{record['seq']}"

    def _steering(self, record: Json, data: Json) -> Any:
        match data:
            case {"turn": int(), "message": message, **more} if not more:
                return message
            case {"turn": int(), "content": content, "source": source, **more} if not more:
                return {"content": content, "source": source, "id": self._new_id(record), "role": "user"}
        raise InvalidEventError("steering/message is malformed")

    def _wrap_message(self, record: Json, data: Json) -> None:
        match record["type"], data:
            case "user/message", {"content": _, "source": _} if not data.keys() & {"id", "role"}:
                data.update(id=self._new_id(record), role="user")
            case "assistant/message", {"content": content, "provenance": dict(provenance), **rest}:
                source = provenance | {"kind": "model"}
                message = {"id": self._new_id(record), "role": "assistant", "content": content}
                data.clear()
                data.update(rest, message=message | {"source": source})
            case "tool/result", {"callId": call_id, "content": content, "isError": is_error, **rest}:
                block = {
                    "type": "tool-result",
                    "toolCallId": call_id,
                    "content": content,
                    "isError": is_error,
                }
                message = {"id": self._result_id(record), "role": "user", "content": [block]}
                data.clear()
                data.update(rest, message=message | {"source": {"kind": "tool", "callId": call_id}})

    def _result_id(self, record: Json) -> Any:
        match record.get("surfaceOp"):
            case {"op": "replace", "start": int(start)}:
                return self._result_ids.get(start)
        return self._new_id(record)


def _end_reason(reason: Any) -> Any:
    match reason:
        case {"kind": "aborted" | "disposed" as kind, **more} if not more:
            return {"kind": "aborted", "reason": {"kind": "legacy" if kind == "aborted" else "disposed"}}
        case {"kind": "error", "step": int(), "failure": dict(failure), **more} if not more:
            return {"kind": "error", "error": failure}
        case {"kind": "error", "step": int(), "message": str(message), **more} if more.keys() <= {"code"}:
            return {"kind": "error", "error": {"message": message, "code": more.get("code", "UNKNOWN")}}
        case {"kind": "aborted", "reason": _} | {"kind": "error", "error": _}:
            return reason
        case {"kind": "aborted" | "disposed" | "error" as kind}:
            raise InvalidEventError(f"turn/end is malformed: its {kind} reason has no known shape")
    return reason
