import pytest

from harness.persistence import JsonlBackend, LogError, read_log, repair_log
from harness.persistence.format import frames
from harness.session import Event
from tests.logs import HEADER, framed, harness, lines, put, spelled
from tests.persistence.test_reader import AS_SAVED, FIRST, ODD, REFUSED, TOP, TORN


def place(folder, data):
    return put(folder, data, "session.jsonl.zstd" if data.startswith(frames.MAGIC) else "session.jsonl")


def assert_spelled_as_dsh_needs(path):
    data = path.read_bytes()
    if path.suffix == ".zstd":
        texts, _, end = frames.split_frames(data)
        assert end == len(data)
        assert texts[0].count(b"\n") == 1
        assert texts[0].endswith(b"\n")
        data = b"".join(texts)
    *whole, rest = data.decode("utf-8").split("\n")
    assert rest == ""
    assert all(line.startswith("{") for line in whole)


@pytest.mark.parametrize("name", TORN)
def test_repair_keeps_every_removed_byte_and_is_done_once(name, tmp_path):
    data = TORN[name][0]
    path = place(tmp_path, data)
    before = read_log(path)
    repair = repair_log(path)
    kept, mended = repair.kept.read_bytes(), path.read_bytes()
    assert kept
    assert data == mended[: len(data) - len(kept)] + kept
    after = read_log(path)
    assert (after.events, after.closers, after.torn_tail) == (before.events + before.closers, [], None)
    assert_spelled_as_dsh_needs(path)
    assert not repair_log(path)
    assert path.read_bytes() == mended


@pytest.mark.parametrize("name", REFUSED)
def test_repair_refuses_untouched(name, tmp_path):
    path = place(tmp_path, REFUSED[name][0])
    with pytest.raises(LogError):
        repair_log(path)
    assert [(other, other.read_bytes()) for other in path.parent.iterdir()] == [(path, REFUSED[name][0])]


@pytest.mark.parametrize("name", AS_SAVED)
def test_appending_to_a_resaved_log_works(name, tmp_path):
    path = place(tmp_path, AS_SAVED[name])
    backend = JsonlBackend(tmp_path)
    backend.load("s")
    assert path.read_bytes() == AS_SAVED[name]  # Only a write gives cause to respell it.
    added = Event("plan/mode", 3, 0, {"active": True})
    backend.append("s", [added])
    assert spelled(read_log(path).events) == [*ODD, added.to_json()]
    assert_spelled_as_dsh_needs(path)


def test_a_file_is_made_to_match_the_name_that_dsh_goes_by(tmp_path):
    path = put(tmp_path, framed(TOP, FIRST), "session.jsonl")
    assert repair_log(path).rewritten
    assert path.read_bytes() == TOP + FIRST


def test_the_command_says_what_it_did(tmp_path):
    path = put(tmp_path, TORN["in a line"][0])
    first, second = harness("repair", path), harness("repair", path)
    assert (first.returncode, second.returncode) == (0, 0)
    assert all(words in first.stdout for words in ("line 7", ".removed-", "turn/end"))
    assert "Nothing was changed" in second.stdout


@pytest.mark.parametrize(
    ("data", "words"), [(REFUSED["gap"][0], "line 3"), (lines(HEADER | {"version": 4}), "format 4")], ids=["gap", "v4"]
)
def test_the_command_refuses_in_one_message(data, words, tmp_path):
    done = harness("repair", put(tmp_path, data))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert words in done.stderr
