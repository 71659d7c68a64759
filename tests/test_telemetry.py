import json
from pathlib import Path

import pytest

from harness.agent import Agent, Call, Reply, ScriptedModel
from harness.session import Header, Session, SessionStore
from harness.telemetry import FileSink, Telemetry

SAMPLE = Path(__file__).parent / "samples" / "storage" / "telemetry-1.jsonl"


@pytest.fixture
def store():
    return SessionStore()


def talk(store, *replies, name="s"):
    session = store.add(Session(name))
    Agent(session, ScriptedModel(replies or ["One two three."])).run("Hello.")
    return session


def seqs(records):
    return [record["attributes"]["event.seq"] for record in records]


def test_it_is_off_unless_asked_for(store, tmp_path):
    Telemetry(store, FileSink(tmp_path / "out" / "telemetry.jsonl"))
    talk(store)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ValueError, match="True or False"):
        Telemetry(store, print, enabled="false")


def test_it_mirrors_every_event_but_the_later_chunks_of_a_step(store):
    records = []
    Telemetry(store, records.append, enabled=True)
    for name in ("a", "b"):
        records.clear()
        events = talk(store, Reply("Let me see.", [Call("missing")]), "Done now.", name=name).events
        kept = [it for it in events if not it.type == events[it.seq - 1].type == "assistant/chunk"]
        assert seqs(records) == [event.seq for event in kept]
        assert [record["body"] for record in records] == [event.data for event in kept]


def test_failures_are_marked(store):
    records = []
    Telemetry(store, records.append, enabled=True)
    with pytest.raises(RuntimeError, match="no reply left"):
        talk(store, Reply(calls=[Call("missing"), Call("todo_write", {"todos": []})]))
    failures = [record["attributes"]["event.type"] for record in records if record["severity"] == "error"]
    assert failures == ["tool/result", "turn/end"]


def test_a_seed_is_not_sent_again_and_closing_stops_it(store):
    parent, records = talk(store), []
    with Telemetry(store, records.append, enabled=True):
        child = store.add(parent.fork("child"))
        event = child.append("plan/mode", {"active": True})
        store.dispose(parent)
    child.append("plan/mode", {"active": False})
    assert seqs(records) == [event.seq]


def test_redaction_changes_the_record_and_not_the_log(store, caplog):
    def redact(record):
        body = record["body"]
        if body["title"] == "raises":
            raise ValueError("a secret")
        if body["title"] == "withheld":
            return None
        body["title"] = "***"
        return record

    records, session = [], store.add(Session("s"))
    Telemetry(store, records.append, enabled=True, redact=redact)
    for title in ("raises", "withheld", "a secret"):
        session.append("session/title", {"title": title})
    assert [record["body"] for record in records] == [{"title": "***"}]
    assert session.events[-1].data == {"title": "a secret"}
    assert "dropped seq 0" in caplog.text
    assert "a secret" not in caplog.text


def test_a_broken_sink_never_reaches_the_session(store, tmp_path, caplog):
    Telemetry(store, FileSink(tmp_path), enabled=True)  # A folder cannot be appended to.
    assert talk(store).events[-1].data["reason"] == {"kind": "completed"}
    assert "dropped" in caplog.text


def test_the_file_is_written_as_the_sample_is(store, tmp_path):
    path = tmp_path / "new" / "telemetry.jsonl"
    Telemetry(store, FileSink(path), enabled=True)
    header = Header(id="child", created_at=1, cwd="/shed", parent_session="parent", seed_length=0)
    session = store.add(Session(header, clock=lambda: 1000))
    session.append("session/title", {"title": "茶\ud83d"})
    session.append("plugin/ping", None, ignorable=True)
    written, sample = ([json.loads(line) for line in it.read_bytes().splitlines()] for it in (path, SAMPLE))
    assert written == sample
