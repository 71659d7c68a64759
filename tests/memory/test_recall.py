from datetime import UTC, datetime, timedelta

import pytest

from harness.memory import (
    MemorySource,
    RecallEngine,
    RemoteMemoryCorruptionError,
    RemoteMemoryStore,
    RemoteMemoryValidationError,
)

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def engine_of(path, *memories):
    """Memories are texts, or (text, age in days). Their ids are their places."""
    store = RemoteMemoryStore(path, "alice", clock=lambda: NOW)
    for place, memory in enumerate(memories):
        text, days = (memory, 0) if isinstance(memory, str) else memory
        store.append(str(place), text, MemorySource("chat", captured_at=NOW - timedelta(days=days)))
    return RecallEngine(store, clock=lambda: NOW)


def found(engine, query, **options):
    return [hit.memory_id for hit in engine.recall(query, **options)]


def test_any_script_is_found(path):
    queries = {
        "我家的猫叫小白": ["猫", "猫的名字", "小白"],
        "我喜欢喝绿茶": ["茶", "绿茶"],
        "あしたラーメンをたべる": ["ラーメン", "たべる", "ﾗｰﾒﾝ"],
        "고양이를 좋아해요": ["고양이"],
        "Любит зелёный чай": ["ЧАЙ"],
        "Meets at the Café\u2028on Fridays \ud83d": ["cafe", "ｆｒｉｄａｙｓ"],
    }
    engine = engine_of(path, *queries)
    for place, asked in enumerate(queries.values()):
        for query in asked:
            assert found(engine, query) == [str(place)], query
    for query in ("dog", "", "?!", "\ud83d"):
        assert found(engine, query) == []


def test_a_hit_explains_itself(path):
    best, other = engine_of(path, ("green tea", 30), ("green door", 60), "coffee").recall("Green tea")
    assert (best.rank, best.memory_id, best.content, best.source.source_id) == (1, "0", "green tea", "chat")
    assert (best.breakdown.relevance, best.breakdown.recency, best.score) == (0.85, 0.075, 0.925)
    assert (other.rank, other.breakdown.matched, other.breakdown.recency) == (2, ("green",), 0.05)
    assert other.score == pytest.approx(other.breakdown.relevance + 0.05, abs=1e-6)


def test_a_rare_term_counts_for_more_than_a_common_one(path):
    assert found(engine_of(path, "kettle", "the door", "the shed", "the cat"), "the kettle")[0] == "0"


def test_ties_go_to_the_later_memory_and_the_future_earns_no_extra(path):
    engine = engine_of(path, "tea", ("tea", 400), "tea", ("tea", -30), ("tea", 0.5))
    assert found(engine, "tea") == ["3", "2", "0", "4", "1"]
    assert found(engine, "tea", limit=2) == ["3", "2"]
    assert engine.recall("tea")[0].score == 1


def test_a_memory_with_no_capture_time_ages_from_its_storing(store):
    later = store.read_all()[1].stored_at + timedelta(days=30)
    assert RecallEngine(store, clock=lambda: later).recall("猫")[0].breakdown.recency == 0.075


def test_an_open_engine_follows_the_file(store, path):
    engine, sound = RecallEngine(store), path.read_bytes()
    assert found(engine, "Sam") == ["budget"]
    RemoteMemoryStore(path, "alice").append("allergy", "Sam: no peanuts", MemorySource("chat"))
    assert found(engine, "Sam") == ["allergy", "budget"]
    path.write_bytes(sound.replace(b"100 dollars", b"900 dollars"))
    with pytest.raises(RemoteMemoryCorruptionError):
        engine.recall("Sam")
    path.unlink()
    engine_of(path, "tea", "coffee", "Sam", "milk")
    assert found(engine, "Sam dollars") == ["2"]


def test_recall_on_a_copy_makes_no_file(store, path, tmp_path):
    (copy := tmp_path / "copy" / "m.jsonl").parent.mkdir()
    copy.write_bytes(path.read_bytes())
    assert found(RecallEngine(RemoteMemoryStore(copy, "alice")), "猫") == ["cat"]
    assert list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize(("query", "limit"), [(None, 5), ("tea", 0), ("tea", -1), ("tea", 1.5), ("tea", True)])
def test_bad_arguments_are_refused(store, query, limit):
    with pytest.raises(RemoteMemoryValidationError):
        RecallEngine(store).recall(query, limit)
