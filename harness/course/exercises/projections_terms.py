"""The judge of `search_terms`. It asks only what is found, so any choice of terms that works will pass."""

import re
import string
from itertools import pairwise
from typing import Any

from hypothesis import strategies as st

from harness.course.files import recorded
from harness.course.judging import Case, Wrong, call, for_all
from harness.session import message_text

WORD, RUN = re.compile("[a-z0-9]+"), re.compile("[\u4e00-\u9fff]+")
PIECES = (*"茶绿牛奶一\u9fff", "tea", "Tea", "STEAM", "a", "7", " ", "，", "。", "-", "_", "\n", "!", "、")
PUNCTUATION = string.punctuation + "，。、！？：；“”‘’（）《》…—"
RULES = {  # (query, text): what it means to get this one wrong. The simplest come first.
    ("tea", "green tea"): "Your terms miss an English word that has other words beside it. Each word is a term.",
    ("TEA", "Tea"): "Your terms keep their case. Case must not matter: put the text in lower case first.",
    ("tea", "tea, please"): "In your terms punctuation sticks to a word. It must end the word, as a space does.",
    ("tea", "steam"): "Your terms find part of an English word. Cut only Chinese into characters.",
    ("tea", "teapot"): "Your terms find the start of an English word. A word is one term.",
    ("tea", "teas"): "Your terms drop a word's ending. A word is found only whole.",
    ("7", "7 tools"): "Your terms miss the 7. Digits make words too, and a word may be one character long.",
    ("a", "a rake"): "Your terms leave out a short word. Every word counts.",
    ("mp", "mp3"): "Your terms part letters from digits. Together they are one word.",
    ("tea", "green_tea"): "Your terms keep an underscore. It is punctuation here, although `\\w` matches it.",
    ("茶", "绿茶"): "With your terms one character finds nothing. Each Chinese character must be a term by itself.",
    ("绿", "绿茶"): "Your terms miss the first character of a run. Each one must be a term.",
    ("绿茶", "喝绿茶"): "Your terms miss a stretch at the end of a run. Take a pair at every position, the last too.",
    ("绿茶", "喝绿茶吧"): "Your terms miss a stretch inside a run. Take a pair at every position.",
    ("喝绿茶", "我喝绿茶吧"): "Your query has a term that the text lacks. A whole run as a term matches only itself.",
    ("奶牛", "牛奶"): "Your terms lose the order. They need each pair of neighbours, just as it is written.",
    ("绿茶", "绿，茶"): "One of your pairs reaches across punctuation. Make pairs within one run only.",
    ("绿茶", "绿 茶"): "One of your pairs reaches across a space. White space ends a run.",
    ("python", "用Python写"): "Your terms miss a word that touches Chinese. A change of script ends a word.",
    ("写", "用Python写"): "Your terms miss Chinese that touches a word. A change of script ends a run.",
    ("用写", "用Python写"): "One of your pairs reaches across an English word. Make pairs within one run only.",
    ("用Python", "用 python"): "One of your terms joins two scripts. A change of script separates, as a space does.",
    ("一", "茶一"): "Your terms miss U+4E00, which is the first of the Chinese characters.",
    ("\u9fff", "茶\u9fff"): "Your terms miss U+9FFF, which is the last of the Chinese characters.",
}
SEPARATORS = {  # Every mark, and every kind of white space, must end both a word and a run.
    case: f"Your terms do not break at {mark!r}. All white space and punctuation ends a word or a run."
    for mark in PUNCTUATION + "\t\r\n\u3000"
    for case in (("tea", f"green{mark}tea"), ("绿茶", f"绿{mark}茶"))
}


def _should_find(query: str, text: str) -> bool | None:
    """None where the task leaves it open: an empty query, or a stretch whose pairs occur but apart."""
    words, runs = WORD.findall(query.lower()), RUN.findall(query)
    needed = [piece for run in runs for piece in (*run, *map("".join, pairwise(run)))]
    if not set(words) <= set(WORD.findall(text.lower())) or not all(piece in text for piece in needed):
        return False
    return True if (words or runs) and all(run in text for run in runs) else None


def _terms(answer: Any, text: str) -> set[str]:
    terms = call(answer, text)
    if not isinstance(terms, list | tuple | set) or not all(isinstance(term, str) for term in terms):
        raise Wrong("the result is not a list of strings", f"got  {terms!r}", advice="Return the terms as a list.")
    return set(terms)


def _describe(query: str, text: str) -> tuple[str, str]:
    return f"a search for {query!r} in {text!r}", ""


def _slice_of(pieces: list[str], start: int, length: int) -> Case:
    return "".join(pieces[start % len(pieces) :][:length]), "".join(pieces)


def judge_search_terms(answer: Any) -> str:
    def test(query: str, text: str) -> None:
        wanted, present = _terms(answer, query), _terms(answer, text)
        expected, found = _should_find(query, text), bool(wanted) and wanted <= present
        if expected is not None and expected != found:
            raise Wrong(
                "a miss" if expected else "a false hit",
                f"terms of the query  {sorted(wanted)}\nterms of the text   {sorted(present)}",
                f"expected  {'found' if expected else 'not found'}\ngot       {'found' if found else 'not found'}",
                advice=(SEPARATORS | RULES).get((query, text), "Compare the two lists of terms with the task's rules."),
            )

    first, *others = RULES | SEPARATORS  # These go before the generated cases, since each has its own sentence.
    for_all(test, st.just(first), also=others, describe=_describe)
    pieces = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10)
    slices = st.builds(_slice_of, pieces, st.integers(0, 9), st.integers(1, 10))
    unrelated = st.tuples(st.lists(st.sampled_from(PIECES), max_size=2).map("".join), pieces.map("".join))
    prompt = "，".join(RUN.findall(message_text(recorded("dsh/dumplings.jsonl.zstd").events[4].data)))
    real = [(prompt[start : start + length], prompt) for start in range(len(prompt)) for length in (1, 2, 3, 6)]
    for_all(test, slices | unrelated, also=real, describe=_describe, examples=200)
    return "finds what it should and nothing else, in generated texts and in the dumpling party's"
