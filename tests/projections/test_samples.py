"""Files written by version 1 of the cache and of the index are still put to use, and not just rebuilt."""

import shutil
from pathlib import Path

import pytest

from harness.persistence import SqliteBackend
from harness.projections import Corpus, ProjectionCache, Registry, SearchIndex, Snapshot
from harness.session import SessionStore
from harness.storage import JsonStorage, StorageHub
from tests.projections.support import Spy


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "samples" / "projections", tmp_path / "copy")


def test_the_sample_cache(folder):
    spy, hub = Spy(), StorageHub({"json": JsonStorage(folder)})
    cache = ProjectionCache(Registry(SessionStore(), [spy.unit]), SqliteBackend(folder / "sessions.sqlite3"), hub)
    assert cache.snapshot("tea") == Snapshot(2, {"count": 3})
    assert spy.seen == [2]


def test_the_sample_index(folder):
    index = SearchIndex(Corpus(backend=SqliteBackend(folder / "sessions.sqlite3")), folder)
    assert index.refresh() == []
    assert [(hit.seq, hit.surface, hit.text) for hit in index.search("绿茶").hits] == [(0, "shadowed", "我喜欢喝绿茶")]
