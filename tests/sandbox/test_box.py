import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.sandbox import Limits, Sandbox
from tests.sandbox.support import RAN, checks, eventually, is_gone, python, report_on

posix = pytest.mark.skipif(
    os.name != "posix", reason="Windows has no such signals, modes or pipes, and keeps links for administrators"
)
SETTINGS = str(Path("~/.harness/settings.json"))


def test_the_child_gets_an_allow_list_and_folders_of_its_own(caller):
    with Sandbox(["~/.harness"], caller=caller | {"WANTED": "yes"}, allow=["WANTED", "HOME"]) as box:
        code = "import json; print(json.dumps([os.getcwd(), input(), dict(os.environ)]))"
        cwd, given, env = json.loads(box.scenario("it", python(code), RAN, stdin="hi\n", env={"ONE": "1"}).stdout)
    assert (cwd, given, env["WANTED"], env["ONE"]) == (str(box.project), "hi", "yes", "1")
    assert not {"MODEL_API_KEY", "OLD_AGENT_HOME"} & env.keys()
    for name in ("HOME", "USERPROFILE", "HARNESS_AGENT_DIR", "TMPDIR", "XDG_STATE_HOME", "APPDATA"):
        assert Path(env[name]).is_relative_to(box.root)
    assert box.report["result"] == "PASS"
    assert box.report["isolation"]["caller_agent_dir"] == {"HARNESS_AGENT_DIR": "ignored"}


@posix
def test_paths_are_canonical(caller, temp, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(temp)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "link"))
    assert Path(report_on(caller, "")["sandbox"]["root"]).parent == temp.resolve()


@pytest.mark.parametrize(
    ("code", "changed"),
    [
        ("os.remove(sys.argv[1])", SETTINGS),
        ("open(sys.argv[1] + '.new', 'w')", SETTINGS + ".new"),
        ("os.mkdir(sys.argv[1] + '.d')", SETTINGS + ".d"),
        ("os.chmod(sys.argv[1], 0o444)", SETTINGS),
        ("old = open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(old)", SETTINGS),
    ],
)
def test_any_change_to_a_protected_path_is_a_leak(caller, home, code, changed):
    report = report_on(caller, code, home / ".harness/settings.json")
    assert (report["result"], report["changed_paths"], checks(report)) == ("FAIL", [changed], ["protected"])
    assert report["isolation"]["status"] == "leaked"


def test_a_protected_path_need_not_exist_yet(caller, home):
    report = report_on(caller, "open(sys.argv[1], 'w')", home / "new", protect=["~/new"])
    assert report["changed_paths"] == [str(Path("~/new"))]


def test_the_callers_agent_directory_is_protected_unasked(caller, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    report = report_on(caller | {"APP": str(elsewhere)}, "os.mkdir(sys.argv[1])", elsewhere, agent_variables=["APP"])
    assert report["changed_paths"] == [str(elsewhere)]


@posix
def test_a_write_through_a_link_is_seen_and_odd_files_do_not_block(caller, home):
    (home / "dotfile").write_text("mine")
    for name, target in {"linked": home / "dotfile", "loop": home / ".harness", "dangling": home / "none"}.items():
        (home / ".harness" / name).symlink_to(target)
    os.mkfifo(home / ".harness/pipe")
    report = report_on(caller, "open(sys.argv[1], 'w')", home / "dotfile")
    assert (report["changed_paths"], report["isolation"]["gaps"]) == (["~/.harness/linked"], [])


def test_the_sandbox_may_lie_inside_a_protected_folder(caller, tmp_path):
    assert report_on(caller, "open('work', 'w')", protect=[tmp_path])["result"] == "PASS"


def test_a_disturbed_sentinel_is_a_leak(caller):
    report = report_on(caller, "os.remove(os.environ['XDG_DATA_HOME'] + '/sentinel')")
    assert (report["result"], checks(report)) == ("FAIL", ["sentinels"])


@pytest.mark.parametrize("limits", [Limits(entries=1), Limits(bytes=5)])
def test_a_scan_that_hits_a_limit_is_not_certified(caller, limits):
    report = report_on(caller, "", limits=limits)
    assert (report["result"], report["isolation"]["status"], checks(report)) == ("FAIL", "not certified", ["scan"])


def test_a_scan_that_just_fits_is_clean(caller, home):
    size = (home / ".harness/settings.json").stat().st_size
    assert report_on(caller, "", limits=Limits(entries=2, bytes=size))["isolation"]["status"] == "clean"


def test_an_unreadable_file_is_not_certified(caller, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("harness.sandbox.scans._contents", refuse)
    assert report_on(caller, "")["isolation"]["status"] == "not certified"


def test_a_failed_childs_output_is_kept(caller):
    report = report_on(
        caller, "print('x' * 20000, 'so far'); sys.stdout.flush(); os.write(2, b'why \\xff'); sys.exit(7)"
    )
    outcome = report["scenarios"]["it"]
    assert (outcome["exit_status"], outcome["stderr"], checks(report)) == (7, "why \ufffd", ["exit"])
    assert outcome["stdout"].endswith("so far\n") and len(outcome["stdout"]) == 8000


def test_endless_output_is_stopped(caller):
    report = report_on(caller, "while True: print('y' * 100000)")
    assert "printed more than" in report["reasons"][0]["detail"]


def test_a_claim_that_raises_is_not_observed(caller):
    with Sandbox(["~"], caller=caller) as box:
        box.scenario("it", python(""), {"it wrote": lambda ran: (box.project / "out").read_text()})
    assert checks(box.report) == ["claims"]
    assert "it wrote (FileNotFoundError" in box.report["reasons"][0]["detail"]


SLEEPER = "child = subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(120)'], {options})\n"
NOTE_PID = "with open(sys.argv[1], 'w') as file: print(child.pid, file=file)\n"
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the keeper")


@pytest.mark.parametrize(
    "options", ["start_new_session=True", pytest.param("start_new_session=True, env={}", marks=linux)]
)
def test_no_descendant_survives(caller, tmp_path, options):
    report = report_on(caller, SLEEPER.format(options=options) + NOTE_PID, tmp_path / "pid")
    assert (report["result"], checks(report)) == ("FAIL", ["processes"])
    strays = 2 if sys.platform == "win32" and sys.prefix != sys.base_prefix else 1  # There, a venv adds a launcher.
    assert report["cleanup"] == {"sandbox_removed": True, "processes_gone": True, "stray_processes": strays}
    assert is_gone((tmp_path / "pid").read_text())


@pytest.mark.parametrize(("status", "result"), [(2, "PASS"), (0, "FAIL"), (1, "FAIL")])
def test_a_scenario_can_expect_its_subject_to_refuse(caller, status, result):
    with Sandbox(["~/.harness"], caller=caller) as box:
        box.scenario("it", python(f"sys.exit({status})"), RAN, exit_status=2)
    assert box.report["result"] == result
    assert [it["detail"] for it in box.report["reasons"]] == [f"it: exited with status {status}, not 2"] * (status != 2)


DRIVER = """
import signal, sys
from harness.sandbox import Sandbox
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
with Sandbox(["~"]) as box:
    box.scenario("it", sys.argv[1:], {"it ran": bool})
"""


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_an_interrupted_driver_leaves_nothing(caller, temp, tmp_path, name):
    pid = tmp_path / "pid"
    subject = python(SLEEPER.format(options="start_new_session=True") + NOTE_PID + "child.wait()", pid)
    command, env = [sys.executable, "-c", DRIVER, *subject], caller | {"TMPDIR": str(temp)}
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as driver:
        eventually(lambda: pid.exists() and pid.read_text())
        driver.send_signal(getattr(signal, name))
    assert driver.returncode != 0
    if name == "SIGKILL":  # The keeper still ends the subject, but nobody is left to remove the folder.
        eventually(lambda: is_gone(pid.read_text()))
        shutil.rmtree(next(temp.iterdir()))
    assert is_gone(pid.read_text())


@posix
def test_ctrl_c_during_removal_waits_for_it(caller, monkeypatch):
    remove = shutil.rmtree
    monkeypatch.setattr(shutil, "rmtree", lambda *args, **kw: (signal.raise_signal(signal.SIGINT), remove(*args, **kw)))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), Sandbox(["~"], caller=caller) as box:
            pass
    finally:
        signal.signal(signal.SIGINT, before)
    assert not box.root.exists()


def test_an_error_in_the_block_is_never_a_pass(caller):
    with pytest.raises(ZeroDivisionError), Sandbox(["~"], caller=caller) as box:
        box.scenario("it", python(""), RAN)
        raise ZeroDivisionError
    assert (box.report["result"], checks(box.report)) == ("FAIL", ["driver"])


@posix
def test_removal_copes_with_locked_folders_and_follows_no_link(caller, home):
    code = "os.makedirs('a/b'); os.symlink(sys.argv[1], 'a/out'); os.chmod('a/b', 0); os.chmod('a', 0o500)"
    mode = home.stat().st_mode
    assert report_on(caller, code, home)["result"] == "PASS"
    assert home.stat().st_mode == mode and (home / ".harness/settings.json").exists()


def test_a_sandbox_that_stays_is_a_failure(caller, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda *args, **kwargs: None)
        report = report_on(caller, "")
    shutil.rmtree(report["sandbox"]["root"])
    assert (report["result"], checks(report), report["cleanup"]["sandbox_removed"]) == ("FAIL", ["cleanup"], False)


def test_sandboxes_work_side_by_side_in_threads(caller):
    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(lambda code: report_on(caller, code), ["", "time.sleep(0.3)"]))
    assert [report["result"] for report in reports] == ["PASS", "PASS"]


def test_a_missing_subject_is_a_skip_even_beside_a_pass(caller):
    with Sandbox(["~"], caller=caller) as box:
        box.scenario("there", python(""), RAN)
        box.scenario("missing", ["no-such-program"], RAN)
    assert (box.report["result"], checks(box.report)) == ("SKIP", ["subject"])


@posix
def test_a_subject_that_cannot_start_is_a_failure(caller, tmp_path):
    (tmp_path / "broken").write_bytes(b"\0\0\0")
    (tmp_path / "broken").chmod(0o700)
    with Sandbox(["~"], caller=caller) as box:
        box.scenario("it", [tmp_path / "broken"], RAN)
    assert box.report["result"] == "FAIL" and "could not start" in box.report["reasons"][0]["detail"]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"protect": "~/.harness"}, "must be a list"),
        ({"protect": []}, "at least one"),
        ({"protect": ["~"], "decoys": ["../x"]}, "decoy"),
    ],
)
def test_bad_options_are_refused(home, options, says):
    with pytest.raises(ValueError, match=says):
        Sandbox(**options, caller={"HOME": str(home)})


def test_bad_scenarios_are_refused(caller):
    with Sandbox(["~"], caller=caller) as box:
        box.skip("taken", "not here")
        for name, command, expect, timeout, says in [
            ("it", "echo hi", RAN, 1, "must be a list"),
            ("it", ["echo"], {}, 1, "proves nothing"),
            ("it", ["echo"], RAN, 0, "timeout"),
            ("taken", ["echo"], RAN, 1, "already a scenario"),
        ]:
            with pytest.raises(ValueError, match=says):
                box.scenario(name, command, expect, timeout=timeout)
    assert box.report["result"] == "SKIP"
    with pytest.raises(ValueError, match="`with` block"):
        box.scenario("late", ["echo"], RAN)
