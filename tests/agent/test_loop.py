import pytest

from harness.agent import Agent, Call, Reply, ScriptedModel
from harness.persistence import Coordinator, JsonlBackend, install_checkpoints
from harness.session import Session, SessionStore, derive_messages, message_text
from harness.state import fold_session_title, fold_todos
from harness_lessons.clinic.lab import pairing_fault

WRITE = Call("write", {"path": "notes/a.txt", "text": "绿茶"})


def test_every_request_is_derived_from_the_log(tmp_path):
    todos = [{"content": "Brew", "status": "pending"}]
    calls = [WRITE, Call("read", {"path": "notes/a.txt"}), Call("todo_write", {"todos": todos})]
    agent = Agent(Session(), ScriptedModel([Reply(calls=calls), "Done."]), workspace=tmp_path)
    assert agent.run("Please \x1b make a note about tea") == "Done."
    events = agent.session.events
    firsts = [event.source_event_seqs[0] for event in events if event.type == "assistant/message"]
    assert agent.model.requests == [derive_messages(events[:seq]) for seq in firsts]
    assert message_text(agent.model.requests[1][3]) == "绿茶"
    assert (fold_todos(events), fold_session_title(events)) == (todos, "Please make a note")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (Call("fly"), "no tool"),
        (Call("write", {"path": "../out.txt", "text": ""}), "outside the workspace"),
        (Call("todo_write", {"todos": [{"content": " ", "status": "pending"}]}), "non-blank"),
    ],
)
def test_a_failing_tool_is_reported_to_the_model(call, words, tmp_path):
    agent = Agent(Session(), ScriptedModel([Reply(calls=[call]), "Sorry."]), workspace=tmp_path / "inner")
    agent.run("Go")
    assert agent.model.requests[1][-1]["content"][0]["isError"]
    assert words in message_text(agent.model.requests[1][-1])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("good_writes", "requests", "wrote"), [(0, 0, False), (1, 0, False), (2, 1, False), (3, 1, True)]
)
def test_nothing_passes_a_failed_checkpoint(good_writes, requests, wrote, tmp_path):
    class Filling(JsonlBackend):
        writes = 0

        def write(self, header, events):
            self.writes += 1
            if self.writes > good_writes:
                raise OSError("No space left on device")
            super().write(header, events)

    store = SessionStore()
    Coordinator(store, Filling(tmp_path / "log"), window=3600)
    agent = Agent(store.add(Session()), ScriptedModel([Reply(calls=[WRITE, WRITE]), "Done."]), workspace=tmp_path)
    install_checkpoints(agent, store)
    with pytest.raises(OSError, match="No space"):
        agent.run("Go")
    assert (len(agent.model.requests), (tmp_path / "notes").exists()) == (requests, wrote)
    assert agent.session.events[-1].data["reason"]["kind"] == "error"
    assert pairing_fault(agent.session.derive_messages()) is None
