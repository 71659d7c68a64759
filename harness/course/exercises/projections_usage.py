"""The judge of `token_usage`: a unit must give the right totals, and keep a unit's three promises."""

import copy
import json
from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st

from harness.course import generate as g
from harness.course.describe import describe_log
from harness.course.files import recorded
from harness.course.judging import Wrong, blame, compare, same, versus
from harness.projections import Unit
from harness.session import Event, InvalidEventError, Surface
from harness.session.events import Json, copy_json

MODELS = ("small", "large", "acme/Large-1.5")


def _usage(n: int) -> Json:
    extras = {"cacheReadTokens": 500, "reasoningTokens": 1} if n % 5 == 4 else {}
    return {"inputTokens": 10 * ((1 + n) % 4), "outputTokens": (1 + n) % 7, **extras}


def billed(log: g.Draft, n: int) -> None:
    """A reply with usage. It may be empty, interrupted, or stand in for the message before it."""
    message = g.model_message(log, [] if n % 9 == 8 else [{"type": "text", "text": f"answer {log.seq}"}])
    message["source"]["model"] = MODELS[2 if n % 16 == 15 else n % 2]
    data = log.place | {"message": message, "usage": _usage(n)} | ({"interrupted": True} if n % 8 == 7 else {})
    if n >= 60 and (last := log.surface.current[-1:]):
        move = {"op": "replace", "start": last[0], "end": last[0]}
        log.add("assistant/message", data, surface_op=move, source_event_seqs=last)
    else:
        log.add("assistant/message", data, surface_op="append")


def not_a_reply(log: g.Draft, n: int) -> None:
    """Another event that speaks of usage, or of a model."""
    if n % 3 == 0:
        log.add("assistant/chunk", log.place | {"chunk": {"type": "usage", "usage": _usage(n)}})
    elif n % 3 == 1:
        log.add("compaction/summary", {"model": "small", "usage": _usage(n)})
    else:
        log.add("plugin/message", {"message": g.model_message(log, []), "usage": _usage(n)}, ignorable=True)


def _is_billed(event: Event) -> bool:
    return event.type == "assistant/message" and "usage" in event.data


def _model(event: Event) -> str:
    return str(event.data["message"]["source"]["model"])


def _totals(
    events: list[Event],
    add: Callable[[int, int], int] = lambda total, tokens: total + tokens,
    keep: Callable[[Event], Any] = lambda event: True,
) -> Json:
    totals: Json = {}
    for event in filter(keep, filter(_is_billed, events)):
        entry = totals.setdefault(_model(event), {"input": 0, "output": 0})
        for key in entry:
            entry[key] = add(entry[key], event.data["usage"][f"{key}Tokens"])
    return totals


def _last_model_only(events: list[Event]) -> Json:
    replies = list(filter(_is_billed, events))
    changes = [reply.seq for reply in replies if _model(reply) != _model(replies[-1])]
    return _totals(events, keep=lambda event: event.seq > max(changes, default=-1))


SUSPECTS: dict[str, Callable[[list[Event]], Any]] = {
    "In your answer each reply replaces its model's totals. It must add to them.": lambda events: _totals(
        events, add=lambda total, tokens: tokens
    ),
    "Your answer drops the other models. The new state must keep every entry of the old one.": _last_model_only,
    "Your answer makes an entry for a reply with no `usage`. Such a reply must change nothing.": lambda events: (
        {_model(event): {"input": 0, "output": 0} for event in events if event.type == "assistant/message"}
        | _totals(events)
    ),
    "Your answer leaves out totals of 0. Every model that had a `usage` needs both of its keys.": lambda events: {
        model: {key: total for key, total in entry.items() if total} for model, entry in _totals(events).items()
    },
    "Your answer leaves out empty replies. They were paid for all the same.": lambda events: _totals(
        events, keep=lambda event: event.data["message"]["content"]
    ),
    "Your answer skips a reply that replaces other messages. Go by the type, not by `surface_op`.": lambda events: (
        _totals(events, keep=lambda event: event.surface_op == "append")
    ),
    'Your totals have the keys of the usage. In the state they are called "input" and "output".': lambda events: {
        model: {f"{key}Tokens": total for key, total in entry.items()} for model, entry in _totals(events).items()
    },
    "Your answer takes shadowed replies off again. A compaction refunds nothing.": lambda events: _totals(
        events, keep=lambda event: event.seq not in Surface(events).shadowed
    ),
}


def _through_json(state: Any) -> Any:
    try:
        return json.loads(json.dumps(copy_json(state)))
    except InvalidEventError as error:
        advice = "A state is stored as JSON, so it may hold only dicts with string keys, lists, text and numbers."
        raise Wrong("the state is not plain JSON", f"{state!r}\n{error}", advice=advice) from None


def _apply(unit: Unit, state: Any, event: Event) -> Any:
    """A KeyError has three usual causes here, and the event tells which."""
    try:
        return unit.apply(state, event)
    except KeyError as error:
        if event.type != "assistant/message":
            advice = "Your answer looks inside an event that is not a reply. Test `event.type` first."
        elif not _is_billed(event):
            advice = "Your answer expects a `usage`, and this reply has none. Such a reply changes nothing."
        elif error.args == (_model(event),):
            advice = "Your answer expects this model to be in the state, and this is its first reply."
        else:
            advice = 'The name is `event.data["message"]["source"]["model"]`, and the usage `event.data["usage"]`.'
        wrong = blame(error)
        wrong.advice = advice
        raise wrong from None


def _step(unit: Unit, state: Any, event: Event) -> Any:
    """One call of `apply`, held to its promises."""
    before, stored = copy.deepcopy(state), _through_json(state)
    payload = copy.deepcopy(event.data)
    after = _apply(unit, state, event)
    if not same(payload, event.data):
        advice = "Every other unit is given the same event. Read its data, and leave it as it is."
        raise Wrong(f"`apply` changed the event at seq {event.seq}", advice=advice)
    if after is None:
        advice = "Every path through `apply` must return a state. For an event that changes nothing, `return state`."
        raise Wrong(f"`apply` returned None at seq {event.seq}", advice=advice)
    if not same(before, state):
        advice = "Build new dicts, the inner one too: a shallow copy shares its inner dicts with the old state."
        change = f"the old state before the call  {before!r}\nthe same object afterwards     {state!r}"
        raise Wrong(f"`apply` changed its input, the old state, at seq {event.seq}", change, advice=advice)
    first = _through_json(after)
    if not same(first, second := _through_json(unit.apply(before, event))):
        advice = "The same state and event gave two results. Keep everything that `apply` remembers in the state."
        raise Wrong(f"`apply` is not pure at seq {event.seq}", versus(first, second), advice=advice)
    advice = "A cached state comes back as plain dicts. A defaultdict or a Counter does not come back as one."
    try:
        resumed = unit.apply(stored, event)
    except Exception as error:
        raise Wrong("the state does not survive a trip through JSON", *blame(error).details, advice=advice) from None
    if not same(first, _through_json(resumed)):
        raise Wrong("the state does not survive a trip through JSON", versus(first, resumed), advice=advice)
    if not _is_billed(event) and after is not state and same(stored, first):
        advice = "That event changes nothing, so return `state` itself. A copy tells every listener that it changed."
        raise Wrong(f"`apply` returned a copy at seq {event.seq}", advice=advice)
    return after


def _describe(events: list[Event]) -> tuple[str, str]:
    phrase, listing = describe_log(events)
    replies = [event for event in events if event.type == "assistant/message"][:6]
    notes = [f"seq {it.seq}: model {_model(it)!r}, usage {it.data.get('usage', 'absent')}" for it in replies]
    return phrase, "\n".join([listing, "", *notes]).strip()


def judge_token_usage(answer: Any) -> str:
    if not isinstance(answer, Unit):
        advice = 'Bind the name to a whole unit: `Unit("token_usage", init=dict, apply=add_usage)`.'
        raise Wrong(f"the answer should be a Unit, and is a {type(answer).__name__}", advice=advice)

    def fold(events: list[Event]) -> Any:
        state = answer.init()
        for event in events:
            state = _step(answer, state, event)
        return answer.view(state)

    small = [
        g.play(billed, billed),
        g.play(billed, (billed, 1), billed),
        g.play(g.reply, g.ask, (g.stranger, 2), billed, g.reply),
        g.play(not_a_reply, billed, (not_a_reply, 1), (not_a_reply, 2)),
        g.play((billed, 6), (billed, 27)),  # no output tokens; no tokens at all
        g.play((billed, 4), (billed, 7), (billed, 8)),  # more kinds of token, interrupted, empty
        g.play(billed, (billed, 60), g.compact),
        g.play((billed, 1), (billed, 15)),  # a name must be kept as it is
    ]
    compare(
        fold,
        _totals,
        st.tuples(g.logs((billed, billed, billed, not_a_reply, *g.CONVERSATION, *g.BACKGROUND))),
        also=[(log,) for log in (*small, recorded("dsh/shed-compacted.jsonl").events)],
        suspects=SUSPECTS,
        describe=_describe,
        advice="Start from `{}`. Add `inputTokens` to `input` and `outputTokens` to `output`, for each "
        "`assistant/message` that has a `usage`, under its model's exact name. No other event counts, and no other "
        "kind of token.",
    )
    return "right, pure and safe to cache, on generated logs and on the shed's"
