"""Finding sessions among many folders, and odd ones."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness.persistence import JsonlBackend, PersistenceError, SessionExistsError, SessionNotFoundError
from harness.persistence.format import layout
from harness.session import Event, Header

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps symbolic links for administrators")


def note(seq):
    return [Event("plan/mode", seq, 0, {"active": True})]


def save(backend, name, cwd=None):
    header = Header(id=name, created_at=0, cwd=cwd)
    backend.create(header)
    backend.append(name, note(0))
    return backend.locate(header).parent


def ids(backend):
    return sorted(header.id for header in backend.list())


@needs_links
def test_links_are_followed_once_and_loops_end(tmp_path):
    root = tmp_path / "root"
    here = save(JsonlBackend(root), "here")
    (root / "moved").symlink_to(save(JsonlBackend(tmp_path / "big-disk"), "moved").parent)
    for link, target in {"alias": here.parent, "up": root, "loop": "loop", "_no-cwd/loop": "loop", "gone": "x"}.items():
        (root / link).symlink_to(target)
    backend = JsonlBackend(root)
    save(backend, "new")
    assert ids(backend) == ["here", "moved", "new"]
    assert [len(backend.load(name).events) for name in ids(backend)] == [1, 1, 1]
    walked = layout.walk(root, lambda folder, error: None)
    assert sorted(folder.name for folder in walked if layout.newest_logs(folder)) == ids(backend)


def test_an_unreadable_folder_is_reported_and_blocks_no_other(tmp_path, monkeypatch):
    shut = [save(JsonlBackend(tmp_path), "shut"), tmp_path / "lost+found"]
    shut[1].mkdir()
    for name in ("listdir", "scandir"):  # Root may read any folder, so a mode would not do.

        def guarded(folder, real=getattr(os, name)):  # noqa: B008
            if folder in shut:
                raise PermissionError(13, "Permission denied", str(folder))
            return real(folder)

        monkeypatch.setattr(os, name, guarded)
    backend, reported = JsonlBackend(tmp_path), []
    new = save(backend, "new")
    assert (ids(backend), sorted(backend.unlisted())) == (["new"], ["lost+found", "shut"])
    assert new in list(layout.walk(tmp_path, lambda folder, error: reported.append(folder)))
    assert reported == shut
    with pytest.raises(PermissionError):
        backend.load("shut")


def test_a_known_root_is_not_scanned_again(tmp_path, monkeypatch):
    backend = JsonlBackend(tmp_path)
    save(backend, "first")
    monkeypatch.setattr(layout, "subfolders", None)
    save(backend, "second", "/elsewhere")
    backend.append("first", note(1))
    assert len(backend.load("first").events) == 2


def test_an_id_taken_since_the_last_scan_is_seen(tmp_path):
    backend = JsonlBackend(tmp_path)
    save(backend, "first", "/a")
    save(JsonlBackend(tmp_path), "taken", "/a")
    with pytest.raises(SessionExistsError):
        save(backend, "taken", "/b")


def test_a_session_copied_in_is_found(tmp_path):
    backend = JsonlBackend(tmp_path / "root")
    project = save(backend, "first").parent
    shutil.copytree(save(JsonlBackend(tmp_path / "other"), "copied"), project / "copied")
    assert len(backend.load("copied").events) == 1


def test_ids_that_differ_in_case_are_never_confused(tmp_path):
    ignores_case = save(JsonlBackend(tmp_path), "Shed").with_name("shed").exists()
    backend = JsonlBackend(tmp_path)
    with pytest.raises(SessionNotFoundError):
        backend.load("shed")
    if ignores_case:
        with pytest.raises(SessionExistsError, match="only in case"):
            save(backend, "shed")
    else:
        save(backend, "shed")
    assert [backend.load(name).header.id for name in ids(backend)] == ["Shed"] + ["shed"] * (not ignores_case)


@pytest.mark.parametrize("name", ["nul", "a.", "COM1.txt"])
def test_an_id_that_windows_reserves(name, tmp_path):
    backend = JsonlBackend(tmp_path)
    with pytest.raises(SessionNotFoundError):
        backend.load(name)
    if sys.platform == "win32":
        with pytest.raises(PersistenceError, match="Windows"):
            save(backend, name)
    else:
        assert save(backend, name).name == name


def test_a_long_project_path(tmp_path):
    folder = save(JsonlBackend(tmp_path), "s", "C:\\" + "灯塔" * 40)
    assert len(str(folder)) > 260
    assert str(folder).startswith("\\\\?\\") == (sys.platform == "win32")
    backend = JsonlBackend(tmp_path)
    backend.append("s", note(1))
    assert (ids(backend), len(backend.load("s").events)) == (["s"], 2)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has drives")
def test_a_missing_drive_is_named():
    drive = next(f"{letter}:" for letter in "QRSTUVW" if not Path(f"{letter}:/").exists())
    with pytest.raises(OSError, match=drive):
        save(JsonlBackend(f"{drive}/sessions"), "s")
