"""Lesson 3's judges for what is kept outside the log: a domain's write, and a spill's preview."""

import errno
from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st

from harness.course.judging import Wrong, blame, compare, for_all, require_function, same, versus

FINE, FULL, DEAF = "nothing fails", "the disk is full", "the subscriber raises"
Put = tuple[str, Any, str]  # key, value, and what goes wrong
ORDER = "Disk, then memory, then event."


class _SubscriberError(Exception):
    """What a faulty subscriber raises."""


def _try_put(answer: Any, memory: dict[str, Any], key: str, value: Any, fate: str) -> None:
    before, after = dict(memory), memory | {key: value}
    calls: list[tuple[str, Any, Any]] = []
    memory_during: dict[str, dict[str, Any]] = {}
    error: Exception | None = None

    def save(key: str, value: Any) -> None:
        calls.append(("save", key, value))
        memory_during["save"] = dict(memory)
        if fate == FULL:
            raise OSError(errno.ENOSPC, "No space left on device")

    def announce(key: str, value: Any) -> None:
        calls.append(("announce", key, value))
        memory_during["announce"] = dict(memory)
        if fate == DEAF:
            raise _SubscriberError

    try:
        answer(save, memory, announce, key, value)
    except NotImplementedError:
        raise
    except Exception as raised:
        if not isinstance(raised, {FULL: OSError, DEAF: _SubscriberError}.get(fate, ())):
            raise blame(raised) from None
        error = raised

    def require(what: str, expected: Any, actual: Any, advice: str) -> None:
        if not same(expected, actual):
            raise Wrong(what, versus(expected, actual), advice=advice)

    early = "Until `save` returns, the write may still fail, and another thread may be reading memory."
    require("memory changed before the disk did", before, memory_during.get("save", before), early)
    if fate == FULL:
        require("a failed write changed memory", before, memory, "If `save` raises, nothing else may happen.")
        require("the wrong calls were made", [("save", key, value)], calls, "Try once, and announce only a success.")
        if error is None:
            raise Wrong("a failed write looked like a success", advice="Let the `OSError` reach the caller.")
        return
    wanted = [("save", key, value), ("announce", key, value)]
    require("the wrong calls were made", wanted, calls, f"{ORDER} Call each once, whatever the value is.")
    late = "A subscriber will read memory, so it must be up to date by then."
    require("memory was wrong when the change was announced", after, memory_during["announce"], late)
    require("memory disagrees with the disk", after, memory, "Once it is on disk, the write stands. Undo nothing.")


def judge_domain_put(answer: Any) -> str:
    require_function(answer)

    def test(puts: list[Put]) -> None:
        memory: dict[str, Any] = {}
        for put in puts:
            _try_put(answer, memory, *put)

    def describe(puts: list[Put]) -> tuple[str, str]:
        return "an empty domain, after this", "\n".join(f"put {key!r}: {value!r} ({fate})" for key, value, fate in puts)

    values, fates = ["ladder", "rake", 0, "", {"shelf": 2}], [FINE, FULL, DEAF]
    put = st.tuples(st.sampled_from("ab"), st.sampled_from(values), st.sampled_from(fates))
    small = [([("a", "ladder", FINE), (key, value, fate)],) for key in "ab" for value in values for fate in fates]
    for_all(test, st.tuples(st.lists(put, min_size=1, max_size=5)), also=small, describe=describe)
    return "memory was never ahead of the disk, through full disks and failing subscribers"


def _size(text: str) -> int:
    return len(text.encode())


def _ends(text: str, head: int, tail: int, errors: str = "ignore") -> str:
    data = text.encode()
    return data[:head].decode(errors=errors) + data[len(data) - tail :].decode(errors=errors)


def _preview(
    *,
    ends: Callable[[str, int, int], str] = _ends,
    fits: Callable[[str, int], bool] = lambda text, cap: _size(text) <= cap,
    reserved: Callable[[str], int] = lambda notice: _size(notice) + 2,
    split: Callable[[int], tuple[int, int]] = lambda room: (room - room // 2, room // 2),
    least_room: int = 0,
) -> Callable[[str, str, int], str]:
    """The preview that the task describes, with one part that can be swapped for a mistake."""

    def preview(text: str, notice: str, cap: int) -> str:
        room = cap - reserved(notice)
        return text if fits(text, cap) or room < least_room else f"{ends(text, *split(room))}\n\n{notice}"

    return preview


SPILL_SUSPECTS = {
    "A text of exactly `cap` bytes fits, and stays whole.": _preview(fits=lambda text, cap: _size(text) < cap),
    "A text that fits is shortened all the same. Return it unchanged.": _preview(fits=lambda text, cap: False),
    "The text is measured in characters. The cap is in bytes.": _preview(fits=lambda text, cap: len(text) <= cap),
    "The notice is measured in characters. It takes bytes too.": _preview(reserved=lambda notice: len(notice) + 2),
    "The blank line is not counted. It takes two bytes.": _preview(reserved=_size),
    "The notice is not counted. It must fit within the cap too.": _preview(reserved=lambda notice: 0),
    "The odd byte goes to the tail. It is the head's.": _preview(split=lambda room: (room // 2, room - room // 2)),
    "The odd byte is unused. It is the head's.": _preview(split=lambda room: (room // 2, room // 2)),
    "The ends are cut by characters. Their shares are in bytes.": _preview(
        ends=lambda text, head, tail: text[:head] + text[len(text) - tail :]
    ),
    "With no room for a tail you get the whole text, because `data[-0:]` is all of `data`.": _preview(
        ends=lambda text, head, tail: _ends(text, head, tail or _size(text))
    ),
    "A cut character comes out as `\ufffd`. Leave it out instead.": _preview(
        ends=lambda text, head, tail: _ends(text, head, tail, "replace")
    ),
    "The two ends are joined before they are decoded, so two cut characters can make a new one.": _preview(
        ends=lambda text, head, tail: (text.encode()[:head] + text.encode()[_size(text) - tail :]).decode(
            errors="ignore"
        )
    ),
    "The notice does not fit, so there can be no preview. Return the text unchanged.": _preview(least_room=-999),
    "With a room of 0 the notice still fits. The head and tail are just empty.": _preview(least_room=1),
}


def judge_spill_preview(answer: Any) -> str:
    def describe(text: str, notice: str, cap: int) -> tuple[str, str]:
        listing = f"text    {text!r} ({_size(text)} bytes)\nnotice  {notice!r} ({_size(notice)} bytes)\ncap     {cap}"
        return "this input", listing

    texts = st.text(st.sampled_from("abé茶绿😀 \n\ufffd\u0301"), max_size=30)
    cases = st.tuples(texts, st.sampled_from(["[]", "[cut]", "[见附件]"]), st.integers(0, 40))
    samples = ("abcdefghijklmn", "é茶😀é茶😀", "茶茶茶绿绿绿", " \ufffd\n e\u0301 abc \ufffd\n")
    small = [(text, notice, cap) for text in samples for notice in ("[]", "[茶]") for cap in range(21)]
    small.append(("😀 line\r\n" * 300, "[cut]", 1000))
    advice = "Work in bytes: find the room, share it out, and drop what is left of a character at each cut."
    compare(answer, _preview(), cases, also=small, suspects=SPILL_SUSPECTS, describe=describe, advice=advice)
    return "within the cap at every size tried, with no character cut"
