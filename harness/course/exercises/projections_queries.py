"""The judges of `fold_surface` and `find_shadowed`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hypothesis import strategies as st

from harness.course import generate as g
from harness.course.describe import list_events
from harness.course.files import recorded
from harness.course.judging import Wrong, compare, require_function
from harness.projections import Corpus, SearchIndex, fold_surface
from harness.projections.search import Hit, Results
from harness.session import Event, Session, SessionStore, user_message

Logs = dict[str, list[Event]]
Victims = Callable[[list[int], Event], Any]  # (the surface, a replacement) -> the seqs to call shadowed
MOST_SEARCHES = 2000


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


def _between(event: Event) -> range:
    return range(event.surface_op["start"], event.surface_op["end"] + 1)


def _relabel(state: str, chosen: Callable[[Event], Any]) -> Callable[[list[Event]], dict[int, Any]]:
    return lambda events: fold_surface(events) | {event.seq: state for event in events if chosen(event)}


SURFACE_SUSPECTS: dict[str, Callable[[list[Event]], Any]] = {
    "Nothing is ever shadowed. A replacement changes the state of the events that it takes out.": _classify(
        lambda surface, event: ()
    ),
    "The event at `end` stays current. The stretch includes both of its ends.": _classify(
        lambda surface, event: _stretch(surface, event)[:-1]
    ),
    "Every seq from `start` to `end` is called shadowed. Only events on the surface can be, and by position.": (
        _classify(lambda surface, event: _between(event))
    ),
    "Seqs are compared as numbers. After one replacement the surface is no longer sorted: go by position.": (
        _classify(lambda surface, event: [seq for seq in surface if seq in _between(event)])
    ),
    "All that a replacement cites is called shadowed. It may cite more than it removes: go by `start` and `end`.": (
        _classify(lambda surface, event: event.source_event_seqs)
    ),
    "All messages that a replacement cites are called shadowed. It may cite some that it leaves in view.": (
        _classify(lambda surface, event: set(surface) & set(event.source_event_seqs or ()))
    ),
    "A replacement stays current for ever. A second compaction can shadow the first one's summary.": _relabel(
        "current", lambda event: isinstance(event.surface_op, dict)
    ),
    "A replacement is called log-only. It is on the surface, in the gap that it made.": _relabel(
        "log-only", lambda event: isinstance(event.surface_op, dict)
    ),
    "An empty reply is called log-only. It is not sent, but it does hold a place on the surface.": _relabel(
        "log-only", lambda event: event.type == "assistant/message" and not event.data["message"]["content"]
    ),
    "Log-only events are missing. Every seq needs an entry.": lambda events: {
        seq: state for seq, state in fold_surface(events).items() if state != "log-only"
    },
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
        self._pages: dict[str, Results] = {}
        self._searches = 0

    def search(self, text: str, **options: Any) -> Results:
        self._searches += 1
        if self._searches > MOST_SEARCHES:
            advice = "Move `offset` on after each page, and stop at an empty one."
            raise Wrong(f"still searching after {MOST_SEARCHES:,} pages", advice=advice)
        if (key := repr((text, options))) not in self._pages:
            self._pages[key] = super().search(text, **options)
        return replace(self._pages[key], hits=list(self._pages[key].hits))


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
    "Every hit is returned, whatever its state. Keep the shadowed ones.": lambda logs, text: _places(
        _hits(logs, text, None)
    ),
    "Log-only hits are included. The model never saw those, so it has not lost them.": lambda logs, text: _places(
        _hits(logs, text, None), "shadowed", "log-only"
    ),
    "The hits are in the index's order, best first. Sort them.": lambda logs, text: [
        (hit.session_id, hit.seq) for hit in _hits(logs, text)
    ],
    "Only seqs are returned. A seq means nothing without its session's id.": lambda logs, text: sorted(
        hit.seq for hit in _hits(logs, text)
    ),
    "Only the first page of 20 is read. Use `offset` to get the rest.": _first_page(20, "shadowed"),
    "Only the first page is read, and even the largest holds just 100. Use `offset`.": _first_page(100, "shadowed"),
    "Only the first page is read, and hits in other states take up places on it. Use `offset`.": _first_page(20, None),
    "Only the first page of 100 is read, and hits in other states take up places on it.": _first_page(100, None),
}


def _describe(logs: Logs, text: str) -> tuple[str, str]:
    listings = [f"session {name!r}:\n{list_events(events)}" for name, events in logs.items() if events]
    return f"a search for {text!r}", "\n\n".join(listings) or "(no session has any events)"


def judge_find_shadowed(answer: Any) -> str:
    require_function(answer)
    log = g.logs((mention, mention, g.compact, g.compact, call_about, g.tool_result, g.prune), longest=8)
    texts = st.sampled_from(["rake", "RAKE hoe", "茶", "summary", "result", '"rake', ""])
    twice = g.play(call_about, mention, (mention, 1), (mention, 2), (mention, 3), compact_all, compact_all)
    small = [({"b": twice, "a": twice}, text) for text in ("rake", "RAKE hoe", "茶", "spade")]
    long = [({"a": g.play(*[(mention, 1)] * count, compact_all, *[mention] * 3)}, "rake") for count in (21, 205)]
    compare(
        lambda logs, text: answer(_Index(logs), text),
        lambda logs, text: _places(_hits(logs, text)),
        st.tuples(st.fixed_dictionaries({"a": log, "b": log}), texts),
        also=[*small, ({"shed": recorded("dsh/shed-compacted.jsonl").events}, "tools"), *long],
        suspects=FIND_SUSPECTS,
        describe=_describe,
        show=lambda found: f"{len(found)} hits, the first {found[0]}" if len(found) > 12 else found,
        advice="Return a sorted list with one `(session_id, seq)` tuple for each shadowed hit, from every page. "
        "The next page's `offset` is the number of hits on the pages before it.",
        examples=40,
    )
    return "right on generated sessions, on the shed's, and on 205 hits that take several pages"
