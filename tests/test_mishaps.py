"""Ctrl-C, a full disk and Windows's names, in the parts that stand beside the log."""

import json
import os
from types import SimpleNamespace

import pytest

from harness.memory import MemorySource, RemoteMemoryStore
from harness.projections import Registry, Unit
from harness.session import Session, SessionStore
from harness.storage import Domain, DomainSpec, JsonStorage, SpillStore, SqliteStorage, json_file
from harness.telemetry import FileSink

SHED = DomainSpec("shed", 1, {"tools": int})


def stop(*news):
    raise KeyboardInterrupt


def fail_half_way(patch, error):
    write = os.write

    def write_half(descriptor, data):
        if len(data) < 20:  # not a record: a lock's note, say
            return write(descriptor, data)
        write(descriptor, data[: len(data) // 2])
        raise error

    patch.setattr(os, "write", write_half)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("kind", ["sink", "memory"])
def test_a_failed_append_leaves_no_half_line(kind, error, tmp_path, monkeypatch):
    path = tmp_path / "lines.jsonl"
    sink, store = FileSink(path), RemoteMemoryStore(path, "alice")

    def append(name):
        return sink({"memory_id": name}) if kind == "sink" else store.append(name, "text", MemorySource("chat"))

    append("the first one")
    with monkeypatch.context() as patch, pytest.raises(error):
        fail_half_way(patch, error)
        append("the second one")
    append("the third one")
    names = [json.loads(line)["memory_id"] for line in path.read_bytes().splitlines()]
    assert names == ["the first one", "the third one"]


def test_a_killed_sinks_half_line_spoils_no_other(tmp_path):
    (path := tmp_path / "lines.jsonl").write_bytes(b'{"ha')
    FileSink(path)({"whole": 1})
    assert path.read_bytes() == b'{"ha\n{"whole": 1}\n'


@pytest.mark.parametrize("kind", [JsonStorage, SqliteStorage])
def test_a_stop_in_a_subscriber_or_after_the_write_leaves_a_domain_in_step(kind, tmp_path, monkeypatch):
    backend, heard = kind(tmp_path / "medium"), []
    domain = Domain(SHED, backend)
    leave = domain.subscribe(stop)
    domain.subscribe(heard.append)
    with pytest.raises(KeyboardInterrupt):
        domain.put("tools", "rake", 1)
    assert len(heard) == 1
    leave()
    change = backend.change
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(backend, "change", lambda *order: stop(change(*order)))
        domain.put("tools", "hoe", 2)
    domain.put("tools", "saw", 3)
    assert domain.records("tools") == Domain(SHED, backend).records("tools") == {"rake": 1, "hoe": 2, "saw": 3}


def test_a_stop_inside_a_unit_loses_it_no_event():
    stops = [stop]
    store = SessionStore()
    registry = Registry(store, [Unit("count", int, lambda count, event: stops.pop()() if stops else count + 1)])
    session = store.add(Session())
    with pytest.raises(KeyboardInterrupt):
        session.append("plan/mode", {"active": True})
    session.append("plan/mode", {"active": False})
    assert registry.snapshot(session).values == {"count": 2}


def test_on_windows_a_domain_named_like_a_device_gets_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(json_file, "sys", SimpleNamespace(platform="win32"))
    names = [JsonStorage(tmp_path).locate(name).name for name in ("nul", "com1", "null")]
    assert names == ["_nul.json", "_com1.json", "null.json"]


def test_odd_ids_spill_to_plain_folders_that_differ_in_more_than_case(tmp_path):
    store, names = SpillStore(tmp_path), ["shed", "Shed", "nul", "a.", "a", "../a", "c:", "茶" * 300, "\ud83c"]
    locators = [store.save(name, name, "text").locator for name in names]
    assert len({locator.split("/")[1].lower() for locator in locators}) == len(names)
    assert {store.read(locator) for locator in locators} == {"text"}
