"""`search_terms`: the check asks only what is found, so any choice of terms that works will pass."""

import re
import string
from itertools import pairwise
from typing import Any

from hypothesis import strategies as st

from harness.course.files import recorded
from harness.course.judge import Case, Exercise, Wrong, call, for_all
from harness.course.show.columns import columns
from harness.i18n import N_, _
from harness.session import message_text

exercise = Exercise(
    "search_terms",
    hints=[
        N_(
            'Treat the two scripts separately. `re.findall("[a-z0-9]+", text.lower())` gives the words, and '
            '`re.findall("[\\u4e00-\\u9fff]+", text)` the runs of Chinese.'
        ),
        N_("For 茶 to find 绿茶, each character must be a term. What else must be one, for 奶牛 to miss 牛奶?"),
        N_("Add each pair of neighbours within a run: `run[i : i + 2]`."),
    ],
)
WORD, RUN = re.compile("[a-z0-9]+"), re.compile("[\u4e00-\u9fff]+")
PIECES = (*"茶绿牛奶一\u9fff", "tea", "Tea", "STEAM", "a", "7", " ", "，", "。", "-", "_", "\n", "!", "、")
SEPARATORS = string.punctuation + "，。、！？：；“”‘’（）《》…—\t\r\n\u3000"
MARK_IN = {case: mark for mark in SEPARATORS for case in (("tea", f"green{mark}tea"), ("绿茶", f"绿{mark}茶"))}
RULES = {  # (query, text): a code, and what is true of any terms that get this search wrong. The simplest come first.
    ("tea", "green tea"): (
        "misses-a-word",
        N_("Your terms miss an English word that has other words beside it. Each word is a term."),
    ),
    ("TEA", "Tea"): (
        "keeps-case",
        N_("Your terms keep their case. Case must not matter: put the text in lower case first."),
    ),
    ("tea", "tea, please"): (
        "keeps-punctuation",
        N_("In your terms punctuation sticks to a word. It must end the word, as a space does."),
    ),
    ("tea", "steam"): (
        "part-of-a-word",
        N_("Your terms find part of an English word. Cut only Chinese into characters."),
    ),
    ("tea", "teapot"): ("start-of-a-word", N_("Your terms find the start of an English word. A word is one term.")),
    ("tea", "teas"): ("drops-endings", N_("Your terms drop a word's ending. A word is found only whole.")),
    ("7", "7 tools"): (
        "misses-digits",
        N_("Your terms miss the 7. Digits make words too, and a word may be one character long."),
    ),
    ("a", "a rake"): ("misses-short-words", N_("Your terms leave out a short word. Every word counts.")),
    ("mp", "mp3"): ("parts-digits", N_("Your terms part letters from digits. Together they are one word.")),
    ("tea", "green_tea"): (
        "keeps-underscores",
        N_("Your terms keep an underscore. It is punctuation here, although `\\w` matches it."),
    ),
    ("茶", "绿茶"): (
        "no-characters",
        N_("With your terms one character finds nothing. Each Chinese character must be a term by itself."),
    ),
    ("绿", "绿茶"): (
        "no-first-character",
        N_("Your terms miss the first character of a run. Each one must be a term."),
    ),
    ("绿茶", "喝绿茶"): (
        "no-last-pair",
        N_("Your terms miss a stretch at the end of a run. Take a pair at every position, the last too."),
    ),
    ("绿茶", "喝绿茶吧"): (
        "no-inner-pair",
        N_("Your terms miss a stretch inside a run. Take a pair at every position."),
    ),
    ("喝绿茶", "我喝绿茶吧"): (
        "whole-runs",
        N_("Your query has a term that the text lacks. A whole run as a term matches only itself."),
    ),
    ("奶牛", "牛奶"): (
        "no-order",
        N_("Your terms lose the order. They need each pair of neighbours, just as it is written."),
    ),
    ("绿茶", "绿，茶"): (
        "pair-across-punctuation",
        N_("One of your pairs reaches across punctuation. Make pairs within one run only."),
    ),
    ("绿茶", "绿 茶"): ("pair-across-a-space", N_("One of your pairs reaches across a space. White space ends a run.")),
    ("python", "用Python写"): (
        "word-beside-chinese",
        N_("Your terms miss a word that touches Chinese. A change of script ends a word."),
    ),
    ("写", "用Python写"): (
        "chinese-beside-a-word",
        N_("Your terms miss Chinese that touches a word. A change of script ends a run."),
    ),
    ("用写", "用Python写"): (
        "pair-across-a-word",
        N_("One of your pairs reaches across an English word. Make pairs within one run only."),
    ),
    ("用Python", "用 python"): (
        "joins-scripts",
        N_("One of your terms joins two scripts. A change of script separates, as a space does."),
    ),
    ("一", "茶一"): ("range-starts-late", N_("Your terms miss U+4E00, which is the first of the Chinese characters.")),
    ("\u9fff", "茶\u9fff"): (
        "range-ends-early",
        N_("Your terms miss U+9FFF, which is the last of the Chinese characters."),
    ),
}


def should_find(query: str, text: str) -> bool | None:
    """None where the task leaves it open: an empty query, or a stretch whose pairs occur but apart."""
    words, runs = WORD.findall(query.lower()), RUN.findall(query)
    needed = [piece for run in runs for piece in (*run, *map("".join, pairwise(run)))]
    if not set(words) <= set(WORD.findall(text.lower())) or not all(piece in text for piece in needed):
        return False
    return True if (words or runs) and all(run in text for run in runs) else None


def terms_of(answer: Any, text: str) -> set[str]:
    terms = call(answer, text)
    if not isinstance(terms, list | tuple | set) or not all(isinstance(term, str) for term in terms):
        raise Wrong(
            "wrong-type", _("the result is not a list of strings"), repr(terms), advice=_("Return the terms as a list.")
        )
    return set(terms)


def explain(query: str, text: str) -> tuple[str, str]:
    if rule := RULES.get((query, text)):
        return rule[0], _(rule[1])
    if mark := MARK_IN.get((query, text)):
        advice = _("Your terms do not break at {mark!r}. All white space and punctuation ends a word or a run.")
        return "misses-a-separator", advice.format(mark=mark)
    return "wrong-answer", _("Compare the two lists of terms with the task's rules.")


def describe(query: str, text: str) -> tuple[str, str]:
    return _("a search for {query!r} in {text!r}").format(query=query, text=text), ""


def slice_of(pieces: list[str], start: int, length: int) -> Case:
    return "".join(pieces[start % len(pieces) :][:length]), "".join(pieces)


@exercise.judged_by
def judge(answer: Any) -> str:
    def test(query: str, text: str) -> None:
        wanted, present = terms_of(answer, query), terms_of(answer, text)
        expected, found = should_find(query, text), bool(wanted) and wanted <= present
        if expected is not None and expected != found:
            code, advice = explain(query, text)
            terms = columns(
                [(_("terms of the query"), str(sorted(wanted))), (_("terms of the text"), str(sorted(present)))]
            )
            said = {True: _("found"), False: _("not found")}
            result = columns([(_("expected"), said[expected]), (_("got"), said[found])])
            raise Wrong(code, _("a miss") if expected else _("a false hit"), terms, result, advice=advice)

    for_all(test, [*RULES, *MARK_IN], describe=describe)  # Before the generated cases, since each has its own sentence.
    pieces = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10)
    slices = st.builds(slice_of, pieces, st.integers(0, 9), st.integers(1, 10))
    unrelated = st.tuples(st.lists(st.sampled_from(PIECES), max_size=2).map("".join), pieces.map("".join))
    prompt = "，".join(RUN.findall(message_text(recorded("dsh/dumplings.jsonl.zstd").events[4].data)))
    real = [(prompt[start : start + length], prompt) for start in range(len(prompt)) for length in (1, 2, 3, 6)]
    for_all(test, real, slices | unrelated, describe=describe, examples=120)
    return _("finds what it should and nothing else, in generated texts and in the dumpling party's")
