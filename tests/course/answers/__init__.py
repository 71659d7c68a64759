"""Answers that the checks must judge correctly: one module a lesson.

`@right("id")` marks a correct answer that is written differently from the solution.
`@wrong("id", "words")` marks a plausible mistake, and words that its verdict must contain.
For an answer that is a value, call them: `wrong("id", "words")(value)`.
"""

import importlib
import pkgutil
from collections import defaultdict

RIGHT = defaultdict(list)
WRONG = defaultdict(list)


def right(exercise_id):
    def register(answer):
        RIGHT[exercise_id].append(answer)
        return answer

    return register


def wrong(exercise_id, says):
    def register(answer):
        WRONG[exercise_id].append((answer, says))
        return answer

    return register


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
