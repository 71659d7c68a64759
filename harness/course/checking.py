"""The four calls that answer a learner: check, hint, quiz and solution."""

import difflib
import io
import os
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Any, TypeVar

from harness.course.cards import Block, Card
from harness.course.exercises import EXERCISES, QUESTIONS
from harness.course.judging import Wrong, blame
from harness.course.syllabus import Exercise
from harness.course.verdict import LEDGER, STRICT, Status, Verdict, record
from harness.visible import shorten

T = TypeVar("T")
LETTERS = "abcdefgh"
_hints_asked: Counter[str] = Counter()
_raised_for: set[str] = set()


class UnsolvedError(AssertionError):
    """Raised by `check` under pytest only, never in Jupyter."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]  # IPython shows this in place of a traceback through the course's code.


def check(exercise_id: str, answer: Any) -> Verdict:
    """Try an answer on recorded and generated inputs. The verdict shows itself, and has `.passed`."""
    exercise = _look_up(EXERCISES, exercise_id, "exercise")
    verdict = judge(exercise, answer)
    if ledger := os.environ.get(LEDGER):
        record(verdict, ledger)
    strict = os.environ.get(STRICT)
    must_pass = strict == "all" or (strict == "core" and not exercise.stretch)
    if must_pass and not verdict.passed and exercise_id not in _raised_for:
        _raised_for.add(exercise_id)  # A copied check cell is not a second unsolved exercise.
        raise UnsolvedError(repr(verdict))
    return verdict


def judge(exercise: Exercise, answer: Any) -> Verdict:
    try:
        if answer is ...:
            raise NotImplementedError
        with redirect_stdout(io.StringIO()):  # An answer's prints would otherwise repeat for every input.
            return Verdict(exercise.id, "passed", exercise.judge(answer))
    except NotImplementedError:
        advice = "Write your answer in the cell above, run that cell, then run this one again."
        return Verdict(exercise.id, "not started", "not started", advice=advice)
    except Wrong as error:
        wrong = error
    except KeyboardInterrupt as error:
        if "ipykernel" not in sys.modules:
            raise  # Outside a notebook, Ctrl-C is meant for the whole program.
        wrong = blame(error)
    except (Exception, SystemExit) as error:
        wrong = blame(error)
    status: Status = wrong.status
    details = tuple("\n".join(shorten(line, 400) for line in part.split("\n")[:40]) for part in wrong.details)
    return Verdict(exercise.id, status, shorten(wrong.summary, 400), details, shorten(wrong.advice, 800))


def judge_in_kernel(exercise_id: str, ledger: str) -> None:
    """For marking: judge what the notebook that just ran has bound to an exercise's name, if anything."""
    names = vars(sys.modules["__main__"])
    if exercise_id in names:
        record(judge(EXERCISES[exercise_id], names[exercise_id]), ledger)


def hint(exercise_id: str, step: int | None = None) -> Card:
    """Show one more hint each time it is asked, or the hints up to `step`."""
    hints = _look_up(EXERCISES, exercise_id, "exercise").hints
    if step is None:
        _hints_asked[exercise_id] += 1
        step = min(_hints_asked[exercise_id], len(hints))
    if not 1 <= step <= len(hints):
        raise ValueError(f"{exercise_id} has hints 1 to {len(hints)}, not {step}")
    shown = [f"{number}. {text}" for number, text in enumerate(hints[:step], 1)]
    more = "Run this again for the next." if step < len(hints) else f'`solution("{exercise_id}")` shows ours.'
    return Card("neutral", f"{exercise_id}: hint {step} of {len(hints)}", (*shown, more))


def solution(exercise_id: str) -> Card:
    """Show our answer, and why it is written that way."""
    from harness.course.sources import read_source

    exercise = _look_up(EXERCISES, exercise_id, "exercise")
    answer = read_source(exercise.lesson).answers[exercise_id]
    paragraphs = [" ".join(paragraph.split()) for paragraph in answer.explanation.split("\n\n")]
    parts = (Block(answer.solution), *(paragraph.replace("**", "") for paragraph in paragraphs))
    return Card("neutral", f"{exercise_id}: one solution", parts)


def quiz(question_id: str, choice: str = "?") -> Card:
    """Ask a self-check question; given a letter, say whether it is right and why."""
    question = _look_up(QUESTIONS, question_id, "question")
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


def _look_up(table: Mapping[str, T], key: str, kind: str) -> T:
    if not isinstance(key, str):
        raise TypeError(f"give the {kind}'s name in quotes first, not a {type(key).__name__}")
    if key not in table:
        near = difflib.get_close_matches(key, table, n=1)
        raise ValueError(f"there is no {kind} {key!r}" + (f": did you mean {near[0]!r}?" if near else ""))
    return table[key]
