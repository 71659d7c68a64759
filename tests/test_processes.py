import psutil
import pytest

from harness.processes import Child, Family, is_alive, python

DETACH = """
import subprocess, sys
sleeper = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"], start_new_session=True)
print(sleeper.pid, flush=True)
"""


def test_a_detached_orphan_goes_with_the_child():
    with Child(python("-c", DETACH)) as child:
        orphan = psutil.Process(int(child.output.readline()))
        child.process.wait()
        assert is_alive(orphan)
    assert not is_alive(orphan)


def test_a_file_in_the_current_folder_shadows_nothing(tmp_path, monkeypatch):
    (tmp_path / "colorsys.py").write_text("raise SystemExit('shadowed')", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    with Child(python("-c", "import colorsys")) as one, Child.calling(lambda: __import__("colorsys")) as other:
        assert (one.process.wait(), other.process.wait()) == (0, 0), one.errors() + other.errors()


@pytest.mark.parametrize("error", [SystemError, OSError, psutil.AccessDenied])
def test_a_child_is_killed_though_no_environment_can_be_read(monkeypatch, error):
    def refuse(self):
        raise error()

    monkeypatch.setattr(psutil.Process, "environ", refuse)
    assert Family().kill() == 0
    with Child(python("-c", DETACH + "sleeper.wait()")) as child:
        grandchild = psutil.Process(int(child.output.readline()))
    assert not is_alive(grandchild)
