"""Lesson 5: memory resilience."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from harness.course.exercises.memory_resilience_gates import Reranking, Seen, defective_recall, judge_gate
from harness.course.judging import Wrong, blame, for_all, require_function, same, versus
from harness.course.labs import memory_twins as twins
from harness.course.syllabus import Lesson, Option
from harness.memory import (
    RemoteMemoryConflictError,
    RemoteMemoryCorruptionError,
    RemoteMemoryDuplicateError,
    RemoteMemoryScopeError,
    RemoteMemoryStore,
)

LESSON = Lesson("05_memory_resilience", "Memory resilience", minutes=75)
ONLY_CORRUPTION = "Catch `RemoteMemoryCorruptionError` and nothing wider. Any other error must fail the gate."


def _eight_writers(_: Seen, lockless: Seen) -> None:
    """Count on the twin: it holds each writer up, so a pool cannot use one thread for two of them."""
    if 0 < (count := len(lockless.writers)) < 8:
        advice = "Your gate has too few writers at once. Make eight appends, and give a pool eight workers for them."
        raise Wrong(f"it races {count} threads, and the task asks for eight", advice=advice)


def _a_memory_to_lose(real: Seen, _: Seen) -> None:
    if not real.stored:
        advice = "Your gate damages a file that never held a memory. Store one with `append` first."
        raise Wrong("it stores no memory", advice=advice)


def _one_bit_of_content(real: Seen, twin: Seen) -> None:
    _a_memory_to_lose(real, twin)
    changed = set()
    for line in b"\n".join(real.unreadable).split(b"\n"):
        with suppress(ValueError, LookupError, TypeError):  # A gate may try other damage as well.
            fields = json.loads(line)
            originals = (record for record in real.stored if record.seq == fields["seq"])
            changed |= {_bits_between(record.content, fields["content"]) for record in originals}
    if 1 in changed:
        return
    if not any(changed):
        advice = "Your gate's change lands in another field. Replace bytes that occur only in the memory's content."
        raise Wrong("it leaves the content as it was", advice=advice)
    advice = "Your gate rewrites the content. Change one character to a neighbour: `byte ^ 1` differs by one bit."
    raise Wrong("it changes more than one bit of the content", advice=advice)


def _bits_between(one: str, other: str) -> int:
    """How many bits differ between two texts, as a file spells them."""
    spelt = (json.dumps(text, ensure_ascii=False).encode("utf-8", "backslashreplace") for text in (one, other))
    first, second = (int.from_bytes(data, "big") for data in spelt)
    return (first ^ second).bit_count()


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
            twins.Hollow: "Call `open_store` again afterwards, and check that this new store has exactly one record.",
            twins.Stuttering: "Your gate is content with more than one record. Require exactly one.",
        },
        on_real="Do all eight append the same id, content and source to one file? "
        "Do you wait for every thread before you count?",
        demands=RemoteMemoryDuplicateError,
        situation=_eight_writers,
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
            twins.Swallowing: "Your gate passes when the second append raises nothing. Return False in that case.",
            twins.Soothing: "Require `RemoteMemoryConflictError`. A duplicate error tells the writer that all is well.",
            twins.Smudging: "Send other content, and after the refusal read the store again: the content must be "
            "the original's.",
            twins.Misattributing: "Send another source as well, and after the refusal compare the source too.",
            twins.Hoarding: "Your gate finds the original, and overlooks what else is there. Count the records too.",
        },
        on_real="Does your second append have the same id and other content? It then raises "
        "`RemoteMemoryConflictError`.",
        demands=RemoteMemoryConflictError,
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
    only_scope = "Catch `RemoteMemoryScopeError` and nothing wider."
    return judge_gate(
        answer,
        {
            twins.Scopeless: "Store a memory as Alice, open the same path as Bob, and return False if he is let in.",
            twins.Peeking: f"Bob's `read_all` must raise. {own_try}",
            twins.Filtering: "Seeing nothing is not enough. Bob's `read_all` must raise `RemoteMemoryScopeError`.",
            twins.Trespassing: f"Bob's `append` must raise too. {own_try}",
            twins.Quoting: "Look for her memory's content in `str(error)`.",
            twins.Naming: "Look for her memory's id in `str(error)` as well.",
            twins.Blurting: "Your gate searches only the message from `append`. Search the one from `read_all` too.",
            twins.Muttering: "Your gate searches only the message from `read_all`. Search the one from `append` too.",
            twins.Misreading: f"Your gate accepts another error from `read_all`. {only_scope}",
            twins.Miswriting: f"Your gate accepts another error from `append`. {only_scope}",
        },
        on_real="Does Alice store something first, and Bob use the same path? Opening it raises nothing: his calls do. "
        "Could her id or content be part of an innocent message, as `a` or `user` could?",
        demands=RemoteMemoryScopeError,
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
        on_real="Does your cut go into the last record? A file that is empty, or lacks only its last newline, "
        "is not torn. Opening a store reads nothing, so it is `read_all` that raises `RemoteMemoryCorruptionError`.",
        demands=RemoteMemoryCorruptionError,
        situation=_a_memory_to_lose,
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
    with defective_recall():
        return judge_gate(
            answer,
            {
                twins.Unsourced: "Recall first through the store that wrote the memories, then through a newly opened "
                "one, and compare each hit's `source`. Does your query find anything?",
                twins.Blurring: "Your gate compares only a part of each source. Compare the whole `hit.source`.",
                twins.Renaming: "Compare each hit's `memory_id` too.",
                Reranking: "Use a query with at least two hits, and compare them in order: a set forgets the ranks.",
                twins.Scribbling: "Compare the file's bytes before and after you recall.",
                twins.Restamping: "Your gate looks at the file too late, or only at its size. Take its bytes before "
                "the first recall.",
            },
            on_real="Ask the same query of the same file both times, and take the file's bytes after the last append.",
        )


RAISES: dict[str, type[Exception]] = {
    "raises AssertionError": AssertionError,
    "raises KeyError": KeyError,
    "raises RemoteMemoryCorruptionError": RemoteMemoryCorruptionError,
}
PASSES, FAILS, FORGETS = "returns True", "returns False", "returns None"


def _try_scorecard(answer: Any, behaviours: list[str]) -> None:
    calls: list[str] = []
    problems: list[str] = []
    raised: list[Exception] = []

    def open_store(path: Path, user_id: str) -> RemoteMemoryStore:
        return RemoteMemoryStore(path, user_id)

    def gate_that(name: str, behaviour: str) -> Any:
        def gate(given: Any = None, folder: Any = None) -> bool | None:
            calls.append(name)
            if given is not open_store:
                problems.append("Call `gate(open_store, folder)`, with the `open_store` that you were given.")
            elif not isinstance(folder, Path) or not folder.is_dir():
                problems.append("Your code gave a gate no `Path` of a folder that exists. `scratch()` makes one.")
            elif any(folder.iterdir()):
                problems.append("Your code gave a gate a folder that had been used. Call `scratch()` for each gate.")
            else:
                (folder / "memories.jsonl").touch()
            if behaviour in RAISES:
                raised.append(RAISES[behaviour](f"{name} crashed"))
                raise raised[-1]
            return None if behaviour == FORGETS else behaviour == PASSES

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
            wrong.advice = "A gate's crash got out of your function, and hid the other results. Catch `Exception`."
        raise wrong from None
    if given != gates:
        raise Wrong("changed its input", advice="The caller still needs its gates. Build a new dict for the results.")
    if problems:
        raise Wrong("a gate was called wrongly", advice=problems[0])
    cases = {name: behaviour == PASSES for name, behaviour in names.items()}
    expected = {"passed": bool(cases) and all(cases.values()), "cases": cases}
    if advice := _scorecard_mistake(expected, actual, calls, names):
        raise Wrong("the wrong answer", versus(expected, actual), advice=advice)
    if len(calls) != len(gates):
        advice = "Run each gate exactly once. A gate that gets a second try can hide a failure."
        raise Wrong(f"{len(calls)} calls of a gate", advice=advice)


def _scorecard_mistake(expected: dict[str, Any], actual: Any, calls: list[str], names: dict[str, str]) -> str | None:
    cases = expected["cases"]
    if actual is None:
        return "Your function returns None. Is a `return` missing?"
    if not isinstance(actual, dict) or actual.keys() != expected.keys() or not isinstance(actual["cases"], dict):
        return 'Return a dict with just two keys: "passed", and "cases", which is a dict from names to True or False.'
    if cases.keys() - set(calls):
        return "Your function never ran some gates. Carry on after a failure or a crash: put the `try` inside the loop."
    if cases.keys() - actual["cases"].keys():
        return "Your results leave out a gate. Record one that crashes too, as False."
    if actual["cases"].keys() - cases.keys():
        return "Your results include gates that were not given. Start from an empty dict on every call."
    for name, result in actual["cases"].items():
        if names[name] == FORGETS and result:
            return "Your function counts None as a pass. A gate that forgot its `return` has proved nothing."
        if not same(cases[name], result) and (names[name], result) != (FORGETS, None):
            return f"Your result for {name}, which {names[name]}, should be {cases[name]}."
    if same(expected["passed"], actual["passed"]):
        return None
    if not isinstance(actual["passed"], bool):
        return f'Your "passed" is {actual["passed"]!r}, not True or False. If it comes from `and`, wrap it in `bool`.'
    if not cases:
        return "Your function passes a store on no gates, when nothing was proved. Watch out: `all([])` is True."
    return 'Your "passed" disagrees with your cases. Make it True if, and only if, every gate passed.'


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
    small = [[], [PASSES], [FAILS, PASSES], [PASSES, FAILS], [FORGETS], [PASSES] * 8, [*[PASSES] * 20, FAILS]]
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
        on_real="Did your gate change the content, and nothing else? `replace` changes every match in the file, such "
        'as the 1 in `"version":1`. It does nothing if it finds nothing, and its result has to be written back.',
        demands=RemoteMemoryCorruptionError,
        situation=_one_bit_of_content,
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
