"""Random histories of one session, against a plain list of what must be stored."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from harness.persistence import Coordinator, StaleWriterError, repair_log
from harness.persistence.format import frames
from harness.session import Event, Session, SessionStore, user_message
from harness.session.log import open_turn
from tests.persistence.interrupts import interrupt
from tests.persistence.openers import OPENERS

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
TEARS = {"zstd": frames.compress(b"half a batch")[:-8], "plain": b'{"type":"half'}


class History(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.folder, self.coordinators = kind, Path(tempfile.mkdtemp()), []
        self.start_process()
        self.session = self.store.add(Session("s"))
        self.append("message")
        self.store.flush(self.session)
        self.stored, self.overtaken = list(self.session.events), False

    def teardown(self):
        for coordinator in self.coordinators:  # Closing stops their timers, and must write nothing.
            coordinator.backend.append = lambda session_id, events: None
            coordinator.close()
        shutil.rmtree(self.folder)

    def backend(self):
        return OPENERS[self.kind](self.folder)

    def start_process(self):
        self.store = SessionStore()
        self.coordinator = Coordinator(self.store, self.backend(), window=600)
        self.coordinators.append(self.coordinator)

    def expect_closers(self):
        if open_turn(self.stored):
            end = {"turn": 1, "reason": {"kind": "interrupted"}}
            self.stored.append(Event("turn/end", len(self.stored), self.stored[-1].time, end))
            self.overtaken = True

    def resume(self):
        self.session = self.coordinator.resume("s")
        self.expect_closers()
        self.overtaken = False
        assert list(self.session.events[: len(self.stored)]) == self.stored
        assert [event.type for event in self.session.events[len(self.stored) :]] in ([], ["session/end-seed"])

    @rule(what=st.sampled_from(["message", "turn"]))
    def append(self, what):
        if what == "message":
            self.session.append("user/message", user_message("hi"), surface_op="append")
        elif open_turn(self.session.events):
            self.session.append("turn/end", {"turn": 1, "reason": {"kind": "completed"}})
        else:
            self.session.append("turn/start", {"turn": 1})

    @rule(line=st.integers(0, 70))
    def interrupted_append(self, line):
        self.stop = interrupt(lambda: self.append("message"), line)

    @rule()
    def flush(self):
        if not self.overtaken:
            self.store.flush(self.session)
            self.stored = list(self.session.events)
            return
        self.append("message")
        with pytest.raises(StaleWriterError):
            self.store.flush(self.session)

    @precondition(lambda self: not self.overtaken)
    @rule(line=st.sampled_from(range(0, 300, 3)))
    def interrupted_flush(self, line):
        self.stop = interrupt(lambda: self.store.flush(self.session), line)
        found = self.backend().read("s").events
        assert found in (self.stored, list(self.session.events))
        self.stored = found

    @rule(torn=st.booleans())
    def crash_and_resume(self, torn):
        if torn and self.kind in TEARS:
            with self.backend().locate(self.session.header).open("ab") as file:
                file.write(TEARS[self.kind])
        self.start_process()
        self.resume()

    @rule()
    def dispose_and_resume(self):
        self.store.dispose(self.session)
        if not self.overtaken:
            self.stored = list(self.session.events)
        self.resume()

    @rule()
    def second_writer(self):
        other = self.backend()
        other.load("s")
        self.expect_closers()
        self.stored.append(Event("plan/mode", len(self.stored), 0, {"active": True}))
        other.append("s", self.stored[-1:])
        self.overtaken = True

    @precondition(lambda self: self.kind in TEARS)
    @rule()
    def crash_and_repair(self):
        self.start_process()
        repair_log(self.backend().locate(self.session.header))
        self.expect_closers()
        self.the_log_is_the_list()
        self.resume()

    @invariant()
    def the_log_is_the_list(self):
        assert self.backend().read("s").events == self.stored


@pytest.mark.parametrize("kind", OPENERS)
@pytest.mark.parametrize("histories", [8, pytest.param(100, marks=pytest.mark.slow)])
def test_any_history_stores_what_a_list_would(kind, histories):
    seeded = settings(max_examples=histories, stateful_step_count=20, derandomize=True, deadline=None)
    run_state_machine_as_test(lambda: History(kind), settings=seeded)
