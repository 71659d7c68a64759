import pytest

from harness.memory import MemorySource, RemoteMemoryStore


@pytest.fixture
def path(tmp_path):
    return tmp_path / "alice.jsonl"


@pytest.fixture
def store(path):
    """Alice's store, still open after two appends."""
    store = RemoteMemoryStore(path, user_id="alice")
    store.append("budget", "Owes Sam 100 dollars", MemorySource("chat-1"))
    store.append("cat", "我家的猫叫小白", MemorySource("chat-2"))
    return store
