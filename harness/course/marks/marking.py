"""Marking a notebook: run it afresh, then judge what it left under each exercise's name.

`harness check` and `harness grade` both come here. Saved outputs and check cells count for nothing.
"""

import ast
import os
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from harness.course.files import NOTEBOOKS
from harness.course.judge.verdict import Verdict, read_ledger, record
from harness.course.marks.kernels import Kernel, fresh_kernel
from harness.course.marks.notebooks import defines, open_notebook, recognise
from harness.course.syllabus import Lesson
from harness.course.verdicts import judge
from harness.visible import shorten

MOST_RESTARTS = 3
WARM_UP = "__import__('harness.course.show.pictures')"  # Our imports are slow, and not on the learner's clock.
JUDGE = "__import__('harness.course.marks.marking').course.marks.marking.judge_in_kernel({!r}, {!r})"
ENDINGS = {
    "interrupted": "ran for over {timeout:g} s and was interrupted",
    "stuck": "ran for over {timeout:g} s and could not be interrupted",
    "died": "left the kernel dead",
}


@dataclass
class Marks:
    path: Path
    lesson: Lesson | None = None
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def solved(self, *, stretch: bool) -> tuple[int, int]:
        """How many of the core or stretch exercises are solved, and how many there are."""
        due = [it.id for it in (self.lesson.exercises if self.lesson else ()) if it.stretch == stretch]
        return sum(self.verdicts[exercise_id].passed for exercise_id in due), len(due)

    @property
    def core_is_solved(self) -> bool:
        solved, due = self.solved(stretch=False)
        return self.lesson is not None and solved == due


def mark_all(
    paths: Sequence[Path],
    *,
    timeout: float = 30,
    workers: int | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
    alone: Callable[[Path], bool] = lambda path: False,
) -> list[Marks]:
    """Mark notebooks in parallel. Each may import the modules beside it, unless it stands `alone`."""
    cancelled = threading.Event()
    with ThreadPoolExecutor(workers or min(os.cpu_count() or 1, 8)) as pool:
        jobs = [pool.submit(_mark, path, timeout, alone(path), cancelled) for path in paths]
        try:
            for done, _ in enumerate(as_completed(jobs), 1):
                progress(done / len(jobs))
        except KeyboardInterrupt:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise
    return [job.result() for job in jobs]


def _mark(path: Path, timeout: float, alone: bool, cancelled: threading.Event) -> Marks:
    try:
        notebook = open_notebook(path)
    except (OSError, ValueError) as error:
        return Marks(path, problems=[str(error)])
    lesson = recognise(notebook)
    if lesson is None:
        return Marks(path, problems=[f"{path.name} is not one of the course's lessons"])
    marks = Marks(path, lesson)
    if _code(notebook) == _code(open_notebook(NOTEBOOKS / f"{lesson.name}.ipynb")):
        marks.verdicts = {it.id: Verdict(it.id, "not started", "not started") for it in lesson.exercises}
        return marks
    run = _Run(marks, lesson, _code(notebook), timeout)
    for _ in range(1 + MOST_RESTARTS):
        try:
            with fresh_kernel(cancelled) as kernel:
                for module in () if alone else path.parent.glob("*.py"):
                    shutil.copy(module, kernel.folder)
                if run.attempt(kernel):
                    break
        except (OSError, RuntimeError, ValueError) as error:  # One hand-in must not stop the batch.
            run.note(f"it could not be run: {error}")
    for exercise in lesson.exercises:
        marks.verdicts.setdefault(exercise.id, Verdict(exercise.id, "raised", "not judged: the kernel kept dying"))
    return marks


@dataclass
class _Run:
    """One notebook's marking. If the kernel is lost, the next attempt leaves out what lost it."""

    marks: Marks
    lesson: Lesson
    cells: list[str]
    timeout: float
    skipped: set[int] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)  # by exercise: what went wrong in its answer's cell

    def attempt(self, kernel: Kernel) -> bool:
        kernel.run(WARM_UP, timeout=300)
        ran = all(self._run_cell(kernel, index) for index in range(len(self.cells)) if index not in self.skipped)
        due = [exercise.id for exercise in self.lesson.exercises if exercise.id not in self.marks.verdicts]
        return ran and all(self._judge(kernel, exercise_id) for exercise_id in due)

    def note(self, problem: str) -> None:
        if (problem := shorten(f"{self.marks.path.name}: {problem}", 300)) not in self.marks.problems:
            self.marks.problems.append(problem)

    def _run_cell(self, kernel: Kernel, index: int) -> bool:
        source = self.cells[index]
        outcome, error = ("ok", "") if _only_checks(source) else kernel.run(source, self.timeout)
        if outcome == "ok":
            return True
        ending = f"raised {error}" if outcome == "error" else ENDINGS[outcome].format(timeout=self.timeout)
        self.errors |= {it.id: ending for it in self.lesson.exercises if defines(source, it.id)}
        if not error.startswith("NotImplementedError"):  # Trying out an unfinished answer is no fault.
            self.note(f"code cell {index + 1} {ending}")
        if outcome in ("stuck", "died"):
            self.skipped.add(index)
        return index not in self.skipped

    def _judge(self, kernel: Kernel, exercise_id: str) -> bool:
        ledger = kernel.folder.parent / f"verdict-{exercise_id}"
        outcome, error = kernel.run(JUDGE.format(exercise_id, str(ledger)), self.timeout)
        verdict = next(iter(read_ledger(ledger)), None)
        if outcome in ENDINGS:
            ending = ENDINGS[outcome].format(timeout=self.timeout)
            self.note(f"the answer to {exercise_id} {ending}")
            if verdict is None:
                verdict = Verdict(exercise_id, "interrupted", f"your answer {ending}")
        elif verdict is None and (cause := self.errors.get(exercise_id, error and f"raised {error}")):
            advice = "The answer was never defined. Restart the kernel, run all cells, and mend the first error."
            verdict = Verdict(exercise_id, "raised", "its cell does not run", (shorten(f"It {cause}", 300),), advice)
        missing = Verdict(exercise_id, "not started", f"the notebook defines nothing called {exercise_id}")
        self.marks.verdicts[exercise_id] = missing if verdict is None else verdict
        return outcome not in ("stuck", "died")


def _code(notebook: NotebookNode) -> list[str]:
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def _only_checks(source: str) -> bool:
    """A cell that only calls `check` is passed over: every answer is judged once, at the end."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return False  # It may be IPython's own syntax.
    calls = [node.value for node in statements if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)]
    return len(calls) == len(statements) and all(getattr(call.func, "id", None) == "check" for call in calls)


def judge_in_kernel(exercise_id: str, ledger: str) -> None:
    names = vars(sys.modules["__main__"])
    if exercise_id in names:
        record(judge(exercise_id, names[exercise_id]), ledger)
