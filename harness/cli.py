"""The `harness` command: argument parsing and printing only.

Each command imports what it needs, so that `inspect` does not wait for Jupyter or pandas.
"""

import io
import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness import report, terminal
from harness.persistence import NotALogError, PersistenceError, repair_log
from harness.session.events import Json

app = typer.Typer(
    help="How an agent remembers: the course, and tools for session logs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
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
    from harness.course import workspace

    notes, first = workspace.prepare(folder, fresh=fresh, solutions=solutions)
    terminal.say("\n".join(notes))
    if launch:
        workspace.launch(folder, first)


Timeout = Annotated[float, typer.Option(min=1, help="Seconds before a cell or an answer is interrupted.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Notebooks to run at once. Default: one a core, up to 8.")]


@app.command()
def check(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="Notebooks or folders.")] = None,
    timeout: Timeout = 30,
    workers: Workers = None,
) -> None:
    """Run your saved notebooks afresh, and show what is solved and what to do next."""
    from harness.course import marking, progress

    notebooks = progress.find_notebooks(paths or [])
    with terminal.progress_bar("Running your notebooks", after=0) as advance:
        marks = marking.mark_all(notebooks, timeout=timeout, workers=workers, progress=advance)
    terminal.say(progress.summary(marks))
    raise typer.Exit(int(not all(marked.core_is_solved for marked in marks)))


@app.command()
def grade(
    folder: Annotated[Path, typer.Argument(help="Holds a subfolder or a notebook for each learner.")],
    output_dir: Annotated[Path, typer.Option(help="Where grades.csv and report.html go.")],
    timeout: Timeout = 30,
    workers: Workers = None,
) -> None:
    """Grade a class. This runs the learners' code with your rights: use a throw-away account or machine."""
    from harness.course import gradebook, grading

    with terminal.progress_bar("Grading", after=0) as advance:
        graded = grading.grade(folder, output_dir, timeout=timeout, workers=workers, progress=advance)
    terminal.table(("learner", "core", "stretch", "notes"), gradebook.overview(graded))
    for name in graded.strays:
        terminal.say(f"Not a notebook, so not graded: {name}", "yellow")
    terminal.say(f"Wrote {' and '.join(map(str, gradebook.write(graded, output_dir)))}")


@app.command()
def inspect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Logs, or folders that hold logs.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each log.")] = False,
) -> None:
    """Say what a session log holds. This never writes."""
    refused = False
    for given in paths:
        logs = [str(log) for log in report.find_logs(Path(given))] if os.path.isdir(given) else [given]
        reports = _inspect_all(logs, with_turns=not as_json and len(logs) == 1)
        reports = reports or [report.refusal(given, NotALogError("there is no log under this folder"))]
        refused |= not all(found["ok"] for found in reports)
        if as_json:
            for found in reports:
                print(json.dumps(found))
        elif len(reports) == 1:
            terminal.show_log(reports[0])
        else:
            terminal.show_listing(Path(given), reports)
    raise typer.Exit(int(refused))


def _inspect_all(logs: list[str], *, with_turns: bool) -> list[Json]:
    reports: list[Json] = []
    with terminal.progress_bar("Reading") as advance:

        def progress(fraction: float) -> None:
            advance((len(reports) + fraction) / len(logs))

        for log in logs:
            progress(0.0)
            reports.append(report.inspect_log(log, with_turns=with_turns, progress=progress))
    return reports


@app.command()
def repair(path: Annotated[Path, typer.Argument(help="A format-0 log whose writer has stopped.")]) -> None:
    """Mend a crashed log so that dsh resumes it. Removed bytes are kept beside it."""
    terminal.show_repair(repair_log(path))


@app.command()
def qa(
    self_test: Annotated[bool, typer.Option("--self-test", help="Plant a leak, and pass only if it is seen.")] = False,
    slug: Annotated[str | None, typer.Option(help="Keep the evidence, under this name.")] = None,
) -> None:
    """Run the agent live in a sandbox. Prints one JSON verdict; exits 0 for PASS, 1 for FAIL, 3 for SKIP."""
    from harness.sandbox import run_qa

    verdict = run_qa(self_test=self_test, slug=slug)
    print(json.dumps(verdict))
    raise typer.Exit({"PASS": 0, "FAIL": 1, "SKIP": 3}[verdict["result"]])


@app.command()
def resilience(
    output_dir: Annotated[Path, typer.Option(help="Where the report goes.")] = Path(".tmp/memory-resilience-eval"),
) -> None:
    """Run the memory store's failure gates, and write memory-resilience-report.json."""
    from harness.memory.resilience import evaluate, write_report

    results = evaluate()
    rows = [(case["case_id"], "pass" if case["passed"] else "FAIL", case["observed"]) for case in results["cases"]]
    terminal.table(("gate", "result", "observed"), rows)
    terminal.say(f"Report: {write_report(results, output_dir)}")
    raise typer.Exit(int(not results["passed"]))


@app.command()
def build(
    lessons: Annotated[list[str] | None, typer.Argument(metavar="[LESSON]...", help="Numbers; default: all.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only say what is stale; execute nothing.")] = False,
) -> None:
    """For authors: regenerate the notebooks from lessons/source."""
    from harness.course import build as builder

    if check:
        problems = builder.stale(lessons or ())
        terminal.say("\n".join(problems) or "The notebooks match their sources.")
        raise typer.Exit(int(bool(problems)))
    for name in builder.build(lessons or ()):
        terminal.say(f"Built {name}")


@app.command()
def book(output_dir: Annotated[Path, typer.Option(help="Where the site goes.")] = Path("_book")) -> None:
    """Build the course as a static site, offline. The lesson pages show no answers."""
    from harness.course.book import build_book

    with terminal.progress_bar("Running the lessons", after=0) as advance:
        index = build_book(output_dir, progress=advance)
    terminal.say(f"Open {index}")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A console may lack a log's characters.
    try:
        app(prog_name="harness")
    except (PersistenceError, OSError, ValueError) as error:
        terminal.say(f"harness: {error}", "red", error=True)
        sys.exit(1)
