"""The command that runs the memory gates."""

from pathlib import Path
from typing import Annotated

import typer

from harness import terminal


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


COMMANDS = [resilience]
