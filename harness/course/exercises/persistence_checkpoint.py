"""Judging `checkpoint`. The answer is watched here, then acted out in a process that really dies."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.course.files import scratch
from harness.course.judging import Wrong, require_function, versus
from harness.persistence import JsonlBackend

DRILL = Path(__file__).parents[1] / "labs" / "kill_drill.py"
REPLY = "The lamp is lit."


class DiskFull(OSError):
    pass


def judge_checkpoint(answer: Any) -> str:
    require_function(answer)
    steps: list[str] = []
    _watch(answer, steps)
    order = f"your calls: {', '.join(steps) or 'none'}"
    if [step for step in steps if step != "flush"] != ["log_question", "ask_model", "log_reply"]:
        advice = "Keep the three calls, once each and in their order, and add to them. Did you write the `()`?"
        raise Wrong("the exchange itself has changed", order, advice=advice)
    survivors = _survivors_of_a_kill(steps)
    if "user/message" not in survivors:
        evidence = "on disk after the kill:\n" + versus(["turn/start", "user/message"], survivors)
        raise Wrong("killed as the request left, the process lost the question", order, evidence, advice=_why(steps))

    steps.clear()
    advice = "Do not catch the error from `flush`. A request that the log cannot hold must not be made."
    with suppress(DiskFull):
        _watch(answer, steps, disk_full=True)
        if "ask_model" not in steps:
            raise Wrong("the disk was full, and the caller was not told", advice=advice)
    if "ask_model" in steps:
        raise Wrong("the disk was full, and the request left anyway", f"your calls: {', '.join(steps)}", advice=advice)
    return "a real kill lost no question, and a full disk stopped the request"


def _watch(answer: Any, steps: list[str], *, disk_full: bool = False) -> None:
    def step(name: str) -> Callable[[], str | None]:
        def take() -> str | None:
            steps.append(name)
            if name == "flush" and disk_full and "log_question" in steps:
                raise DiskFull("No space left on device")
            return REPLY if name == "ask_model" else None

        take.__qualname__ = name
        return take

    def log_reply(reply: Any) -> None:
        steps.append("log_reply")
        if reply != REPLY:
            raise Wrong("the wrong reply was logged", versus(REPLY, reply), advice="Log what `ask_model()` returned.")

    answer(step("log_question"), step("ask_model"), log_reply, step("flush"))


def _survivors_of_a_kill(steps: list[str]) -> list[str]:
    root = scratch()
    command = [sys.executable, "-P", str(DRILL), str(root), *steps]
    child = subprocess.run(command, capture_output=True, timeout=60, check=False)
    if child.stdout.strip() != b"asked":
        raise RuntimeError(f"the process that was to be killed did not start: {child.stderr[-300:]!r}")
    return [event.type for event in JsonlBackend(root).read_from("drill", 0).events]


def _why(steps: list[str]) -> str:
    if "flush" not in steps:
        return "`flush()` is never called, so the question was still waiting in the queue."
    if "flush" in steps[steps.index("ask_model") :]:
        return "That flush comes too late: the process dies inside `ask_model`, and never gets there."
    return "That flush comes too early: it can write only what has already been logged."
