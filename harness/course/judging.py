"""Tools for judges: run an answer safely, and search for the smallest input that it gets wrong."""

import copy
import io
import pprint
import random
import sysconfig
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy

from harness.course.describe import describe_arguments
from harness.course.files import scratch_root
from harness.course.verdict import Status

Case = tuple[Any, ...]  # the arguments of one call
Describe = Callable[..., tuple[str, str]]  # arguments -> (a phrase such as "a log of 2 events", a listing)
SHRINK_SECONDS = 3.0
NOT_THE_LEARNERS = (
    str(Path(__file__).parents[1]),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    "<frozen ",
)

set_hypothesis_home_dir(scratch_root() / "hypothesis")  # Or it leaves a folder among the learner's files.


class Wrong(Exception):
    """Why an answer fails: one line, blocks of evidence, and a sentence on the likely mistake."""

    def __init__(self, summary: str, *details: str, advice: str = "", status: Status = "wrong") -> None:
        super().__init__(summary)
        self.summary, self.details, self.advice, self.status = summary, details, advice, status

    def on(self, phrase: str, listing: str) -> "Wrong":
        """The same failure, with the input that caused it."""
        details = filter(None, (listing, *self.details))
        return Wrong(f"{self.summary} on {phrase}", *details, advice=self.advice, status=self.status)


def versus(expected: Any, actual: Any) -> str:
    """Two values, one above the other."""
    return "\n".join(
        label + pprint.pformat(value, width=96, sort_dicts=False).replace("\n", "\n" + " " * len(label))
        for label, value in (("expected  ", expected), ("got       ", actual))
    )


def blame(error: BaseException) -> Wrong:
    """Turn an exception into a failure that points at the learner's own line."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(NOT_THE_LEARNERS)]
    where = [f"line {frame.lineno}, in {frame.name}\n    {frame.line or ''}".rstrip() for frame in own[-1:]]
    if isinstance(error, KeyboardInterrupt):
        advice = "If it seemed to run for ever, look for a loop whose condition never changes."
        return Wrong("interrupted", *where, advice=advice, status="interrupted")
    said = f"{type(error).__name__}: {error}".replace(str(scratch_root()), "…")
    if not own:
        advice = "Compare your answer's name, arguments and result with the ones that the task gives."
        return Wrong("the check could not use your answer", said, advice=advice, status="raised")
    return Wrong(f"raised {type(error).__name__}", "\n".join([*where, said]), advice=_usual(error), status="raised")


def _usual(error: BaseException) -> str:
    if "'Event' object is not subscriptable" in str(error) or "'Event' object has no attribute" in str(error):
        return "An event has the attributes `type`, `seq`, `time`, `data` and `surface_op`; only `data` is a dict."
    if "'dict' object has no attribute" in str(error):
        return 'That value is a dict: write `value["key"]`, not `value.key`.'
    if "'NoneType' object" in str(error):
        return "That value is None here. If it is a payload, test the event's type before you look inside."
    if isinstance(error, KeyError):
        return "That key is not always there. See whether this input has it, and where."
    if isinstance(error, NameError):
        return "Check the spelling, and that the cell which defines or imports that name has been run."
    return "Work out by hand what that line is given, and what it does with it."


def call(answer: Any, *arguments: Any) -> Any:
    """Call an answer on a copy of plain data. Raising, or changing the copy, is `Wrong`."""
    require_function(answer)
    given = copy.deepcopy(arguments)
    try:
        result = answer(*given)
    except (NotImplementedError, Wrong):
        raise
    except (Exception, SystemExit) as error:
        raise blame(error) from None
    if not same(arguments, given):
        advice = "Other code reads the same input afterwards. Build a new value, and leave the one you were given."
        raise Wrong("changed its input", advice=advice)
    return result


def require_function(answer: Any) -> None:
    if not callable(answer):
        advice = "Hand `check` the function itself, without calling it, and use its name for nothing else."
        raise Wrong(f"the answer should be a function, and is a {type(answer).__name__}", advice=advice)


def same(expected: Any, actual: Any) -> bool:
    """Equality in which True is not 1, and a value that refuses to be compared is just different."""
    try:
        return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)
    except (TypeError, ValueError):
        return False


def for_all(
    test: Callable[..., None],
    cases: SearchStrategy[Case],
    *,
    also: Iterable[Case] = (),
    describe: Describe = describe_arguments,
    examples: int = 100,
) -> None:
    """Run `test(*case)` on generated cases, then on those in `also`, and raise the first `Wrong`.

    Generated cases go first because a failing one can be shrunk. Put in `also` the recorded
    inputs, and a small case for each rule, so that catching a mistake never depends on luck.
    """
    outcomes: dict[str, Wrong | None] = {}
    stop: list[BaseException] = []
    deadline = float("inf")

    def fails(case: Case) -> bool:
        nonlocal deadline
        key = repr(case)
        if key not in outcomes and not stop and time.monotonic() < deadline:
            try:
                outcomes[key] = _attempt(test, case)
            except BaseException as error:  # not started, or interrupted: there is nothing to shrink
                stop.append(error)
                raise KeyboardInterrupt from None  # Hypothesis lets only this through at once.
            if outcomes[key]:
                deadline = min(deadline, time.monotonic() + SHRINK_SECONDS)
        return outcomes.get(key) is not None

    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    failing: Case | None
    try:
        try:
            failing = hypothesis.find(cases, fails, settings=settings, random=random.Random(0))
        except NoSuchExample:
            failing = next(filter(fails, also), None)
    except KeyboardInterrupt as error:
        raise (stop[0] if stop else error) from None
    if failing is not None and (wrong := outcomes[repr(failing)]):
        raise wrong.on(*describe(*failing))


def _attempt(test: Callable[..., None], case: Case) -> Wrong | None:
    with redirect_stdout(io.StringIO()) as printed:
        try:
            test(*case)
        except Wrong as wrong:
            if printed.getvalue():
                wrong.details += (f"your code printed:\n{printed.getvalue().rstrip()}",)
            return wrong
    return None


def compare(
    answer: Any,
    reference: Callable[..., Any],
    cases: SearchStrategy[Case],
    *,
    advice: str,
    suspects: Mapping[str, Callable[..., Any]] | None = None,
    also: Sequence[Case] = (),
    describe: Describe = describe_arguments,
    show: Callable[[Any], Any] = lambda value: value,
    examples: int = 100,
) -> None:
    """Require `answer` to return what `reference` does, or raise `Wrong`.

    `suspects` maps a sentence to a function that makes the mistake which it describes. A wrong
    answer gets the sentence of the suspect that it behaves like, or else `advice`.
    `show` shortens a result for display.
    """
    require_function(answer)
    tried: list[tuple[Case, Any]] = []

    def test(*case: Any) -> None:
        expected, actual = reference(*case), call(answer, *case)
        tried.append((case, actual))
        if not same(expected, actual):
            raise Wrong("the wrong answer", versus(*_shortened(expected, actual, show)))

    try:
        for_all(test, cases, also=also, describe=describe, examples=examples)
    except Wrong as wrong:
        if wrong.status == "wrong" and not wrong.advice:
            for case in also:  # A wider look at its behaviour makes for a surer diagnosis.
                with suppress(Wrong):
                    tried.append((case, call(answer, *case)))
            wrong.advice = _diagnose(tried, reference, suspects or {}) or advice
        raise


def _shortened(expected: Any, actual: Any, show: Callable[[Any], Any]) -> tuple[Any, Any]:
    with suppress(Exception):  # The answer may have any shape at all.
        if not same(show(expected), show(actual)):
            return show(expected), show(actual)
    return expected, actual


def _diagnose(
    tried: list[tuple[Case, Any]], reference: Callable[..., Any], suspects: Mapping[str, Callable[..., Any]]
) -> str | None:
    def agrees(function: Callable[..., Any], case: Case, actual: Any) -> bool:
        try:
            return same(function(*copy.deepcopy(case)), actual)
        except Exception:
            return False

    if all(actual is None for _, actual in tried):
        return "Your function returns None every time. Is a `return` missing?"
    misses = [(case, actual) for case, actual in tried if not agrees(reference, case, actual)]
    sample = [*tried[:20], *tried[-20:], *misses[-10:]]
    for sentence, suspect in suspects.items():
        if all(agrees(suspect, case, actual) for case, actual in sample):
            return f"Likely mistake: {sentence}"
    case, actual = min(misses, key=lambda miss: len(repr(miss[0])))
    expected = reference(*case)
    if expected is not None and actual is not None and not isinstance(actual, type(expected)):
        return f"The task asks for a {type(expected).__name__}, and this is a {type(actual).__name__}."
    # With two mistakes at once no suspect fits everywhere, but one may explain the smallest miss.
    fits = {
        sentence: sum(agrees(suspect, *pair) for pair in sample)
        for sentence, suspect in suspects.items()
        if agrees(suspect, case, actual)
    }
    best = [sentence for sentence, fit in fits.items() if fit == max(fits.values())]
    return f"Possible mistake: {best[0]}" if len(best) == 1 else None
