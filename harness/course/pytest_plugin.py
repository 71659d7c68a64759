"""Makes nbval judge exercises, and closes each way in which it would pass in silence.

With `--nbval` every check must pass and every cell must have been executed. With `--nbval-lax`
each unsolved core exercise is one failure. Left to itself, nbval:

- passes a check that only displays a failure, so here the check raises;
- never misses a deleted or skipped check, so each exercise gets a closing test of its own;
- does not compare a cell that was saved unexecuted, so in strict mode such a cell fails;
- turns every failure after a timeout into an expected one, so that flag is cleared.
"""

import os
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

from harness.course.files import scratch
from harness.course.judge.verdict import LEDGER, STRICT, read_ledger
from harness.course.marks.notebooks import defines, recognise
from harness.course.publish.sources import CHECK_CALL


@dataclass
class Run:
    """What is known of one notebook's run."""

    ledger: Path
    exercises: list[str]
    reported: set[str] = field(default_factory=set)  # exercises that already have their one failure


RUN = pytest.StashKey[Run]()


class Solved(pytest.Item):
    """The closing test of one exercise."""

    def runtest(self) -> None:
        run = _run_of(self)
        verdicts = [verdict for verdict in read_ledger(run.ledger) if verdict.exercise == self.name]
        if self.name in run.reported:
            pytest.skip("its failure is reported above")
        if not verdicts:
            pytest.fail(f'{self.name} was never checked: add a cell with check("{self.name}", {self.name})', False)
        if not verdicts[-1].passed:
            pytest.fail(repr(verdicts[-1]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}::{self.name}"


def pytest_configure(config: pytest.Config) -> None:
    if getattr(config.option, "dist", None) == "load":  # xdist would deal one notebook's cells to several kernels.
        config.option.dist = "loadfile"


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        lesson = recognise(collector.nb)
        due = list(lesson.exercise_ids if collector.compare_outputs else lesson.core_ids) if lesson else []
        collector.stash[RUN] = Run(scratch() / "verdicts", due)
        collector.sanitize_patterns[r"base64,[A-Za-z0-9+/=]+"] = "PIXELS"  # They vary with fonts; alt text stays.
        report.result += [Solved.from_parent(collector, name=name) for name in due]
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    if not isinstance(item.parent, IPyNbFile):
        return (yield)
    item.parent.timed_out = False
    variables = {STRICT: "all" if item.parent.compare_outputs else "core", LEDGER: str(_run_of(item).ledger)}
    with mock.patch.dict(os.environ, variables):  # The kernel starts in here; no other test sees these.
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if not isinstance(item, IPyNbCell):
        return (yield)
    run, source = _run_of(item), item.cell.source
    about = {name for name in run.exercises if name in CHECK_CALL.findall(source) or defines(source, name)}
    try:
        yield
    except Exception:
        if about and about <= run.reported:  # Its answer cell failed, and now its check does too.
            pytest.skip("its failure is reported above")
        run.reported |= about
        raise
    if item.parent.compare_outputs and item.cell.execution_count is None and source.strip():
        item.raise_cell_error("It was saved without being executed, so nothing was compared")
    return None


def _run_of(item: pytest.Item) -> Run:
    assert item.parent is not None
    return item.parent.stash[RUN]
