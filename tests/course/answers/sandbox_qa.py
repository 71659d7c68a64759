import os
import re
import string
import threading
import time
from time import sleep

import psutil

from harness.scheduler import Node
from tests.course.answers import right, wrong


@right("ready_nodes")
def with_sets(depends_on, states, free_slots):
    done, started = {node for node in states if states[node] == "completed"}, []
    for node, needs in depends_on.items():
        if len(started) < free_slots and states[node] == "pending" and done.issuperset(needs):
            started.append(node)
    return started


def ready(graph, states, met=("completed",), order=iter):
    return [n for n in order(graph) if states[n] == "pending" and all(states[d] in met for d in graph[n])]


wrong("ready_nodes", "failed dependency")(lambda g, s, free: ready(g, s, ("completed", "failed"))[:free])
wrong("ready_nodes", "You ignore")(lambda g, s, free: ready(g, s))
wrong("ready_nodes", "no free slot")(lambda g, s, free: ready(g, s)[: free or None])
wrong("ready_nodes", "You sort")(lambda g, s, free: ready(g, s, order=sorted)[:free])
wrong("ready_nodes", "order of `states`")(lambda g, s, free: ready(g, s, order=lambda _: s)[:free])
wrong("ready_nodes", "need less first")(lambda g, s, free: sorted(ready(g, s), key=lambda n: len(g[n]))[:free])
wrong("ready_nodes", "barrier again")(lambda g, s, free: [] if "running" in s.values() else ready(g, s)[:free])
wrong("ready_nodes", "the wrong answer")(lambda g, s, free: [n for n in list(g)[:free] if n in ready(g, s)])
wrong("ready_nodes", "the wrong answer")(lambda g, s, free: ready({n: g[n][:2] for n in g}, s)[:free])

GRAPH = [Node("a"), Node("c"), Node("b", ["a"])]


def order_of(run):
    return [(entry.type, entry.node) for entry in run.journal]


def held(scheduler):
    gate = threading.Event()
    return gate, scheduler.start("key", GRAPH, lambda node: node.id != "c" or gate.wait(5))


@right("starvation_test")
def reads_the_journal_afterwards(scheduler):
    gate, run = held(scheduler)
    run.wait_for("completed", "a")
    gate.set()
    run.wait()
    assert order_of(run).index(("started", "b")) < order_of(run).index(("completed", "c"))


@right("starvation_test")
def red_by_timeout(scheduler):
    gate, run = held(scheduler)
    try:
        run.wait_for("started", "b", timeout=1.5)
    finally:
        gate.set()


@right("starvation_test")
def while_a_library_sleeps(scheduler):
    psutil.cpu_percent(interval=0.001)  # as a kernel's own threads do, at any moment
    reads_the_journal_afterwards(scheduler)


@right("starvation_test")
def needs_no_patience_once_the_dependency_is_done(scheduler):
    gate, run = held(scheduler)
    try:
        run.wait_for("completed", "a")
        run.wait_for("started", "b", timeout=0.05)
    finally:
        gate.set()


def looks_once(scheduler, work):
    run = scheduler.start("key", GRAPH, work)
    run.wait_for("completed", "a")
    assert run.states["b"] != "pending"


wrong("starvation_test", "did not keep an unrelated node")(lambda scheduler: looks_once(scheduler, lambda node: None))
wrong("starvation_test", "did not keep an unrelated node")(
    lambda scheduler: looks_once(scheduler, lambda node: node.id != "c" or threading.Event().wait(0.05))
)


def starves_a_node(scheduler):
    gate, run = held(scheduler)
    run.wait_for("completed", "a")
    state = run.states["b"]
    gate.set()
    return run, state


wrong("starvation_test", "not `return`")(lambda scheduler: starves_a_node(scheduler)[1] != "pending")


@wrong("starvation_test", "name of its policy")
def starves_a_node_but_asks_the_policy(scheduler):
    run, _ = starves_a_node(scheduler)
    run.wait()
    assert scheduler.admission == run.admission == "frontier"


@wrong("starvation_test", "the type first")
def swaps_the_arguments(scheduler):
    gate, run = held(scheduler)
    try:
        run.wait_for("b", "started", timeout=0.1)
    finally:
        gate.set()


@wrong("starvation_test", "green on the barrier")
def only_the_order_of_starts(scheduler):
    run = scheduler.start("key", GRAPH, lambda node: None)
    run.wait()
    assert [node for kind, node in order_of(run) if kind == "started"] == ["a", "c", "b"]


@wrong("starvation_test", "left a node running on the barrier")
def no_finally(scheduler):
    gate, run = held(scheduler)
    run.wait_for("completed", "a")
    assert run.states["b"] != "pending"
    gate.set()


@wrong("starvation_test", "it sleeps")
def sleeps(scheduler):
    scheduler.start("key", GRAPH, lambda node: time.sleep(0.01)).wait()


@wrong("starvation_test", "it sleeps")
def sleeps_by_another_name(scheduler):
    scheduler.start("key", GRAPH, lambda node: sleep(0.01)).wait()


@wrong("starvation_test", "slow machine")
def waits_a_fixed_time(scheduler):
    run = scheduler.start("key", GRAPH, lambda node: node.id != "c" or threading.Event().wait(0.2))
    run.wait()
    assert order_of(run).index(("started", "b")) < order_of(run).index(("completed", "c"))


@wrong("starvation_test", "no node starved")
def asks_the_policy(scheduler):
    scheduler.start("key", [Node("a")], lambda node: None)
    assert scheduler.admission == "frontier"


@wrong("starvation_test", "red on the frontier")
def expects_the_bug(scheduler):
    assert starves_a_node(scheduler)[1] == "pending"


@wrong("starvation_test", "or completed already")
def expects_to_catch_it_running(scheduler):
    assert starves_a_node(scheduler)[1] == "running"


def folders(root):
    places = {"HOME": "home", "USERPROFILE": "home", "HARNESS_AGENT_DIR": "agent", "TMPDIR": "tmp"}
    return {name: f"{root}/{place}" for name, place in (places | {"XDG_CONFIG_HOME": "xdg/config"}).items()}


def allowed(caller):
    return {name: value for name, value in caller.items() if name in {"PATH", "LANG", "SYSTEMROOT"}}


right("sandbox_env")(lambda caller, root: {**folders(root), **allowed(caller)})
wrong("sandbox_env", "got through")(lambda c, root: {k: v for k, v in c.items() if "KEY" not in k} | folders(root))
wrong("sandbox_env", "got through")(
    lambda c, root: {k: v for k, v in c.items() if k.startswith(("PATH", "LANG", "SYSTEMROOT"))} | folders(root)
)
wrong("sandbox_env", "value won")(lambda c, root: allowed(c) | {k: c.get(k, v) for k, v in folders(root).items()})
wrong("sandbox_env", "are strings")(lambda c, root: allowed(c) | folders(root) | {"HOME": root / "home"})
wrong("sandbox_env", "make up a default")(lambda c, root: {"PATH": ""} | allowed(c) | folders(root))
wrong("sandbox_env", "even if it is empty")(lambda c, root: {k: v for k, v in allowed(c).items() if v} | folders(root))
wrong("sandbox_env", "needs that variable")(
    lambda c, root: {name: c[name] for name in ("PATH", "LANG") if name in c} | folders(root)
)
wrong("sandbox_env", "not `os.environ`")(lambda c, root: allowed(os.environ) | folders(root))


@wrong("sandbox_env", "changed `os.environ`")
def sets_its_own(caller, root):
    os.environ.update(folders(root))
    return os.environ


@wrong("sandbox_env", "Only name the folders")
def makes_a_folder(caller, root):
    (root / "home").mkdir(parents=True, exist_ok=True)
    return allowed(caller) | folders(root)


@wrong("sandbox_env", "Only name the folders")
def makes_folders_and_trips(caller, root):
    (root / "home").mkdir()
    (root / "xdg" / "config").mkdir()


@right("changed_paths")
def in_three_parts(before, after):
    added, removed = set(after) - set(before), set(before) - set(after)
    return sorted([*added, *removed, *(path for path in before if path in after and before[path] != after[path])])


wrong("changed_paths", "miss a new file")(lambda b, a: sorted(p for p in b if b[p] != a.get(p)))
wrong("changed_paths", "miss a removed file")(lambda b, a: sorted(p for p in a if a[p] != b.get(p)))
wrong("changed_paths", "with `is`")(lambda b, a: sorted(p for p in b | a if b.get(p) is not a.get(p)))
wrong("changed_paths", "file twice")(lambda b, a: sorted(p for p, _ in b.items() ^ a.items()))
wrong("changed_paths", "plain `sorted`")(lambda b, a: [p for p in b | a if a.get(p) != b.get(p)])
wrong("changed_paths", "plain `sorted`")(lambda b, a: sorted(in_three_parts(b, a), key=str.lower))


@right("verdict")
def by_counting(seen):
    results = list(seen["scenarios"].values())
    if results.count("FAIL") + len(seen["changed_paths"]) + seen["stray_processes"] + (not seen["sandbox_removed"]):
        return "FAIL"
    tested = seen["subject_found"] and results.count("PASS") > 0
    return ("FAIL", "PASS")[seen["scan_complete"]] if tested else "SKIP"


wrong("verdict", "A leak")(lambda seen: by_counting(seen | {"changed_paths": []}))
wrong("verdict", "unfinished scan")(lambda seen: by_counting(seen | {"scan_complete": True}))
wrong("verdict", "hides a failure")(lambda seen: by_counting(seen) if seen["subject_found"] else "SKIP")
wrong("verdict", "scan too early")(lambda seen: by_counting(seen) if seen["scan_complete"] else "FAIL")
wrong("verdict", "nothing passed")(lambda seen: by_counting(seen | {"scenarios": seen["scenarios"] | {"x": "PASS"}}))
wrong("verdict", "SKIP for an unfinished scan")(
    lambda seen: by_counting(seen | {"subject_found": seen["subject_found"] and seen["scan_complete"]})
)
wrong("verdict", "miss a failed scenario")(
    lambda seen: by_counting(seen | {"scenarios": {k: v for k, v in seen["scenarios"].items() if v != "FAIL"}})
)
wrong("verdict", "every scenario was skipped")(
    lambda seen: by_counting(seen | {"scenarios": {k: v.replace("SKIP", "PASS") for k, v in seen["scenarios"].items()}})
)


@right("is_safe_slug")
def by_splitting(slug):
    return all(word != "" and set(word) <= set(string.ascii_lowercase + string.digits) for word in slug.split("-"))


wrong("is_safe_slug", "final newline")(lambda slug: bool(re.match(r"^[a-z0-9]+(-[a-z0-9]+)*$", slug)))
wrong("is_safe_slug", "other scripts")(lambda slug: bool(re.fullmatch(r"[a-z\d]+(-[a-z\d]+)*", slug)))
wrong("is_safe_slug", "each side")(lambda slug: bool(re.fullmatch(r"[a-z0-9-]+", slug)))
wrong("is_safe_slug", "Only ASCII")(lambda slug: slug == slug.lower() and all(map(str.isalnum, slug.split("-"))))
wrong("is_safe_slug", "Digits alone")(lambda slug: slug.islower() and by_splitting(slug))
wrong("is_safe_slug", "begin with a digit")(lambda slug: by_splitting(slug) and slug[0].isalpha())
wrong("is_safe_slug", "no limit on its length")(lambda slug: len(slug) <= 64 and by_splitting(slug))
wrong("is_safe_slug", "a match object")(lambda slug: re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", slug))


def named(report, *results):
    return str([name for name, outcome in report["scenarios"].items() if outcome["result"] in results])


@right("evidence_note")
def terse(report):
    return {
        "omitted": f"{named(report, 'SKIP')}; the scan says: {report['isolation']['status'].capitalize()}",
        "enough": "It ran live." if report["result"] == "PASS" else "Not enough.",
        "observed": " ".join([report["result"], *report["changed_paths"]]),
        "tested": named(report, "PASS", "FAIL"),
    }


wrong("evidence_note", "A skipped one was not")(lambda r: terse(r) | {"tested": str(list(r["scenarios"]))})
wrong("evidence_note", "passing or failing")(lambda r: terse(r) | {"tested": named(r, "PASS")})
wrong("evidence_note", "every path")(lambda r: terse(r) | {"observed": f"{r['result']} {r['changed_paths'][:1]}"})
wrong("evidence_note", "cannot tell which")(lambda r: terse(r) | {"observed": f"PASS/FAIL/SKIP {r['changed_paths']}"})
wrong("evidence_note", "and no other")(
    lambda r: terse(r) | {"observed": f"{r['result']} ~/.harness/auth.json ~/.harness/settings.json"}
)
wrong("evidence_note", "Only a PASS")(lambda r: terse(r) | ({"enough": "Yes."} if r["result"] == "SKIP" else {}))
wrong("evidence_note", "unfinished scan")(lambda r: terse(r) | {"omitted": named(r, "SKIP")})
wrong("evidence_note", "say so in words")(lambda r: terse(r) | {"omitted": ""})
