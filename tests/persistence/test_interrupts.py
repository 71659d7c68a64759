"""A KeyboardInterrupt at every line in turn. Afterwards, all that the session holds can be saved."""

from functools import partial
from itertools import count

import pytest

from harness.persistence import Coordinator
from harness.projections import Corpus, SearchIndex
from harness.session import Session, SessionStore, derive_messages, user_message
from harness.storage import DomainSpec, JsonStorage, SqliteStorage, StorageHub
from tests.persistence.interrupts import interrupt
from tests.persistence.openers import OPENERS

# A stop inside a generator that is being collected is reported, and goes no further.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


def say(session):
    session.append("user/message", user_message("hi"), surface_op="append")


def summarise(session):
    replace = {"op": "replace", "start": 0, "end": 0}
    session.append("user/message", user_message("summary"), surface_op=replace, source_event_seqs=[0])


def append(store, session):
    return partial(summarise, session)


def first_flush(store, session):
    return partial(store.flush, session)


def later_flush(store, session):
    store.flush(session)
    summarise(session)
    return partial(store.flush, session)


@pytest.mark.parametrize(
    ("prepare", "kind"),
    [
        (append, "zstd"),
        (later_flush, "zstd"),
        pytest.param(first_flush, "zstd", marks=pytest.mark.slow),
        pytest.param(first_flush, "sqlite", marks=pytest.mark.slow),
        pytest.param(later_flush, "sqlite", marks=pytest.mark.slow),
    ],
)
def test_a_stop_at_any_line_loses_nothing(prepare, kind, tmp_path):
    for line in count():
        folder, store = tmp_path / str(line), SessionStore()
        with Coordinator(store, OPENERS[kind](folder), window=60) as coordinator:
            session = store.add(Session("s"))
            say(session), say(session)
            stop = interrupt(prepare(store, session), line)  # Kept, as Jupyter keeps it.
            if line % 2:  # A later event must be neither needed nor in the way.
                say(session)
            store.flush(session)
            assert coordinator.pending(session) == 0
        assert OPENERS[kind](folder).read("s").events == list(session.events), line
        assert session.derive_messages() == derive_messages(session.events), line
        if stop is None:
            break
    assert line > 30


def putting(kind, folder):
    domain = StorageHub({"main": kind(folder / "store")}).open(DomainSpec("d", 1, {"t": int}))
    return partial(domain.put, "t", "key", 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "prepare",
    [
        partial(putting, JsonStorage),
        partial(putting, SqliteStorage),
        lambda folder: partial(SearchIndex(Corpus(), folder).search, "tea"),
    ],
)
def test_a_stop_at_any_line_leaves_nothing_locked(prepare, tmp_path):
    for line in count():
        (action := prepare(tmp_path / str(line)))()
        stop = interrupt(action, line)  # Kept, as Jupyter keeps it.
        prepare(tmp_path / str(line))()
        if stop is None:
            break
    assert line > 20
