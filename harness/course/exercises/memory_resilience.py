"""Lesson 5: memory resilience."""

from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from harness.course import memory_twins as twins
from harness.course.exercises.memory_resilience_gates import Reranking, judge_gate, reranking
from harness.course.judging import Wrong, blame, for_all, require_function, same, versus
from harness.course.syllabus import Lesson, Option
from harness.memory import RemoteMemoryCorruptionError, RemoteMemoryStore

LESSON = Lesson("05_memory_resilience", "Memory resilience", minutes=75)
ONLY_CORRUPTION = "Catch `RemoteMemoryCorruptionError` and nothing wider. Any other error must fail the gate."


@LESSON.exercise(
    "concurrent_duplicate_write",
    hints=[
        'Write an inner function that appends the memory and returns "stored", or "duplicate" if it catches '
        "`RemoteMemoryDuplicateError`. Every call must use the same id, content and source.",
        "`with ThreadPoolExecutor(8) as pool: told = list(pool.map(write, range(8)))` runs `write(0)` to "
        "`write(7)` in eight threads, and collects what they return.",
        'There are three things to check: `told.count("stored")`, `told.count("duplicate")`, and the length of '
        "`read_all()` on a store that you open afterwards.",
    ],
)
def judge_concurrent_duplicate_write(answer: Any) -> str:
    return judge_gate(
        answer,
        {
            twins.Lockless: "The appends must overlap: start all eight threads before you wait for any of them. "
            "Then check what each was told.",
            twins.Flattering: "Count what the writers were told, as well as the records: exactly one may succeed.",
            twins.Alarmist: "Count a writer as a duplicate only for `RemoteMemoryDuplicateError`, and require seven.",
            twins.Hollow: "Open the store again afterwards, and check that `read_all()` has exactly one record.",
        },
        on_real="All eight must append the same id, content and source to one file, or they are not duplicates. "
        "Wait for every thread before you count.",
    )


@LESSON.exercise(
    "id_collision",
    stretch=True,
    hints=[
        "Append a memory. Then append again with its id, other content and another `MemorySource`.",
        "Put the second append in a `try`. Reaching the line after it means that the store did not refuse.",
        "`append` returns the record that it stored, and records can be compared: is `read_all()` still `[original]`?",
    ],
)
def judge_id_collision(answer: Any) -> str:
    return judge_gate(
        answer,
        {
            twins.Overwriting: "Append other content under a stored id, and return False if nothing is raised.",
            twins.Soothing: "Require `RemoteMemoryConflictError`. A duplicate error tells the writer that all is well.",
            twins.Smudging: "Send other content, and after the refusal read the store again: the content must be "
            "the original's.",
            twins.Misattributing: "Send another source as well, and after the refusal compare the source too.",
        },
        on_real="The second append needs the same id with other content, and raises `RemoteMemoryConflictError`.",
    )


@LESSON.exercise(
    "scope_isolation",
    hints=[
        'Open one path twice: with `user_id="alice"` to store a memory, and then with `user_id="bob"`.',
        "Opening reads nothing, so it is Bob's `read_all` and `append` that raise. Give each its own `try`: "
        "in a shared one, the second call would never run.",
        "In `except RemoteMemoryScopeError as error`, look for Alice's id and her content in `str(error)`. "
        "The `else` of a `try` runs when nothing was raised: return False there.",
    ],
)
def judge_scope_isolation(answer: Any) -> str:
    own_try = "Give it a `try` of its own: a shared one is satisfied if either call raises."
    return judge_gate(
        answer,
        {
            twins.Scopeless: "Store a memory as Alice, open the same path as Bob, and return False if he is let in.",
            twins.Peeking: f"Bob's `read_all` must raise. {own_try}",
            twins.Filtering: "Seeing nothing is not enough. Bob's `read_all` must raise `RemoteMemoryScopeError`.",
            twins.Trespassing: f"Bob's `append` must raise too. {own_try}",
            twins.Quoting: "Look for her memory's content in `str(error)`.",
            twins.Naming: "Look for her memory's id in `str(error)` as well.",
        },
        on_real="Alice must store something first, and Bob must use the same path. Opening it raises nothing: his "
        "calls do. Choose an id and content that could not be part of an innocent message, as `a` or `user` could.",
    )


@LESSON.exercise(
    "corrupt_store",
    hints=[
        "Store a memory or two. `path.read_bytes()` and `path.write_bytes(...)` let you damage the file.",
        "Cut off the last 20 bytes or so. With only the newline gone the record is still whole, and it loads.",
        "Call `read_all()` in a `try`. Return True under `except RemoteMemoryCorruptionError`, and False otherwise.",
    ],
)
def judge_corrupt_store(answer: Any) -> str:
    return judge_gate(
        answer,
        {
            twins.Skipping: "End the file in the middle of a record, call `read_all`, and return False if it returns.",
            twins.Raw: ONLY_CORRUPTION,
            twins.Vague: ONLY_CORRUPTION,
        },
        on_real="Cut into the last record: a file that is empty, or lacks only its last newline, is not torn. "
        "Opening a store reads nothing, so it is `read_all` that raises `RemoteMemoryCorruptionError`.",
    )


@LESSON.exercise(
    "restart_recall",
    stretch=True,
    hints=[
        "Store two memories that share a word. Recall that word through the store that wrote them, and again "
        "through a second one from `open_store`, each with a `RecallEngine` of its own.",
        "Turn each list of hits into `[(hit.rank, hit.memory_id, hit.source) for hit in hits]`, and compare.",
        "Take `path.read_bytes()` after the appends, and compare after the recalls. Two empty lists are equal too, "
        "so check that there are at least two hits.",
    ],
)
def judge_restart_recall(answer: Any) -> str:
    with reranking():
        return judge_gate(
            answer,
            {
                twins.Unsourced: "Recall first through the store that wrote the memories, then through a newly opened "
                "one, and compare each hit's `source`. Does your query find anything?",
                twins.Renaming: "Compare each hit's `memory_id` too.",
                Reranking: "Use a query with at least two hits, and compare them in order: a set forgets the ranks.",
                twins.Scribbling: "Compare the file's bytes before and after you recall.",
            },
            on_real="Ask the same query of the same file both times, and take the file's bytes after the last append.",
        )


RAISES: dict[str, type[Exception]] = {
    "raises AssertionError": AssertionError,
    "raises KeyError": KeyError,
    "raises RemoteMemoryCorruptionError": RemoteMemoryCorruptionError,
}
PASSES, FAILS = "returns True", "returns False"


def _try_scorecard(answer: Any, behaviours: list[str]) -> None:
    calls: list[str] = []
    problems: list[str] = []
    raised: list[Exception] = []

    def open_store(path: Path, user_id: str) -> RemoteMemoryStore:
        return RemoteMemoryStore(path, user_id)

    def gate_that(name: str, behaviour: str) -> Any:
        def gate(given: Any = None, folder: Any = None) -> bool:
            calls.append(name)
            if given is not open_store:
                problems.append("Call `gate(open_store, folder)`, with the `open_store` that you were given.")
            elif not isinstance(folder, Path) or not folder.is_dir():
                problems.append("A gate's folder must exist, and be a `Path`. `scratch()` gives you one.")
            elif any(folder.iterdir()):
                problems.append("That folder had been used. Call `scratch()` once for each gate, inside the loop.")
            else:
                (folder / "memories.jsonl").touch()
            if behaviour in RAISES:
                raised.append(RAISES[behaviour](f"{name} crashed"))
                raise raised[-1]
            return behaviour == PASSES

        return gate

    names = _names(behaviours)
    gates = {name: gate_that(name, behaviour) for name, behaviour in names.items()}
    given = dict(gates)
    try:
        actual = answer(given, open_store)
    except NotImplementedError:
        raise
    except Exception as error:
        wrong = blame(error)
        if error in raised:
            wrong.advice = "A gate's crash got out, and hid the other results. Catch `Exception` around each gate."
        raise wrong from None
    if given != gates:
        raise Wrong("changed its input", advice="The caller still needs its gates. Build a new dict for the results.")
    if problems:
        raise Wrong("a gate was called wrongly", advice=problems[0])
    cases = {name: behaviour == PASSES for name, behaviour in names.items()}
    expected = {"passed": bool(cases) and all(cases.values()), "cases": cases}
    if advice := _scorecard_mistake(expected, actual, calls):
        raise Wrong("the wrong answer", versus(expected, actual), advice=advice)
    if len(calls) != len(gates):
        advice = "Run each gate exactly once. A gate that gets a second try can hide a failure."
        raise Wrong(f"{len(calls)} calls of a gate", advice=advice)


def _scorecard_mistake(expected: dict[str, Any], actual: Any, calls: list[str]) -> str | None:
    cases = expected["cases"]
    if actual is None:
        return "Your function returns None. Is a `return` missing?"
    if not isinstance(actual, dict) or actual.keys() != expected.keys() or not isinstance(actual["cases"], dict):
        return 'Return a dict with just two keys: "passed", and "cases", which is a dict from names to True or False.'
    if cases.keys() - set(calls):
        return "Some gates never ran. Carry on after a failure or a crash: put the `try` inside the loop."
    if cases.keys() - actual["cases"].keys():
        return "A gate is missing from the results. One that crashes is recorded too, as False."
    if actual["cases"].keys() - cases.keys():
        return "There are results for gates that were not given. Start from an empty dict on every call."
    if not all(same(cases[name], actual["cases"][name]) for name in cases):
        return "A case is True only if its gate returned True. A gate that returns False, or raises, is False."
    if same(expected["passed"], actual["passed"]):
        return None
    if not cases:
        return 'With no gates nothing was proved, so "passed" is False. Watch out: `all([])` is True.'
    return '"passed" is True or False, and True only if every gate passed. It is not a share or a majority.'


def _names(behaviours: list[str]) -> dict[str, str]:
    return {f"gate_{number}": behaviour for number, behaviour in enumerate(behaviours, 1)}


def _describe_gates(behaviours: list[str]) -> tuple[str, str]:
    listing = "\n".join(f"{name}  {behaviour}" for name, behaviour in _names(behaviours).items())
    return f"{len(behaviours) or 'no'} gate{'s' * (len(behaviours) != 1)}", listing


@LESSON.exercise(
    "scorecard",
    hints=[
        "Loop over `gates.items()`, and fill a dict with one result for each name.",
        "Both `scratch()` and the `try` belong inside the loop. Under `except Exception`, record False.",
        "`all(results.values())` is True for an empty dict, so ask also whether there are any results.",
    ],
)
def judge_scorecard(answer: Any) -> str:
    require_function(answer)
    small = [[], [PASSES], [FAILS, PASSES], [PASSES, FAILS], [PASSES] * 8, [*[PASSES] * 20, FAILS]]
    for_all(
        lambda behaviours: _try_scorecard(answer, behaviours),
        st.tuples(st.lists(st.sampled_from([PASSES, FAILS, *RAISES]), min_size=1, max_size=6)),
        also=[(behaviours,) for behaviours in small + [[crash, PASSES] for crash in RAISES]],
        describe=_describe_gates,
        examples=40,
    )
    return "right on gates that pass, fail and crash, and on no gates at all"


@LESSON.exercise(
    "bit_flip",
    stretch=True,
    hints=[
        "Store a memory with a digit or a letter in it that has a one-bit neighbour: 1 and 9, say, or a and c.",
        "`path.read_bytes().replace(old, new)` makes the change. Pick an `old` that occurs only in the content.",
        "The rest is `corrupt_store` again: True for `RemoteMemoryCorruptionError`, and False if the file loads.",
    ],
)
def judge_bit_flip(answer: Any) -> str:
    return judge_gate(
        answer,
        {
            twins.Unchecked: "The damage must be of a kind that only a checksum finds. Change one ASCII letter or "
            "digit inside the content, and no quote, brace or field name. Return False if the file still loads.",
            twins.Dropping: "It is not enough that the wrong text is absent. Require `RemoteMemoryCorruptionError`.",
            twins.Raw: ONLY_CORRUPTION,
            twins.Vague: ONLY_CORRUPTION,
        },
        on_real="Did the file really change? `replace` does nothing if it finds nothing, and its result has to be "
        "written back. Then `read_all` raises `RemoteMemoryCorruptionError`.",
    )


LESSON.question(
    "a_green_gate",
    "A new gate has passed on the real store 1,000 times in a row. What do you know about the store?",
    Option(
        "It keeps the gate's contract.",
        "`return True` has the same record. Until the gate has failed on something, its passes say nothing.",
    ),
    Option(
        "Nothing yet: first see the gate fail on a store that has the defect.",
        "A pass is evidence only if a failure was possible, and a twin shows that it is.",
        right=True,
    ),
    Option(
        "It breaks the contract less than once in 1,000 runs.",
        "Only if each run could have shown the defect. Eight writers that never overlap could run for ever.",
    ),
)
LESSON.question(
    "after_a_lost_reply",
    "A writer died during `append`, and you cannot tell whether its memory was stored. What do you do?",
    Option(
        "Append it again under a new id, to be safe.",
        "If the first try did land, the memory is now there twice, and no store can know that.",
    ),
    Option(
        "Nothing: an append that never returned stored nothing.",
        "The process may have died after the write and before the return. Unacknowledged means unknown.",
    ),
    Option(
        "Append it again under the same id, and count a duplicate error as success.",
        "Either way the memory ends up stored exactly once. If the store reports a torn tail, repair it first.",
        right=True,
    ),
)
LESSON.question(
    "what_repair_removes",
    "The last line of a store is whole, newline and all, but fails its checksum. What does `repair()` do?",
    Option(
        "It raises the corruption error and changes nothing.",
        "A whole line may have been acknowledged. Whether to give that memory up is for a person to decide.",
        right=True,
    ),
    Option(
        "It removes the line, since it is the last.",
        "Being last does not make it torn. Its writer finished, and was told that the memory was safe.",
    ),
    Option(
        "It works out the checksum again, so that the line loads.",
        "That would bless the damage: six guests would be two, with a checksum to vouch for it.",
    ),
)
LESSON.question(
    "six_of_seven",
    "A store passes six gates, and `scope_isolation` crashes with a `KeyError`. What should the report say?",
    Option("86% resilient.", "Contracts do not add up. Six kept promises do not make a leak any smaller."),
    Option(
        "Failed, with six cases passed and one failed by an unexpected exception.",
        "The crash fails its own case and hides no other, and one failed case fails the store.",
        right=True,
    ),
    Option("Passed: a crash is the gate's fault.", "It may be. But then nobody has shown that the contract is kept."),
)
