import json
import shutil
import zipfile
from pathlib import Path

import pytest

from harness.agent import Agent, Call, Reply, ScriptedModel
from harness.agent.bundle import build_bundle, load_plugins
from harness.agent.settings import Settings, Trust, agent_directory, configure, read_configuration
from harness.session import Session, message_text
from tests.sandbox.support import python

SAMPLES = Path(__file__).parents[1] / "samples/sandbox"


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "project").mkdir()
    configure(tmp_path, Settings(plugins=["plugin.zip"]), Trust(projects=[str(tmp_path / "project")]))
    build_bundle(tmp_path / "plugin.zip")
    return Agent(Session(), ScriptedModel([]), workspace=tmp_path / "project")


def use(agent, name, **arguments):
    agent.model.replies.extend([Reply(calls=[Call(name, arguments)]), Reply("Done.")])
    agent.run("Go.")
    return message_text(agent.model.requests[-1][-1])


def test_the_variable_wins_over_the_home(monkeypatch, tmp_path):
    monkeypatch.delenv("HARNESS_AGENT_DIR", raising=False)
    assert agent_directory() == Path.home() / ".harness"
    monkeypatch.setenv("HARNESS_AGENT_DIR", str(tmp_path))
    assert agent_directory() == tmp_path


def test_stored_samples_of_format_1_still_load(agent, tmp_path):
    assert read_configuration(SAMPLES) == (Settings(1, ["plugin.zip"], ["checker"]), Trust(1, ["/srv/project"]))
    shutil.copyfile(SAMPLES / "plugin-v1.zip", tmp_path / "plugin.zip")
    load_plugins(agent, tmp_path)
    assert agent.prompt_hooks["sample"]("hi") == "HI"
    assert agent.session.events[0].ignorable


def test_an_untrusted_project_gets_no_plugin(agent, tmp_path):
    agent.workspace = tmp_path
    with pytest.raises(ValueError, match="only in a trusted project"):
        load_plugins(agent, tmp_path)
    assert agent.prompt_hooks == {}


def test_no_settings_means_no_plugins(agent, tmp_path):
    load_plugins(agent, tmp_path / "absent")
    assert agent.session.events == ()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_may_be_saved_by_any_editor(tmp_path, encoding):
    (tmp_path / "settings.json").write_text('{"plugins":\r\n["茶.zip"]}', encoding=encoding)
    assert read_configuration(tmp_path)[0].plugins == ["茶.zip"]


@pytest.mark.parametrize(
    ("text", "says"), [("{", "line 1 column 2"), ('{"version": 2}', "version"), ('{"plugin": []}', "plugin")]
)
def test_bad_settings_are_named(tmp_path, text, says):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(ValueError, match=f"settings.json: .*{says}"):
        read_configuration(tmp_path)


@pytest.mark.parametrize(
    ("manifest", "says"),
    [
        ([], "not a plugin bundle"),
        ({"format": 2, "build": "x"}, "format 2"),
        ({"format": 1, "build": "x"}, "lacks the code"),
    ],
)
def test_a_bad_bundle_is_named(agent, tmp_path, manifest, says):
    with zipfile.ZipFile(tmp_path / "plugin.zip", "w") as bundle:
        bundle.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(ValueError, match=says):
        load_plugins(agent, tmp_path)


def test_the_model_hears_of_a_failed_node_and_of_a_conflict(agent, tmp_path):
    load_plugins(agent, tmp_path)
    nodes = [{"id": "a", "task": python("sys.exit(2)")}, {"id": "b", "depends_on": ["a"], "task": python("")}]
    said = use(agent, "run_dag", key="k", nodes=nodes)
    assert "status 2" in said and said.endswith("skipped b it needs 'a'\nrun failed")
    assert "definition_conflict" in use(agent, "run_dag", key="k", nodes=nodes[:1])


@pytest.mark.parametrize("checker", [python("1 / 0"), ["no-such-checker"]])
def test_a_broken_checker_is_reported_and_the_write_stands(agent, tmp_path, checker):
    configure(tmp_path, Settings(1, ["plugin.zip"], checker), Trust(projects=[str(agent.workspace)]))
    load_plugins(agent, tmp_path)
    assert use(agent, "write", path="a.py", text="").startswith("Wrote a.py. The comment checker could not run")
