"""What `harness inspect` says about a log: the reader and the folds, put together (lesson 6)."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import state
from harness.persistence import Log, LogError, read_log
from harness.persistence.format.layout import ANY_FORMAT, newest_logs
from harness.session import Event, Surface, message_text
from harness.session.events import Json

LOG_SUFFIXES = (".jsonl", ".jsonl.zstd", ".jsonl.zst")


def find_logs(folder: Path) -> Iterator[Path]:
    """Each log under a folder, in order. Of a session's several formats, only the newest."""
    for parent, folders, names in os.walk(folder):
        folders.sort()
        newest = newest_logs(Path(parent))
        for path in (Path(parent, name) for name in sorted(names)):
            if path in newest or (path.name.lower().endswith(LOG_SUFFIXES) and not ANY_FORMAT.fullmatch(path.name)):
                yield path


def inspect_log(
    path: str | os.PathLike[str],
    *,
    with_turns: bool = False,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Json:
    """Describe a log as JSON. A refusal is a report too, so that one bad log hides no other."""
    try:
        log = read_log(path, progress=progress)
    except LogError as error:
        return refusal(path, error)
    report = {"path": os.fspath(path), "ok": True} | describe(log)
    return report | {"turns": turns(log.events)} if with_turns else report


def refusal(path: str | os.PathLike[str], error: LogError) -> Json:
    return {"path": os.fspath(path), "ok": False, "error": error.code, "message": error.message}


def describe(log: Log) -> Json:
    closers = log.closers
    # Most of a log is streamed pieces, which no fold looks at.
    events = [event for event in log.events if event.type != "assistant/chunk"] + closers
    warnings = list(_warnings(log, closers, events))

    def fold(name: str, step: Callable[[Any, Event], Any], value: Any) -> Any:
        problems = []
        for event in events:
            try:
                value = step(value, event)
            except state.StateError as error:
                problems.append(error)
        if problems:
            warnings.append(f"The {name} history breaks its rules at {problems[0]}. Such events are passed over.")
        return value

    surface, goal = Surface(events), fold("goal", state.goal_step, state.NO_GOAL)
    return {
        "format": log.header.version,
        "id": log.header.id,
        "events": len(log.events),
        "closers": len(closers),
        "title": fold("title", state.title_step, None),
        "plan_mode": fold("plan mode", state.plan_mode_step, False),
        "goal": goal["goal"],
        "rounds_started": goal["roundsStarted"],
        "todos": fold("todo", state.todos_step, None),
        "current": surface.current,
        "shadowed": sorted(surface.shadowed),
        "roles": [message["role"] for message in surface.messages()],
        "warnings": warnings,
    }


def turns(events: Iterable[Event]) -> list[Json]:
    """For each turn: where it starts, what was asked, how much it took and how it ended."""
    found: list[Json] = []
    for event in events:
        if event.type == "turn/start":
            found.append({"seq": event.seq, "prompt": "", "steps": 0, "tool_calls": 0, "ended": None})
        elif found and (turn := found[-1])["ended"] is None:
            match event.type, event.data:
                case "step/start", _:
                    turn["steps"] += 1
                case "tool/call", _:
                    turn["tool_calls"] += 1
                case "user/message", {"source": {"kind": "user" | "goal"}} if not turn["prompt"]:
                    turn["prompt"] = message_text(event.data)
                case "turn/end", {"reason": {"kind": kind}}:
                    turn["ended"] = kind
    return found


def _warnings(log: Log, closers: Sequence[Event], events: Sequence[Event]) -> Iterator[str]:
    if log.torn_tail:
        yield log.torn_tail
    if closers:
        lost = sum(event.type == "tool/result" for event in closers)
        calls = f", with {lost} tool call{'s' * (lost > 1)} unanswered" if lost else ""
        remedy = "`harness repair`" if log.header.version == 0 else "resuming it in dsh"
        yield f"The last turn is open{calls}. If its writer has stopped, {remedy} closes it."
    if any(event.type == "image/offload" for event in events):
        yield "Images were offloaded in this session; messages are shown as first written."
