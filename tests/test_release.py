"""A course folder from release 0.1.0, solved then and never touched since, is still solved."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.agent import Agent, Call, Reply, ScriptedModel
from harness.agent.bundle import load_plugins
from harness.session import Session, message_text

RELEASE = Path(__file__).parent / "samples" / "release-0.1.0"
NOTEBOOKS = sorted(path.name for path in RELEASE.glob("*.ipynb"))
ADDED_SINCE = {"my_store"}  # stretch exercises that those notebooks could not hold


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASE, tmp_path / "my-course")


def run(*arguments, cwd):
    command = [sys.executable, "-X", "utf8", "-m", *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_lesson_of_the_release_is_frozen():
    assert [name[:2] for name in NOTEBOOKS] == [f"{number:02}" for number in range(7)]


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_is_still_marked_solved_and_no_cell_fails(name, folder):
    lines = [line.split() for line in run("harness", "check", "--timeout", "120", name, cwd=folder).splitlines()]
    assert any(line[:1] == ["✓"] for line in lines)
    assert [line for line in lines if line[:1] in (["✗"], ["·"], ["?"], ["!"]) and line[1] not in ADDED_SINCE] == []


def test_its_conftest_and_settings_still_drive_pytest(folder):
    assert " passed" in run("pytest", NOTEBOOKS[0], cwd=folder)


def test_a_bundle_that_it_built_still_loads_and_runs(tmp_path):
    shutil.copy(RELEASE / "plugin.zip", tmp_path)
    checker = [sys.executable, "-c", "print('no'); raise SystemExit(1)"]
    settings = {"plugins": ["plugin.zip"], "comment_checker": checker}
    (tmp_path / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    (tmp_path / "trust.json").write_text(json.dumps({"projects": [str(tmp_path)]}), encoding="utf-8")
    graph = {"key": "k", "nodes": [{"id": "a", "task": [sys.executable, "-c", ""]}]}
    calls = [Call("run_dag", graph), Call("write", {"path": "a.py", "text": ""})]
    agent = Agent(Session("s"), ScriptedModel([Reply(calls=calls), "Done."]), workspace=tmp_path)
    load_plugins(agent, tmp_path)
    agent.run("deepwork")
    said = "\n".join(map(message_text, agent.session.derive_messages()))
    assert all(words in said for words in ("<deepwork-mode>", "run completed", "The comment checker objects: no"))
