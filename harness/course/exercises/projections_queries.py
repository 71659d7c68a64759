"""The judges of `fold_surface` and `find_shadowed`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from hypothesis import strategies as st

from harness.course import generate as g
from harness.course.describe import LISTED, list_events
from harness.course.files import recorded
from harness.course.judging import Wrong, compare, require_function
from harness.projections import Corpus, SearchIndex, fold_surface
from harness.projections.search import LARGEST_PAGE, Hit, Results
from harness.session import Event, Session, SessionStore, user_message

Logs = dict[str, list[Event]]
Victims = Callable[[list[int], Event], Any]  # (the surface, a replacement) -> the seqs to call shadowed
MOST_SEARCHES = 2000
MOST_HITS = 1005  # more than a guess at enough pages is likely to cover


def _stretch(surface: list[int], event: Event) -> list[int]:
    return surface[surface.index(event.surface_op["start"]) : surface.index(event.surface_op["end"]) + 1]


def _classify(victims: Victims) -> Callable[[list[Event]], dict[int, str]]:
    def classify(events: list[Event]) -> dict[int, str]:
        states, surface = {}, list[int]()
        for event in events:
            states[event.seq] = "current" if event.surface_op else "log-only"
            if event.surface_op == "append":
                surface.append(event.seq)
            elif event.surface_op:
                states |= dict.fromkeys(victims(surface, event), "shadowed")
                first = surface.index(event.surface_op["start"])
                surface[first : first + len(_stretch(surface, event))] = [event.seq]
        return states

    return classify


def _slipping(stretch: Callable[[int, int], slice], gap: int | None = None) -> Callable[[list[Event]], dict[int, str]]:
    """A fold whose surface goes wrong: it takes out `stretch(first, last)`, and puts the replacement at `gap`."""

    def classify(events: list[Event]) -> dict[int, str]:
        surface = list[int]()
        for event in events:
            if event.surface_op == "append":
                surface.append(event.seq)
            elif move := event.surface_op:
                taken = stretch(surface.index(move["start"]), surface.index(move["end"]))
                del surface[taken]
                surface.insert(taken.start if gap is None else gap, event.seq)
        states = {event.seq: "shadowed" if event.surface_op else "log-only" for event in events}
        return states | dict.fromkeys(surface, "current")

    return classify


def _between(event: Event) -> range:
    return range(event.surface_op["start"], event.surface_op["end"] + 1)


def _relabel(state: str, chosen: Callable[[Event], Any]) -> Callable[[list[Event]], dict[int, Any]]:
    return lambda events: fold_surface(events) | {event.seq: state for event in events if chosen(event)}


SURFACE_SUSPECTS: dict[str, Callable[[list[Event]], Any]] = {
    "Your answer shadows nothing. A replacement changes the state of the events that it takes out.": _classify(
        lambda surface, event: ()
    ),
    "Your answer leaves the event at `end` current. The stretch includes both of its ends.": _classify(
        lambda surface, event: _stretch(surface, event)[:-1]
    ),
    "Your stretch stops one short, so the event at `end` stays on the surface. Both ends are included.": _slipping(
        slice
    ),
    "Your stretch begins at the front of the surface. What stands before `start` stays current.": _slipping(
        lambda first, last: slice(0, last + 1)
    ),
    "Your answer puts a replacement at the front of the surface. It belongs in the gap that it made.": _slipping(
        lambda first, last: slice(first, last + 1), gap=0
    ),
    "Your answer shadows every seq from `start` to `end`. Only events on the surface can be, and by position.": (
        _classify(lambda surface, event: _between(event))
    ),
    "Your answer compares seqs as numbers, or puts a replacement at the end of the surface. A replacement stands "
    "in the gap that it made, so the surface is no longer sorted: go by position.": (
        _classify(lambda surface, event: [seq for seq in surface if seq in _between(event)])
    ),
    "Your answer shadows all that a replacement cites. It may cite more than it removes: go by `start` and `end`.": (
        _classify(lambda surface, event: event.source_event_seqs)
    ),
    "Your answer shadows all the messages that a replacement cites. It may cite some that it leaves in view.": (
        _classify(lambda surface, event: set(surface) & set(event.source_event_seqs or ()))
    ),
    "Your answer keeps a replacement current for ever. A second compaction can shadow the first one's summary.": (
        _relabel("current", lambda event: isinstance(event.surface_op, dict))
    ),
    "Your answer calls a replacement log-only. It is on the surface, in the gap that it made.": _relabel(
        "log-only", lambda event: isinstance(event.surface_op, dict)
    ),
    "Your answer calls an empty reply log-only. It is not sent, but it does hold a place on the surface.": _relabel(
        "log-only", lambda event: event.type == "assistant/message" and not event.data["message"]["content"]
    ),
    "Your answer leaves out the log-only events. Every seq needs an entry.": lambda events: {
        seq: state for seq, state in fold_surface(events).items() if state != "log-only"
    },
    'Your answer misspells a state: "log-only" has a hyphen.': _relabel("log_only", lambda event: not event.surface_op),
}


def judge_fold_surface(answer: Any) -> str:
    small = [
        g.play(g.turn, g.ask, (g.reply, 1), g.tool_result, g.stranger),
        g.play(g.ask, g.chunk, g.reply, (g.compact, 4)),  # a log-only event lies within the stretch
        g.play(g.ask, g.compact, g.compact),
        g.play(g.ask, g.reply, g.compact, (g.compact, 4)),  # its start is a larger seq than its end
        g.play(g.turn, g.ask, g.reply, g.ask, (g.compact, 40)),  # it cites more than it removes
        g.play(g.ask, g.reply, g.ask, (g.compact, 1), (g.compact, 24), g.clock_jump, g.ask),
        g.play(g.ask, g.reply, g.ask, g.compact, g.ask, (g.compact, 9)),  # a summary's seq lies within the numbers
        g.play(g.tool_result, g.ask, g.prune, (g.compact, 13), (g.compact, 6)),
    ]
    compare(
        answer,
        fold_surface,
        st.tuples(g.logs((*g.CONVERSATION, g.compact, *g.BACKGROUND))),
        also=[(log,) for log in (*small, recorded("dsh/shed-compacted.jsonl").events)],
        suspects=SURFACE_SUSPECTS,
        advice="Play these events by hand, and write down the surface after each. Whatever leaves it is shadowed. "
        "Check the spelling of the three states too.",
    )
    return "right on generated logs with several compactions, and on the shed's"


def mention(log: g.Draft, n: int) -> None:
    text = ["the rake", "a hoe and a Rake", "the brake", "我喜欢喝绿茶"][n % 4]
    log.add("user/message", user_message(text, message_id=f"m{log.seq}"), surface_op="append")


def call_about(log: g.Draft, n: int) -> None:
    log.add("tool/call", {"name": "fetch", "arguments": '{"what": "rake"}'})


def compact_all(log: g.Draft, n: int) -> None:
    seqs = list(log.surface.current)
    message = user_message("summary: rake", message_id=f"m{log.seq}")
    move = {"op": "replace", "start": seqs[0], "end": seqs[-1]}
    log.add("user/message", message, surface_op=move, source_event_seqs=seqs)


class _Index(SearchIndex):
    """A real index over made-up sessions, which gives up on an answer that never stops asking."""

    def __init__(self, logs: Logs) -> None:
        store = SessionStore()
        for session_id, events in logs.items():
            store.add(Session(session_id, events))
        super().__init__(Corpus(store))
        self._found: dict[str, Results] = {}
        self._searches = 0

    def search(self, text: str, *, limit: int = 20, offset: int = 0, **options: Any) -> Results:
        self._searches += 1
        if self._searches > MOST_SEARCHES:
            advice = "Your loop does not reach the end. Move `offset` on after each page, and stop at an empty one."
            raise Wrong(f"still searching after {MOST_SEARCHES:,} pages", advice=advice)
        if not (isinstance(limit, int) and isinstance(offset, int) and 1 <= limit <= LARGEST_PAGE and offset >= 0):
            return super().search(text, limit=limit, offset=offset, **options)  # It says what is wrong.
        if (key := repr((text, options))) not in self._found:  # Read once, so that small pages are no slower.
            found = self._found[key] = super().search(text, limit=LARGEST_PAGE, **options)
            for start in range(LARGEST_PAGE, found.total, LARGEST_PAGE):
                found.hits.extend(super().search(text, limit=LARGEST_PAGE, offset=start, **options).hits)
        return replace(self._found[key], hits=self._found[key].hits[offset : offset + limit])


def _hits(logs: Logs, text: str, surface: str | None = "shadowed") -> list[Hit]:
    index, hits = _Index(logs), list[Hit]()
    while True:
        page = index.search(text, surface=surface, limit=100, offset=len(hits))
        hits += page.hits
        if len(hits) >= page.total:
            return hits


def _places(hits: list[Hit], *states: str) -> list[tuple[str, int]]:
    return sorted((hit.session_id, hit.seq) for hit in hits if not states or hit.surface in states)


def _first_page(size: int, surface: str | None) -> Callable[[Logs, str], Any]:
    return lambda logs, text: _places(_hits(logs, text, surface)[:size], "shadowed")


FIND_SUSPECTS: dict[str, Callable[[Logs, str], Any]] = {
    "Your answer has every hit, whatever its state. Keep the shadowed ones.": lambda logs, text: _places(
        _hits(logs, text, None)
    ),
    "Your answer has log-only hits too. The model never saw those, so it has not lost them.": lambda logs, text: (
        _places(_hits(logs, text, None), "shadowed", "log-only")
    ),
    "Your hits are still in the index's order, best first. Sort them.": lambda logs, text: [
        (hit.session_id, hit.seq) for hit in _hits(logs, text)
    ],
    "Your answer has only seqs. A seq means nothing without its session's id.": lambda logs, text: sorted(
        hit.seq for hit in _hits(logs, text)
    ),
    "Your pairs are lists. The task asks for tuples.": lambda logs, text: list(map(list, _places(_hits(logs, text)))),
    "You read only the first page of 20. Use `offset` to get the rest.": _first_page(20, "shadowed"),
    "You read only the first page, and even the largest holds just 100. Use `offset`.": _first_page(100, "shadowed"),
    "You read only the first page, and hits in other states take up places on it. Use `offset`.": _first_page(20, None),
    "You read only the first page of 100, and hits in other states take up places on it.": _first_page(100, None),
}


def _session(name: str, events: list[Event]) -> str:
    if len(events) <= LISTED:
        return f"session {name!r}:\n{list_events(events)}"
    shadowed = list(fold_surface(events).values()).count("shadowed")  # Its first few rows would show no compaction.
    return f"session {name!r}: {len(events):,} events, of which {shadowed:,} are shadowed"


def _describe(logs: Logs, text: str) -> tuple[str, str]:
    listings = [_session(name, events) for name, events in logs.items() if events]
    return f"a search for {text!r}", "\n\n".join(listings) or "(no session has any events)"


def _many(count: int) -> tuple[Logs, str]:
    return {"a": g.play(*[(mention, 1)] * count, compact_all, *[mention] * 3)}, "rake"


def judge_find_shadowed(answer: Any) -> str:
    require_function(answer)
    log = g.logs((mention, mention, g.compact, g.compact, call_about, g.tool_result, g.prune), longest=8)
    texts = st.sampled_from(["rake", "RAKE hoe", "茶", "summary", "result", '"rake', ""])
    twice = g.play(call_about, mention, (mention, 1), (mention, 2), (mention, 3), compact_all, compact_all)
    small = [({"b": twice, "a": twice}, text) for text in ("rake", "RAKE hoe", "茶", "spade")]
    shed = {"shed": recorded("dsh/shed-compacted.jsonl").events}
    hold_to = partial(
        compare,
        lambda logs, text: answer(_Index(logs), text),
        lambda logs, text: _places(_hits(logs, text)),
        describe=_describe,
        show=lambda found: f"{len(found)} hits, the first {found[0]}" if len(found) > 12 else found,
    )
    hold_to(
        st.tuples(st.fixed_dictionaries({"a": log, "b": log}), texts),
        also=[*small, (shed, "tools"), _many(21), _many(205)],
        suspects=FIND_SUSPECTS,
        advice="Return a sorted list with one `(session_id, seq)` tuple for each shadowed hit, from every page. "
        "The next page's `offset` is the number of hits on the pages before it.",
        examples=40,
    )
    advice = "Your answer is right on a few pages, but there may be any number of pages. Go on until one is empty."
    hold_to(st.just(_many(1)), also=[_many(MOST_HITS)], advice=advice)
    return f"right on generated sessions, on the shed's, and on {MOST_HITS:,} hits that take many pages"
