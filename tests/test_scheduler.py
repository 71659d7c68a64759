import json
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.scheduler import RETENTION, DefinitionConflictError, InvalidDefinitionError, Node, Scheduler

GRAPH = [Node("a"), Node("c"), Node("b", ["a"])]


def nothing(node):
    pass


def assert_b_starts_while_c_runs(scheduler):
    release = threading.Event()
    run = scheduler.start("key", GRAPH, lambda node: node.id != "c" or release.wait())
    try:
        run.wait_for("completed", "a")
        assert run.states["c"] == "running"
        assert run.states["b"] != "pending", "b is starved"
    finally:
        release.set()
        run.wait(10)


def test_the_regression_test_is_green_on_the_default_policy():
    assert_b_starts_while_c_runs(Scheduler())


def test_the_regression_test_is_red_on_the_barrier():
    with pytest.raises(AssertionError, match="b is starved"):
        assert_b_starts_while_c_runs(Scheduler("barrier"))


def test_nodes_really_run_at_the_same_time():
    together = threading.Barrier(3)
    run = Scheduler(slots=3).start("key", [Node(name) for name in "abc"], lambda node: together.wait(10))
    assert run.wait() == "completed"


def test_runs_share_the_slots():
    scheduler, release = Scheduler(slots=1), threading.Event()
    scheduler.start("first", [Node("a")], lambda node: release.wait())
    second = scheduler.start("second", [Node("a")], nothing)
    assert second.states == {"a": "pending"}
    release.set()
    assert second.wait(10) == "completed"


@st.composite
def graphs(draw):
    nodes = []
    for name in "abcdefg"[: draw(st.integers(1, 7))]:
        needs = draw(st.sets(st.sampled_from([node.id for node in nodes]), max_size=2)) if nodes else ()
        nodes.append(Node(name, sorted(needs), draw(st.sampled_from(["work", "work", "work", "fail"]))))
    return nodes


@given(graphs(), st.sampled_from(["barrier", "frontier"]), st.integers(1, 3), st.randoms())
def test_any_graph_keeps_the_rules(nodes, admission, slots, random):
    worked, expected = [], {}
    for node in nodes:
        blocked = any(expected[needed] != "completed" for needed in node.depends_on)
        expected[node.id] = "skipped" if blocked else "failed" if node.task == "fail" else "completed"

    def work(node):
        worked.append(node.id)
        if node.task == "fail":
            raise SystemExit("not even an Exception")

    run = Scheduler(admission, slots=slots).start("key", random.sample(nodes, len(nodes)), work)
    assert run.wait(10) == ("failed" if "failed" in expected.values() else "completed")
    assert run.states == expected
    assert sorted(worked) == [name for name in expected if expected[name] != "skipped"]
    running, ended = set(), set()
    for seq, entry in enumerate(run.journal):
        assert entry.seq == seq
        if entry.type == "started":
            running.add(entry.node)
            assert len(running) <= slots
            assert ended >= set(run.depends_on[entry.node])
            assert admission == "frontier" or ended >= {n for n in run.waves if run.waves[n] < run.waves[entry.node]}
        else:
            running.discard(entry.node)
            ended.add(entry.node)


@pytest.mark.parametrize(
    ("nodes", "says"),
    [
        ([Node("a", ["b"]), Node("b", ["c"]), Node("c", ["a"])], "'a' needs 'b' needs 'c' needs 'a'"),
        ([Node("a", ["a"])], "'a' needs 'a'"),
        ([Node("a", ["ghost"])], "'a' depends on 'ghost'"),
        ([Node("a"), Node("a")], "two nodes are called 'a'"),
        ([Node("a"), Node("b", "a")], "a list of dependencies"),
        ([Node("a", task=object())], "must be JSON"),
        ([], "at least one node"),
    ],
)
def test_a_graph_that_cannot_run_is_refused_by_name(nodes, says):
    scheduler = Scheduler()
    with pytest.raises(InvalidDefinitionError, match=says):
        scheduler.start("key", nodes, nothing)
    assert scheduler.runs == {}


@pytest.mark.parametrize("options", [{"slots": 0}, {"slots": 1.5}, {"admission": "waves"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Scheduler(**options)


def test_the_same_definition_in_any_order_is_the_same_run():
    scheduler, worked = Scheduler(), []
    first = scheduler.start("key", [Node("a"), Node("b"), Node("c", ["a", "b"])], worked.append)
    assert scheduler.start("key", [Node("c", ["b", "a"]), Node("b"), Node("a")], worked.append) is first
    first.wait(10)
    assert len(worked) == 3


def test_a_conflict_says_what_differs_and_no_more():
    scheduler = Scheduler("barrier")
    scheduler.start("key", GRAPH, nothing)
    scheduler.admission = "frontier"
    with pytest.raises(DefinitionConflictError, match="definition_conflict") as caught:
        scheduler.start("key", [Node("a"), Node("b", ["a"], task="new")], nothing)
    for words in ("policy was barrier and is now frontier", "node 'b' was", '"new"', "is now absent"):
        assert words in str(caught.value)
    assert "node 'a'" not in str(caught.value)


def test_a_key_is_freed_seven_days_after_its_run_ends():
    now, release = 0, threading.Event()
    scheduler = Scheduler(clock=lambda: now)
    first = scheduler.start("key", [Node("old")], lambda node: release.wait())
    now = 10 * RETENTION
    with pytest.raises(DefinitionConflictError):  # An unfinished run never expires.
        scheduler.start("key", GRAPH, nothing)
    release.set()
    first.wait(10)
    now += 7 * 24 * 3600 - 1
    with pytest.raises(DefinitionConflictError):
        scheduler.start("key", GRAPH, nothing)
    now += 1
    assert scheduler.start("key", GRAPH, nothing).wait(10) == "completed"


def test_waiting_ends_with_a_reason():
    release = threading.Event()
    run = Scheduler().start("key", [Node("a")], lambda node: release.wait())
    with pytest.raises(TimeoutError, match="'a': 'running'"):
        run.wait(0.01)
    release.set()
    with pytest.raises(LookupError, match="no 'failed' for node 'a'"):
        run.wait_for("failed", "a")


def test_fingerprints_do_not_drift():
    sample = json.loads((Path(__file__).parent / "samples/scheduler/fingerprints.json").read_text(encoding="utf-8"))
    nodes = [Node(**node) for node in sample["nodes"]]
    for admission, expected in sample["fingerprints"].items():
        assert Scheduler(admission).start("key", nodes, nothing).fingerprint == expected


@pytest.mark.parametrize("kind", [iter, set, lambda names: map(str, names), lambda names: dict.fromkeys(names).keys()])
def test_dependencies_may_be_any_iterable_and_used_twice(kind):
    nodes = [Node("b", kind(["a", "a"])), Node("a")]
    for _ in range(2):
        run = Scheduler().start("key", nodes, nothing)
        assert [entry.node for entry in run.follow(10)] == ["a", "a", "b", "b"]


def test_an_error_that_cannot_be_shown_still_fails_its_node():
    class Unprintable(Exception):
        def __str__(self):
            raise SystemExit

    def work(node):
        raise Unprintable

    run = Scheduler(slots=1).start("key", GRAPH, work)
    assert run.wait(10) == "failed" and run.wait_for("failed", "a").detail == "Unprintable"


def test_a_run_is_forgotten_in_time_even_if_its_key_never_returns():
    now = [0]
    scheduler = Scheduler(clock=lambda: now[0])
    for key, now[0] in (("old", 0), ("recent", 1), ("new", RETENTION)):
        scheduler.start(key, GRAPH, nothing).wait(10)
    assert list(scheduler.runs) == ["recent", "new"]
