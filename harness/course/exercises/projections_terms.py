"""The judge of `search_terms`. It asks only what is found, so any choice of terms that works will pass."""

import re
from itertools import pairwise
from typing import Any

from hypothesis import strategies as st

from harness.course.files import recorded
from harness.course.judging import Case, Wrong, call, for_all
from harness.session import message_text

WORD, RUN = re.compile("[a-z0-9]+"), re.compile("[\u4e00-\u9fff]+")
PIECES = (*"茶绿牛奶一\u9fff", "tea", "Tea", "STEAM", "a", "7", " ", "，", "。", "-", "_", "\n", "!", "、")
RULES = {  # (query, text): what it means to get this one wrong. The simplest come first.
    ("tea", "green tea"): "An English word must be a term, also when other words stand beside it.",
    ("TEA", "Tea"): "Case must not matter. Put the text in lower case first.",
    ("tea", "tea, please"): "Punctuation sticks to a word. It must end the word, as a space does.",
    ("tea", "steam"): "Part of an English word is found. Cut only Chinese into characters.",
    ("tea", "teapot"): "The start of an English word is found. A word is one term.",
    ("7", "7 tools"): "Digits make words too, and a word may be one character long.",
    ("tea", "green_tea"): "An underscore is punctuation here, although `\\w` matches it.",
    ("茶", "绿茶"): "One character finds nothing. Each Chinese character must be a term by itself.",
    ("绿", "绿茶"): "The first character of a run is not found. Each one must be a term.",
    ("绿茶", "喝绿茶"): "A stretch at the end of a run is not found. Take a pair at every position, the last too.",
    ("绿茶", "喝绿茶吧"): "A stretch inside a run is not found. Take a pair at every position.",
    ("喝绿茶", "我喝绿茶吧"): "The query has a term that the text lacks. A whole run as a term matches only itself.",
    ("奶牛", "牛奶"): "Order is lost. Single characters cannot tell these apart: add pairs of neighbours.",
    ("绿茶", "绿，茶"): "A pair reaches across punctuation. Make pairs within one run only.",
    ("python", "用Python写"): "A word that touches Chinese is not found. A change of script ends a word.",
    ("写", "用Python写"): "Chinese that touches a word is not found. A change of script ends a run.",
    ("用写", "用Python写"): "A pair reaches across an English word. Make pairs within one run only.",
    ("用Python", "用 python"): "A term joins the two scripts. A change of script separates, as a space does.",
    ("一\u9fff", "茶一\u9fff茶"): "The range of Chinese characters includes both U+4E00 and U+9FFF.",
    ("\u9fff", "茶\u9fff"): "The range of Chinese characters runs all the way to U+9FFF.",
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
                advice=RULES.get((query, text), "Compare the two lists of terms with the task's rules."),
            )

    for case in RULES:  # These go first, since each has its own sentence.
        for_all(test, st.just(case), describe=_describe)
    pieces = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10)
    slices = st.builds(_slice_of, pieces, st.integers(0, 9), st.integers(1, 10))
    unrelated = st.tuples(st.lists(st.sampled_from(PIECES), max_size=2).map("".join), pieces.map("".join))
    prompt = "，".join(RUN.findall(message_text(recorded("dsh/dumplings.jsonl.zstd").events[4].data)))
    real = [(prompt[start : start + length], prompt) for start in range(len(prompt)) for length in (1, 2, 3, 6)]
    for_all(test, slices | unrelated, also=real, describe=_describe, examples=200)
    return "finds what it should and nothing else, in generated texts and in the dumpling party's"
