"""Commands for an author: build and book."""

from pathlib import Path
from typing import Annotated

import typer

from harness import terminal


def build(
    lessons: Annotated[list[str] | None, typer.Argument(metavar="[LESSON]...", help="Numbers; default: all.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only say what is stale; execute nothing.")] = False,
) -> None:
    """For authors: regenerate the notebooks from lessons/source."""
    from harness.course.publish import build as builder

    if check:
        problems = builder.stale(lessons or ())
        terminal.say("\n".join(problems) or "The notebooks match their sources.")
        raise typer.Exit(int(bool(problems)))
    for name in builder.build(lessons or ()):
        terminal.say(f"Built {name}")


def book(output_dir: Annotated[Path, typer.Option(help="Where the site goes.")] = Path("_book")) -> None:
    """Build the course as a static site, offline. The lesson pages show no answers."""
    from harness.course.publish.book import build_book

    with terminal.progress_bar("Running the lessons", after=0) as advance:
        index = build_book(output_dir, progress=advance)
    terminal.say(f"Open {index}")


COMMANDS = [build, book]
