"""Whatever `append` accepts is read back as it was given."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.persistence import Coordinator, JsonlBackend, TooLargeError
from harness.persistence.format import legacy, limits, packing
from harness.session import Event, Header, InvalidEventError, Session, SessionStore, rules, user_message
from harness.session.events import TOO_MANY_DIGITS
from tests.persistence.openers import OPENERS

TEXTS = st.lists(st.sampled_from(["a", "\n", "\x00", "\u2028", "饺", "\ud83d", "\ude00", "\\"]), max_size=3).map(
    "".join
)
NUMBERS = st.integers() | st.floats() | st.sampled_from([2**53, -(2**64), 10**400])
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)
REASONS = st.fixed_dictionaries(
    {"kind": st.sampled_from(["completed", "aborted", "disposed", "error", "mine"])},
    optional={"reason": VALUES, "error": VALUES, "step": st.just(1), "message": TEXTS, "failure": st.just({})},
)
CHUNKS = st.fixed_dictionaries({"type": st.just("text-delta"), "index": NUMBERS, "text": TEXTS})
APPENDS = st.one_of(
    st.tuples(st.sampled_from(sorted({"session", "plan/mode", *legacy.TYPES, *packing.RUN_OF_ROW})) | TEXTS, VALUES),
    st.tuples(st.just("turn/start"), st.fixed_dictionaries({"turn": NUMBERS}, optional={"trigger": VALUES})),
    st.tuples(st.just("turn/end"), st.fixed_dictionaries({"turn": st.just(1), "reason": REASONS})),
    st.tuples(st.just("assistant/chunk"), st.fixed_dictionaries({"turn": NUMBERS, "step": NUMBERS, "chunk": CHUNKS})),
    st.tuples(st.just("user/message"), TEXTS.map(user_message)),
)


@pytest.mark.parametrize("kind", ["zstd", "sqlite"])
@settings(max_examples=60, derandomize=True, deadline=None)
@given(appends=st.lists(APPENDS, min_size=5, max_size=10))
@example(appends=[("plan/mode", [TOO_MANY_DIGITS - 1, 1 - TOO_MANY_DIGITS]), ("plan/mode", TOO_MANY_DIGITS * 10)])
def test_what_is_accepted_comes_back(kind, appends):
    with tempfile.TemporaryDirectory() as folder:
        store, wanted = SessionStore(), []
        with Coordinator(store, OPENERS[kind](Path(folder)), window=60):
            session = store.add(Session("s"))
            for type_, data in [("plan/mode", {}), *appends]:
                envelope = {"surface_op": "append"} if type_ == "user/message" else {"ignorable": "/" not in type_}
                with suppress(InvalidEventError):
                    for _ in range(packing.SHORTEST_RUN):
                        session.append(type_, data, **envelope)
                        wanted.append(json.loads(json.dumps([type_, data])))  # This joins an emoji's halves.
        stored = OPENERS[kind](Path(folder)).read("s").events
    assert stored == list(session.events)
    assert [[event.type, event.data] for event in stored] == wanted


def test_the_writers_rules_cover_the_readers():
    assert rules.MAX_EVENT_BYTES == limits.MAX_LINE_BYTES
    assert {*packing.RUN_OF_ROW, "steering/message"} == rules.RESERVED_TYPES


def test_an_event_too_long_for_a_line_is_refused(monkeypatch):
    monkeypatch.setattr(rules, "MAX_EVENT_BYTES", 1000)
    with pytest.raises(InvalidEventError, match="is over"):
        Session().append("plan/mode", "饺" * 400)


def test_a_run_too_long_for_a_row_is_stored_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1000)
    data = {"turn": 1, "step": 1, "chunk": {"type": "text-delta", "index": 0, "text": "x" * 500}}
    backend, events = JsonlBackend(tmp_path), [Event("assistant/chunk", seq, 0, data) for seq in range(3)]
    backend.create(Header(id="s", created_at=0))
    backend.append("s", events)
    assert backend.read("s").events == events


@pytest.mark.parametrize(("limit", "value"), [("MAX_EVENTS", 1), ("MAX_LOG_BYTES", 300)])
def test_a_log_does_not_outgrow_its_reader(limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    backend = OPENERS["plain"](tmp_path)
    backend.create(Header(id="s", created_at=0))
    backend.append("s", [Event("plan/mode", 0, 0, {})])
    with pytest.raises(TooLargeError, match="nothing was written"):
        backend.append("s", [Event("plan/mode", 1, 0, "x" * 300)])
    assert len(backend.read("s").events) == 1


def test_a_type_that_the_backend_lacks_is_refused_at_once(tmp_path):
    store = SessionStore()
    with Coordinator(store, JsonlBackend(tmp_path)):
        with pytest.raises(InvalidEventError, match="for its backend"):
            store.add(Session("a", event_types=["my/type"])).append("my/type", {})
        with pytest.raises(InvalidEventError, match="for its backend"):
            store.add(Session("b", [Event("my/type", 0, 0, {})], event_types=["my/type"]))
