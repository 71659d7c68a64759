"""Judging `publish` by what another process could see, after every call that it makes to the system."""

import errno
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from harness.course.files import scratch
from harness.course.judging import Wrong, require_function, versus

DATA, RIVAL = b"the whole of our first batch\n", b"another writer's log\n"
TURN = 0.1  # seconds that a second call may run alone; with a lock, it cannot end before the first
SHARED_DRAFT = "Two calls that pick the same name for their drafts spoil each other's. Put something random in it."


def judge_publish(answer: Any) -> str:
    require_function(answer)
    calls = _check_alone(answer)
    for moment in range(-1, calls):
        _check_against_rival(answer, moment)
    _check_with_a_full_disk(answer)
    for moment in range(calls):
        _check_against_itself(answer, moment)
    return "whole or absent after every system call, synced before it was named, and never over a rival"


def _watched(answer: Any, path: Path, look: Callable[[str], None]) -> None:
    """Run the answer, and call `look` whenever a call into the operating system has returned."""

    def on_event(frame: FrameType, event: str, function: Any) -> None:
        if event in ("c_return", "c_exception"):
            module = function.__module__ or type(function.__self__).__module__
            if module in (os.name, "io", "_io") and function.__name__ != "fspath":
                look(function.__name__)

    previous = sys.getprofile()
    sys.setprofile(on_event)
    try:
        answer(path, DATA)
    finally:
        sys.setprofile(previous)


def _check_alone(answer: Any) -> int:
    path = scratch() / "session.jsonl"
    seen: list[tuple[str, bytes | None]] = []
    synced: list[bytes] = []

    def look(name: str) -> None:
        seen.append((name, path.read_bytes() if path.exists() else None))
        if name in ("fsync", "fdatasync") and not path.exists():
            synced.extend(draft.read_bytes() for draft in path.parent.rglob("*") if draft.is_file())

    _watched(answer, path, look)
    final = path.read_bytes() if path.exists() else None
    if final != DATA:
        raise Wrong("the file is not as it should be", versus(DATA, final), advice="It must end up at `path`, whole.")
    for name, contents in seen:
        if contents not in (None, DATA):
            advice = "A crash there would leave this for ever. Finish and close the file under another name first."
            raise Wrong(f"after your call to {name}, the file is unfinished", versus(DATA, contents), advice=advice)
    if DATA not in synced:
        advice = "Call `os.fsync` on a draft beside `path` before you name it, and `file.flush()` before that."
        if any(name in ("fsync", "fdatasync") and contents is None for name, contents in seen) and not synced:
            raise Wrong(
                "the draft is not beside `path`", advice="A name cannot be linked across disks. Use `path.parent`."
            )
        if synced:
            advice = "At the fsync your bytes were still in Python's buffer: call `file.flush()` first."
        raise Wrong("the file got its name before its bytes were durable", advice=advice)
    _check_tidy(path, "after a success")
    return len(seen)


def _check_against_rival(answer: Any, moment: int) -> None:
    """Let another writer take the name after the answer's call number `moment`; at -1, before it starts."""
    path = scratch() / "session.jsonl"
    calls: list[str] = []
    arrived: list[str] = []

    def rival(when: str) -> None:
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(RIVAL)
            arrived.append(when)

    def look(name: str) -> None:
        if len(calls) == moment:
            rival(f"just after your call to {name}")
        calls.append(name)

    if moment < 0:
        rival("before you began")
    told = False
    try:
        _watched(answer, path, look)
    except FileExistsError:
        told = True
    if not arrived:
        return
    found = path.read_bytes() if path.exists() else None
    if found != RIVAL:
        advice = "Looking first does not help, and rename overwrites. Which one call names a file or else fails?"
        raise Wrong(f"a file that appeared {arrived[0]} was lost", versus(RIVAL, found), advice=advice)
    if not told:
        advice = "Let `FileExistsError` reach the caller, or it will believe that its data is stored."
        raise Wrong(f"the name was taken {arrived[0]}, and nothing was raised", advice=advice)
    _check_tidy(path, "after a refusal")


def _check_against_itself(answer: Any, moment: int) -> None:
    """After the answer's call number `moment`, let a second thread publish other bytes with the same answer."""
    path = scratch() / "session.jsonl"
    calls: list[str] = []
    second: list[Future[object]] = []

    def look(name: str) -> None:
        if len(calls) == moment:
            second.append(threads.submit(answer, path, RIVAL))
            wait(second, TURN)
        calls.append(name)

    errors: dict[bytes, BaseException | None] = {DATA: None}
    with ThreadPoolExecutor() as threads:
        try:
            _watched(answer, path, look)
        except OSError as error:
            errors[DATA] = error
    if not second:
        return
    errors[RIVAL] = second[0].exception()
    winners = [data for data, error in errors.items() if error is None]
    refused = any(isinstance(error, FileExistsError) for error in errors.values())
    found = path.read_bytes() if path.exists() else None
    if winners != [found] or not refused:
        story = [
            f"publishing {data!r} {f'raised {type(error).__name__}' if error else 'returned'}"
            for data, error in errors.items()
        ]
        story.append("there is no file" if found is None else f"the file holds {found!r}")
        summary = f"two calls at once went wrong, when the second began just after your call to {calls[moment]}"
        raise Wrong(summary, "\n".join(story), advice=SHARED_DRAFT)
    _check_tidy(path, "after two calls at once")


def _check_with_a_full_disk(answer: Any) -> None:
    path = scratch() / "session.jsonl"

    def look(name: str) -> None:
        if name in ("fsync", "fdatasync"):
            raise OSError(errno.ENOSPC, "No space left on device")

    with suppress(OSError):
        _watched(answer, path, look)
    _check_tidy(path, "when the disk is full")


def _check_tidy(path: Path, when: str) -> None:
    if any(other != path for other in path.parent.iterdir()):
        raise Wrong(
            f"a draft is left in the folder {when}",
            advice="Remove it in a `finally` block that covers the writing too.",
        )
