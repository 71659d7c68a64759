"""What a lesson imports: checks, hints and questions, and ways to look at logs."""

from harness.course.checking import check, hint, quiz, solution
from harness.course.exercises import EXERCISES
from harness.course.files import sample, sample_root, scratch
from harness.course.showing import events_table, expecting, messages_table, show_source, view_log

__all__ = [
    "EXERCISES",
    "check",
    "events_table",
    "expecting",
    "hint",
    "messages_table",
    "quiz",
    "sample",
    "sample_root",
    "scratch",
    "show_source",
    "solution",
    "view_log",
]
