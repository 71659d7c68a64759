"""Generated logs for checks. A log is a list of moves, so dropping a move shrinks it and keeps it valid."""

from collections.abc import Callable, Iterable
from typing import Any

from hypothesis import strategies as st

from harness.session import Event, Surface, user_message
from harness.session.events import Json, copy_json
from harness.session.messages import tool_message


class Draft:
    """A log being made up."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.surface = Surface()
        self.time, self.turn, self.in_turn = 1000, 0, False

    @property
    def seq(self) -> int:
        return len(self.events)

    @property
    def place(self) -> Json:
        return {"turn": max(self.turn, 1), "step": 1}

    def add(self, type: str, data: Any, **envelope: Any) -> None:
        self.time += 1
        self.events.append(Event(type, self.seq, self.time, data, **envelope))
        self.surface.apply(self.events[-1])


Move = Callable[[Draft, int], None]  # The number, from 0 to 63, picks a variation; 0 is the plainest.


def ask(log: Draft, n: int) -> None:
    source = {"kind": "plugin", "plugin": "reminder"} if n % 4 == 3 else None
    message = user_message(f"question {log.seq}", message_id=f"m{log.seq}", source=source)
    log.add("user/message", message | ({"content": []} if n % 8 == 6 else {}), surface_op="append")


def reply(log: Draft, n: int) -> None:
    call = {"type": "tool-call", "id": f"c{log.seq}", "name": "read", "arguments": "{}"}
    text = {"type": "text", "text": f"answer {log.seq}"}
    content = [[text], [], [call], [{"type": "reasoning", "text": "hmm"}], [text | {"text": ""}]][n % 5]
    log.add("assistant/message", log.place | {"message": model_message(log, content)}, surface_op="append")


def model_message(log: Draft, content: Any) -> Json:
    source = {"kind": "model", "provider": "p", "model": "m"}
    return {"id": f"m{log.seq}", "role": "assistant", "content": content, "source": source}


def tool_result(log: Draft, n: int) -> None:
    message = tool_message(f"c{log.seq}", f"result {log.seq}", message_id=f"m{log.seq}", is_error=n % 4 == 3)
    cited = [log.seq - 1] if log.seq and n % 2 else None
    log.add("tool/result", log.place | {"message": message}, surface_op="append", source_event_seqs=cited)


def compact(log: Draft, n: int) -> None:
    """Replace any stretch of the surface. A replacement may cite more than it removes."""
    if current := log.surface.current:
        first = n % len(current)
        removed = current[first : first + 1 + (n // 4) % (len(current) - first)]
        move = {"op": "replace", "start": removed[0], "end": removed[-1]}
        envelope = {"surface_op": move, "source_event_seqs": list(range(log.seq)) if n >= 40 else removed}
        text = f"summary {log.seq}"
        if n % 7 == 6:
            content = [{"type": "text", "text": text}] if n % 2 else []
            log.add("assistant/message", log.place | {"message": model_message(log, content)}, **envelope)
        else:
            source = {"kind": "plugin", "plugin": "compact"}
            log.add("user/message", user_message(text, message_id=f"m{log.seq}", source=source), **envelope)


def prune(log: Draft, n: int) -> None:
    """Replace one tool result with a shorter one."""
    if results := [seq for seq in log.surface.current if log.events[seq].type == "tool/result"]:
        seq = results[n % len(results)]
        data = copy_json(log.events[seq].data)
        data["message"]["content"][0]["content"] = [{"type": "text", "text": f"pruned {log.seq}"}]
        move = {"op": "replace", "start": seq, "end": seq}
        log.add("tool/result", data, surface_op=move, source_event_seqs=[seq])


def turn(log: Draft, n: int) -> None:
    """Start a turn, or end the open one."""
    if log.in_turn:
        log.add("turn/end", {"turn": log.turn, "reason": {"kind": ["completed", "interrupted"][n % 2]}})
    else:
        log.turn += 1
        log.add("turn/start", {"turn": log.turn})
    log.in_turn = not log.in_turn


def chunk(log: Draft, n: int) -> None:
    log.add("assistant/chunk", log.place | {"chunk": {"type": "text-delta", "index": 0, "text": "word"}})


def bystander(log: Draft, n: int) -> None:
    """A log-only event that most folds must pass over."""
    kinds: list[tuple[str, Json]] = [
        ("step/start", log.place),
        ("tool/call", log.place | {"callId": "c", "name": "read", "arguments": "{}"}),
        ("approval/asked", {"id": "a", "toolName": "bash"}),
        ("session/end-seed", {}),
        ("command/run", {"commandId": "k", "name": "plan", "args": ""}),
        ("session/title-llm-request", {"title": "not the title"}),
        ("team/message/queued", {"message": user_message("for a teammate", message_id="t")}),
        ("step/end", log.place),
    ]
    log.add(*kinds[n % len(kinds)])


def stranger(log: Draft, n: int) -> None:
    """A plugin's own event, with a payload that looks like somebody else's, or is no object at all."""
    decoy = {"active": n % 2 == 0, "title": "decoy", "todos": [], "message": user_message("decoy", message_id="d")}
    log.add(["plugin/message", "plugin/mode"][n % 2], [decoy, decoy, None][n % 3], ignorable=True)


def clock_jump(log: Draft, n: int) -> None:
    log.time -= 2 + n


CONVERSATION = (ask, reply, tool_result, compact, prune)
BACKGROUND = (turn, chunk, bystander, stranger, clock_jump)


def play(*moves: Move | tuple[Move, int]) -> list[Event]:
    """The log that these moves make."""
    log = Draft()
    for move in moves:
        function, n = move if isinstance(move, tuple) else (move, 0)
        function(log, n)
    return log.events


def logs(moves: Iterable[Move] = (*CONVERSATION, *BACKGROUND), *, longest: int = 14) -> st.SearchStrategy[list[Event]]:
    """Logs made of these moves. Shrinking prefers the earlier ones; name a move twice to favour it."""
    one = st.tuples(st.sampled_from(list(moves)), st.integers(0, 63))
    return st.lists(one, max_size=longest).map(lambda chosen: play(*chosen))
