"""The agent loop. It keeps no conversation of its own: every request is derived from the log."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, get_args

from harness import state
from harness.agent import tools as standard
from harness.agent.model import Call, ScriptedModel
from harness.session import Session, message_text, user_message
from harness.session.events import Json
from harness.session.messages import tool_message

Point = Literal["step", "request", "tool"]
Tool = Callable[..., str]


class Agent:
    def __init__(
        self,
        session: Session,
        model: ScriptedModel,
        *,
        workspace: Path | None = None,
        tools: Iterable[Tool] = (standard.read, standard.write, standard.todo_write),
    ) -> None:
        self.session, self.model, self.workspace = session, model, workspace
        self.tools = {tool.__name__: tool for tool in tools}
        # What plugins may add: a note for the model about a prompt, and a rewrite of a tool's result.
        self.prompt_hooks: dict[str, Callable[[str], str | None]] = {}
        self.result_filters: list[Callable[[Call, str], str]] = []
        self._hooks: dict[Point, list[Callable[[], None]]] = {point: [] for point in get_args(Point)}
        self._described = False

    def before(self, point: Point, hook: Callable[[], None]) -> None:
        """Run `hook` before each step, request or tool. If it raises, that action never happens."""
        if point not in self._hooks:
            raise ValueError(f"no such point as {point!r}: choose from {', '.join(self._hooks)}")
        self._hooks[point].append(hook)

    def run(self, prompt: str) -> str:
        """One turn: take steps until the model answers without asking for a tool."""
        turn = 1 + sum(event.type == "turn/start" for event in self.session.events)
        self.session.append("turn/start", {"turn": turn})
        step, answer = 0, None
        try:
            while answer is None:
                step += 1
                answer = self._step({"turn": turn, "step": step}, prompt)
        except BaseException as error:
            failure = {"message": str(error) or type(error).__name__, "code": type(error).__name__}
            self.session.append("turn/end", {"turn": turn, "reason": {"kind": "error", "error": failure}})
            raise
        self.session.append("turn/end", {"turn": turn, "reason": {"kind": "completed"}})
        return answer

    def _step(self, place: Json, prompt: str) -> str | None:
        """One request, and the tools that its reply asks for."""
        self._reach("step")
        self.session.append("step/start", place)
        try:
            if place["step"] == 1:
                self._record_prompt(prompt)
            reply = self._request(place)
            calls = [block for block in reply["content"] if block["type"] == "tool-call"]
            self._run_calls(place, calls)
        finally:
            self.session.append("step/end", place)
        return None if calls else message_text(reply)

    def _request(self, place: Json) -> Json:
        self._reach("request")
        blocks, sources, usage = [], [], {}
        for chunk in self.model.stream(self.session.derive_messages(), str(self.session.next_seq)):
            sources.append(self.session.append("assistant/chunk", place | {"chunk": chunk}).seq)
            if chunk["type"] == "block-end":
                blocks.append(chunk["block"])
            elif chunk["type"] == "usage":
                usage = chunk["usage"]
        source = {"kind": "model", **self.model.config}
        message = {"id": self._message_id(), "role": "assistant", "content": blocks, "source": source}
        data = place | {"message": message, "usage": usage}
        self.session.append("assistant/message", data, surface_op="append", source_event_seqs=sources)
        return message

    def _run_calls(self, place: Json, calls: list[Json]) -> None:
        """Every call gets a result, even if the step is abandoned: providers refuse one without."""
        waiting = list(calls)
        try:
            while waiting:
                block = waiting[0]
                data = place | {"callId": block["id"], "name": block["name"], "arguments": block["arguments"]}
                started = self.session.append("tool/call", data)
                self._reach("tool")
                text, failed = self._use_tool(Call(block["name"], json.loads(block["arguments"])))
                self._record_result(place, block["id"], text, failed, [started.seq])
                waiting.pop(0)
        finally:
            for block in waiting:
                self._record_result(place, block["id"], "The turn ended before this call finished.", True, None)

    def _use_tool(self, call: Call) -> tuple[str, bool]:
        if call.name not in self.tools:
            return f"Error: there is no tool called {call.name!r}", True
        try:
            text = self.tools[call.name](self, **call.arguments)
        except Exception as error:  # The model is told, and can try something else.
            return f"Error: {error}", True
        for rewrite in self.result_filters:
            text = rewrite(call, text)
        return text, False

    def _record_result(self, place: Json, call_id: str, text: str, failed: bool, sources: list[int] | None) -> None:
        data = place | {"message": tool_message(call_id, text, message_id=self._message_id(), is_error=failed)}
        self.session.append("tool/result", data, surface_op="append", source_event_seqs=sources)

    def _record_prompt(self, prompt: str) -> None:
        session = self.session
        said = session.append("user/message", user_message(prompt, message_id=self._message_id()), surface_op="append")
        for plugin, hook in self.prompt_hooks.items():
            if note := hook(prompt):
                source = {"kind": "plugin", "plugin": plugin}
                message = user_message(note, message_id=self._message_id(), source=source)
                session.append("user/message", message, surface_op="append")
        if state.fold_session_title(session.events) is None and (title := _fallback_title(prompt)):
            session.append("session/title", {"title": title, "messageSeqs": [said.seq], "source": {"kind": "fallback"}})
        if not self._described:
            resumed = any(event.type == "request/header" for event in session.events)
            header = {"config": self.model.config}
            session.append("request/header", {"header": header, "reason": "resume" if resumed else "initial"})
            self._described = True

    def _reach(self, point: Point) -> None:
        for hook in self._hooks[point]:
            hook()

    def _message_id(self) -> str:
        return f"message-{self.session.next_seq}"


def _fallback_title(prompt: str) -> str:
    """The first five words, within 40 bytes."""
    words = ("".join(filter(str.isprintable, word)) for word in prompt.split()[:5])
    return " ".join(filter(None, words)).encode()[:40].decode(errors="ignore").strip()
