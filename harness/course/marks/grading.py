"""`harness grade`: find each learner's hand-ins, and mark them all."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness.course.judge.verdict import Verdict
from harness.course.marks.marking import Marks, mark_all
from harness.course.marks.notebooks import is_notebook
from harness.course.syllabus import LESSONS, Lesson

NOT_HAND_INS = {"__MACOSX", "__pycache__", "solutions", "fresh"}  # The last two are `harness start`'s own copies.


@dataclass
class Learner:
    name: str
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def passed(self, exercise_id: str) -> bool:
        return exercise_id in self.verdicts and self.verdicts[exercise_id].passed


@dataclass
class Graded:
    learners: list[Learner]
    lessons: list[Lesson]  # those that anybody handed in
    strays: list[str]  # files in the folder that are not notebooks


def grade(
    folder: Path,
    output_dir: Path,
    *,
    timeout: float = 30,
    workers: int | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Graded:
    hand_ins, strays = find_hand_ins(folder, output_dir)
    output_dir.mkdir(parents=True, exist_ok=True)  # Better to fail now than after an hour of grading.
    paths = [path for paths in hand_ins.values() for path in paths]
    marked = mark_all(
        paths, timeout=timeout, workers=workers, progress=progress, alone=lambda path: path.parent == folder
    )
    by_path = dict(zip(paths, marked, strict=True))
    lessons = [lesson for lesson in LESSONS.values() if any(marks.lesson is lesson for marks in marked)]
    learners = [_learner(name, [by_path[path] for path in paths], lessons) for name, paths in hand_ins.items()]
    return Graded(learners, lessons, strays)


def find_hand_ins(folder: Path, output_dir: Path) -> tuple[dict[str, list[Path]], list[str]]:
    """A subfolder is a learner, and so is a notebook."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder: name one that holds a subfolder or a notebook for each learner")
    hand_ins: dict[str, list[Path]] = {}
    strays = []
    for entry in sorted(folder.iterdir(), key=lambda path: path.name.casefold()):
        is_output = output_dir.resolve() == entry.resolve() or entry.name in ("grades.csv", "report.html")
        if entry.name.startswith((".", "__MACOSX")) or is_output:
            continue
        if entry.is_dir():
            hand_ins.setdefault(entry.name, []).extend(_notebooks_under(entry))
        elif is_notebook(entry):
            hand_ins.setdefault(entry.stem, []).append(entry)
        else:
            strays.append(entry.name)
    if not hand_ins:
        raise ValueError(f"{folder} holds no subfolder and no notebook. If it holds archives, unpack them first")
    return hand_ins, strays


def _notebooks_under(folder: Path) -> list[Path]:
    def is_theirs(path: Path) -> bool:
        return not any(part.startswith(".") or part in NOT_HAND_INS for part in path.relative_to(folder).parts)

    return [path for path in sorted(folder.rglob("*")) if is_theirs(path) and is_notebook(path)]


def _learner(name: str, all_marks: list[Marks], lessons: list[Lesson]) -> Learner:
    learner = Learner(name, problems=[problem for marks in all_marks for problem in marks.problems])
    if not all_marks:
        learner.problems.append("no notebook was handed in")
    for lesson in lessons:
        copies = [marks for marks in all_marks if marks.lesson is lesson]
        if not copies:
            learner.problems.append(f"lesson {lesson.number} ({lesson.name}) is missing")
            continue
        best = max(copies, key=lambda marks: (marks.solved(stretch=False), marks.solved(stretch=True)))
        learner.verdicts |= best.verdicts
        if len(copies) > 1:
            learner.problems.append(
                f"{len(copies)} copies of lesson {lesson.number}; the best, {best.path.name}, counts"
            )
    return learner


def score(learner: Learner, lessons: list[Lesson], *, stretch: bool) -> str:
    due = [it for lesson in lessons for it in lesson.exercise_ids if (it in lesson.stretch_ids) == stretch]
    return f"{sum(map(learner.passed, due))} of {len(due)}"
