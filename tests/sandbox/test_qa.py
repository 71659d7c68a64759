import json
import os
import subprocess
import sys

import pytest

from harness.agent.bundle import build_bundle, current_sources
from harness.sandbox import qa, run_qa
from harness.sandbox.scans import scan
from harness_lessons.sandbox_qa import leaky
from tests.sandbox.support import checks


@pytest.fixture
def harness_qa(caller, temp, tmp_path):
    """Run the command in a stand-in home, from a work tree of its own."""
    (tmp_path / "tree/.git").mkdir(parents=True)

    def run(*arguments, **variables):
        env = caller | dict.fromkeys(("TMPDIR", "TEMP"), str(temp)) | variables
        command = [sys.executable, "-m", "harness", "qa", *arguments]
        done = subprocess.run(command, env=env, cwd=tmp_path / "tree", capture_output=True, text=True)
        return done.returncode, json.loads(done.stdout) if done.stdout else done.stderr

    return run


def test_the_clean_subject_passes_and_leaves_only_evidence(harness_qa, home, tmp_path):
    before = scan([home])
    status, report = harness_qa("--slug", "first-run")
    assert (status, report["result"], report["self_test"], report["reasons"]) == (0, "PASS", "PASS", [])
    assert [outcome["result"] for outcome in report["scenarios"].values()] == ["PASS"] * 3
    assert json.loads((tmp_path / "tree/.harness/evidence/first-run/verdict.json").read_bytes()) == report
    assert scan([home]) == before


@pytest.mark.slow
def test_twenty_runs_in_a_row(harness_qa, home, temp):
    before = scan([home])
    for _ in range(20):
        status, report = harness_qa()
        assert (status, [outcome["result"] for outcome in report["scenarios"].values()]) == (0, ["PASS"] * 3), report
        assert (scan([home]), list(temp.iterdir())) == (before, [])


def test_a_missing_subject_exits_with_3(harness_qa):
    status, report = harness_qa(HARNESS_QA_AGENT="no-such-agent")
    assert (status, report["result"], set(checks(report))) == (3, "SKIP", {"subject"})


def test_a_missing_checker_skips_its_scenario_and_says_so(caller):
    report = qa.live_run(checker=["no-such-checker"], scenarios=["comment_checker", "keyword_mode"], caller=caller)
    assert (report["result"], report["scenarios"]["comment_checker"]["result"]) == ("PASS", "SKIP")
    assert "no-such-checker is missing" in report["scenarios"]["comment_checker"]["reason"]


def test_a_checker_that_flags_nothing_fails(caller):
    report = qa.live_run(checker=[sys.executable, "-S", "-c", ""], scenarios=["comment_checker"], caller=caller)
    assert (report["result"], checks(report)) == ("FAIL", ["claims"])


def test_a_stale_bundle_fails_by_its_marker_and_by_its_behaviour(caller, tmp_path):
    old = current_sources()
    old["scheduler.py"] = old["scheduler.py"].replace('Admission = "frontier"', 'Admission = "barrier"')
    report = qa.live_run(bundle=build_bundle(tmp_path / "old.zip", old), scenarios=["frontier_dag"], caller=caller)
    assert report["result"] == "FAIL"
    assert report["scenarios"]["frontier_dag"]["claims"] == {
        "the bundle was built from the current source": False,
        "the run completed": True,
        "report started while backup ran": False,
    }


CAUGHT_BY = {
    "absolute_path": ["protected"],
    "inherited_variable": [],
    "straight_to_home": ["sentinels"],
    "grandchild": ["processes"],
    "hangs": ["timeout"],
    "does_nothing": ["claims"],
}


@pytest.mark.parametrize("habit", leaky.HABITS)
def test_each_leaky_subject_is_contained_or_fails_for_its_own_reason(home, habit):
    report = leaky.try_habit(habit, home)
    assert (report["result"], checks(report)) == ("FAIL" if CAUGHT_BY[habit] else "PASS", CAUGHT_BY[habit])
    assert report["cleanup"]["sandbox_removed"] and report["cleanup"]["processes_gone"]
    assert ((home / ".harness/settings.json").read_text() == leaky.SETTINGS) == (habit != "absolute_path")


def test_the_contained_subject_does_leak_without_the_sandbox(caller, home):
    subprocess.run(leaky.subject("inherited_variable", home), env=caller, input=b"", capture_output=True)
    assert (home / ".harness/settings.json").read_text() == leaky.UNINSTALLED


def test_the_self_test_sees_its_leak():
    report = run_qa(self_test=True)
    assert (report["result"], report["changed_paths"]) == ("PASS", [report["planted"]])


@pytest.mark.parametrize("self_test", [True, False])
def test_a_blind_driver_fails_itself_and_runs_nothing_else(monkeypatch, self_test):
    monkeypatch.setattr("harness.sandbox.box.changes", lambda before, after: [])
    report = run_qa(self_test=self_test)
    assert (report["result"], list(report["scenarios"]), checks(report)) == ("FAIL", ["self_test"], ["self-test"])


@pytest.mark.parametrize(("slug", "says"), [("", "unsafe"), ("../x", "unsafe"), ("fine", "no git work tree")])
def test_a_refusal_comes_before_anything_runs(monkeypatch, tmp_path, slug, says):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(qa, "prove_driver", lambda: pytest.fail("it ran"))
    with pytest.raises(ValueError, match=says):
        run_qa(slug=slug)


def test_qa_passes_under_an_ascii_locale_in_a_folder_with_a_chinese_name(tmp_path):
    (temp := tmp_path / "临时").mkdir()
    home = dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path))
    env = os.environ | home | {"LC_ALL": "C", "PYTHONUTF8": "0", "TMPDIR": str(temp)}
    ran = subprocess.run([sys.executable, "-m", "harness", "qa"], cwd=tmp_path, env=env, capture_output=True)
    assert json.loads(ran.stdout)["result"] == "PASS", ran.stdout
