"""Every module here that defines `LESSON` holds one lesson's judges, hints and questions."""

import importlib
import pkgutil

from harness.course.syllabus import Exercise, Lesson, Question

_modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
_lessons: list[Lesson] = [module.LESSON for module in _modules if hasattr(module, "LESSON")]

LESSONS: dict[str, Lesson] = {lesson.name: lesson for lesson in sorted(_lessons, key=lambda it: it.name)}
EXERCISES: dict[str, Exercise] = {it.id: it for lesson in LESSONS.values() for it in lesson.exercises}
QUESTIONS: dict[str, Question] = {it.id: it for lesson in LESSONS.values() for it in lesson.questions}


def find_lesson(wanted: str) -> Lesson:
    """A lesson by its number, its name or its file's name."""
    for lesson in LESSONS.values():
        if wanted.removesuffix(".ipynb") in (lesson.name, lesson.name[:2], str(lesson.number)):
            return lesson
    raise ValueError(f"there is no lesson {wanted!r}: choose a number from 0 to {len(LESSONS) - 1}")
