"""Commands for a learner and an instructor: start, check and grade."""

from pathlib import Path
from typing import Annotated

import typer

from harness import terminal

Timeout = Annotated[float, typer.Option(min=1, help="Seconds before a cell or an answer is interrupted.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Notebooks to run at once. Default: one a core, up to 8.")]


def start(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Your course folder.")] = Path("my-course"),
    launch: Annotated[bool, typer.Option(help="Open JupyterLab.")] = True,
    fresh: Annotated[
        str | None,
        typer.Option(metavar="LESSON", help="Put a clean copy of one lesson, by number, in DIR/fresh."),
    ] = None,
    solutions: Annotated[bool, typer.Option("--solutions", help="Put the solved lessons in DIR/solutions.")] = False,
) -> None:
    """Copy the lessons into a folder of your own and open the first. Your work is never overwritten."""
    from harness.course.publish import workspace

    notes, first = workspace.prepare(folder, fresh=fresh, solutions=solutions)
    terminal.say("\n".join(notes))
    if launch:
        workspace.launch(folder, first)


def check(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="Notebooks or folders.")] = None,
    timeout: Timeout = 30,
    workers: Workers = None,
) -> None:
    """Run your saved notebooks afresh, and show what is solved and what to do next."""
    from harness.course.marks import marking, progress

    notebooks = progress.find_notebooks(paths or [])
    with terminal.progress_bar("Running your notebooks", after=0) as advance:
        marks = marking.mark_all(notebooks, timeout=timeout, workers=workers, progress=advance)
    terminal.say(progress.summary(marks))
    raise typer.Exit(int(not all(marked.core_is_solved for marked in marks)))


def grade(
    folder: Annotated[Path, typer.Argument(help="Holds a subfolder or a notebook for each learner.")],
    output_dir: Annotated[Path, typer.Option(help="Where grades.csv and report.html go.")],
    timeout: Timeout = 30,
    workers: Workers = None,
) -> None:
    """Grade a class. This runs the learners' code with your rights: use a throw-away account or machine."""
    from harness.course.marks import gradebook, grading

    with terminal.progress_bar("Grading", after=0) as advance:
        graded = grading.grade(folder, output_dir, timeout=timeout, workers=workers, progress=advance)
    terminal.table(("learner", "core", "stretch", "notes"), gradebook.overview(graded))
    for name in graded.strays:
        terminal.say(f"Not a notebook, so not graded: {name}", "yellow")
    terminal.say(f"Wrote {' and '.join(map(str, gradebook.write(graded, output_dir)))}")


COMMANDS = [start, check, grade]
