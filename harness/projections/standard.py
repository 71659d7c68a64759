"""The logged states of lesson 3, as units. Their steps are the ones in `harness.state`."""

from collections.abc import Callable
from typing import Any

from harness import state
from harness.projections.unit import Unit
from harness.session import Event
from harness.session.events import Json, copy_json

Step = Callable[[Any, Event], Any]


def _forgiving(step: Step) -> Step:
    """A log loads even if an event breaks a state's rules. Pass over that event, as `harness inspect` does."""

    def apply(value: Any, event: Event) -> Any:
        try:
            return step(value, event)
        except state.StateError:
            return value

    return apply


def _goal_view(value: Json) -> Json:
    return {"goal": value["goal"], "roundsStarted": value["roundsStarted"]}


STANDARD_UNITS = (
    Unit("title", lambda: None, _forgiving(state.title_step)),
    Unit("plan", lambda: False, _forgiving(state.plan_mode_step)),
    Unit("todos", lambda: None, _forgiving(state.todos_step)),
    Unit("goal", lambda: copy_json(state.NO_GOAL), _forgiving(state.goal_step), view=_goal_view),
)
