"""Lesson 3's generated logs: moves that write each state, and moves that only seem to."""

from harness import state
from harness.session import user_message
from harness.session.events import Json
from tests import moves as g

TITLE_SOURCES: list[Json] = [{"kind": "fallback"}, {"kind": "user"}, {"kind": "provider", "provider": "p"}]
TODO_LISTS = [
    [("Sweep", "pending")],
    [],
    [("Oil the hinge", "in_progress")],
    [("Sweep", "completed")],
    [("Sweep", "in_progress"), ("Count", "pending")],
    [("Count", "completed"), ("Sweep", "pending")],
    [("Sweep", "in_progress"), ("泡茶", "in_progress"), ("Count", "completed")],
]
DECOYS: list[tuple[str, Json]] = [
    ("plan/mode", {"active": True}),
    ("session/title", {"title": "decoy"}),
    ("todo/write", {"todos": [{"content": "Decoy", "status": "pending"}]}),
    ("turn/start", {"turn": 9}),
    ("goal/change", {"kind": "goal/change", "operation": "clear"}),
    ("approval/asked", {"id": "a", "toolName": "bash"}),
]
PHASE_AFTER = {"pause": "paused", "block": "blocked", "resume": "active", "complete": "complete"}


def plan(log: g.Draft, n: int) -> None:
    log.add("plan/mode", {"active": n % 2 == 0}, ignorable=n >= 56)  # Any event may carry that flag.


def title(log: g.Draft, n: int) -> None:
    text = [f"Title {log.seq}", f"A shed {log.seq}", f" 茶  and six more words than fit {log.seq} " * 3, ""][n // 3 % 4]
    cited = [] if n % 3 == 1 else log.surface.current[:1]
    log.add("session/title", {"title": text, "messageSeqs": cited, "source": TITLE_SOURCES[n % 3]}, ignorable=n >= 56)


def long_title(log: g.Draft, n: int) -> None:
    text = ", ".join(f"shelf {number}" for number in range(60))
    log.add("session/title", {"title": text, "messageSeqs": [], "source": {"kind": "user"}})


def todos(log: g.Draft, n: int) -> None:
    items = [{"content": content, "status": status} for content, status in TODO_LISTS[n % len(TODO_LISTS)]]
    log.add("todo/write", {"todos": items}, ignorable=n >= 56)


def approval(log: g.Draft, n: int) -> None:
    if n % 2:
        log.add("approval/decided", {"id": "a", "outcome": "rejected"})
    else:
        log.add("approval/asked", {"id": "a", "toolName": "bash"})


def seed(log: g.Draft, n: int) -> None:
    """What a fork or a restart leaves in a log."""
    log.add("session/end-seed", {})


def lookalike(log: g.Draft, n: int) -> None:
    """A plugin's event that has a state's payload, and nearly its type."""
    name, data = DECOYS[n % 6]
    data = {"active": n < 32} if name == "plan/mode" else data
    log.add([f"{name}-draft", f"sub{name}", name.split("/")[0] + "/note"][n // 6 % 3], data, ignorable=True)


def fragment(log: g.Draft, n: int) -> None:
    """A plugin's event that has a state's payload, and only the first word of its type."""
    name, data = DECOYS[n % 6]
    log.add(name.split("/")[0], data, ignorable=True)


def goal(log: g.Draft, n: int) -> None:
    """One of the operations that the goal's rules allow at this point."""
    now = state.fold_goal(log.events)
    old, rounds = now["goal"], now["roundsStarted"]
    allowed = {
        None: ["create"],
        "active": ["clear", "complete", "edit", "pause", "block", "resume"],
        "paused": ["clear", "complete", "edit", "resume"],
        "blocked": ["clear", "complete", "edit", "resume"],
        "complete": ["create", "clear", "edit"],
    }[old and old["phase"]]
    operation, time = allowed[n % len(allowed)], max(log.time, now["updatedAt"] or 0)
    if operation == "resume" and rounds >= old["maxGoalRounds"]:
        operation = "edit"
    change = {"kind": "goal/change", "version": 1, "operation": operation}
    if operation == "clear":
        cleared = {"id": old["id"], "revision": old["revision"] + 1}
        log.add("goal/change", change | {"cleared": cleared, "clearedAt": time})
    elif operation == "create":
        new = {"id": f"g{log.seq}", "revision": 1, "objective": "Tidy", "phase": "active", "maxGoalRounds": 3}
        log.add("goal/change", change | {"goal": new, "roundsStarted": 0, "createdAt": time, "updatedAt": time})
    else:
        stamps = {"roundsStarted": rounds, "createdAt": now["createdAt"], "updatedAt": time}
        log.add("goal/change", change | {"goal": _revised(old, operation, n)} | stamps)


def _revised(old: Json, operation: str, n: int) -> Json:
    new = old | {"revision": old["revision"] + 1}
    if operation == "edit":
        return new | {"objective": f"Tidy shelf {n}", "maxGoalRounds": 1 + n // 16}
    new.pop("blockedReason", None)
    reason = {"blockedReason": {"code": "no-key", "message": "It is locked."}} if operation == "block" else {}
    return new | {"phase": PHASE_AFTER[operation]} | reason


def goal_round(log: g.Draft, n: int) -> None:
    """The goal's next round, if it may have one. With no goal, set one."""
    now = state.fold_goal(log.events)
    current, number = now["goal"], now["roundsStarted"] + 1
    if current is None:
        goal(log, 0)
    elif current["phase"] == "active" and number <= current["maxGoalRounds"]:
        source = {"kind": "goal", "goalId": current["id"], "revision": current["revision"], "round": number}
        log.add("user/message", user_message("Carry on.", message_id=f"m{log.seq}", source=source), surface_op="append")


def false_round(log: g.Draft, n: int) -> None:
    """Something that mentions a round and does not start one."""
    source = {"kind": "goal", "goalId": "g0", "revision": 1, "round": 7}
    message = user_message("Carry on.", message_id=f"m{log.seq}", source=source)
    if n % 3 == 0:
        log.add("user/message", message | {"source": source | {"kind": "goal-note"}}, surface_op="append")
    elif n % 3 == 1:
        log.add("agent/inbox/spliced", {"inserted": [message]})
    else:
        log.add("plugin/draft", message, ignorable=True)


STATES = (plan, title, todos, goal, goal_round)
SURROUNDINGS = (g.turn, g.ask, seed, lookalike, *g.CONVERSATION, *g.BACKGROUND, *STATES, approval, false_round)
