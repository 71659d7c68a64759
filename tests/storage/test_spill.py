import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from harness.agent import Agent, Call, Reply, ScriptedModel
from harness.agent.tools import read
from harness.persistence import JsonlBackend
from harness.session import Session, message_text
from harness.storage import MalformedMediumError, SpillRef, SpillStore, StorageError, install_spill
from harness.storage.spill import preview

TEXTS = st.text(st.sampled_from("a\r\n\0é茶😀\ud83d\ude00\ufeff"), max_size=150)
NOTICE = re.compile(r"(?s)(.*)\n\n\[(\d+) bytes left out of the middle\. Full text: (\S+)\. [^]]*\]")


def size(text):
    return len(text.encode("utf-8", "surrogatepass"))


def agent_that_dumps(text, folder, cap):
    def dump(agent):
        return text

    agent = Agent(
        Session("s"), ScriptedModel([Reply(calls=[Call("dump")]), "ok"]), workspace=folder, tools=[dump, read]
    )
    install_spill(agent, SpillStore(folder), max_inline_bytes=cap)
    return agent


def result_seen(agent):
    agent.run("Go.")
    return message_text(agent.model.requests[-1][-1])


@settings(max_examples=300)
@given(TEXTS, st.integers(0, 400))
def test_a_preview_is_the_longest_two_ends_that_fit(text, cap):
    ref = SpillRef("somewhere", size(text))
    short, room = preview(text, ref, cap), cap - 2 - size(ref.notice(size(text)))
    if room < 0:
        assert short is None
        return
    head = max((text[:n] for n in range(len(text) + 1) if size(text[:n]) <= (room + 1) // 2), key=len)
    tail = max((text[n:] for n in range(len(head), len(text) + 1) if size(text[n:]) <= room // 2), key=len)
    assert size(short) <= cap
    if size(text) > room:
        assert short == f"{head}{tail}\n\n{ref.notice(size(text) - size(head + tail))}"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(piece=TEXTS, copies=st.integers(1, 40), cap=st.integers(140, 400))
@example(piece="\ud83d", copies=100, cap=150)
def test_the_model_gets_no_more_than_the_cap_and_the_locator_gives_the_rest(tmp_path, piece, copies, cap):
    text = piece * copies
    seen = result_seen(agent_that_dumps(text, tmp_path, cap))
    assert size(seen) <= cap
    if size(text) <= cap:  # A log joins the two halves of an emoji.
        assert seen.encode("utf-16", "surrogatepass") == text.encode("utf-16", "surrogatepass")
    else:
        kept, omitted, locator = NOTICE.fullmatch(seen).groups()
        assert SpillStore(tmp_path).read(locator) == text
        assert size(kept) + int(omitted) == size(text)


@pytest.mark.parametrize(("length", "spilled"), [(200, False), (201, True)])
def test_only_a_result_over_the_cap_is_spilled(tmp_path, length, spilled):
    result_seen(agent_that_dumps("x" * length, tmp_path, 200))
    assert (tmp_path / ".spill").exists() == spilled


def test_the_model_can_follow_the_locator(tmp_path):
    agent = agent_that_dumps("茶" * 999, tmp_path, 200)
    locator = NOTICE.fullmatch(result_seen(agent))[3]
    agent.model.replies.extend([Reply(calls=[Call("read", {"path": locator})]), Reply("ok")])
    assert result_seen(agent) == "茶" * 999


def test_a_stored_log_keeps_the_preview_with_its_half_emoji(tmp_path):
    agent = agent_that_dumps("\ud83d" + "x" * 999, tmp_path, 200)
    seen, backend = result_seen(agent), JsonlBackend(tmp_path / "logs")
    backend.create(agent.session.header)
    backend.append("s", agent.session.events)
    (stored,) = [event for event in backend.read("s").events if event.type == "tool/result"]
    assert message_text(stored.data["message"]) == seen
    assert seen.startswith("\ud83dx")


def test_a_result_stays_whole_if_no_notice_fits(tmp_path, caplog):
    assert result_seen(agent_that_dumps("x" * 999, tmp_path, 20)) == "x" * 999
    assert "no notice fits" in caplog.text
    assert not (tmp_path / ".spill").exists()


def test_a_result_stays_whole_if_it_cannot_be_saved(tmp_path, caplog):
    (tmp_path / ".spill").touch()
    assert result_seen(agent_that_dumps("x" * 999, tmp_path, 200)) == "x" * 999
    assert "could not be spilled" in caplog.text


def test_a_second_policy_replaces_the_first(tmp_path):
    agent = agent_that_dumps("x" * 999, tmp_path, 400)
    agent.result_filters.insert(0, lambda call, text: text.upper())
    install_spill(agent, SpillStore(tmp_path), max_inline_bytes=200)
    assert SpillStore(tmp_path).read(NOTICE.fullmatch(result_seen(agent))[3]) == "X" * 999


def test_a_negative_cap_is_refused(tmp_path):
    with pytest.raises(ValueError, match="negative"):
        agent_that_dumps("x", tmp_path, -1)


@pytest.mark.parametrize("name", ["../../up", "", "茶\ud83d", "n" * 999, "a:b\\c"], ids=range(5))
def test_any_name_stays_in_the_sessions_folder(tmp_path, name):
    store = SpillStore(tmp_path)
    ref = store.save(name, name, "text")
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob(".spill/*/*")] == [ref.locator]
    assert (store.read(ref.locator), ref.bytes) == ("text", 4)


def test_a_locator_that_cannot_give_the_text_says_why(tmp_path):
    store = SpillStore(tmp_path)
    locator = store.save("s", "dump", "text").locator
    assert locator == ".spill/session-043a718774c5/982d9e3eb996f559-dump.txt"  # Old logs hold locators like this.
    with pytest.raises(StorageError, match="not a spill locator"):
        store.read("notes.txt")
    (tmp_path / locator).write_bytes(b"test")
    with pytest.raises(MalformedMediumError, match="changed"):
        store.read(locator)
    (tmp_path / locator).unlink()
    with pytest.raises(FileNotFoundError):
        store.read(locator)
