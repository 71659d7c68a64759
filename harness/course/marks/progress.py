"""`harness check`: where a learner stands, and what to do next."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.course.marks.marking import Marks
from harness.course.marks.notebooks import is_notebook, open_notebook, recognise
from harness.course.syllabus import LESSONS

SIGNS = {"passed": "✓", "not started": "·"}


def find_notebooks(paths: Sequence[Path]) -> list[Path]:
    """The notebooks named, and the lessons in the folders named. With neither, look here, then in my-course."""
    if not paths:
        found = _lessons_in(Path()) or _lessons_in(Path("my-course"))
        if not found:
            raise ValueError("there are no lessons here or in my-course: run `harness start`, or name your folder")
        return found
    found = []
    for path in paths:
        if not path.exists():
            raise ValueError(f"{path} does not exist")
        inside = _lessons_in(path) if path.is_dir() else [path]
        if not inside:
            raise ValueError(f"there are no lessons in {path}")
        found += inside
    return list(dict.fromkeys(found))


def _lessons_in(folder: Path) -> list[Path]:
    def is_scrap(path: Path) -> bool:
        with suppress(OSError, ValueError):  # An unreadable notebook may be a lesson, so it is reported.
            return recognise(open_notebook(path)) is None
        return False

    return [path for path in sorted(folder.glob("*")) if is_notebook(path) and not is_scrap(path)]


def summary(all_marks: Sequence[Marks]) -> str:
    ordered = sorted(all_marks, key=lambda marks: marks.lesson.number if marks.lesson else -1)
    totals = [_fraction(ordered, stretch=stretch) for stretch in (False, True)]
    closing = f"Core: {totals[0]}. Stretch: {totals[1]}."
    return "\n\n".join([*map(_lesson_block, ordered), closing, _next_step(ordered)])


def _fraction(all_marks: Sequence[Marks], *, stretch: bool) -> str:
    counts = [marks.solved(stretch=stretch) for marks in all_marks]
    return f"{sum(solved for solved, _ in counts)} of {sum(due for _, due in counts)}"


def _lesson_block(marks: Marks) -> str:
    lines = [f"{marks.path}: core {_fraction([marks], stretch=False)}" if marks.lesson else str(marks.path)]
    for exercise in marks.lesson.exercises if marks.lesson else ():
        verdict = marks.verdicts[exercise.id]
        name = exercise.id + " (stretch)" * exercise.stretch
        lines.append(f"  {SIGNS.get(verdict.status, '✗')} {name:<30} {'solved' if verdict.passed else verdict.summary}")
    return "\n".join(lines + [f"  ! {problem}" for problem in marks.problems])


def _next_step(ordered: Sequence[Marks]) -> str:
    for stretch in (False, True):
        for marks in ordered:
            if marks.lesson is None:
                return f"Next: mend or remove {marks.path}. `harness start --fresh N` gives a clean copy of lesson N."
            for exercise in marks.lesson.exercises:
                verdict = marks.verdicts[exercise.id]
                if exercise.stretch == stretch and not verdict.passed:
                    lead = "The core is done. If you would like more:" if stretch else "Next:"
                    why = "" if verdict.status == "not started" else "\n\n" + textwrap.indent(repr(verdict), "  ")
                    return f"{lead} {exercise.id}, in {marks.path}. Save the notebook before you check again.{why}"
    last = max(marks.lesson.number for marks in ordered if marks.lesson)
    later = [lesson for lesson in LESSONS.values() if lesson.number > last]
    return "All of these are solved." + (f" Next: lesson {later[0].number}, {later[0].title}." if later else "")
