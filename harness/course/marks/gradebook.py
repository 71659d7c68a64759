"""A graded class as grades.csv and report.html. All that a learner wrote stays text in both."""

import csv
import io
from collections import defaultdict
from pathlib import Path

from harness import disk
from harness.course.marks.grading import Graded, score
from harness.course.show.cards import TEMPLATES
from harness.course.syllabus import LESSON_OF
from harness.visible import visible

COMMONEST = 15


def write(graded: Graded, output_dir: Path) -> list[Path]:
    files = {"grades.csv": grades_csv(graded), "report.html": report_html(graded)}
    for name, data in files.items():
        disk.replace(output_dir / name, data)
    return [output_dir / name for name in files]


def overview(graded: Graded) -> list[tuple[str, str, str, str]]:
    return [
        (
            learner.name,
            score(learner, graded.lessons, stretch=False),
            score(learner, graded.lessons, stretch=True),
            "; ".join(learner.problems),
        )
        for learner in graded.learners
    ]


def grades_csv(graded: Graded) -> bytes:
    """With a byte-order mark and CRLF, which is what Excel needs to read UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["learner", *LESSON_OF])
    for learner in graded.learners:
        name = visible(learner.name)
        if name.lstrip().startswith(("=", "+", "-", "@")):
            name = f"'{name}"  # Or a spreadsheet would run it as a formula.
        writer.writerow([name, *(int(learner.passed(exercise_id)) for exercise_id in LESSON_OF)])
    return text.getvalue().encode("utf-8-sig")


def report_html(graded: Graded) -> bytes:
    mistakes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for learner in graded.learners:
        for verdict in learner.verdicts.values():
            if verdict.status not in ("passed", "not started"):
                what = verdict.summary.partition(" on ")[0]  # The same mistake may show on other inputs.
                mistakes[verdict.exercise, f"{what}. {verdict.advice}"].append(learner.name)
    page = TEMPLATES.get_template("report.html").render(
        graded=graded,
        exercises=[exercise for lesson in graded.lessons for exercise in lesson.exercises],
        mistakes=sorted(mistakes.items(), key=lambda item: -len(item[1]))[:COMMONEST],
        score=score,
    )
    return page.encode("utf-8", "backslashreplace")
