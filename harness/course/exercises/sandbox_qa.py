"""Lesson 4: sandbox QA. The judges that need more than a comparison are in sandbox_qa_runs.py."""

import itertools
import os
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from harness.course.exercises import sandbox_qa_runs as runs
from harness.course.files import scratch
from harness.course.judging import Case, Describe, Wrong, call, compare, for_all, versus
from harness.course.syllabus import Lesson, Option
from harness.sandbox.evidence import SLUG
from harness.sandbox.scans import differing
from harness.sandbox.verdict import decide
from harness.scheduler import frontier

LESSON = Lesson("04_sandbox_qa", "Sandbox QA", minutes=90)
Graph = dict[str, list[str]]
Strings = dict[str, str]
Suspects = dict[str, Callable[..., Any]]


def _named(*names: str) -> Describe:
    return lambda *case: ("this input", "\n".join(f"{n} = {value!r}" for n, value in zip(names, case, strict=True)))


def _ready(depends_on: Graph, states: Strings, free_slots: int) -> list[str]:
    return frontier(depends_on, states)[:free_slots]


@st.composite
def _moments(draw: st.DrawFn) -> Case:
    """A graph part-way through a run. The two dicts need not be in the same order, or in dependency order."""
    graph: Graph = {}
    states: Strings = {}
    for name in draw(st.lists(st.sampled_from("abcdefgh"), unique=True)):
        graph[name] = draw(st.lists(st.sampled_from(list(graph)), unique=True, max_size=3)) if graph else []
        could_start = all(states[needed] == "completed" for needed in graph[name])
        states[name] = draw(
            st.sampled_from(["pending", "completed", "running", "failed"] if could_start else ["pending"])
        )
    return {name: graph[name] for name in draw(st.permutations(list(graph)))}, states, draw(st.integers(0, 9))


def _ready_if(met: Callable[[list[str]], bool], own: tuple[str, ...] = ("pending",)) -> Callable[..., list[str]]:
    """An answer that starts a node whose state is in `own`, if `met` likes its dependencies' states."""
    return lambda graph, states, free: [
        node for node in graph if states[node] in own and met([states[needed] for needed in graph[node]])
    ][:free]


def _all_in(*good: str) -> Callable[[list[str]], bool]:
    return lambda found: set(found) <= set(good)


READY_SUSPECTS: Suspects = {
    "You count a failed dependency as met. Only `completed` is.": _ready_if(_all_in("completed", "failed")),
    "You count a running dependency as met. Its result does not exist yet.": _ready_if(_all_in("completed", "running")),
    "You count any dependency that has started as met. Only `completed` is.": _ready_if(
        _all_in("completed", "running", "failed")
    ),
    "One completed dependency is enough for your answer. A node needs all of them.": _ready_if(
        lambda found: not found or "completed" in found
    ),
    "You never start a node with no dependencies. It needs nothing, so it is ready.": _ready_if(
        lambda found: set(found) == {"completed"}
    ),
    "You start a node that has already started. Only `pending` nodes can start.": _ready_if(
        _all_in("completed"), ("pending", "running", "completed", "failed")
    ),
    "You start a running or failed node again. Only `pending` nodes can start.": _ready_if(
        _all_in("completed"), ("pending", "running", "failed")
    ),
    "You start a failed node again. Only `pending` nodes can start.": _ready_if(
        _all_in("completed"), ("pending", "failed")
    ),
    "You ignore `free_slots`. Return at most that many nodes.": lambda graph, states, free: frontier(graph, states),
    "You take no free slot for no limit. Look at it before adding a node.": lambda graph, states, free: _ready(
        graph, states, free or 99
    ),
    "You start one node with no free slot. Look at the limit before adding a node.": lambda graph, states, free: _ready(
        graph, states, free or 1
    ),
    "You take running nodes off `free_slots`. That has been done already.": lambda graph, states, free: _ready(
        graph, states, max(0, free - list(states.values()).count("running"))
    ),
    "You sort the nodes. Keep the order of `depends_on`.": lambda graph, states, free: _ready(
        dict(sorted(graph.items())), states, free
    ),
    "You follow the order of `states`. Keep the order of `depends_on`.": lambda graph, states, free: _ready(
        {node: graph[node] for node in states}, states, free
    ),
    "You put nodes that need less first. Keep the order of `depends_on`.": lambda graph, states, free: _ready(
        dict(sorted(graph.items(), key=lambda item: len(item[1]))), states, free
    ),
    "You start nothing while another node is running. That is the barrier again.": lambda graph, states, free: (
        [] if "running" in states.values() else _ready(graph, states, free)
    ),
    "You stop at any failure. Nodes that do not need the failed one go on.": lambda graph, states, free: (
        [] if "failed" in states.values() else _ready(graph, states, free)
    ),
}


@LESSON.exercise(
    "ready_nodes",
    hints=[
        "Ask two things of each node: is it still waiting, and does it have all that it needs? No other node matters.",
        "Loop over `depends_on`, which keeps its order. `all(...)` of no dependencies is `True`, as we want.",
        'Collect the nodes where `states[node] == "pending"` and every dependency is `"completed"`. Then slice.',
    ],
)
def judge_ready_nodes(answer: Any) -> str:
    states = ("pending", "running", "completed", "failed")
    small: list[Case] = [({}, {}, 1)]
    small += [({"b": ["a"], "a": [], "c": []}, {"c": c, "a": a, "b": "pending"}, 2) for a in states for c in states]
    small += [
        ({"a": [], "b": [], "c": ["a", "b"]}, {"a": a, "b": b, "c": "pending"}, 3) for a in states for b in states
    ]
    many = list("abcdefghijkl")  # One node needs them all, and each in turn is the one that is not done.
    wide: Graph = {"z": many} | {name: [] for name in many}
    done = dict.fromkeys(many, "completed") | {"z": "pending"}
    small += [(wide, done | {name: "running"}, 1) for name in many] + [(wide, dict.fromkeys(wide, "pending"), 20)]
    small += [({"c": [], "a": [], "b": []}, dict.fromkeys("bac", "pending"), free) for free in range(5)]
    small += [({"fetch": [], "f": ["fetch"], "x": ["f"]}, {"fetch": "completed", "f": "pending", "x": "pending"}, 3)]
    compare(
        answer,
        _ready,
        _moments(),
        also=small,
        suspects=READY_SUSPECTS,
        describe=_named("depends_on", "states", "free_slots"),
        advice="Go through `depends_on` in order. Keep each pending node whose dependencies are all completed.",
        examples=150,
    )
    return "right on generated graphs, at every stage of a run"


LESSON.exercise(
    "starvation_test",
    stretch=True,
    hints=[
        "Use the lesson's graph. Make the work of `backup` wait on a `threading.Event` that only your test sets.",
        'With `backup` held, `run.wait_for("completed", "fetch")`. By then, what must `run.states["report"]` not be?',
        'Assert that it is not `"pending"` (it may be running, or done already). Set the event in a `finally`.',
    ],
)(runs.judge_starvation_test)


PASSED = ("PATH", "LANG", "SYSTEMROOT")
REDIRECTED = {
    "HOME": "home",
    "USERPROFILE": "home",
    "HARNESS_AGENT_DIR": "agent",
    "XDG_CONFIG_HOME": "xdg/config",
    "TMPDIR": "tmp",
}
WITHHELD = (
    "MODEL_API_KEY",
    "OLD_AGENT_HOME",
    "XDG_DATA_HOME",
    "PYTHONPATH",
    "LANGUAGE",
    "PATH_TOKEN",
    "LC_ALL",
    "PAT",
    "lang",
)


def _test_environment(answer: Any, caller: Strings, root: Path) -> None:
    expected = {name: caller[name] for name in PASSED if name in caller}
    expected |= {name: str(root / folder) for name, folder in REDIRECTED.items()}
    own = dict(os.environ)
    try:
        env = call(answer, caller, root)
    finally:
        if polluted := dict(os.environ) != own:
            os.environ.clear()
            os.environ.update(own)
        if any(root.iterdir()):  # This comes before any error that making the folders raised.
            shutil.rmtree(root)
            root.mkdir()
            raise Wrong("created something under `root`", advice="Only name the folders. The driver makes them.")
    if polluted:
        raise Wrong("changed `os.environ`", advice="That is this notebook's own environment. Build a new dict.")
    if not isinstance(env, Mapping):
        raise Wrong("the wrong answer", versus(expected, env), advice="Return a dict from names to values.")
    for name in [*env, *expected]:
        if advice := _fault(name, env, expected, caller):
            wanted, got = (f"{name}={found[name]!r}" if name in found else f"no {name}" for found in (expected, env))
            if name in env and env[name] == own.get(name) != caller.get(name):
                got, advice = f"this notebook's own {name}", "Read `caller`, not `os.environ`."
            raise Wrong(f"the wrong {name}", f"expected  {wanted}\ngot       {got}", advice=advice)


def _fault(name: str, env: Mapping[str, Any], expected: Strings, caller: Strings) -> str | None:
    if name not in expected:
        if name in PASSED:
            return "The caller has no such variable, so the child gets none. Do not make up a default."
        if name in caller:
            return "The caller's variable got through. Start from an empty dict, and copy only the three named ones."
        return "The task does not ask for that variable. Set exactly the ones that it lists."
    if name not in env:
        if name in REDIRECTED:
            return "Set it whether or not the caller has it. Left unset, a program falls back on the real folder."
        return "The child needs that variable. Copy it whenever the caller has it, even if it is empty."
    if not isinstance(env[name], str):
        return "The values of an environment are strings. Wrap a path in `str(...)`."
    if name in PASSED:
        return None if env[name] == expected[name] else "Copy the caller's value as it is."
    if Path(env[name]) == Path(expected[name]):
        return None
    if env[name] == caller.get(name):
        return "The caller's value won, and it leads to the real folder. Always overwrite it."
    return "It must point at the folder under `root` that the task's table gives."


@LESSON.exercise(
    "sandbox_env",
    hints=[
        "Do not copy the caller's environment and delete from it. Start with nothing.",
        "Two steps: copy each of the three allowed names that `caller` has, then set the five folders.",
        '`{name: caller[name] for name in (...) if name in caller}`, then `env["HOME"] = str(root / "home")`.',
    ],
)
def judge_sandbox_env(answer: Any) -> str:
    known = (*PASSED, *REDIRECTED, *WITHHELD)
    names = st.sampled_from(known) | st.text("ABXY_", min_size=1, max_size=6)
    callers = st.dictionaries(names, st.sampled_from(["/real/folder", "made-up-key", "C.UTF-8", ""]))
    roots = [scratch() / "sandbox", scratch() / "qa run" / "home"]  # Real and disposable: an answer may write there.
    for root in roots:
        root.mkdir(parents=True)
    small = [({name: value}, roots[0]) for name in known for value in ("/real/folder", "")]
    for_all(
        lambda caller, root: _test_environment(answer, caller, root),
        st.tuples(callers, st.sampled_from(roots)),
        also=[*small, ({name: f"/real/{name.lower()}" for name in known}, roots[1])],
        describe=_named("caller", "root"),
    )
    return "nothing but the allow-list got through, and every folder is in the sandbox"


CHANGE_SUSPECTS: Suspects = {
    "You miss a new file. Look at the paths of `after` as well.": lambda before, after: [
        path for path in differing(before, after) if path in before
    ],
    "You miss a removed file. Look at the paths of `before` as well.": lambda before, after: [
        path for path in differing(before, after) if path in after
    ],
    "You compare only paths that are in both. Added and removed ones count too.": lambda before, after: [
        path for path in differing(before, after) if path in before and path in after
    ],
    "You compare only the names. A file that stays can still have a new digest.": lambda before, after: sorted(
        before.keys() ^ after.keys()
    ),
    "You list a changed file twice, once for each digest.": lambda before, after: sorted(
        path for path, _ in before.items() ^ after.items()
    ),
    "You compare digests with `is`. Equal strings need not be one object: use `!=`.": lambda before, after: sorted(
        path for path in before | after if before.get(path) is not after.get(path)
    ),
    "You look for a digest under any path. Compare the two digests of the same path.": lambda before, after: sorted(
        {path for path in before if before[path] not in after.values()}
        | {path for path in after if after[path] not in before.values()}
    ),
}


@LESSON.exercise(
    "changed_paths",
    hints=[
        "A path can differ in three ways: it is only in `before`, only in `after`, or in both with other digests.",
        "`before.get(path)` is `None` for a path that is absent, and `None` differs from every digest.",
        "Go through `before.keys() | after.keys()`, keep the paths whose two `.get`s differ, and sort them.",
    ],
)
def judge_changed_paths(answer: Any) -> str:
    paths = ["auth.json", "settings.json", "Zed.txt", ".env", "a/b", "a.b", "a", "logs/10.log", "logs/9.log", "茶.txt"]
    scans = st.dictionaries(st.sampled_from(paths), st.sampled_from(["9f2c", "41d0", "e7aa"]))
    one, everything = {"a": "9f2c"}, dict.fromkeys(paths, "9f2c")
    small: list[Case] = [({}, {}), (one, one), (one, {}), ({}, one), (one, {"a": "41d0"}), (one, {"b": "9f2c"})]
    small += [({"a": "9f2c", "b": "41d0"}, {"b": "9f2c", "a": "41d0"}), (everything, {}), ({}, everything)]
    small += [({"b": "9f2c", "c": "9f2c"}, {"c": "41d0", "a": "9f2c"}), (one, {"a": "9f2d"})]
    small += [({"a": "b7e1"}, {"a": "B7E1".lower()})]  # equal digests that are two objects, as real ones are
    compare(
        answer,
        differing,
        st.tuples(scans, scans),
        also=small,
        suspects=CHANGE_SUSPECTS,
        describe=_named("before", "after"),
        advice="List each added, removed or changed path once, and put the whole list through plain `sorted`.",
    )
    return "right on generated scans, renames and swaps included"


SOUND = {
    "subject_found": True,
    "scenarios": {"keyword_mode": "PASS"},
    "changed_paths": [],
    "scan_complete": True,
    "stray_processes": 0,
    "sandbox_removed": True,
}


def _blind_to(key: str) -> Callable[[Any], str]:
    return lambda observed: decide(observed | {key: SOUND[key]})


def _reading(scenarios: Callable[[Strings], Strings]) -> Callable[[Any], str]:
    return lambda observed: decide(observed | {"scenarios": scenarios(observed["scenarios"])})


VERDICT_SUSPECTS: Suspects = {
    "A leak does not change your verdict. A changed path is a FAIL, whatever else happened.": _blind_to(
        "changed_paths"
    ),
    "You overlook a stray process. It is a FAIL, though the driver killed it.": _blind_to("stray_processes"),
    "You overlook a sandbox that was left behind. It is a FAIL.": _blind_to("sandbox_removed"),
    "You take an unfinished scan for a clean one. It cannot certify a PASS.": _blind_to("scan_complete"),
    "You give SKIP for an unfinished scan. Once a scenario has passed, that is a FAIL.": lambda observed: decide(
        observed | {"subject_found": observed["subject_found"] and observed["scan_complete"]}
    ),
    "You miss a failed scenario. The results are the `.values()` of that dict.": _reading(
        lambda scenarios: {name: result.replace("FAIL", "SKIP") for name, result in scenarios.items()}
    ),
    "You overlook a missing subject. Unless something failed, that is a SKIP.": _blind_to("subject_found"),
    "You pass a run in which nothing passed. That nothing failed is not enough.": _reading(
        lambda scenarios: scenarios | {"": "PASS"}
    ),
    "You pass a run in which every scenario was skipped. At least one must pass.": _reading(
        lambda scenarios: scenarios and scenarios | {"": "PASS"}
    ),
    "You count a skipped scenario as a failure. It is neither for nor against.": _reading(
        lambda scenarios: {name: result.replace("SKIP", "FAIL") for name, result in scenarios.items()}
    ),
    "You give SKIP if any scenario was skipped. The others can still earn a PASS.": lambda observed: decide(
        observed | {"subject_found": observed["subject_found"] and "SKIP" not in observed["scenarios"].values()}
    ),
    "You decide SKIP first, which hides a failure. Look for harm before anything else.": lambda observed: (
        decide(observed) if observed["subject_found"] else "SKIP"
    ),
    "You decide SKIP first, which hides a failure. Apply the rules in their order.": lambda observed: (
        decide(observed) if observed["subject_found"] and "PASS" in observed["scenarios"].values() else "SKIP"
    ),
    "You judge the scan too early. A run that tested nothing is a SKIP, however far the scan got.": lambda observed: (
        decide(observed) if observed["scan_complete"] else "FAIL"
    ),
}


@LESSON.exercise(
    "verdict",
    hints=[
        "Write the rules as `if` statements, in the order of the task, each with its own `return`.",
        'The results are `observed["scenarios"].values()`. Is `"FAIL"` among them? Is `"PASS"`?',
        'Rule 2 is `not observed["subject_found"] or "PASS" not in results`. That covers no scenarios at all, too.',
    ],
)
def judge_verdict(answer: Any) -> str:
    names, results = ("keyword_mode", "comment_checker", "frontier_dag"), ("PASS", "FAIL", "SKIP")
    mixes = [mix for size in (1, 0, 2, 3) for mix in itertools.product(results, repeat=size)]
    choices: dict[str, list[Any]] = {
        "subject_found": [True, False],
        "scenarios": [dict(zip(names, mix, strict=False)) for mix in mixes],
        "changed_paths": [[], ["~/.harness/settings.json"]],
        "scan_complete": [True, False],
        "stray_processes": [0, 1, 2],
        "sandbox_removed": [True, False],
    }
    every = [(dict(zip(choices, values, strict=True)),) for values in itertools.product(*choices.values())]
    every.sort(key=lambda case: (sum(case[0][key] != SOUND[key] for key in SOUND), len(case[0]["scenarios"])))
    compare(
        answer,
        decide,
        st.just((SOUND,)),  # There are few enough cases to try them all, the plainest first.
        also=every + every[:20],  # A diagnosis looks hardest at the last few.
        suspects=VERDICT_SUSPECTS,
        advice='Try the four rules in order, and stop at the first that fits. Return "PASS", "FAIL" or "SKIP".',
    )
    return f"right on all {len(every):,} combinations of observations"


def _whole(pattern: str, flags: int = 0) -> Callable[[str], bool]:
    return lambda slug: re.fullmatch(pattern, slug, flags) is not None


SLUG_SUSPECTS: Suspects = {
    "Your pattern lets a final newline through, as `$` does. Use `re.fullmatch`.": _whole(SLUG.pattern + "\n?"),
    "You look only at the start of the slug. All of it must fit: use `re.fullmatch`.": lambda slug: bool(
        SLUG.match(slug)
    ),
    "You accept the digits of other scripts, as `\\d` does. Write `0-9`.": _whole(r"[a-z\d]+(-[a-z\d]+)*"),
    "You accept capitals, underscores and other scripts, as `\\w` does.": _whole(r"\w+(-\w+)*"),
    "You accept other scripts, as `isalnum` does. Only ASCII is allowed.": lambda slug: (
        slug == slug.lower() and all(part.isalnum() for part in slug.split("-"))
    ),
    "You accept other scripts, as `islower` and `isdigit` do. Only ASCII is allowed.": lambda slug: all(
        part and all(letter.islower() or letter.isdigit() for letter in part) for part in slug.split("-")
    ),
    "You refuse a slug with no letters, as `islower` does. Digits alone make a good slug.": lambda slug: (
        slug.islower() and _whole(SLUG.pattern)(slug)
    ),
    "You refuse a leading digit. A slug may begin with a digit.": _whole("[a-z][a-z0-9]*(-[a-z0-9]+)*"),
    "You allow two words at most. A slug may have any number.": _whole("[a-z0-9]+(-[a-z0-9]+)?"),
    "You refuse a long slug. There is no limit on its length here.": _whole(f"(?=.{{,300}}$){SLUG.pattern}"),
    "You insist on a hyphen. One word is a good slug.": _whole("[a-z0-9]+(-[a-z0-9]+)+"),
    "You let capitals through. On some disks `A` and `a` are the same folder.": _whole(SLUG.pattern, re.I | re.A),
    "You allow a hyphen anywhere. It needs a letter or digit on each side.": _whole("[a-z0-9-]+"),
    "You allow an empty slug, and a hyphen without a letter or digit on each side.": _whole("[a-z0-9-]*"),
    "You let two hyphens in a row through.": _whole("[a-z0-9]([a-z0-9-]*[a-z0-9])?"),
    "You let the empty slug through. It would name the evidence folder itself.": _whole(f"({SLUG.pattern})?"),
    "You trim the slug before you judge it. The folder would get the untrimmed name.": lambda slug: _whole(
        SLUG.pattern
    )(slug.strip()),
}


@LESSON.exercise(
    "is_safe_slug",
    hints=[
        "Describe what is allowed, not what is dangerous: one word, then any number of hyphen-and-word.",
        "Spell out `[a-z0-9]`. `\\w`, `\\d` and `isalnum` all accept other scripts.",
        "`re.fullmatch(pattern, slug) is not None`. With `match` and `$`, a final newline gets through.",
    ],
)
def judge_is_safe_slug(answer: Any) -> str:
    def gives_no_match(slug: str) -> None:
        if isinstance(call(answer, slug), re.Match):
            raise Wrong("returned a match object", advice="The task asks for True or False. Add `is not None`.")

    def describe(slug: str) -> tuple[str, str]:
        return f"the slug {slug!a}", ""

    for_all(gives_no_match, st.just(("a",)), describe=describe)
    odd = [*map(chr, range(128)), "é", "ß", "茶", "٣", "²", "ａ", "\u212a", "\u017f", "\u2010", "\u2028"]
    slugs = ["".join(letters) for size in range(6) for letters in itertools.product("a1-", repeat=size)]
    slugs += [form.format(letter) for letter in odd for form in ("{}", "a{}", "{}a", "a{}b", "a-{}")]
    slugs += ["..", "../up", "/etc", "frontier-admission-2", "con", "a-" * 150 + "z"]
    slugs += [
        "",
        "A",
        "a_b",
        "é",
        "茶",
        "٣",
        "7",
        "7a",
        "a-b-c",
        "a\n",
        " a",
        "a b",
        "-a",
        "a-",
        "a--b",
    ]  # These tell suspects apart.
    compare(
        answer,
        _whole(SLUG.pattern),
        st.tuples(st.text("ab1-", max_size=12)),
        also=[(slug,) for slug in slugs],
        suspects=SLUG_SUSPECTS,
        describe=describe,
        advice="Split at the hyphens: every part must be one or more of a to z and 0 to 9. Return True or False.",
    )
    return "right on generated slugs, on every ASCII character, and on look-alikes from other scripts"


LESSON.exercise(
    "evidence_note",
    stretch=True,
    hints=[
        "First split the scenarios' names into two lists: those that ran, passing or failing, and those skipped.",
        '`", ".join(names)` turns a list into text. A list may be empty, so put some words of your own around it.',
        "Two parts need a condition: `enough` on the result, and `omitted` on the isolation status.",
    ],
)(runs.judge_evidence_note)


LESSON.question(
    "why_the_conflict",
    "After the upgrade to frontier admission, an unedited graph is sent under yesterday's run key. What happens?",
    Option("Yesterday's run is returned.", "That needs the same fingerprint, and the policy is part of it."),
    Option(
        "It is refused with `definition_conflict`.",
        "The policy changed, so the fingerprint did. A new key works at once, and the old one after 7 days.",
        right=True,
    ),
    Option("It runs again under the new policy.", "A run key exists to stop work from being done twice by accident."),
)
LESSON.question(
    "which_gate",
    "The scheduler is fixed and its unit tests pass, but users still see the barrier. Which check would have told us?",
    Option("More unit tests of the scheduler.", "They import the source, and the source is right."),
    Option("A live run that shows the agent starts.", "A stale bundle starts perfectly well."),
    Option(
        "A live run of a DAG, with the bundle that ships.",
        "It runs what users run, through the path that changed.",
        right=True,
    ),
)
LESSON.question(
    "scan_hit_a_limit",
    "The scan of a protected folder stops at its limit, having seen no change. What may the report say?",
    Option("Not certified.", "The part that was not scanned may hold anything.", right=True),
    Option("Clean.", "No change was seen, but that is not the same as seeing that nothing changed."),
    Option("Leaked.", "That would be a claim without evidence too. No changed path was found."),
)
LESSON.question(
    "what_a_sandbox_stops",
    "A subject in our sandbox opens the real `settings.json` by its full path, reads it, and exits. What happens?",
    Option("The open fails.", "We changed only its environment. It has all the rights that we have."),
    Option("The read succeeds, and the report names it.", "Scans show changes, and a read changes nothing."),
    Option(
        "The read succeeds, and nobody knows.",
        "That is why this is hygiene. Code that you do not trust needs a container or a virtual machine.",
        right=True,
    ),
)
