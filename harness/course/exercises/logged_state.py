"""Lesson 3: logged state. Its judges are in the `logged_state_*` modules beside this one."""

from harness.course.exercises import logged_state_folds as folds
from harness.course.exercises.logged_state_mute import judge_mute_preference
from harness.course.exercises.logged_state_storage import judge_domain_put, judge_spill_preview
from harness.course.syllabus import Lesson, Option

LESSON = Lesson("03_logged_state", "Logged state", minutes=90)

LESSON.exercise(
    "fold_plan_mode",
    hints=[
        "What is the answer for an empty log? Start a variable there, and walk the events in order.",
        'Only an event with `event.type == "plan/mode"` changes the variable. Do not stop at the first.',
        'At each such event, set the variable to `event.data["active"]`. Return it after the loop.',
    ],
)(folds.judge_fold_plan_mode)

LESSON.exercise(
    "fold_session_title",
    hints=[
        "This has the same shape as `fold_plan_mode`. What differs is the type, the key and the starting value.",
        "You need not look at `source`. If a title was logged, its writer had already decided that it should win.",
        'Start from `None`. At each `session/title`, keep `event.data["title"]`.',
    ],
)(folds.judge_fold_session_title)

LESSON.exercise(
    "find_log_only",
    hints=[
        "Put the three types in a tuple, and test each event's type with `in`.",
        "Here the first event of a type wins, so add to your dict only if that type is not yet a key.",
        "`found.setdefault(event.type, (event.seq, event.surface_op))` does both at once.",
    ],
)(folds.judge_find_log_only)

LESSON.exercise(
    "fold_todos",
    hints=[
        "Two types of event change this state. One of them is not about todos at all.",
        "`None` and `[]` are different answers, so take care with `or` and with `if todos:`.",
        'Start from `None`. At `todo/write` keep `event.data["todos"]`, and at `turn/start` go back to `None`.',
    ],
)(folds.judge_fold_todos)

LESSON.exercise(
    "fold_goal",
    stretch=True,
    hints=[
        "Keep two variables, the goal and the rounds. Three kinds of event change them.",
        'A tombstone has no `"goal"` key, so look at `event.data["operation"]` first.',
        'Every `user/message` has `event.data["source"]["kind"]`. If it is `"goal"`, the source has a `"round"`.',
    ],
)(folds.judge_fold_goal)

LESSON.exercise(
    "mute_preference",
    hints=[
        "`is_muted` is `fold_plan_mode` again, over `self.session.events`, with your own type and key.",
        "The waiting request has three values: `True`, `False` and none. Test it with `is not None`.",
        'In `commit`: `self.session.append(your_type, {"muted": self.waiting}, ignorable=True)`, '
        "and then forget the request.",
    ],
)(judge_mute_preference)

LESSON.exercise(
    "domain_put",
    stretch=True,
    hints=[
        "Which of the three actions can fail in a way that should cancel the other two?",
        "An exception skips the lines after it. In the right order, you need no `try` and no undo.",
        "A subscriber will read `memory`, so announcing comes last.",
    ],
)(judge_domain_put)

LESSON.exercise(
    "spill_preview",
    stretch=True,
    hints=[
        "Encode the text once, and do all your measuring and cutting on the bytes.",
        '`piece.decode("utf-8", errors="ignore")` drops a cut character at either end. Decode each end by itself.',
        "The tail's share is `room // 2`, which may be 0. Slice with `data[len(data) - share :]`.",
    ],
)(judge_spill_preview)

LESSON.question(
    "fork_inherits",
    "Plan mode is switched on at seq 34 and off at seq 55. What code gives a fork at seq 36 the right mode?",
    Option(
        "Code in `fork` that copies the parent's current mode.",
        "That is the mode at the end of the parent's log. The fork needs the mode as it was at seq 36.",
    ),
    Option(
        "No extra code: the fold is enough.",
        "The fork has the event at seq 34 and not the one at seq 55, so the same fold says that it is on.",
        right=True,
    ),
    Option(
        "Code that appends a fresh `plan/mode` to the fork.",
        "It would do no harm, and no good: the event at seq 34 came along with the rest.",
    ),
)
LESSON.question(
    "finishing_a_todo",
    "The agent finishes the second of its three todos. What does it log?",
    Option("That item's id and its new status.", "An item has no id. It has only its content and its status."),
    Option("The two items that are left.", "That would be a new list of two. A finished item stays, as `completed`."),
    Option(
        "All three items, with the second marked `completed`.",
        "Each write is the whole list, so the fold needs only the last one.",
        right=True,
    ),
)
LESSON.question(
    "when_to_ignore",
    "A plugin logs `files/locked`: from now on, no tool may touch these files. Should that event be ignorable?",
    Option(
        "No: a reader that lacks the plugin ought to refuse the log.",
        "Such a reader would carry on, and touch the files. Here a refusal is the safe outcome.",
        right=True,
    ),
    Option(
        "Yes: a plugin's events should always be.",
        "The flag is a promise that it is safe to carry on without understanding the event. Here it is not.",
    ),
    Option(
        "It makes no difference, since the event is log-only.",
        "Log-only is about what the model sees. Ignorable is about whether a reader may open the log.",
    ),
)
LESSON.question(
    "where_it_belongs",
    "A user picks a language for all of their sessions, old and new. Where should it be kept?",
    Option(
        "In an event, in the session where they picked it.",
        "No other session would see it, and a fork from before that event would lose it.",
    ),
    Option(
        "In a storage domain.", "It belongs to no one session, and should not go back in time with a fork.", right=True
    ),
    Option("In the telemetry.", "Telemetry may be off, may drop records, and is never read back."),
)
