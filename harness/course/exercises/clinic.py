"""Lesson 6: the clinic. Each check tries several patients with the same fault, the smallest first."""

import re
from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any

from harness.course.files import scratch
from harness.course.judging import Wrong, call, same, versus
from harness.course.labs import incidents
from harness.course.labs.clinic import DIAGNOSES, pairing_fault
from harness.course.labs.incidents import Case
from harness.course.syllabus import Lesson, Option
from harness.session.events import Json

LESSON = Lesson("06_clinic", "The clinic", minutes=60)


def _examine(
    answer: Any, diagnosis: str, clue: str, cases: Iterable[tuple[str, Case]], compare: Callable[[Any, Any], None]
) -> None:
    for what, case in cases:
        path = scratch() / "session.jsonl"
        path.write_bytes(case.data)
        try:
            result = call(answer, path)
        except Wrong as wrong:
            raise wrong.on(what, "") from None
        if not path.exists() or path.read_bytes() != case.data:
            raise Wrong("changed the file", advice="It is the only evidence. Read it, and return what you recover.")
        if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[0], str):
            raise Wrong("the answer is not a pair", advice="End with `return diagnosis, recovered`.")
        _check_diagnosis(re.sub("[-_]", " ", result[0].strip().lower()), diagnosis, clue)
        try:
            compare(case.expected, result[1])
        except Wrong as wrong:
            raise wrong.on(what, "The diagnosis is right.") from None


def _check_diagnosis(given: str, right: str, clue: str) -> None:
    if given not in DIAGNOSES:
        raise Wrong(f"{given!r} is not on the list of diagnoses", advice=f"Choose from: {', '.join(DIAGNOSES)}.")
    if given != right:
        raise Wrong(f"the diagnosis is not {given!r}", f"That would mean: {DIAGNOSES[given]}", advice=clue)


def _require_dicts(found: Any, what: str) -> None:
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        advice = f"Give the {what} as a list of dicts." + " An `Event` has `.to_json()`." * (what == "events")
        raise Wrong(f"the {what} are not a list of dicts", f"got  {found!r:.200}", advice=advice)


def _same_events(expected: list[Json], found: Any, advice: str) -> None:
    _require_dicts(found, "events")
    if found and found[0].get("type") == "session":
        raise Wrong("the header is among the events", advice="Line 1 is not an event: leave it out.")
    for position, (wanted, got) in enumerate(zip_longest(expected, found)):
        if not same(wanted, got) or wanted.get("ignorable") is not got.get("ignorable"):
            counts = f"expected {len(expected)} events, got {len(found)}; the first difference is at seq {position}"
            raise Wrong("the events differ", counts, versus(wanted, got), advice=advice)


@LESSON.exercise(
    "incident_1",
    hints=[
        "In the x-ray, follow the seqs. Where they drop, compare the events with the earlier ones of the same seqs.",
        "Keep a current history. When a record's seq is not the next one, that history is finished and another begins.",
        "The new history starts as a copy of the old one up to that seq: `history[:seq]`.",
    ],
)
def judge_incident_1(answer: Any) -> str:
    def compare(expected: list[list[Json]], found: Any) -> None:
        if not isinstance(found, list) or not all(isinstance(history, list) for history in found):
            raise Wrong("that is not a list of histories", advice="Return a list of lists: one for each history.")
        if len(found) != len(expected):
            advice = "Every drop in seq starts another history, and each was real to somebody. Keep the last one too."
            raise Wrong("the wrong number of histories", versus(len(expected), len(found)), advice=advice)
        if found != expected and all(history in found for history in expected):
            raise Wrong("the histories are in another order", advice="Give first the one that ends first in the file.")
        for wanted, got in zip(expected, found, strict=True):
            _same_events(wanted, got, "A history starts at seq 0: the shared beginning, then its own events unchanged.")

    cases = [
        ("a log with 1 shared turn and 2 endings", incidents.two_writers(1, (1, 1))),
        ("a log whose first ending is the longer", incidents.two_writers(1, (2, 1))),
        ("a log with 3 endings", incidents.two_writers(2, (1, 1, 1))),
        ("a log in which one seq is used twice", incidents.two_writers(1, (0, 0))),
        ("a log whose third writer carried on from the second", incidents.two_writers(1, (1, 2, 1), nested=True)),
        ("a log with no shared turn", incidents.two_writers(0, (1, 1))),
        ("the patient", incidents.two_writers()),
    ]
    clue = "Every line is a whole event, and no seq is skipped. What would write the same seq twice?"
    _examine(answer, "two writers", clue, cases, compare)
    return "the right diagnosis, and every history saved"


@LESSON.exercise(
    "incident_2",
    hints=[
        "The refusal names a line. What is on it, and what did lesson 1 say that a writer can do about this?",
        "A type is strange if it is not in `EVENT_TYPES`. Removing its line would leave a gap in the seqs.",
        'Add `"ignorable": True` to each `weather/` event. If any other strange type is there, recover `None`.',
    ],
)
def judge_incident_2(answer: Any) -> str:
    def compare(expected: list[Json] | None, found: Any) -> None:
        if expected is None and found is not None:
            advice = "Only `weather/` events are known to be harmless. For any other strange type, recover `None`."
            raise Wrong("a log was opened that should stay refused", advice=advice)
        if expected is not None:
            if found is None:
                raise Wrong("a log that can be saved was given up", advice="Its strange events are all `weather/`.")
            _same_events(expected, found, "Keep every event, and mark only the `weather/` ones as ignorable.")

    kinds = [("weather/noted",), ("weather/gale",), ("guard/forbid",), ("weather/noted", "tool/forbid")]
    kinds += [("weatherproof/forbid",), ("bad-weather/forbid",)]
    cases = [(f"a log with {' and '.join(types)}", incidents.plugin_events(types)) for types in kinds]
    clue = "The x-ray shows sound lines and rising seqs. Read the refusal again."
    _examine(answer, "unknown event", clue, [*cases, ("the patient", incidents.plugin_events())], compare)
    return "the right diagnosis: harmless events are marked, and a log with any other stays refused"


@LESSON.exercise(
    "incident_3",
    hints=[
        "Our own reader opens the file. So count its lines in two ways: as bytes, and as the script does.",
        "Read what the documentation of `str.splitlines` says a line ends with.",
        'Split on `"\\n"` alone, or split the bytes. The last piece is empty.',
    ],
)
def judge_incident_3(answer: Any) -> str:
    advice = "The text must come back exactly as it was written. Change how you split, not what you read."
    cases = [
        (f"a log with {text!a} in a tool result", incidents.odd_separator(text, 0))
        for text in ("a\u2028b", "a\u2029b", "a\x85b", "a\nb 茶")
    ]
    cases.append(("the patient", incidents.odd_separator()))
    clue = "`harness inspect` finds nothing wrong with this file. Who else is involved?"
    _examine(answer, "buggy reader", clue, cases, lambda expected, found: _same_events(expected, found, advice))
    return "the right diagnosis, and every event read with its text intact"


@LESSON.exercise(
    "incident_4",
    stretch=True,
    hints=[
        "Print the line that the refusal names. How many times does an event begin on it?",
        'Searching for the last `{"type":` fails, because content blocks begin like that too. Work in bytes: '
        "the cut may be inside a character.",
        "Try `json.loads(line[start:])` for each `start` from 0 up. Invalid UTF-8 and invalid JSON are both "
        "a `ValueError`.",
    ],
)
def judge_incident_4(answer: Any) -> str:
    advice = "The damaged line still holds one whole event, at its end. Save that, and drop only the fragment."
    lines = incidents.half_records((), 2).data.split(b"\n")[1:]
    tea = next((seq, line.index("绿".encode()) + 1) for seq, line in enumerate(lines) if "绿".encode() in line)
    cases = [
        ("a log with 20 stray bytes before seq 1", incidents.half_records([(1, 20)], 1)),
        ("a log with stray bytes before a message", incidents.half_records([(2, 60)], 1)),
        ("a log with a single stray byte", incidents.half_records([(1, 1)], 1)),
        ("a log with nearly a whole record astray", incidents.half_records([(2, 999)], 1)),
        ("a log cut inside a character", incidents.half_records([tea], 2)),
        ("a log where it happened twice to one record", incidents.half_records([(2, 30), (2, 50)], 1)),
        ("a log where it happened twice", incidents.half_records([(0, 9), (16, 100)], 2)),
        ("the patient", incidents.half_records()),
    ]
    clue = "Sound lines follow the bad one. Print it, and look at how it begins and how it ends."
    _examine(answer, "half a record", clue, cases, lambda expected, found: _same_events(expected, found, advice))
    return "the right diagnosis, and not one event lost"


def _check_answered(original: list[Json], found: Any) -> None:
    _require_dicts(found, "messages")
    if [message for message in found if message in original] != original:
        advice = "Add results, and leave the rest alone. The call may have had effects, so the model must see it."
        raise Wrong("a message was dropped, changed or moved", advice=advice)
    if fault := pairing_fault(found):
        advice = "Give each unanswered call one result, before the next message that is not a result."
        raise Wrong("the provider would still refuse", fault, advice=advice)
    for message in found:
        if message not in original and [block.get("isError") for block in message["content"]] != [True]:
            advice = "Nobody knows that the tool succeeded. Pass `is_error=True`, and add nothing but results."
            raise Wrong("an added message is not an error result", f"{message!r:.300}", advice=advice)


@LESSON.exercise(
    "incident_5",
    stretch=True,
    hints=[
        "In the figure, which block has no line? A block's `type` is `tool-call` or `tool-result`.",
        "First collect the `toolCallId` of every result. Then any `tool-call` block whose `id` is not there is lost.",
        "Copy the messages into a new list. Straight after each one, add a `tool_message` for each of its lost calls.",
    ],
)
def judge_incident_5(answer: Any) -> str:
    cases = [
        ("a log whose one call is followed by a prompt", incidents.lost_results(1, [0], 1)),
        ("a log that ends after its call", incidents.lost_results(1, [0], 0)),
        ("a log with 3 calls, of which only the second has a result", incidents.lost_results(3, [0, 2], 2)),
        ("the patient", incidents.lost_results()),
    ]
    clue = "The file is sound, and the provider complains about the sequence. Count the lines in the figure."
    _examine(answer, "unanswered call", clue, cases, _check_answered)
    return "the right diagnosis: the provider accepts the request, and nothing is hidden from the model"


def _mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mended(item) for item in value]
    return re.sub("[\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value


def _check_encodable(original: list[Json], found: Any) -> None:
    _require_dicts(found, "messages")
    for wanted, got in zip_longest(_mended(original), found):
        if not same(wanted, got):
            advice = "Put one U+FFFD in place of each lone half, wherever it is, and leave every other character."
            shown = [message and message.get("content") for message in (wanted, got)]
            raise Wrong("a message differs", versus(*(shown if shown[0] != shown[1] else (wanted, got))), advice=advice)


@LESSON.exercise(
    "incident_6",
    stretch=True,
    hints=[
        "Look at the very end of the tool's result, and try `.encode()` on its text.",
        "A whole emoji is one character to Python. A lone half is a code point from U+D800 to U+DFFF.",
        '`re.sub("[\\ud800-\\udfff]", "\\ufffd", text)` mends a string. '
        "`json.dumps(messages, ensure_ascii=False)` makes the whole request one string.",
    ],
)
def judge_incident_6(answer: Any) -> str:
    cases = [
        (f"a log with {output!a} in a tool result", incidents.cut_emoji(output))
        for output in ("a\ud83d", "\ude00 b", "\ud83d\ud83d", "🌊\ud83d 茶? \\ud83d")
    ]
    cases += [
        ("a log with it in a prompt and in a call", incidents.cut_emoji("ok", "see \ud83c")),
        ("the patient", incidents.cut_emoji()),
    ]
    clue = "The file is valid UTF-8 and every call is answered. Look at the end of the tool's result."
    _examine(answer, "half a character", clue, cases, _check_encodable)
    return "the right diagnosis: the request encodes, and whole characters are untouched"


LESSON.question(
    "why_not_the_prefix",
    "A reader could open the first patient by stopping where the seqs go wrong. Why is refusing better?",
    Option("The events before that place may be damaged too.", "They are sound. The trouble is what comes after."),
    Option(
        "The session would look healthy, with whole turns silently gone.",
        "Its owner would carry on from a past that they do not remember. Which history to keep is their choice.",
        right=True,
    ),
    Option("It is not better: something is always better than nothing.", "Only if you are told what is missing."),
)
LESSON.question(
    "inspect_says_ok",
    "`harness inspect` reports no fault, yet the session will not resume. What do you know?",
    Option("The report is wrong.", "It answers one question: can this file be read? Three of our patients could."),
    Option("`harness repair` will fix it.", "Repair mends what a crash left at the end, and inspect would show that."),
    Option(
        "The fault is in what the log says, or in another program.",
        "So derive the request and look at it, or look at the reader that fails.",
        right=True,
    ),
)
LESSON.question(
    "first_move",
    "Your only copy of a long session is refused as corrupt. What do you do first?",
    Option("Stop its writer and copy the file.", "Then no later mistake can cost you anything.", right=True),
    Option("Delete the line that the refusal names.", "That line may hold a whole event, and you would leave a gap."),
    Option("Resume it a few more times.", "The reader will refuse again, and a less careful one may write to it."),
)
