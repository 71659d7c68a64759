"""Lesson 4's two stretch judges: one runs a learner's test on real schedulers, one reads a note."""

import itertools
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any
from unittest import mock

from hypothesis import strategies as st

from harness.course.judging import NOT_THE_LEARNERS, Wrong, blame, call, for_all, require_function
from harness.scheduler import Node, Run, Scheduler
from harness.session.events import Json

LAG, WINDING_DOWN = 0.3, 1.0  # seconds
PARTS = ("tested", "observed", "enough", "omitted")
SCENARIOS = ("keyword_mode", "comment_checker", "frontier_dag")
PATHS = ("~/.harness/auth.json", "~/.harness/settings.json")
NEVER_CAME = "Your test waited for something that never came. `wait_for` takes the type first, then the node's name."
LOOKED_WRONGLY = (
    "Your test fails with the bug fixed. Look only after the dependency has completed: "
    "by then the ready node may be running, or completed already."
)
NOT_HELD = (
    "Your test did not keep an unrelated node running while another became ready. "
    "Hold one on a `threading.Event` until you have looked: on a slow machine, luck or a short wait will not do."
)
UNNOTICED = (
    "A node starved, and your test did not raise. Use `assert`, not `return`, "
    "and assert on what the run did, not on the name of its policy."
)
_sleep = time.sleep  # for our own use, while an answer's calls are being counted


class _SlowMachine(Scheduler):
    """A node is slow to finish if others need it, and slow to begin if it needs others."""

    def start(self, key: str, nodes: Iterable[Node], work: Callable[[Node], object]) -> Run:
        nodes = list(nodes)

        def slowly(node: Node) -> None:
            if node.depends_on:
                _sleep(LAG / 3)
            work(node)
            if any(node.id in other.depends_on for other in nodes):
                _sleep(LAG * 2 / 3 if node.depends_on else LAG)

        return super().start(key, nodes, slowly)


class _Relapsed(_SlowMachine):
    """The bug as it would come back: it says "frontier", and admits in waves.

    On a slow machine a node that the test does not hold ends early, and then nothing starves by luck.
    """

    def _admit(self) -> None:
        for run in self.runs.values():
            run.admission = "barrier"
        super()._admit()
        for run in self.runs.values():
            run.admission = "frontier"


class _SlowTest(Scheduler):
    """The test's own thread wakes late, so a quick node has come and gone by the time that it looks."""

    def start(self, key: str, nodes: Iterable[Node], work: Callable[[Node], object]) -> Run:
        run = super().start(key, nodes, work)
        promptly = run.wait_for

        def late(*args: Any, **kwargs: Any) -> Any:
            entry = promptly(*args, **kwargs)
            _sleep(LAG / 6)
            return entry

        run.wait_for = late  # type: ignore[method-assign]
        return run


def judge_starvation_test(answer: Any) -> str:
    require_function(answer)
    frontier, slow, barrier = _SlowTest(), _SlowMachine(), _Relapsed()
    if error := _failure(answer, frontier, "frontier"):
        advice = NEVER_CAME if isinstance(error, TimeoutError) else LOOKED_WRONGLY
        raise Wrong("red on the frontier", *blame(error).details, _journals(frontier), advice=advice)
    if error := _failure(answer, slow, "frontier"):
        advice = "Your test counts on a node being quick. Wait for an entry in the journal, then look at `run.states`."
        raise Wrong("red on the frontier on a slow machine", *blame(error).details, _journals(slow), advice=advice)
    red = _failure(answer, barrier, "barrier")
    if not any(map(_starved, barrier.runs.values())):
        summary = "red on the barrier, but no node starved" if red else "green on the barrier, where no node starved"
        raise Wrong(summary, _journals(barrier), advice=NOT_HELD)
    if not red:
        raise Wrong("green on the barrier", _journals(barrier), advice=UNNOTICED)
    return "red on the barrier and green on the frontier, on a slow machine too"


def _failure(test: Any, scheduler: Scheduler, policy: str) -> Exception | None:
    """Run the test once, and return what made it red."""
    failure, sleepers, namespace = None, [], getattr(test, "__globals__", {})

    def sleep(seconds: float) -> None:
        sleepers.append(sys._getframe(1).f_code.co_filename)
        _sleep(seconds)

    with ExitStack() as patches:
        patches.enter_context(mock.patch("time.sleep", sleep))
        for name in [name for name, value in namespace.items() if value is _sleep]:  # from time import sleep
            patches.callback(namespace.__setitem__, name, _sleep)
            namespace[name] = sleep
        try:
            test(scheduler)
        except (AssertionError, TimeoutError) as error:
            failure = error
    if not scheduler.runs:
        raise Wrong("started no run", advice="Call `start` on the scheduler that your test is given.")
    if any(not file.startswith(NOT_THE_LEARNERS) for file in sleepers):  # The kernel has threads that sleep too.
        raise Wrong("it sleeps", advice="Any sleep is too short on some machine. Use a `threading.Event` instead.")
    try:
        for run in scheduler.runs.values():
            run.wait(WINDING_DOWN)
    except TimeoutError:
        advice = "Release what you hold in a `finally`, so that it happens when the assertion fails too."
        raise Wrong(f"left a node running on the {policy}", _journals(scheduler), advice=advice) from None
    return failure


def _starved(run: Run) -> bool:
    """Did a node start only when one that it does not need had ended?"""
    cause = None
    for entry in run.journal:
        if entry.type != "started":
            cause = entry.node
        elif run.depends_on[entry.node] and cause not in run.depends_on[entry.node]:
            return True
    return False


def _journals(scheduler: Scheduler) -> str:
    journals = (", ".join(f"{entry.type} {entry.node}" for entry in run.journal) for run in scheduler.runs.values())
    return "\n".join(f"journal: {journal}" for journal in journals)


def _report(scenarios: Mapping[str, str], paths: list[str], certified: bool) -> Json:
    results = scenarios.values()
    failed = paths or "FAIL" in results or ("PASS" in results and not certified)
    return {
        "result": "FAIL" if failed else "PASS" if "PASS" in results else "SKIP",
        "scenarios": {name: {"result": result} for name, result in scenarios.items()},
        "changed_paths": paths,
        "isolation": {"status": "leaked" if paths else "clean" if certified else "not certified"},
    }


def _test_note(answer: Any, report: Json, results: dict[str, str]) -> None:
    """`results` remembers the result for which each "observed" text was first given."""
    note = call(answer, report)
    if not isinstance(note, Mapping) or set(note) != set(PARTS):
        raise Wrong("not the four parts", f"got {note!r}", advice=f"Return a dict with the keys {', '.join(PARTS)}.")
    for part in PARTS:
        if not isinstance(note[part], str) or not note[part].strip():
            advice = "Each part is a string with something in it. With nothing to list, say so in words."
            raise Wrong(f"no text under {part!r}", f"got {note[part]!r}", advice=advice)

    def require(part: str, words: str, wanted: bool, advice: str, flags: int = 0) -> None:
        if bool(re.search(re.escape(words), note[part], flags)) != wanted:
            summary = f"{part!r} {'lacks' if wanted else 'should not say'} {words!r}"
            raise Wrong(summary, f"{part}: {note[part]}", advice=advice)

    for name, outcome in report["scenarios"].items():
        skipped = outcome["result"] == "SKIP"
        require(
            "tested", name, not skipped, "A scenario was tested if it ran, passing or failing. A skipped one was not."
        )
        require("omitted", name, skipped, "Name exactly the skipped scenarios as omitted.")
    require("observed", report["result"], True, "Give the report's own result.")
    if (other := results.setdefault(note["observed"], report["result"])) != report["result"]:
        advice = f"You give the same text when the result is {other}, so a reader cannot tell which it was."
        raise Wrong("'observed' does not give the result", f"observed: {note['observed']}", advice=advice)
    for path in PATHS:
        require("observed", path, path in report["changed_paths"], "Name every path that changed, and no other.")
    passed, uncertified = report["result"] == "PASS", report["isolation"]["status"] == "not certified"
    require("enough", "not enough", not passed, "Only a PASS is enough. A SKIP shows as little as a FAIL.", re.I)
    advice = 'Own up to an unfinished scan exactly when `report["isolation"]["status"]` is "not certified".'
    require("omitted", "not certified", uncertified, advice, re.I)


def judge_evidence_note(answer: Any) -> str:
    outcomes = itertools.product(("PASS", "SKIP", "FAIL"), repeat=len(SCENARIOS))
    mixes = [dict(zip(SCENARIOS, outcome, strict=True)) for outcome in outcomes]
    mixes.append({"uninstall_twice": "PASS", "greet_by_name": "SKIP"})
    scans = [([], True), ([], False), (list(PATHS[1:]), True), (list(PATHS), True)]
    every = [(_report(mix, *scan),) for mix in mixes for scan in scans]
    results: dict[str, str] = {}
    for_all(lambda report: _test_note(answer, report, results), st.just(every[0]), also=every)
    return f"a true account of {len(every)} different runs"
