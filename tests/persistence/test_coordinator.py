import queue
import shutil
import threading
from unittest import mock

import pytest

from harness.persistence import (
    Coordinator,
    JsonlBackend,
    PersistenceError,
    SessionExistsError,
    StaleWriterError,
    jsonl,
    repair,
    write_behind,
)
from harness.session import Event, Header, Session, SessionStore


class Watched(JsonlBackend):
    def __init__(self, root):
        super().__init__(root)
        self.batches, self.failing, self.during = queue.Queue(), set(), lambda: None

    def write(self, header, events):
        self.during()
        self.batches.put([event.seq for event in events])
        if header.id in self.failing:
            raise OSError("No space left on device")
        super().write(header, events)


@pytest.fixture
def timers(monkeypatch):
    """Windows that close only when the test says so."""
    made = []

    class Timer(threading.Timer):
        def start(self):
            made.append(self)

        def is_alive(self):
            return True

    monkeypatch.setattr(write_behind.threading, "Timer", Timer)
    return made


@pytest.fixture
def coordinator(tmp_path):
    return Coordinator(SessionStore(), Watched(tmp_path))


def note(session, count=1):
    for _ in range(count):
        session.append("plan/mode", {"active": True})


def test_the_first_event_opens_a_window_and_no_other_extends_it(coordinator, timers):
    session = coordinator.store.add(Session("s"))
    note(session, 3)
    assert [timer.interval for timer in timers] == [0.2]
    assert coordinator.backend.list() == []
    timers[0].function()
    note(session)
    assert (len(timers), coordinator.backend.batches.get_nowait(), coordinator.pending(session)) == (2, [0, 1, 2], 1)


def test_a_real_window_closes_by_itself(coordinator):
    with coordinator:
        note(coordinator.store.add(Session("s")))
        assert coordinator.backend.batches.get(timeout=30) == [0]


def test_a_flush_takes_in_events_that_arrive_during_its_write(coordinator, timers):
    session = coordinator.store.add(Session("s"))
    coordinator.backend.during = lambda: note(session, int(session.next_seq < 3))
    note(session)
    coordinator.store.flush(session)
    assert len(coordinator.backend.load("s").events) == 3
    assert all(timer.finished.is_set() for timer in timers)


def test_a_failed_write_keeps_its_events_and_starts_no_timer(coordinator, timers, caplog):
    session, backend = coordinator.store.add(Session("s")), coordinator.backend
    backend.failing = {"s"}
    note(session, 2)
    timers[0].function()
    assert "stay queued" in caplog.text
    assert len(timers) == 1
    note(session)
    with pytest.raises(OSError, match="No space"):
        coordinator.store.flush(session)
    backend.failing = set()
    coordinator.store.flush(session)
    assert backend.load("s").events == list(session.events)


def test_closing_saves_what_it_can_and_can_be_retried(coordinator, timers):
    sessions = [coordinator.store.add(Session(name)) for name in "ab"]
    coordinator.backend.failing = {"a"}
    for session in sessions:
        note(session)
    coordinator.store.dispose(sessions[0])  # Its failure is only logged.
    with pytest.raises(OSError, match="No space"):
        coordinator.close()
    assert [header.id for header in coordinator.backend.list()] == ["b"]
    coordinator.backend.failing = set()
    coordinator.close()
    assert [header.id for header in coordinator.backend.list()] == ["a", "b"]


def test_a_seed_is_written_once(coordinator):
    store = coordinator.store
    with coordinator:
        parent = store.add(Session("parent"))
        note(parent, 2)
        store.dispose(store.add(parent.fork("child")))
        note(coordinator.resume("child"))
        with pytest.raises(SessionExistsError, match="already live"):
            coordinator.resume("child")
    log = coordinator.backend.load("child")
    assert [event.type for event in log.events] == ["plan/mode", "plan/mode", "session/end-seed", "plan/mode"]
    assert log.header.seed_length == 2


def test_a_stored_id_cannot_be_created_again(coordinator):
    session = coordinator.store.add(Session("s"))
    note(session)
    coordinator.store.dispose(session)
    with pytest.raises(SessionExistsError):
        coordinator.store.add(Session("s"))
    assert coordinator.store.live == {}


@pytest.mark.parametrize("same_backend", [False, True])
@pytest.mark.parametrize("cwd", [None, "/elsewhere"])
def test_a_writer_does_not_carry_on_a_session_that_took_its_id(same_backend, cwd, coordinator):
    old, root = coordinator.store.add(Session("s", clock=lambda: 1)), coordinator.backend.root
    note(old)
    coordinator.store.flush(old)
    shutil.rmtree(root)
    with Coordinator(SessionStore(), coordinator.backend if same_backend else JsonlBackend(root)) as other:
        new = other.store.add(Session("s", cwd=cwd, clock=lambda: 2))
        note(new)
    note(old)
    with pytest.raises(StaleWriterError, match="different session"):
        coordinator.close()
    coordinator.close()  # No retry could help, so it was closed all the same.
    assert JsonlBackend(root).read("s").events == list(new.events)


def test_a_second_writer_of_the_very_same_event_is_refused(coordinator):
    with coordinator:
        note(coordinator.store.add(Session("s")))
    both = [Coordinator(SessionStore(), JsonlBackend(coordinator.backend.root), window=60) for _ in range(2)]
    first, second = [one.resume("s", clock=lambda: 1) for one in both]
    both[0].store.flush(first)
    for _ in range(2):
        with pytest.raises(StaleWriterError):
            both[1].store.flush(second)


def test_a_resume_reads_the_log_once_even_after_a_crash(coordinator, monkeypatch):
    with coordinator:
        coordinator.store.add(Session("s")).append("turn/start", {"turn": 1})
    with next(coordinator.backend.root.rglob("*.zstd")).open("ab") as file:
        file.write(b"\x28\xb5")
    reads, read_file = [], jsonl.read_file
    for module in (jsonl, repair):
        monkeypatch.setattr(module, "read_file", lambda *given, **named: reads.append(1) or read_file(*given, **named))
    with Coordinator(SessionStore(), JsonlBackend(coordinator.backend.root)) as later:
        note(later.resume("s"))
    assert len(reads) == 1


def test_a_log_of_another_release_is_resumed_and_forked(coordinator):
    coordinator.backend.create(Header(id="s", created_at=0))
    coordinator.backend.append("s", [Event("model/selection", 0, 0, {})])
    with coordinator:
        coordinator.store.add(coordinator.resume("s").fork("child"))
    assert coordinator.backend.load("child").events[0].type == "model/selection"


def test_a_closed_coordinator_resumes_nothing(tmp_path):
    with Coordinator(SessionStore(), JsonlBackend(tmp_path)) as coordinator:
        session = coordinator.store.add(Session("s"))
        session.append("plan/mode", {"active": True})
        coordinator.store.dispose(session)
    with pytest.raises(PersistenceError, match="closed"):
        coordinator.resume("s")


def test_a_session_that_stored_nothing_gives_up_its_id(tmp_path):
    with Coordinator(store := SessionStore(), backend := JsonlBackend(tmp_path)):
        store.dispose(store.add(Session("s")))
        store.add(Session("s")).append("plan/mode", {"active": True})
    assert len(backend.read("s").events) == 1


def test_an_add_that_was_interrupted_in_its_seed_can_be_repeated(tmp_path, monkeypatch):
    session = Session("s")
    for _ in range(3):
        session.append("plan/mode", {"active": True})
    with Coordinator(store := SessionStore(), backend := JsonlBackend(tmp_path)):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Event, "copy", mock.Mock(side_effect=[session.events[0], KeyboardInterrupt]))
            store.add(session)
        store.flush(store.add(session))
        assert backend.read("s").events == list(session.events)
