"""The judge of `mute_preference`. The learner chooses the event, so the judge can go by behaviour alone."""

from collections.abc import Callable, Collection
from itertools import count, product
from typing import Any

from hypothesis import strategies as st

from harness.course.files import recorded, scratch
from harness.course.judging import Wrong, blame, for_all, same, versus
from harness.persistence import JsonlBackend
from harness.session import EVENT_TYPES, Event, InvalidEventError, Session, user_message

FOLD_IT = "`is_muted` must fold `self.session.events` each time, and go by nothing else."
WHOLE_VALUE = "Write the whole value, and let the last event win."
OTHER = "another object on this session switches it"
ACTIONS = {  # what the judge may do, in the words of a counterexample, and the likely cause of failing there
    "request(True)": "A request only waits. The state changes when `commit` logs it.",
    "request(False)": "A request only waits. The state changes when `commit` logs it.",
    "commit()": "`commit` must log the latest request, and `is_muted` must give the last value logged. "
    "Last means by seq: this check's clock runs backwards.",
    "restart": f"A new object knows only the log. {FOLD_IT}",
    "fork, and carry on in the child": f"A new object knows only the log. {FOLD_IT}",
    "fork, and switch the child only": "Each session has its own state. Keep nothing in the class or in a global.",
    OTHER: f"Somebody else may write the log. {FOLD_IT}",
    "a turn, and a compaction": "Turns and compactions leave this state alone.",
    "plugins log events that resemble yours": "Only your own event counts. Compare the whole type, with `==`.",
    "your last event is logged again": f"The same event twice must mean the same. {WHOLE_VALUE}",
    "a new log starts with your last event alone": f"One event must be enough. {WHOLE_VALUE}",
}
ON, OFF, COMMIT, *DISTURBANCES = ACTIONS


def _clock() -> Callable[[], int]:
    """It runs backwards, as a clock may."""
    return count(2_000_000_000_000, -1).__next__


class Trial:
    """The learner's class on a session, beside what it should be saying."""

    def __init__(self, answer: Any, session: Session, muted: bool = False) -> None:
        self.answer, self.muted = answer, muted
        self.last: Event | None = None
        self.open(session)

    def open(self, session: Session) -> None:
        self.session, before = session, session.next_seq
        self.waiting: bool | None = None
        self.overtaken = False  # Has another object written since this one was made?
        self.plugin = self.answer(session)
        self.wrote_nothing(before, "making the object", "Only `commit` writes.")

    def do(self, action: str) -> None:
        session = self.session
        if action in (ON, OFF):
            self.request(action == ON)
        elif action == COMMIT:
            self.commit()
        elif action == "restart":
            self.open(Session(session.header, session.events, event_types=session.event_types, clock=session.clock))
        elif action == "fork, and carry on in the child":
            self.open(session.fork())
        elif action == "fork, and switch the child only":
            child = Trial(self.answer, session.fork(), self.muted)
            child.commit()  # The parent's waiting request is not the child's.
            child.switch()
        elif action == OTHER:
            other = Trial(self.answer, session, self.muted)
            other.switch()
            self.muted, self.last, self.overtaken = other.muted, other.last, True
        elif action == "a turn, and a compaction":
            _compacted_turn(session)
        elif action == "plugins log events that resemble yours":
            self.log_lookalikes()
        elif self.last is not None:
            if action != "your last event is logged again":
                self.open(Session(event_types=session.event_types, clock=session.clock))
            self.session.append(self.last.type, self.last.data, ignorable=True)
        self.expect(ACTIONS[action])

    def request(self, muted: bool) -> None:
        before, self.waiting = self.session.next_seq, muted
        self.plugin.request(muted)
        self.wrote_nothing(before, "`request`", "A step may be running. Keep the value until `commit` is called.")

    def commit(self) -> None:
        before = self.session.next_seq
        self.plugin.commit()
        if self.waiting is None:
            advice = "Keep a request in its own object, and forget it at every commit, even one that writes nothing."
            self.wrote_nothing(before, "`commit`, with no request waiting,", advice)
            return
        written = self.session.events[before:]
        if len(written) > 1:
            raise Wrong(f"one commit wrote {len(written)} events", advice="Only the latest request counts.")
        if not written and self.waiting != self.muted:
            raise Wrong("`commit` did not log the request", advice=self.why_not_logged())
        for event in written:
            _check_own(event, self.session.event_types)
            self.last = event
        self.muted, self.waiting = self.waiting, None

    def why_not_logged(self) -> str:
        if self.overtaken:
            return "The other object changed the state. Decide whether to skip a write in `commit`, by asking the log."
        if self.waiting is False:
            return "`False` is a request too. Does your `commit` take it for no request?"
        return "Your `request` must keep the latest value, and only `commit` may forget it."

    def switch(self) -> None:
        self.request(not self.muted)
        self.commit()
        self.expect(ACTIONS[COMMIT])

    def log_lookalikes(self) -> None:
        """Events that would switch the state if they had the right type."""
        child = Trial(self.answer, self.session.fork(), self.muted)
        child.switch()
        assert child.last
        kind, data = child.last.type, child.last.data
        for name in (f"{kind}-draft", f"sub{kind}", f"{kind.partition('/')[0]}/other-note"):
            self.session.append(name, data, ignorable=True)
        self.session.append("plugin/no-payload", None, ignorable=True)
        self.session.append("plan/mode", {"active": not self.muted})

    def expect(self, advice: str) -> None:
        before = self.session.next_seq
        actual = self.plugin.is_muted()
        self.wrote_nothing(before, "`is_muted`", "A fold only reads.")
        if not same(self.muted, actual):
            advice = advice if isinstance(actual, bool) else "`is_muted` returns `True` or `False`, and nothing else."
            raise Wrong("`is_muted()` is wrong", versus(self.muted, actual), advice=advice)

    def wrote_nothing(self, before: int, what: str, advice: str) -> None:
        if self.session.next_seq != before:
            raise Wrong(f"{what} wrote to the log", advice=advice)


def _check_own(event: Event, declared: Collection[str]) -> None:
    if event.type not in declared:
        raise Wrong(f"{event.type!r} is written but not declared", advice="Put that type in `event_types`.")
    if not event.ignorable:
        advice = "It refuses a type that it does not know, unless the event was appended with `ignorable=True`."
        raise Wrong("a reader that lacks your plugin would refuse the log", advice=advice)


def _compacted_turn(session: Session) -> None:
    turn = 1 + sum(event.type == "turn/start" for event in session.events)
    session.append("turn/start", {"turn": turn})
    seq = session.append("user/message", user_message("Hello."), surface_op="append").seq
    session.append("turn/end", {"turn": turn, "reason": {"kind": "completed"}})
    move = {"op": "replace", "start": seq, "end": seq}
    session.append("user/message", user_message("A summary."), surface_op=move, source_event_seqs=[seq])


def _declared(answer: Any) -> frozenset[str]:
    if not callable(answer):
        raise Wrong("the answer should be a class", advice="Bind the class itself: `mute_preference = Mute`.")
    types = getattr(answer, "event_types", None)
    if types is ...:
        answer(Session()).is_muted()  # An untouched starter says "not started" here.
    if isinstance(types, str):
        raise Wrong("`event_types` is a string", advice=f'Make it a set that holds the string: `{{"{types}"}}`.')
    if not (isinstance(types, set | frozenset | list | tuple) and types and all(isinstance(it, str) for it in types)):
        advice = "Set `event_types` on the class itself, outside `__init__`, to a set with your type's name in it."
        raise Wrong("no event type is declared", advice=advice)
    if taken := sorted(EVENT_TYPES.intersection(types)):
        raise Wrong(f"{taken[0]!r} is not yours", advice="Other readers give that type a meaning. Make up a new one.")
    return frozenset(types)


def _listed(actions: list[str]) -> tuple[str, str]:
    steps = [f"{number}. {action}" for number, action in enumerate(actions, 1)]
    return ("a new session, after this", "\n".join(steps)) if steps else ("a new session", "")


def _short_scripts() -> list[list[str]]:
    """Every order of up to five requests, commits and writes by another object, plainest first."""
    scripts = [list(it) for length in range(1, 6) for it in product((ON, OFF, COMMIT, OTHER), repeat=length)]
    return sorted(scripts, key=lambda script: OTHER in script)


def judge_mute_preference(answer: Any) -> str:
    types = _declared(answer)

    def test(actions: list[str]) -> None:
        try:
            trial = Trial(answer, Session(event_types=types, clock=_clock()))
            trial.expect("A log with none of your events is not muted. Keep nothing in the class or in a global.")
            for action in actions:
                trial.do(action)
        except Wrong:
            raise
        except InvalidEventError as error:
            advice = "Append a log-only event, of the type that you declared, with plain JSON as its payload."
            raise Wrong("the session refused your event", str(error), advice=advice) from None
        except Exception as error:
            raise blame(error) from None

    # These go before the search, which would shrink a plain mistake to one action that does many things.
    for_all(test, st.just(([],)), also=[(script,) for script in _short_scripts()], describe=_listed)
    small = []
    for action in DISTURBANCES:
        small += [[ON, COMMIT, action, OFF, COMMIT, action, ON, COMMIT], [ON, action, COMMIT]]
    cases = st.tuples(st.lists(st.sampled_from([ON, OFF, COMMIT, COMMIT, *ACTIONS]), max_size=10))
    for_all(test, cases, also=[(actions,) for actions in small], describe=_listed, examples=60)
    _through_the_disk(answer, types)
    return "it survives restarts and forks, and a reader that lacks it opened the shed's log with it in"


def _through_the_disk(answer: Any, types: frozenset[str]) -> None:
    shed, root = recorded("dsh/shed-compacted.jsonl"), scratch()
    trial = Trial(answer, Session(shed.header, shed.events, event_types=types))
    trial.expect("None of your events is in the shed's log yet. Go by the whole type.")
    trial.switch()
    writer = JsonlBackend(root, event_types=types)
    writer.create(shed.header)
    writer.append(shed.header.id, trial.session.events)
    stored = JsonlBackend(root).load(shed.header.id)  # This reader has never heard of the type.
    trial.open(Session(stored.header, stored.events))
    trial.expect(f"The log has been to disk and back. {FOLD_IT}")
