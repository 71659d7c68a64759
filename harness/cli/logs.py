"""Commands that read and mend a log: inspect and repair."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from harness import report, terminal
from harness.persistence import NotALogError, repair_log
from harness.session.events import Json

EventTypes = Annotated[
    list[str] | None,
    typer.Option("--event-type", metavar="TYPE", help="A plugin's event type to read past. Give it once for each."),
]


def inspect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Logs, or folders that hold logs.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each log.")] = False,
    messages: Annotated[bool, typer.Option("--messages", help="Also give each message that the model sees.")] = False,
    event_types: EventTypes = None,
) -> None:
    """Say what a session of dsh, Codex, pi or Claude Code holds. This never writes."""
    refused = False
    for given in paths:
        logs = [str(log) for log in report.find_logs(Path(given))] if os.path.isdir(given) else [given]
        reports = _inspect_all(
            logs, event_types or [], with_turns=not as_json and len(logs) == 1, with_messages=messages
        )
        reports = reports or [report.refusal(given, NotALogError("there is no log under this folder"))]
        refused |= not all(found["ok"] for found in reports)
        if as_json:
            for found in reports:
                print(json.dumps(found))
        elif len(reports) == 1 or messages:
            for found in reports:
                terminal.show_log(found)
        else:
            terminal.show_listing(Path(given), reports)
    raise typer.Exit(int(refused))


def _inspect_all(logs: list[str], event_types: list[str], *, with_turns: bool, with_messages: bool) -> list[Json]:
    reports: list[Json] = []
    with terminal.progress_bar("Reading") as advance:

        def progress(fraction: float) -> None:
            advance((len(reports) + fraction) / len(logs))

        for log in logs:
            progress(0.0)
            reports.append(
                report.inspect_log(
                    log, with_turns=with_turns, with_messages=with_messages, event_types=event_types, progress=progress
                )
            )
    return reports


def repair(
    path: Annotated[Path, typer.Argument(help="A format-0 log whose writer has stopped.")],
    event_types: EventTypes = None,
) -> None:
    """Mend a crashed log so that dsh resumes it. Removed bytes are kept beside it."""
    terminal.show_repair(repair_log(path, event_types=event_types or []))


COMMANDS = [inspect, repair]
