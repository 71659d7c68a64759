"""How the command line shows things to people. Text from a log is only ever shown as text."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from textwrap import indent

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from harness.persistence import Repair
from harness.persistence.format.layout import ANY_FORMAT
from harness.session.events import Json
from harness.transcripts import AGENT_NAMES
from harness.visible import shorten, visible

SHOWN_TURNS = 30
GAP, NARROWEST_COLUMN = "  ", 12


def say(text: str, style: str = "", *, error: bool = False) -> None:
    """On a terminal, lines wrap at spaces and keep their indent. A word or a path is never broken."""
    console = Console(stderr=error, soft_wrap=True)
    lines = [visible(line) for line in text.split("\n")]
    if console.is_terminal:
        lines = [part for line in lines for part in _wrapped(line, console.width)]
    console.print(Text("\n".join(lines), style))


def table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Columns are measured in terminal cells. The widest wrap at spaces to fit; if they cannot, rows run long."""
    console = Console(soft_wrap=True)
    grid = [[visible(str(cell)) for cell in row] for row in (columns, *rows)]
    by_column = list(zip_longest(*grid, fillvalue=""))
    widths = [max(map(cell_len, cells)) for cells in by_column]
    longest_words = [max(cell_len(word) for cell in cells for word in cell.split(" ")) for cells in by_column]
    narrowest = [min(width, max(word, NARROWEST_COLUMN)) for width, word in zip(widths, longest_words, strict=True)]
    room = console.width - len(GAP) * (len(widths) - 1)
    while sum(narrowest) <= room < sum(widths):
        widths[max(range(len(widths)), key=lambda column: widths[column] - narrowest[column])] -= 1
    for number, row in enumerate(grid):
        for line in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            console.print(Text(GAP.join(map(set_cell_size, line, widths)).rstrip(), "" if number else "bold"))


def _wrapped(line: str, width: int) -> list[str]:
    if cell_len(line) <= width:
        return [line]
    margin = " " * (len(line) - len(line.lstrip(" ")))
    first, *words = line.strip(" ").split(" ")
    parts = [margin + first]
    for word in words:
        if cell_len(f"{parts[-1]} {word}") <= width:
            parts[-1] += f" {word}"
        elif word:
            parts.append(margin + word)
    return parts


@contextmanager
def progress_bar(label: str, *, after: float = 0.3) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the fraction done. The bar appears only if the work is long."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
    task, due = bar.add_task(label, total=1.0), time.monotonic() + after

    def advance(fraction: float) -> None:
        bar.update(task, completed=fraction)
        if time.monotonic() >= due:
            bar.start()

    try:
        advance(0.0)
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def show_log(report: Json) -> None:
    say(visible(report["path"]), "bold")
    if not report["ok"]:
        say(f"refused ({report['error']}): {visible(report['message'])}", "red")
        return
    facts = {
        "session": f"{report['id']} ({_dialect(report)})",
        "title": report["title"] or "none",
        "events": f"{report['events']:,}",
        "messages": f"{len(report['roles']):,} visible to the model, {len(report['shadowed']):,} shadowed",
        "plan mode": "on" if report["plan_mode"] else "off",
        "goal": _goal(report["goal"], report["rounds_started"]),
        "todos": "; ".join(map(_todo, report["todos"] or ())) or "none",
    }
    for name, value in facts.items():
        say(f"  {name:<10} {shorten(value, 400)}")
    _show_turns(report.get("turns", ()))
    for message in report.get("messages", ()):
        calls = f" (calls {', '.join(map(str, message['calls']))})" if message["calls"] else ""
        say(f"\n{visible(message['role'] + calls)}", "bold")
        if message["text"]:
            say(indent(message["text"], "  "))
    for warning in report["warnings"]:
        say(f"warning: {visible(warning)}", "yellow")


def show_listing(folder: Path, reports: Sequence[Json]) -> None:
    rows, notes = [], []
    for number, report in enumerate(reports, 1):
        name = visible(str(Path(report["path"]).relative_to(folder)))
        if report["ok"]:
            status = "warning" if report["warnings"] else "ok"
            title = shorten(report["title"] or "", 30)
            writer = report["format"] if report["agent"] == "dsh" else report["agent"]
            rows.append((number, report["id"], writer, f"{report['events']:,}", title, status))
            notes += [(f"{number}. {name}: {visible(warning)}", "yellow") for warning in report["warnings"]]
        else:
            path = Path(report["path"])
            session = path.parent.name if ANY_FORMAT.fullmatch(path.name) else path.name
            rows.append((number, session, "", "", "", report["error"]))
            notes.append((f"{number}. {name}: {visible(report['message'])}", "red"))
    table(("#", "session", "format", "events", "title", "status"), rows)
    for note in notes:
        say(*note)


def show_repair(repair: Repair) -> None:
    if not repair:
        say("The log is sound. Nothing was changed.")
    if repair.torn_tail:
        say(f"Removed what a crash left. {visible(repair.torn_tail)}")
    if repair.rewritten:
        say("Rewrote the file in the encoding and layout that dsh reads. No event changed.")
    if repair.kept:
        say(f"Kept the removed bytes in {repair.kept}")
    if repair.closers:
        say(f"Closed the open turn by adding: {', '.join(event.type for event in repair.closers)}")


def _show_turns(turns: Sequence[Json]) -> None:
    rows = [
        (
            number,
            turn["seq"],
            turn["steps"],
            turn["tool_calls"],
            turn["ended"] or "open",
            shorten(turn["prompt"], 40),
        )
        for number, turn in enumerate(turns, 1)
    ]
    if rows:
        say("" if len(rows) <= SHOWN_TURNS else f"\nThe last {SHOWN_TURNS} of {len(rows):,} turns:")
        table(("turn", "seq", "steps", "tools", "ended", "prompt"), rows[-SHOWN_TURNS:])


def _dialect(report: Json) -> str:
    return f"format {report['format']}" if report["agent"] == "dsh" else AGENT_NAMES[report["agent"]]


def _todo(todo: object) -> str:
    match todo:
        case {"content": content, "status": status}:
            return f"{content} ({status})"
    return str(todo)


def _goal(goal: Json | None, rounds: int) -> str:
    if goal is None:
        return "none"
    return f"{goal['objective']} ({goal['phase']}, round {rounds} of {goal['maxGoalRounds']})"
