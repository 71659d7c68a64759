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


@wrong("fold_plan_mode", "returns_inside_the_loop")
def returns_too_soon(events):
    for event in events:
        return event.type == "plan/mode" and event.data["active"]
    return None


wrong("fold_plan_mode", "stops_at_the_first")(lambda events: [*modes(events), False][0])
wrong("fold_plan_mode", "stays_on")(lambda events: any(modes(events)))
wrong("fold_plan_mode", "toggles")(lambda events: len(modes(events)) % 2 == 1)
wrong("fold_plan_mode", "starts_from_none")(lambda events: [None, *modes(events)][-1])
wrong("fold_plan_mode", "wrong-type")(lambda events: int(from_the_end(events)))
wrong("fold_plan_mode", "wrong-answer")(lambda events: from_the_end(events[-500:]))
wrong("fold_plan_mode", "changed-input")(lambda events: events.reverse() or [*modes(events), False][0])


@right("fold_session_title")
def last_title(events):
    return [None, *values(events, "session/title", "title")][-1]


def renames(events):
    return [event for event in events if event.type == "session/title" and event.data["source"]["kind"] == "user"]


wrong("fold_session_title", "stops_at_the_first")(lambda events: last_title(events[::-1]))
wrong("fold_session_title", "prefers_the_users")(lambda events: last_title(renames(events) or events))
wrong("fold_session_title", "takes_only_the_users")(lambda events: last_title(renames(events)))
wrong("fold_session_title", "wrong-answer")(lambda events: (title := last_title(events)) and title[:80])
wrong("fold_session_title", "wrong-answer")(lambda events: (title := last_title(events)) and title[:255])

WANTED = {"approval/asked", "todo/write", "session/title"}


@right("find_log_only")
def backwards(events):
    return {event.type: (event.seq, event.surface_op) for event in reversed(events) if event.type in WANTED}


wrong("find_log_only", "keeps_the_last")(lambda events: backwards(events[::-1]))
wrong("find_log_only", "assumes_none")(
    lambda events: {kind: (seq, None) for kind, (seq, _) in backwards(events).items()}
)
wrong("find_log_only", "skips_the_forged_event")(
    lambda events: backwards([event for event in events if not event.surface_op])
)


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


wrong("fold_todos", "never_clears")(todos_until())
wrong("fold_todos", "clears_at_turn_end")(todos_until("turn/end"))
wrong("fold_todos", "clears_at_turn_end_too")(todos_until("turn/start", "turn/end"))
wrong("fold_todos", "merges_by_content")(merged)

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
wrong("fold_goal", "skips_the_tombstone")(goal_fold(cleared=lambda now: now))
wrong("fold_goal", "keeps_rounds_after_clear")(goal_fold(cleared=lambda now: now | {"goal": None}))
wrong("fold_goal", "misses_the_rounds")(goal_fold(kinds=()))
wrong("fold_goal", "wrong-answer")(goal_fold(carried=True))
wrong("fold_goal", "wrong-answer")(goal_fold(kinds=("goal", "goal-note")))


@wrong("fold_goal", "complete_is_a_tombstone")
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


@wrong("mute_preference", "NotIgnorable")
class NotIgnorable(Quiet):
    def write(self, muted):
        self.session.append("sound", "off" if muted else "on")


@wrong("mute_preference", "WritesAtRequest")
class Hasty(Quiet):
    def request(self, muted):
        self.write(muted)


@wrong("mute_preference", "wrong-state")
class FoldsOnce(Quiet):
    def __init__(self, session):
        super().__init__(session)
        self.muted = self.fold(session.events)

    def is_muted(self):
        return self.muted

    def write(self, muted):
        super().write(muted)
        self.muted = muted


@wrong("mute_preference", "wrong-state")
class ShowsTheRequest(Quiet):
    def is_muted(self):
        return self.asked[-1] if self.asked else super().is_muted()

    def commit(self):
        if self.asked:
            self.write(self.asked[-1])
        self.asked = []


@wrong("mute_preference", "not-logged")
class CannotUnmute(Quiet):
    def request(self, muted):
        self.asked = [True] if muted else []


@wrong("mute_preference", "KeepsTheRequest")
class NeverForgets(Quiet):
    def commit(self):
        if self.asked:
            self.write(self.asked[-1])


@wrong("mute_preference", "KeepsTheRequest")
class KeepsASkippedRequest(Quiet):
    def commit(self):
        if self.asked and self.asked[-1] != self.is_muted():
            super().commit()


@wrong("mute_preference", "not-logged")
class SkipsTooEarly(Quiet):
    def request(self, muted):
        self.asked = [muted] if muted != self.is_muted() else []


@wrong("mute_preference", "not-logged")
class SkipsByItsOwnLastWrite(Quiet):
    written = None

    def commit(self):
        if self.asked and self.asked[-1] != self.written:
            self.written = self.asked[-1]
            self.write(self.written)
        self.asked.clear()


@wrong("mute_preference", "WritesEveryRequest")
class WritesEveryRequest(Quiet):
    def commit(self):
        while self.asked:
            self.write(self.asked.pop(0))


@wrong("mute_preference", "wrong-state")
class Toggles(Quiet):
    def fold(self, events):
        return sum(event.type == "sound" for event in events) % 2 == 1


@wrong("mute_preference", "wrong-state")
class MatchesLoosely(Quiet):
    def fold(self, events):
        return [None, *(event.data for event in events if "sound" in event.type)][-1] == "off"


@wrong("mute_preference", "wrong-state")
class GoesByTime(Quiet):
    def fold(self, events):
        return super().fold(sorted(events, key=lambda event: event.time))


@wrong("mute_preference", "wrong-state")
class ForgetsTheSeed(Quiet):
    def fold(self, events):
        return super().fold(events[self.session.header.seed_length or 0 :])


wrong("mute_preference", "DeclaresAnotherType")(type("Misspelt", (Quiet,), {"event_types": {"sounds"}}))
wrong("mute_preference", "types-is-a-string")(type("Text", (Quiet,), {"event_types": "sound"}))
wrong("mute_preference", "DeclaresNothing")(type("Undeclared", (Quiet,), {"event_types": None}))
wrong("mute_preference", "BorrowsAType")(type("Borrowed", (Quiet,), {"event_types": {"plan/mode"}}))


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


@wrong("domain_put", "memory_first")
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


@wrong("domain_put", "announces_early")
def announces_early(save, memory, announce, key, value):
    save(key, value)
    announce(key, value)
    memory[key] = value


@wrong("domain_put", "swallows_the_error")
def swallows(*arguments):
    with suppress(OSError):
        shields_the_caller(*arguments)


@wrong("domain_put", "carries_on_after_failure")
def carries_on(save, memory, announce, key, value):
    try:
        save(key, value)
    finally:
        memory[key] = value
    announce(key, value)


@wrong("domain_put", "undoes_a_saved_write")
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


wrong("spill_preview", "replaces_a_cut_character")(preview(each_end("replace")))
wrong("spill_preview", "decodes_strictly")(preview(each_end("strict")))
wrong("spill_preview", "counts_the_notices_characters")(preview(each_end("ignore"), measure=len))
wrong("spill_preview", "removes_real_replacement_characters")(
    preview(lambda *cut: each_end("replace")(*cut).replace("�", ""))
)


right("spill_preview")(preview(each_end("ignore")))
right("fold_session_title")(state.fold_session_title)
right("fold_todos")(state.fold_todos)


@right("find_log_only")
def type_by_type(events):
    found = {kind: [(event.seq, event.surface_op) for event in events if event.type == kind] for kind in WANTED}
    return {kind: pairs[0] for kind, pairs in found.items() if pairs}


@wrong("spill_preview", "strips_real_replacement_characters")
@preview
def strips_at_the_cuts(data, end, start):
    return data[:end].decode(errors="replace").rstrip("\ufffd") + data[start:].decode(errors="replace").lstrip("\ufffd")


@right("domain_put")
def lets_errors_through(save, memory, announce, key, value):
    for action in (save, memory.__setitem__, announce):
        action(key, value)


@wrong("domain_put", "undoes_a_saved_write")
def undoes_on_any_oserror(save, memory, announce, key, value):
    before = dict(memory)
    try:
        lets_errors_through(save, memory, announce, key, value)
    except OSError:
        memory.clear()
        memory.update(before)
        raise


@right("mute_preference")
class WritesEvenIfUnchanged(Quiet):
    def commit(self):
        if self.asked:
            self.write(self.asked[-1])
        self.asked = []


@wrong("mute_preference", "wrong-state")
class KeepsTheFirstRequest(WritesEvenIfUnchanged):
    def request(self, muted):
        self.asked = self.asked or [muted]
