"""Lesson 1: persistence."""

import json
import os
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from hypothesis import strategies as st

from harness.course.exercises.persistence_checkpoint import judge_checkpoint
from harness.course.exercises.persistence_publish import judge_publish
from harness.course.files import DATA, scratch
from harness.course.judging import Wrong, blame, call, compare, for_all, require_function, same, versus
from harness.course.labs.backend_contract import CLAUSES
from harness.course.syllabus import Lesson, Option
from harness.persistence import Backend, JsonlBackend, LogError, NewerFormatError, OlderFormatError, SqliteBackend
from harness.persistence.format import frames
from harness.persistence.format.lines import encode_line
from harness.persistence.format.packing import parse_row, unpack
from harness.session.events import Json

LESSON = Lesson("01_persistence", "Persistence", minutes=90)

LESSON.exercise(
    "checkpoint",
    hints=[
        "Which of the three calls cannot be taken back, and may never return?",
        "A flush writes what has been logged so far, and nothing that is logged later.",
        "The question must be logged before the flush, and the flush must have returned before the model is asked.",
    ],
)(judge_checkpoint)


def _row(texts: list[str], gaps: list[int], seq0: int = 0, time0: int = 1000, place: Any = (1, 1, 0)) -> Json:
    data = dict(zip(("turn", "step", "index"), place, strict=True)) | {"dt": gaps, "texts": texts}
    return {"type": "text-chunks", "seq0": seq0, "time0": time0, "data": data}


@st.composite
def _rows(draw: st.DrawFn) -> Json:
    texts = draw(st.lists(st.sampled_from(["a", "b", " the", "", "茶", "\n"]), min_size=1, max_size=6))
    gaps = [draw(st.integers(-3, 9)) for _ in texts[1:]]
    place = draw(st.tuples(st.integers(1, 4), st.integers(1, 4), st.integers(0, 3)))
    return _row(texts, gaps, draw(st.integers(0, 50)), 1000 + draw(st.integers(0, 99)), place)


def _unpacked(row: Json) -> list[Json]:
    return [event.to_json() for event in unpack(parse_row(row)[0])]


def _but(key: str, values: Callable[[Json], Any]) -> Callable[[Json], list[Json]]:
    """The right events, except for what they have under one key."""
    return lambda row: [event | {key: value} for event, value in zip(_unpacked(row), values(row), strict=False)]


def _chunks_with(change: Callable[[int], Json]) -> Callable[[Json], list[Json]]:
    def payloads(row: Json) -> list[Json]:
        right = [event["data"] for event in _unpacked(row)]
        return [data | {"chunk": data["chunk"] | change(k)} for k, data in enumerate(right)]

    return _but("data", payloads)


ROW_SUSPECTS: dict[str, Callable[[Json], Any]] = {
    "Each `dt` is added to `time0`. It is the gap since the piece before, so the gaps add up.": _but(
        "time", lambda row: [row["time0"] + gap for gap in [0, *row["data"]["dt"]]]
    ),
    "A piece is lost. `dt` is one shorter than `texts`, so `zip` stops early: the first piece has no gap.": _but(
        "time", lambda row: list(accumulate(row["data"]["dt"], initial=row["time0"]))[1:]
    ),
    "The last piece is lost. `dt` is one shorter than `texts`, so `zip` stops early.": lambda row: _unpacked(row)[:-1],
    "Every event has `time0`. Only the first does.": _but("time", lambda row: [row["time0"]] * 99),
    "Every event has `seq0`. Each piece is an event with a seq of its own.": _but(
        "seq", lambda row: [row["seq0"]] * 99
    ),
    "The seqs start at 0. They start at `seq0`.": _but("seq", lambda row: range(99)),
    "The events have the row's type. A row is not an event: each piece is an `assistant/chunk`.": _but(
        "type", lambda row: [row["type"]] * 99
    ),
    "`index` counts the pieces. It names a block of the reply, and is the same for the whole row.": _chunks_with(
        lambda k: {"index": k}
    ),
    "Empty pieces are dropped. Each one was an event, and has a seq.": lambda row: [
        event for event in _unpacked(row) if event["data"]["chunk"]["text"]
    ],
}


@LESSON.exercise(
    "unpack_row",
    hints=[
        "Work out the times first. How many are there, and how many gaps?",
        "Start a list with `time0`, and for each gap add the last time plus that gap.",
        '`itertools.accumulate(data["dt"], initial=row["time0"])` gives one time for each text. '
        "`enumerate` gives the k for `seq0 + k`.",
    ],
)
def judge_unpack_row(answer: Any) -> str:
    lines = map(json.loads, (DATA / "dsh/shed.jsonl").read_bytes().splitlines())
    rows = [_row(["a"], []), _row(["a", "", "a"], [5, -2], 7, 1020, (2, 3, 1))]
    rows += [record for record in lines if record["type"] == "text-chunks"]
    compare(
        answer,
        _unpacked,
        st.tuples(_rows()),
        also=[(row,) for row in rows],
        suspects=ROW_SUSPECTS,
        describe=lambda row: ("this row", json.dumps(row, ensure_ascii=False)),
        advice="Compare the two, key by key, with the event that the task spells out.",
    )
    return "right on generated rows, and on those that dsh packed in the shed's log"


def _header(version: int = 0, cwd: str = "/work", session_id: str = "s") -> Json:
    return {"type": "session", "version": version, "id": session_id, "createdAt": 0, "cwd": cwd, "delegationDepth": 0}


ONE_SHOT = "Decompress it first, and with a `decompressobj()`: the one-shot calls cannot read these frames."


def _check_header(answer: Any, name: str, data: bytes, header: Json, what: str, advice: str) -> None:
    path = scratch() / name
    path.write_bytes(data)
    try:
        found = call(answer, path)
        if not same(header, found):
            raise Wrong("the wrong answer", versus(header, found), advice="Return all of line 1, parsed, as a dict.")
        if path.read_bytes() != data:
            raise Wrong("changed the file", advice="Open it for reading only.")
    except Wrong as wrong:
        if wrong.status == "raised" and advice:
            wrong.advice = advice
        raise wrong.on(what, f"{name} begins {data[:28]!r}") from None


@LESSON.exercise(
    "read_header",
    hints=[
        "Read bytes, not text: `data = path.read_bytes()`. Then `data.startswith(...)` tells you the kind of file.",
        "`zstandard.ZstdDecompressor().decompressobj().decompress(data)` gives the text of the first frame, as bytes.",
        'Either way, the header is the bytes up to the first `b"\\n"`, and `json.loads` accepts bytes.',
    ],
)
def judge_read_header(answer: Any) -> str:
    body = encode_line({"type": "plugin/note", "seq": 0, "time": 0, "data": "绿茶", "ignorable": True})
    by_bytes = "Go by the file's first four bytes, not by its name."
    cases = [  # (header, compressed, a misleading name, bytes cut off the end, what it is, advice if it raises)
        (_header(), False, False, 0, "a plain log", ""),
        (_header(), True, False, 0, "a compressed log", ONE_SHOT),
        (_header(99), False, False, 0, "a log of version 99", "`read_log` refuses it. Read the line yourself."),
        (_header(4), True, True, 0, "a compressed log with a plain name", by_bytes),
        (_header(-1), False, True, 0, "a plain log with a compressed name", by_bytes),
        (_header(), False, False, 22, "a plain log cut inside a character", "Split off line 1 before you decode."),
        (_header(), True, False, 9, "a compressed log that is cut short", "Only the first frame is needed."),
    ]
    for compressed in (False, True):
        advice = 'A line ends at `"\\n"` only: on text, `splitlines()` also cuts at U+2028. And the file is UTF-8.'
        cases.append((_header(cwd="/茶\u2028室"), compressed, False, 0, "a header with unusual text", advice))
        long = _header(cwd="/" + "/".join(map(str, range(30_000))))
        cases.append((long, compressed, False, 0, "a very long header", "Read to the newline, however far it is."))
    for header, compressed, misnamed, cut, what, advice in cases:
        data = b"".join(frames.compress(part) if compressed else part for part in (encode_line(header), body))
        name = "session.jsonl.zstd" if compressed != misnamed else "session.jsonl"
        _check_header(answer, name, data[: len(data) - cut], header, what, advice)
    for name in ("dumplings.jsonl.zstd", "lighthouse-killed.v4.jsonl.zstd"):
        data = (DATA / "dsh" / name).read_bytes()
        _check_header(answer, name, data, json.loads(frames.split_frames(data)[0][0]), "a log that dsh wrote", "")
    return "right on plain, compressed, misnamed and damaged logs, and on dsh's own"


def _check_set_version(answer: Any, before: bytes, version: int, what: str) -> None:
    path = scratch() / "session.jsonl"
    path.write_bytes(before)
    old_line, _, old_rest = before.partition(b"\n")
    try:
        call(answer, path, version)
        _compare_files(json.loads(old_line) | {"version": version}, old_rest, path.read_bytes(), before)
    except Wrong as wrong:
        raise wrong.on(f"{what}, set to {version}", f"line 1 was {old_line.decode()}") from None


def _compare_files(header: Json, rest: bytes, after: bytes, before: bytes) -> None:
    line, newline, new_rest = after.partition(b"\n")
    if after == before:
        advice = "Write the result back to `path`. If you search for text, remember that the old version may be any."
        raise Wrong("the file did not change", advice=advice)
    try:
        found = json.loads(line)
    except ValueError:
        advice = "The header must stay on one line, with a newline between it and the first event."
        raise Wrong("line 1 is no longer JSON", f"line 1 is  {line[:200]!r}", advice=advice) from None
    if not same(header, found):
        raise Wrong("the wrong header", versus(header, found), advice="Set `version` to the number, and nothing else.")
    if (newline, new_rest) != (b"\n", rest):
        at = len(os.path.commonprefix([rest, new_rest]))
        wanted, got = (part[max(at - 20, 0) : at + 40] for part in (rest, new_rest))
        advice = "Carry the events across as they are, without parsing them or searching in them."
        if new_rest.startswith(rest):
            advice = "There is something extra at the end: a newline, or the old end of a file that got shorter."
        raise Wrong("the events changed too", versus(wanted, got), advice=advice)


@LESSON.exercise(
    "set_version",
    hints=[
        "Text replacement finds the wrong thing sooner or later. Parse the header, and leave the rest unparsed.",
        '`line, rest = path.read_bytes().split(b"\\n", 1)` separates the two.',
        "Change the dict, turn it back into bytes with `json.dumps(header).encode()`, "
        "and write it with a newline and the rest.",
    ],
)
def judge_set_version(answer: Any) -> str:
    def note(data: Any) -> bytes:
        return encode_line({"type": "plugin/note", "seq": 0, "time": 0, "data": data, "ignorable": True})

    spaced = json.dumps(_header(99)).encode() + b"\n"
    cases = [
        (encode_line(_header()) + note("hi"), 99, "a log of one event"),
        (encode_line(_header()), -1, "a log of no events"),
        (encode_line(_header(99)) + note("hi"), -1, "a log that is at version 99 already"),
        (spaced + note("hi"), 0, "a header written with spaces"),
        (encode_line(_header() | {"isSeeded": False}), 99, "a header with a key that we do not know"),
        (encode_line(_header()) + note({"version": 0}), 99, "a log whose event has a version of its own"),
        (encode_line(_header(cwd="/茶")) + note("绿茶\u2028tea"), 7, "a log with unusual text"),
        (encode_line(_header()) + note("hi")[:-9], 99, "a log that is cut short"),
        ((DATA / "dsh/plants-goal.jsonl").read_bytes(), 99, "a log that dsh wrote"),
    ]
    for case in cases:
        _check_set_version(answer, *case)
    return "only the version changed, in every log"


def _check_refusal(answer: Any, found: int, supported: int) -> None:
    expected = NewerFormatError if found > supported else OlderFormatError if found < supported else None
    error: LogError | None = None
    try:
        result = answer(found, supported)
    except LogError as refusal:
        error = refusal
    except NotImplementedError:
        raise
    except Exception as other:
        wrong = blame(other)
        if isinstance(other, AssertionError | ValueError):
            wrong.advice = "Raise one of the two classes in the task: a caller can act on a class."
        raise wrong from None
    if (type(error) if error else None) is not expected:
        outcomes = [kind.__name__ if kind else "no error" for kind in (expected, type(error) if error else None)]
        if error is None:
            advice = "`raise` the error; do not return it." if result else "Any other version must be refused."
        elif expected is None:
            advice = "The supported version must pass. Compare with `supported`, which is not always 0."
        else:
            advice = "The name describes the log: it is newer when `found` is the larger number."
        raise Wrong("the wrong outcome", "expected  {}\ngot       {}".format(*outcomes), advice=advice)
    message = str(error.args[0]) if error and error.args else ""
    if error and not all(re.search(rf"(?<!\d){number}(?!\d)", message) for number in (found, supported)):
        advice = "Put both numbers in it, so that its reader can tell how far apart they are."
        raise Wrong("the message does not give both versions", f"message: {message!r}", advice=advice)


@LESSON.exercise(
    "assert_version",
    hints=[
        "There are three cases: larger, smaller and equal. Only the last is silent.",
        "If the log's number is the larger one, who is out of date: the log, or the reader?",
        '`raise NewerFormatError(f"... {found} ... {supported}")`, and its mirror image.',
    ],
)
def judge_assert_version(answer: Any) -> str:
    require_function(answer)
    for_all(
        lambda found, supported: _check_refusal(answer, found, supported),
        st.tuples(st.integers(-3, 120), st.integers(0, 12)),
        also=[(0, 0), (99, 0), (-1, 0), (4, 4), (0, 4), (3, 4), (10, 9), (9, 10)],
        describe=lambda found, supported: (f"found={found}, supported={supported}", ""),
    )
    return "newer, older and equal are each handled, and the message gives both versions"


LESSON.exercise(
    "publish",
    stretch=True,
    hints=[
        "Write the data under another name in the same folder, one that no other call will pick: `os.urandom` helps.",
        "`os.rename` silently replaces a file that is there, and looking first leaves a gap. Read about `os.link`.",
        "Write, `file.flush()`, `os.fsync(file.fileno())`, then `os.link(draft, path)`. Unlink the draft in `finally`.",
    ],
)(judge_publish)


@LESSON.exercise(
    "my_backend",
    stretch=True,
    hints=[
        "The simplest thing passes: one JSON file a session, holding the header and all events, rewritten each time.",
        "An id may hold a slash. `session_id.encode().hex()` is a safe file name, and the header remembers the id.",
        "In `write`, start from what is stored, if anything is. For a revision, use the number of events as text.",
    ],
)
def judge_my_backend(answer: Any) -> str:
    require_function(answer)
    backend = answer(scratch())
    if not isinstance(backend, Backend):
        advice = "`my_backend(folder)` must return an instance of your subclass of `Backend`."
        raise Wrong(f"it returns a {type(backend).__name__}, not a backend", advice=advice)
    if isinstance(backend, JsonlBackend | SqliteBackend):
        raise Wrong("that is one of the first two backends", advice="Subclass `Backend`, and store things your way.")
    for clause in CLAUSES:
        rule = f'the rule "{clause.__name__.replace("_", " ")}"'
        try:
            clause(answer, scratch())
        except Wrong as wrong:
            raise wrong.on(rule, "") from None
        except NotImplementedError:
            raise
        except Exception as error:
            failure = blame(error)
            if isinstance(error, UnicodeError):
                failure.advice = "Some text has no UTF-8 form. `json.dumps` escapes it, unless you tell it not to."
            elif isinstance(error, OSError | json.JSONDecodeError):
                failure.advice = "An id can hold a slash, text a newline, and a session may not be stored yet."
            raise failure.on(rule, "") from None
    return f"passes all {len(CLAUSES)} rules that the two real backends pass"


LESSON.question(
    "after_append",
    "`session.append(...)` has just returned. Where is the event?",
    Option("On disk.", "Appending never waits for the disk. Only a flush promises that."),
    Option(
        "In memory, and in the coordinator's queue.",
        "It reaches the disk when the batch window closes, or sooner if something flushes.",
        right=True,
    ),
    Option("In the operating system's cache.", "That is the next stop. No write has been asked for yet."),
)
LESSON.question(
    "unanswered_call",
    "After a crash, a log ends with a `tool/call` that sends an email. What should resuming do?",
    Option("Run the tool again.", "The email may already have gone. The log cannot say."),
    Option("Delete the call.", "Then the model would not know that it may have gone, and might send a second."),
    Option(
        "Add a result which says that the outcome is unknown.",
        "That is the truth, it gives the call the result that providers insist on, and the model can go and look.",
        right=True,
    ),
)
LESSON.question(
    "torn_or_corrupt",
    "Line 20 of a plain log is half a record. Lines 21 to 60 are sound, and hold two `turn/end` events. What is it?",
    Option(
        "Corruption: refuse the log.",
        "The writer lived on after line 20, so this is no crash at the end. Guessing would rewrite history.",
        right=True,
    ),
    Option("A torn tail: keep lines 1 to 19.", "That would silently throw away two finished turns."),
    Option("A small loss: skip line 20.", "It may have been the message that changed everything after it."),
)
LESSON.question(
    "version_99_remedy",
    "A log is refused because its version is 99. What is the remedy?",
    Option("Set its version back to 0.", "That works only on a log that we vandalised. A real one would be misread."),
    Option("Restore it from a backup.", "Nothing is damaged, and the backup would say 99 as well."),
    Option(
        "Upgrade the harness.", "The log is ahead of its reader. That is why a refusal names its direction.", right=True
    ),
)
