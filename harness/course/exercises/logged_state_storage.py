"""Lesson 3's judges for what is kept outside the log: a domain's write, and a spill's preview."""

import errno
from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st

from harness.course.judging import Wrong, blame, compare, for_all, require_function, same, versus

FINE, FULL, DEAF = "nothing fails", "the disk is full", "the subscriber raises"
Put = tuple[str, Any, str]  # key, value, and what goes wrong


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
    require("the wrong calls were made", wanted, calls, "Save once and then announce once, whatever the value is.")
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
    "Your function shortens a text of exactly `cap` bytes. That fits, and should stay whole.": _preview(
        fits=lambda text, cap: _size(text) < cap
    ),
    "Your function shortens a text that fits. Return it unchanged.": _preview(fits=lambda text, cap: False),
    "Your function measures the text in characters. The cap is in bytes.": _preview(
        fits=lambda text, cap: len(text) <= cap
    ),
    "Your function measures the notice in characters. Count its bytes.": _preview(
        reserved=lambda notice: len(notice) + 2
    ),
    "Your function leaves no room for the blank line. It takes two bytes.": _preview(reserved=_size),
    "Your function leaves no room for the notice. It must fit within the cap too.": _preview(reserved=lambda notice: 0),
    "Your function gives the odd byte to the tail. It is the head's.": _preview(
        split=lambda room: (room // 2, room - room // 2)
    ),
    "Your head is short. If the room is odd, the extra byte is the head's.": _preview(
        split=lambda room: (room // 2, room // 2)
    ),
    "Your function cuts the ends by characters. Their shares are in bytes.": _preview(
        ends=lambda text, head, tail: text[:head] + text[len(text) - tail :]
    ),
    "With no room for a tail you get the whole text, because `data[-0:]` is all of `data`.": _preview(
        ends=lambda text, head, tail: _ends(text, head, tail or _size(text))
    ),
    "Your function turns a cut character into `\ufffd`. Leave it out instead.": _preview(
        ends=lambda text, head, tail: _ends(text, head, tail, "replace")
    ),
    "Your function joins the ends before it decodes them, so two cut characters can make a new one.": _preview(
        ends=lambda text, head, tail: (text.encode()[:head] + text.encode()[_size(text) - tail :]).decode(
            errors="ignore"
        )
    ),
    "Your tail takes the bytes that the head left unused. Each end keeps to its own share.": _preview(
        ends=lambda text, head, tail: _ends(text, head, tail + head - _size(_ends(text, head, 0)))
    ),
    "Your function strips white space from the ends. Keep it.": _preview(
        ends=lambda text, head, tail: _ends(text, head, tail).strip()
    ),
    "Your function makes a preview when the notice does not fit. Return the text unchanged.": _preview(least_room=-999),
    "Your function gives up at a room of 0. The notice still fits, with an empty head and tail.": _preview(
        least_room=1
    ),
}


def judge_spill_preview(answer: Any) -> str:
    def sized(text: str) -> str:
        return f"{text!r} ({_size(text)} byte{'s' * (_size(text) != 1)})"

    def describe(text: str, notice: str, cap: int) -> tuple[str, str]:
        return "this input", f"text    {sized(text)}\nnotice  {sized(notice)}\ncap     {cap}"

    texts = st.text(st.sampled_from("abé茶绿😀 \n\ufffd\u0301"), max_size=30)
    cases = st.tuples(texts, st.sampled_from(["[]", "[cut]", "[见附件]"]), st.integers(0, 40))
    samples = ("abcdefghijklmn", "é茶😀é茶😀", "茶茶茶绿绿绿", " \ufffd\n e\u0301 abc \ufffd\n")
    small = [(text, notice, cap) for text in samples for notice in ("[]", "[茶]") for cap in range(21)]
    small.append(("😀 line\r\n" * 300, "[cut]", 1000))
    advice = "Work in bytes: find the room, share it out, and drop what is left of a character at each cut."
    try:
        compare(answer, _preview(), cases, also=small, suspects=SPILL_SUSPECTS, describe=describe, advice=advice)
    except Wrong as wrong:
        if UnicodeDecodeError.__name__ in wrong.summary:
            wrong.advice = "Your cut fell inside a character. Drop the bytes that are left of it."
        raise
    return "within the cap at every size tried, with no character cut"
