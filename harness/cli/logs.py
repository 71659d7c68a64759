"""Commands that read and mend a log: inspect and repair."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from harness import report, terminal
from harness.persistence import NotALogError, repair_log
from harness.session.events import Json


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


def repair(path: Annotated[Path, typer.Argument(help="A format-0 log whose writer has stopped.")]) -> None:
    """Mend a crashed log so that dsh resumes it. Removed bytes are kept beside it."""
    terminal.show_repair(repair_log(path))


COMMANDS = [inspect, repair]
