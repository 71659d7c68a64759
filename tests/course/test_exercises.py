"""The course tests itself: starters fail, right answers pass, and plausible wrong ones are told why."""

import ast
import functools

import pytest

from harness.course import EXERCISES, check
from harness.course.exercises import LESSONS
from harness.course.sources import read_source
from tests.course.answers import RIGHT, WRONG

source_of = functools.cache(read_source)


def run_answer_cell(exercise_id, edition):
    """An answer cell may rely on the lesson's earlier imports, and on nothing else."""
    source = source_of(EXERCISES[exercise_id].lesson)
    answer = source.answers[exercise_id]
    earlier = [cell.source for cell in source.learner.cells[: answer.cell] if cell.cell_type == "code"]
    imports = [
        node for text in earlier for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    namespace = {"__name__": "__main__"}
    exec(compile(ast.Module(imports, []), "<imports>", "exec"), namespace)
    exec(compile(getattr(answer, edition), "<answer cell>", "exec"), namespace)
    return namespace[exercise_id]


@pytest.mark.parametrize("exercise_id", EXERCISES)
def test_the_starter_is_not_started(exercise_id):
    assert check(exercise_id, run_answer_cell(exercise_id, "starter")).status == "not started"


@pytest.mark.parametrize("exercise_id", EXERCISES)
def test_the_solution_passes(exercise_id):
    verdict = check(exercise_id, run_answer_cell(exercise_id, "solution"))
    assert verdict.passed, verdict


@pytest.mark.parametrize("exercise_id", EXERCISES)
def test_there_are_enough_answers_to_trust_the_check(exercise_id):
    assert len(RIGHT[exercise_id]) >= 1
    assert len(WRONG[exercise_id]) >= 3


def cases(table):
    return [pytest.param(key, item, id=f"{key}-{n}") for key, items in table.items() for n, item in enumerate(items)]


@pytest.mark.parametrize(("exercise_id", "answer"), cases(RIGHT))
def test_another_right_answer_passes(exercise_id, answer):
    verdict = check(exercise_id, answer)
    assert verdict.passed, verdict


@pytest.mark.parametrize(("exercise_id", "mistake"), cases(WRONG))
def test_a_wrong_answer_is_told_why(exercise_id, mistake):
    answer, says = mistake
    verdict = check(exercise_id, answer)
    assert verdict.status in ("wrong", "raised"), verdict
    assert verdict.advice
    assert says in repr(verdict)


@pytest.mark.parametrize("exercise_id", EXERCISES)
@pytest.mark.parametrize("nonsense", [None, 42, lambda *args, **kwargs: None], ids=["none", "number", "no-op"])
def test_nonsense_fails_without_raising(exercise_id, nonsense):
    assert not check(exercise_id, nonsense).passed


def test_ids_are_unique():
    for kind in ("exercises", "questions"):
        ids = [item.id for lesson in LESSONS.values() for item in getattr(lesson, kind)]
        assert len(ids) == len(set(ids))
