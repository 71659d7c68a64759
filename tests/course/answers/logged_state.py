from contextlib import suppress
from functools import reduce

from harness import state
from tests.course.answers import right, wrong


def values(events, kind, key):
    return [event.data[key] for event in events if event.type == kind]


def since(events, kind):
    return events[max((event.seq for event in events if event.type == kind), default=0) :]


def modes(events):
    return values(events, "plan/mode", "active")


@right("fold_plan_mode")
def from_the_end(events):
    return next((event.data["active"] for event in reversed(events) if event.type == "plan/mode"), False)


@right("fold_plan_mode")
def recursive(events):
    if not events:
        return False
    return events[-1].data["active"] if events[-1].type == "plan/mode" else recursive(events[:-1])


@wrong("fold_plan_mode", "inside the loop")
def returns_too_soon(events):
    for event in events:
        return event.type == "plan/mode" and event.data["active"]
    return None


def loose_mode(matches):
    return lambda events: [False, *(event.data["active"] for event in events if matches(event))][-1]


for says, answer in {
    "stops at the first": lambda events: [*modes(events), False][0],
    "it stays on": lambda events: any(modes(events)),
    "flips the mode": lambda events: len(modes(events)) % 2 == 1,
    "not `None`": lambda events: [None, *modes(events)][-1],
    "sorts the events by `time`": lambda events: from_the_end(sorted(events, key=lambda event: event.time)),
    "forgets the state at `session/end-seed`": lambda events: from_the_end(since(events, "session/end-seed")),
    "afresh at `turn/end`": lambda events: from_the_end(since(events, "turn/end")),
    "skips `ignorable` events": lambda events: from_the_end([event for event in events if not event.ignorable]),
    "start is not enough": loose_mode(lambda event: event.type.startswith("plan/mode")),
    "looks for a substring": loose_mode(lambda event: event.type in "plan/mode"),
    "on a log of 1 event": loose_mode(lambda event: event.type.startswith("plan/mode")),
    "before the slash": loose_mode(lambda event: event.type.startswith("plan/")),
    "go by the event's type": loose_mode(lambda event: "active" in (event.data or {})),
    "asks for a bool": lambda events: int(from_the_end(events)),
    "the wrong answer": lambda events: from_the_end(events[-500:]),
    "changed its input": lambda events: events.reverse() or [*modes(events), False][0],
}.items():
    wrong("fold_plan_mode", says)(answer)


@right("fold_session_title")
def last_title(events):
    return [None, *values(events, "session/title", "title")][-1]


def renames(events):
    return [event for event in events if event.type == "session/title" and event.data["source"]["kind"] == "user"]


for says, answer in {
    "stops at the first": lambda events: last_title(events[::-1]),
    "writer's business": lambda events: last_title(renames(events) or events),
    "only a user's": lambda events: last_title(renames(events)),
    "With no title": lambda events: last_title(events) or "",
    "start is not enough": lambda events: [
        None,
        *(event.data["title"] for event in events if event.type.startswith("session/title")),
    ][-1],
    "unchanged": lambda events: (title := last_title(events)) and title[:80],
    "its title, unchanged": lambda events: (title := last_title(events)) and title[:255],
}.items():
    wrong("fold_session_title", says)(answer)

WANTED = {"approval/asked", "todo/write", "session/title"}


@right("find_log_only")
def backwards(events):
    return {event.type: (event.seq, event.surface_op) for event in reversed(events) if event.type in WANTED}


for says, answer in {
    "first of each type": lambda events: backwards(events[::-1]),
    "assumes `None`": lambda events: {kind: (seq, None) for kind, (seq, _) in backwards(events).items()},
    "never be found false": lambda events: backwards([event for event in events if not event.surface_op]),
    "not in the log": lambda events: {kind: backwards(events).get(kind) for kind in WANTED},
}.items():
    wrong("find_log_only", says)(answer)


def todos_until(*kinds):
    def fold(events):
        for event in reversed(events):
            if event.type in kinds:
                break
            if event.type == "todo/write":
                return [dict(item) for item in event.data["todos"]]
        return None

    return fold


todos = right("fold_todos")(todos_until("turn/start"))


def merged(events):
    writes = values(since(events, "turn/start"), "todo/write", "todos")
    return list({item["content"]: item for items in writes for item in items}.values()) if writes else None


for says, answer in {
    "never clears": todos_until(),
    "at `turn/end`. It should stay": todos_until("turn/end"),
    "at `turn/end` too": todos_until("turn/start", "turn/end"),
    "at `step/start` too": todos_until("turn/start", "step/start"),
    "forgets the state at `session/end-seed`": todos_until("turn/start", "session/end-seed"),
    "turns an empty list": lambda events: todos(events) or None,
    "when there is no list": lambda events: todos(events) or [],
    "at a user's message too": todos_until("turn/start", "user/message"),
    "at `compaction/start` too": todos_until("turn/start", "compaction/start"),
    "merges items": merged,
}.items():
    wrong("fold_todos", says)(answer)

right("fold_goal")(state.fold_goal)


def goal_fold(*, cleared=lambda now: {"goal": None, "roundsStarted": 0}, kinds=("goal",), carried=False):
    def step(now, event):
        match event.type, event.data:
            case "goal/change", {"goal": goal, "roundsStarted": rounds}:
                return {"goal": goal, "roundsStarted": now["roundsStarted"] if carried else rounds}
            case "goal/change", _:
                return cleared(now)
            case "user/message", {"source": {"kind": kind}} if kind in kinds:
                return now | {"roundsStarted": now["roundsStarted"] + 1}
        return now

    return lambda events: reduce(step, events, {"goal": None, "roundsStarted": 0})


right("fold_goal")(goal_fold())
wrong("fold_goal", "lives on")(goal_fold(cleared=lambda now: now))
wrong("fold_goal", "keeps the rounds")(goal_fold(cleared=lambda now: now | {"goal": None}))
wrong("fold_goal", "misses the rounds")(goal_fold(kinds=()))
wrong("fold_goal", "inherits")(goal_fold(carried=True))
wrong("fold_goal", "goal-note")(goal_fold(kinds=("goal", "goal-note")))


@wrong("fold_goal", "Only `clear` is one")
def ends_at_complete(events):
    changes = [event for event in events if event.type == "goal/change"]
    return goal_fold()([] if changes and changes[-1].data["operation"] == "complete" else events)


@right("mute_preference")
class Quiet:
    """Its own names, a payload that is no object, and no event for a request that changes nothing."""

    event_types = ["sound"]

    def __init__(self, session):
        self.session, self.asked = session, []

    def is_muted(self):
        return self.fold(self.session.events)

    def fold(self, events):
        return [None, *(event.data for event in events if event.type == "sound")][-1] == "off"

    def request(self, muted):
        self.asked.append(muted)

    def commit(self):
        if self.asked and self.asked[-1] != self.is_muted():
            self.write(self.asked[-1])
        self.asked.clear()

    def write(self, muted):
        self.session.append("sound", "off" if muted else "on", ignorable=True)


@wrong("mute_preference", "1. request(True)")
@wrong("mute_preference", "would refuse the log")
class NotIgnorable(Quiet):
    def write(self, muted):
        self.session.append("sound", "off" if muted else "on")


@wrong("mute_preference", "`request` wrote to the log")
class Hasty(Quiet):
    def request(self, muted):
        self.write(muted)


@wrong("mute_preference", "Somebody else may write")
class FoldsOnce(Quiet):
    def __init__(self, session):
        super().__init__(session)
        self.muted = self.fold(session.events)

    def is_muted(self):
        return self.muted

    def write(self, muted):
        super().write(muted)
        self.muted = muted


@wrong("mute_preference", "A request only waits")
class ShowsTheRequest(Quiet):
    def is_muted(self):
        return self.asked[-1] if self.asked else super().is_muted()

    def commit(self):
        if self.asked:
            self.write(self.asked[-1])
        self.asked = []


@wrong("mute_preference", "`False` is a request too")
class CannotUnmute(Quiet):
    def request(self, muted):
        self.asked = [True] if muted else []


@wrong("mute_preference", "with no request waiting")
class NeverForgets(Quiet):
    def commit(self):
        if self.asked:
            self.write(self.asked[-1])


@wrong("mute_preference", "even one that writes nothing")
class KeepsASkippedRequest(Quiet):
    def commit(self):
        if self.asked and self.asked[-1] != self.is_muted():
            super().commit()


@wrong("mute_preference", "The other object changed the state")
class SkipsTooEarly(Quiet):
    def request(self, muted):
        self.asked = [muted] if muted != self.is_muted() else []


@wrong("mute_preference", "The other object changed the state")
class SkipsByItsOwnLastWrite(Quiet):
    written = None

    def commit(self):
        if self.asked and self.asked[-1] != self.written:
            self.written = self.asked[-1]
            self.write(self.written)
        self.asked.clear()


@wrong("mute_preference", "Only the latest request")
class WritesEveryRequest(Quiet):
    def commit(self):
        while self.asked:
            self.write(self.asked.pop(0))


@wrong("mute_preference", "whole value")
class Toggles(Quiet):
    def fold(self, events):
        return sum(event.type == "sound" for event in events) % 2 == 1


@wrong("mute_preference", "Compare the whole type")
class MatchesLoosely(Quiet):
    def fold(self, events):
        return [None, *(event.data for event in events if "sound" in event.type)][-1] == "off"


@wrong("mute_preference", "Last means by seq")
class GoesByTime(Quiet):
    def fold(self, events):
        return super().fold(sorted(events, key=lambda event: event.time))


@wrong("mute_preference", "knows only the log")
class ForgetsTheSeed(Quiet):
    def fold(self, events):
        return super().fold(events[self.session.header.seed_length or 0 :])


wrong("mute_preference", "written but not declared")(type("Misspelt", (Quiet,), {"event_types": {"sounds"}}))
wrong("mute_preference", "is a string")(type("Text", (Quiet,), {"event_types": "sound"}))
wrong("mute_preference", "on the class itself")(type("Undeclared", (Quiet,), {"event_types": None}))
wrong("mute_preference", "is not yours")(type("Borrowed", (Quiet,), {"event_types": {"plan/mode"}}))


@right("domain_put")
def shields_the_caller(save, memory, announce, key, value):
    try:
        save(key, value)
    except OSError as error:
        raise OSError("not stored") from error
    memory.update({key: value})
    with suppress(Exception):
        announce(key, value)
    return True


@wrong("domain_put", "another thread")
def undoes(save, memory, announce, key, value):
    before = dict(memory)
    memory[key] = value
    try:
        save(key, value)
    except OSError:
        memory.clear()
        memory.update(before)
        raise
    announce(key, value)


@wrong("domain_put", "up to date by then")
def announces_early(save, memory, announce, key, value):
    save(key, value)
    announce(key, value)
    memory[key] = value


@wrong("domain_put", "looked like a success")
def swallows(*arguments):
    with suppress(OSError):
        shields_the_caller(*arguments)


@wrong("domain_put", "a failed write changed memory")
def carries_on(save, memory, announce, key, value):
    try:
        save(key, value)
    finally:
        memory[key] = value
    announce(key, value)


@wrong("domain_put", "Undo nothing")
def undoes_for_a_subscriber(save, memory, announce, key, value):
    save(key, value)
    memory[key] = value
    try:
        announce(key, value)
    except Exception:
        del memory[key]


def take(text, share):
    kept = ""
    for character in text:
        share -= len(character.encode())
        if share < 0:
            break
        kept += character
    return kept


@right("spill_preview")
def character_by_character(text, notice, cap):
    room = cap - len(f"\n\n{notice}".encode())
    if len(text.encode()) <= cap or room < 0:
        return text
    return take(text, (room + 1) // 2) + take(text[::-1], room // 2)[::-1] + "\n\n" + notice


def preview(cut, measure=lambda text: len(text.encode())):
    def shorten(text, notice, cap):
        room = cap - measure(notice) - 2
        if len(text.encode()) <= cap or room < 0:
            return text
        return cut(text.encode(), (room + 1) // 2, len(text.encode()) - room // 2) + "\n\n" + notice

    return shorten


def each_end(errors):
    return lambda data, end, start: data[:end].decode(errors=errors) + data[start:].decode(errors=errors)


for says, answer in {
    "Leave it out instead": preview(each_end("replace")),
    "fell inside a character": preview(each_end("strict")),
    "measures the notice in characters": preview(each_end("ignore"), measure=len),
    "data[-0:]": preview(lambda data, end, start: each_end("ignore")(data, end, start - len(data))),
    "strips white space": preview(lambda *cut: each_end("ignore")(*cut).strip()),
    "head left unused": preview(
        lambda data, end, start: each_end("ignore")(data, end, start - end + len(take(data.decode(), end).encode()))
    ),
    "make a new one": preview(lambda data, end, start: (data[:end] + data[start:]).decode(errors="ignore")),
    "the wrong answer": preview(lambda *cut: each_end("replace")(*cut).replace("\ufffd", "")),
}.items():
    wrong("spill_preview", says)(answer)
