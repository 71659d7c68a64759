"""What a lesson imports: checks, hints and questions, and ways to look at logs."""

from typing import Any

from IPython.core.getipython import get_ipython

from harness.course import in_notebook, old_paths, syllabus
from harness.course.calls import check, hint, quiz, solution, starter
from harness.course.files import sample, sample_root, scratch
from harness.course.judge import Exercise
from harness.course.show.views import events_table, expecting, messages_table, show_source, view_log
from harness.i18n import use_language
from harness.replay import replay

__all__ = [
    "EXERCISES",
    "check",
    "events_table",
    "expecting",
    "hint",
    "messages_table",
    "quiz",
    "replay",
    "sample",
    "sample_root",
    "scratch",
    "show_source",
    "solution",
    "starter",
    "use_language",
    "view_log",
]
EXERCISES: dict[str, Exercise]  # made when it is first asked for, since that imports every judge

old_paths.install()
if hasattr(get_ipython(), "kernel"):
    in_notebook.set_up(get_ipython())


def __getattr__(name: str) -> Any:
    if name == "EXERCISES":
        return syllabus.all_exercises()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
