"""The parts of a lesson that are code: its exercises and its self-check questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

Judge = Callable[[Any], str]


@dataclass(frozen=True)
class Exercise:
    id: str
    lesson: str
    hints: tuple[str, ...]
    judge: Judge  # raises `Wrong`, or returns a sentence on what the answer got through
    stretch: bool


@dataclass(frozen=True)
class Option:
    text: str
    why: str
    right: bool = False


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    options: tuple[Option, ...]


@dataclass
class Lesson:
    name: str  # the notebook's file name, without .ipynb
    title: str
    minutes: int
    exercises: list[Exercise] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    @property
    def number(self) -> int:
        return int(self.name[:2])

    def exercise(self, id: str, *, hints: Sequence[str], stretch: bool = False) -> Callable[[Judge], Judge]:
        """Register the decorated function as the judge of an exercise."""
        if not 1 <= len(hints) <= 3:
            raise ValueError(f"exercise {id} has {len(hints)} hints: give it one to three")

        def register(judge: Judge) -> Judge:
            self.exercises.append(Exercise(id, self.name, tuple(hints), judge, stretch))
            return judge

        return register

    def question(self, id: str, text: str, *options: Option) -> None:
        if sum(option.right for option in options) != 1:
            raise ValueError(f"question {id} needs exactly one option with right=True")
        self.questions.append(Question(id, text, options))
