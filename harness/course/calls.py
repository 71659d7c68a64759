"""The calls that answer a learner: check, hint, quiz, solution and starter."""

import difflib
import os
from collections import Counter
from collections.abc import Collection
from typing import Any

from harness.course import syllabus
from harness.course.judge.verdict import LEDGER, STRICT, Verdict, record
from harness.course.show.cards import Block, Card
from harness.course.verdicts import judge
from harness.i18n import _

LETTERS = "abcdefgh"
_hints_asked: Counter[str] = Counter()
_raised_for: set[str] = set()


class UnsolvedError(AssertionError):
    """Raised by `check` under pytest only, never in Jupyter."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]  # IPython shows this in place of a traceback through the course's code.


def check(exercise_id: str, answer: Any) -> Verdict:
    """Try an answer on recorded and generated inputs. The verdict shows itself, and has `.passed`."""
    _require(exercise_id, syllabus.LESSON_OF, "exercise")
    verdict = judge(exercise_id, answer)
    if ledger := os.environ.get(LEDGER):
        record(verdict, ledger)
    strict = os.environ.get(STRICT)
    must_pass = strict == "all" or (strict == "core" and exercise_id in syllabus.LESSON_OF[exercise_id].core_ids)
    if must_pass and not verdict.passed and exercise_id not in _raised_for:
        _raised_for.add(exercise_id)  # A copied check cell is not a second unsolved exercise.
        raise UnsolvedError(repr(verdict))
    return verdict


def hint(exercise_id: str, step: int | None = None) -> Card:
    """Show one more hint each time it is asked, or the hints up to `step`."""
    _require(exercise_id, syllabus.LESSON_OF, "exercise")
    hints = syllabus.exercise(exercise_id).hints
    if step is None:
        _hints_asked[exercise_id] += 1
        step = min(_hints_asked[exercise_id], len(hints))
    if not 1 <= step <= len(hints):
        raise ValueError(f"{exercise_id} has hints 1 to {len(hints)}, not {step}")
    shown = [f"{number}. {_(text)}" for number, text in enumerate(hints[:step], 1)]
    more = "Run this again for the next." if step < len(hints) else f'`solution("{exercise_id}")` shows ours.'
    return Card("neutral", f"{exercise_id}: hint {step} of {len(hints)}", (*shown, more))


def solution(exercise_id: str) -> Card:
    """Show our answer, and why it is written that way."""
    from harness.course.publish.sources import answer_to

    answer = answer_to(exercise_id)
    paragraphs = [" ".join(paragraph.split()) for paragraph in answer.explanation.split("\n\n")]
    parts = (Block(answer.solution), *(paragraph.replace("**", "") for paragraph in paragraphs))
    return Card("neutral", f"{exercise_id}: one solution", parts)


def starter(exercise_id: str) -> Card:
    """Show an exercise's cell as it was before you changed it."""
    from harness.course.publish.sources import answer_to

    return Card("neutral", f"{exercise_id}: the starter", (Block(answer_to(exercise_id).starter),))


def quiz(question_id: str, choice: str = "?") -> Card:
    """Ask a self-check question; given a letter, say whether it is right and why."""
    _require(question_id, syllabus.all_questions(), "question")
    question = syllabus.all_questions()[question_id]
    options = dict(zip(LETTERS, question.options, strict=False))
    letter = str(choice).strip(" ().").lower()
    listed = [f"({key}) {option.text}" for key, option in options.items()]
    if letter not in options:
        ask = f"Put your letter, a to {LETTERS[len(options) - 1]}, in place of `{choice}` and run the cell again."
        return Card("neutral", question.text, (*listed, ask))
    if not options[letter].right:
        return Card("wrong", question.text, (*listed, f"Not ({letter}). {options[letter].why} Try another."))
    explained = [
        f"{line} {'✓' if option.right else '✗'} {option.why}"
        for line, option in zip(listed, question.options, strict=True)
    ]
    return Card("right", question.text, (f"Yes: ({letter}).", *explained))


def _require(key: str, known: Collection[str], kind: str) -> None:
    if key not in known:
        near = difflib.get_close_matches(key, known, n=1)
        raise ValueError(f"there is no {kind} {key!r}" + (f": did you mean {near[0]!r}?" if near else ""))
