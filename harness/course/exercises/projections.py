"""Lesson 2: projections and queries. The judges are in the modules whose names start like this one's."""

from harness.course.exercises.projections_queries import judge_find_shadowed, judge_fold_surface
from harness.course.exercises.projections_resume import judge_resume_fold
from harness.course.exercises.projections_terms import judge_search_terms
from harness.course.exercises.projections_usage import judge_token_usage
from harness.course.syllabus import Lesson, Option

LESSON = Lesson("02_projections", "Projections and queries", minutes=60)

LESSON.exercise(
    "token_usage",
    hints=[
        'Begin with the events that change nothing: `return state` unless the type is `"assistant/message"` '
        'and `"usage"` is in its data.',
        'A model that has not replied yet has no entry: `state.get(model, {"input": 0, "output": 0})`.',
        "Make a new inner dict with the two sums, and then a new outer one: `{**state, model: totals}`. "
        "`dict(state)` is not enough by itself, because the copy shares its inner dicts with the original.",
    ],
)(judge_token_usage)
LESSON.exercise(
    "resume_fold",
    hints=[
        "First decide where to start: with the row's state and watermark, or with `unit.init()` and a watermark of -1. "
        "After that, one loop serves both.",
        "The last seq of the log is `len(events) - 1`. A watermark equal to it is fine. A larger one is ahead.",
        "The event at the watermark is in the state already, so the tail is `events[seq + 1 :]`.",
    ],
)(judge_resume_fold)
LESSON.exercise(
    "fold_surface",
    hints=[
        "Keep two things as you go: the dict of states, and the surface as a list of seqs, as in lesson 0.",
        "Every event with a `surface_op` starts as current, a replacement too. Only a later replacement changes that.",
        "Find `start` and `end` with `surface.index`. Mark each seq in `surface[first : last + 1]` as shadowed, "
        "and then put the new seq in their place.",
    ],
)(judge_fold_surface)
LESSON.exercise(
    "find_shadowed",
    hints=[
        '`index.search(text, surface="shadowed")` does the filtering. Its `.hits` is only one page.',
        "Ask again with `offset` set to the number of hits that you have so far, until a page comes back empty.",
        "Collect `(hit.session_id, hit.seq)` from every page. Hits come best first, so sort at the end.",
    ],
)(judge_find_shadowed)
LESSON.exercise(
    "search_terms",
    stretch=True,
    hints=[
        'Treat the two scripts separately. `re.findall("[a-z0-9]+", text.lower())` gives the words, '
        'and `re.findall("[\\u4e00-\\u9fff]+", text)` the runs of Chinese.',
        "For 茶 to find 绿茶, each character must be a term. What else must be one, for 奶牛 to miss 牛奶?",
        "Add each pair of neighbours within a run: `run[i : i + 2]`.",
    ],
)(judge_search_terms)

LESSON.question(
    "impure_unit",
    "A unit's `apply` stores `time.time()` whenever a turn ends, as the time of last use. What goes wrong?",
    Option("Nothing: a float is JSON.", "It is JSON, but the state must also depend on the events and nothing else."),
    Option(
        "The value depends on when the log was folded.",
        "A refold next week says next week, while a cached row says today. `event.time` is the same every time.",
        right=True,
    ),
    Option(
        "The registry refuses the unit.",
        "It cannot see inside a function. Purity is a promise that the unit's author makes.",
    ),
)
LESSON.question(
    "cache_ahead",
    "A log is restored from a backup and now ends at seq 90. Its cached row has the watermark 140. What should happen?",
    Option(
        "Use the row: it knows more than the log.",
        "It would show things that the session, once resumed, knows nothing about. The log is the truth.",
    ),
    Option(
        "Undo events 91 to 140 in the row.",
        "Those events are gone, and a fold cannot in general be run backwards.",
    ),
    Option(
        "Drop the row, and fold from seq 0.",
        "A row is only a short cut. When in doubt, taking the long way costs nothing but time.",
        right=True,
    ),
)
LESSON.question(
    "deleted_index",
    "A user pasted a password, and a compaction has since shadowed it. They delete the search index. "
    "What does the next search for the password find?",
    Option(
        "The message, marked as shadowed.",
        "The index is built again from the log, and the log still holds every word.",
        right=True,
    ),
    Option("Nothing: the index is gone.", "The index is derived. The next search builds another."),
    Option(
        "Nothing: shadowed events are not indexed.",
        "They are. Shadowed means out of the model's view, and not out of the log.",
    ),
)
LESSON.question(
    "which_mechanism",
    "A status bar must show how many tool calls of the running session have failed. What should supply the number?",
    Option(
        "A search for the word error, after each event.",
        "It would count messages that only mention errors, and do a search's work for every chunk.",
    ),
    Option(
        "A unit in the registry.",
        "The question is known in advance and is about one session, so each event costs one call of `apply`.",
        right=True,
    ),
    Option(
        "A counter that the tool runner adds to.",
        "It would start from 0 after a resume or a fork. A unit gets the history for nothing.",
    ),
)
