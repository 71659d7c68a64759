import pytest

from harness.persistence import Coordinator, JsonlBackend, Log, SessionExistsError
from harness.projections import Corpus, SearchIndex
from harness.session import Session, SessionStore, user_message


def saying(session, text):
    session.append("user/message", user_message(text), surface_op="append")
    return session


def log_of(name, text):
    session = saying(Session(name), text)
    return Log(session.header, list(session.events))


def test_logs_already_read_are_searched_and_indexed_once(tmp_path):
    logs = [log_of("a", "green tea"), log_of("b", "black tea")]
    assert SearchIndex(Corpus(logs=iter(logs)), tmp_path).search("tea").total == 2
    index = SearchIndex(Corpus(logs=[logs[0], log_of("b", "black coffee")]), tmp_path)
    assert index.refresh() == ["b"]
    assert [index.search("tea", session_id=name).total for name in ("a", "b", "c", None)] == [1, 0, 0, 1]


def test_a_path_or_a_second_log_with_one_id_is_refused():
    with pytest.raises(TypeError, match="read_log"):
        Corpus(logs=["session.jsonl"])
    with pytest.raises(SessionExistsError, match="'a'"):
        Corpus(logs=[log_of("a", "tea"), log_of("a", "coffee")])


def test_a_search_lists_the_sessions_once_and_a_search_of_one_not_at_all(tmp_path):
    class Counting(JsonlBackend):
        listings = 0

        def list_snapshots(self):
            self.listings += 1
            return super().list_snapshots()

    store, backend = SessionStore(), Counting(tmp_path / "logs")
    with Coordinator(store, backend):
        sessions = [saying(store.add(Session(name)), "tea") for name in "abcd"]
        store.dispose(sessions[0])
    index, backend.listings = SearchIndex(Corpus(store, backend), tmp_path), 0
    assert [index.search("tea", session_id=name).total for name in "ab"] == [1, 1] and backend.listings == 0
    assert index.search("tea").total == 4 and backend.listings == 1
