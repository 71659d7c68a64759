"""The `harness` command: argument parsing and printing only, in a module for each kind of user.

Each command imports what it needs, so that `inspect` does not wait for Jupyter or pandas.
"""

import io
import sys

import typer

from harness import terminal
from harness.cli import authoring, learning, live, logs, memory, replay
from harness.persistence import PersistenceError

app = typer.Typer(
    help="How an agent remembers: the course, and tools for session logs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (learning, logs, replay, live, memory, authoring):
    for command in module.COMMANDS:
        app.command()(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A console may lack a log's characters.
    try:
        app(prog_name="harness")
    except (PersistenceError, OSError, ValueError) as error:
        terminal.say(f"harness: {error}", "red", error=True)
        sys.exit(1)
