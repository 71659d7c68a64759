"""Answers that the checks must judge correctly: one module a lesson.

`@right("id")` marks a correct answer that is written differently from the solution.
`@wrong("id", "reason")` marks a plausible wrong one, written without a look at the exercise's own mistakes. The reason
is the name of the mistake that it must be told of or, if it must be told of none, the code of its failure.
For an answer that is a value, call them: `wrong("id", "reason")(value)`.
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


def wrong(exercise_id, reason):
    def register(answer):
        WRONG[exercise_id].append((answer, reason))
        return answer

    return register


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
