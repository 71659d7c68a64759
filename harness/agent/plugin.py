"""The source of our plugin. The agent never imports this file: it loads the copy in a bundle."""

import os
import re
import subprocess
from functools import partial

from harness.agent import Agent, Call
from harness.agent.settings import Settings
from harness.scheduler import Node, Scheduler
from harness.session.events import Json

KEYWORD, MODE_MARKER = "deepwork", "<deepwork-mode>"
FLAG, BROKEN = "The comment checker objects:", "The comment checker could not run:"
PROGRESS = "dag-progress.txt"


def install(agent: Agent, settings: Settings) -> None:
    agent.prompt_hooks[KEYWORD] = announce_mode
    agent.tools["run_dag"] = partial(run_dag, Scheduler())
    if settings.comment_checker:
        agent.result_filters.append(partial(check_comments, agent, settings.comment_checker))


def announce_mode(prompt: str) -> str | None:
    asked = re.search(rf"\b{KEYWORD}\b", prompt, re.IGNORECASE)
    return f"{MODE_MARKER} Plan first, and check each step." if asked else None


def check_comments(agent: Agent, checker: list[str], call: Call, result: str) -> str:
    """Show the checker each file that is written. It objects by printing its findings and exiting with 1."""
    if call.name != "write":
        return result
    try:
        checked = _run(agent, [*checker, os.path.join(os.curdir, call.arguments["path"])])
    except OSError as error:
        return f"{result} {BROKEN} {error}"
    if checked.returncode == 1 and checked.stdout:
        return f"{result} {FLAG} {checked.stdout.strip()}"
    return f"{result} {BROKEN} {checked.stderr.strip()}" if checked.returncode else result


def run_dag(scheduler: Scheduler, agent: Agent, key: str, nodes: list[Json]) -> str:
    """Run a graph whose tasks are commands. The journal goes to a file as it grows, then to the model."""
    assert agent.workspace, "plugins are loaded only for a project"
    run = scheduler.start(key, [Node(**node) for node in nodes], lambda node: _run(agent, node.task).check_returncode())
    progress = agent.workspace / PROGRESS
    with progress.open("w", encoding="utf-8") as file:
        for entry in run.follow():
            print(f"{entry.type} {entry.node} {entry.detail}".strip(), file=file, flush=True)
    return f"{progress.read_text(encoding='utf-8')}run {run.status}"


def _run(agent: Agent, command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=agent.workspace, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
