"""Commands that run an agent in a sandbox."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from harness import terminal
from harness.i18n import _

if TYPE_CHECKING:
    from harness.drill import GateReport

STATUS = {"PASS": 0, "FAIL": 1, "SKIP": 3}
COLOURS = {"PASS": "green", "FAIL": "red", "SKIP": "yellow"}


def qa(
    self_test: Annotated[bool, typer.Option("--self-test", help="Plant a leak, and pass only if it is seen.")] = False,
    slug: Annotated[str | None, typer.Option(help="Keep the evidence, under this name.")] = None,
) -> None:
    """Run the agent live in a sandbox. Prints one JSON verdict; exits 0 for PASS, 1 for FAIL, 3 for SKIP."""
    from harness.sandbox import run_qa

    verdict = run_qa(self_test=self_test, slug=slug)
    print(json.dumps(verdict))
    raise typer.Exit(STATUS[verdict["result"]])


def drill(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Runs one turn of the agent.")],
    gate: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run this gate only. May be repeated.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    repeat: Annotated[int, typer.Option(min=1, help="Run each gate this often. One failure fails it.")] = 1,
    timeout: Annotated[float, typer.Option(help="Seconds that a first turn may take.")] = 30,
) -> None:
    """Crash any agent, and say what it forgot. Exits 0 for PASS, 1 for FAIL, 3 for SKIP. See docs/drill.md."""
    import harness.drill

    with terminal.progress_bar(_("Drilling")) as progress:
        report = harness.drill.drill(command, gate or None, repeat, progress, timeout=timeout)
    if as_json:
        print(json.dumps(report.to_json()))
    else:
        for name, failed in report.failed.items():
            _explain(name, failed)
        for name, each in report.gates.items():
            terminal.say(f"{each.result}  {name:<17}  {each.summary}", COLOURS[each.result])
        terminal.say(report.summary, "bold")
    raise typer.Exit(STATUS[report.result])


def _explain(name: str, gate: "GateReport") -> None:
    from harness.drill.report import headings

    words = headings()

    def section(heading: str, *lines: str) -> None:
        if lines:
            terminal.say(words[heading], "bold")
            terminal.say("\n".join(f"  {line}" for line in lines))

    terminal.say(f"FAIL  {name}", "bold red")
    section("promise", gate.contract)
    section("observed", gate.summary)
    section("story", *(f"{step.turn}  {step.sentence}" for step in gate.story))
    if gate.messages:
        rows = [(expected, sent or words["missing"]) for expected, sent in gate.messages]
        terminal.table((words["expected"], words["sent"]), rows)
    section("stderr", *gate.stderr.splitlines()[-15:])
    section("cure", gate.cure)
    terminal.say("")


COMMANDS = [qa, drill]
