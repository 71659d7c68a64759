"""Figures of lesson 3."""

import json
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import StrMethodFormatter

from harness import state
from harness.course.show.pictures import BAD, FAMILIES, GOOD, GREY, INK, PALE, canvas, picture
from harness.session import Event, Session
from harness.session.events import Json
from harness.visible import shorten

SET = FAMILIES["state"]


def _block(axes: Axes, lane: float, start: float, end: float, label: str, *, filled: bool) -> None:
    """A stretch of one lane over which a state keeps its value."""
    axes.barh(lane, end - start, 0.66, start, color=SET if filled else PALE, edgecolor="white", linewidth=1.5)
    axes.text((start + end) / 2, lane, label, ha="center", va="center", fontsize=8.5, color=INK)


def _on_off(active: bool) -> str:
    return "on" if active else "off"


@picture
def drift(moments: pd.DataFrame) -> tuple[Figure, str]:
    """Plan mode at each moment (a row), according to each column. The column "log" is the one to agree with."""
    figure = canvas(1.5 + 0.5 * len(moments.columns))
    axes = figure.subplots()
    misses = []
    for place, (moment, readings) in enumerate(moments.iterrows()):
        for lane, (name, active) in enumerate(readings.items()):
            agrees = active == readings["log"]
            label = _on_off(active) + ("" if agrees else " ≠ log")
            _block(axes, lane, place - 0.5, place + 0.5, label, filled=active)
            if not agrees:
                axes.add_patch(Rectangle((place - 0.48, lane - 0.32), 0.96, 0.64, fill=False, color=BAD, linewidth=2.5))
                misses.append(f"after {moment}, the {name} says {_on_off(active)}")
    axes.set_yticks(range(len(moments.columns)), list(moments.columns))
    axes.set_xticks(range(len(moments)), list(moments.index))
    axes.set(title="Is plan mode on? Three answers", xlabel="just after", ylim=(len(moments.columns) - 0.5, -0.5))
    axes.margins(x=0.01)
    said = "; ".join(misses) or "never"
    return figure, f"Plan mode at {len(moments)} moments. A mirror disagrees with the log {len(misses)} times: {said}."


@picture
def two_histories(parent: Sequence[Event], child: Session) -> tuple[Figure, str]:
    """Plan mode along a log and along its fork."""
    shared = child.header.seed_length or 0
    figure = canvas(2.5)
    axes = figure.subplots()
    said = []
    for lane, (name, events) in enumerate({"parent": parent, "fork": child.events}.items()):
        start, stretches = 0, []
        for active, run in groupby(list(accumulate(events, state.plan_mode_step, initial=False))[1:]):
            end = start + len(list(run))
            _block(axes, lane, start, end, _on_off(active) if end - start > 5 else "", filled=active)
            if end - start <= 5 and end == len(events):  # Too short to hold its label.
                axes.text(end + 1, lane, _on_off(active), va="center", fontsize=9)
            stretches.append(f"{_on_off(active)} from seq {start}")
            start = end
        for event in events:
            if event.type == "plan/mode":
                axes.plot(event.seq, lane - 0.4, "v", color=INK, markersize=5)
                axes.text(event.seq - 1.5, lane - 0.43, str(event.seq), ha="right", va="center", fontsize=8)
        said.append(f"The {name} has {len(events)} events: {', '.join(stretches)}.")
    axes.axvline(shared, color=INK, linestyle="--", linewidth=1)
    axes.text(shared - 1, -0.85, f"{shared} events in common", ha="right", va="center", fontsize=9)
    axes.text(shared + 1, -0.85, "separate histories", va="center", fontsize=9)
    axes.set_yticks([0, 1], ["parent", "fork"])
    axes.set(title="Plan mode in two histories (▼ is a plan/mode event)", xlabel="seq", ylim=(1.5, -1.1))
    axes.margins(x=0.04)
    return figure, f"Plan mode in two logs that share {shared} events. {' '.join(said)}"


def _labels(events: Sequence[Event]) -> dict[str, str]:
    """Each state in a few words, or "" if it is off or absent."""
    todos, now = state.fold_todos(events), state.fold_goal(events)
    done = sum(item["status"] == "completed" for item in todos or ())
    return {
        "title": shorten(state.fold_session_title(events) or "", 28),
        "plan mode": "on" if state.fold_plan_mode(events) else "",
        "todos": "" if todos is None else f"{done} of {len(todos)}\ndone",
        "goal": f"{now['goal']['phase']}\nround {now['roundsStarted']}" if now["goal"] else "",
    }


@picture
def four_states(events: Sequence[Event]) -> tuple[Figure, str]:
    """A column for each event that changes a state or compacts the surface, and a lane for each state."""
    columns: list[tuple[Event, dict[str, str]]] = []
    before = _labels([])
    for event in events:
        after = _labels(events[: event.seq + 1])
        if after != before or isinstance(event.surface_op, dict):
            columns.append((event, after))
        before = after
    figure = canvas(4.0)
    axes = figure.subplots()
    said = []
    for lane, name in enumerate(before):
        start, values = 0, []
        for label, run in groupby(labels[name] for _, labels in columns):
            end, text = start + len(list(run)), label or ("off" if name == "plan mode" else "None")
            _block(axes, lane, start - 0.5, end - 0.5, text, filled=bool(label))
            values.append(f"{' '.join(text.split())} from seq {columns[start][0].seq}")
            start = end
        said.append(f"{name.capitalize()}: {'; '.join(values)}.")
    ticks = []
    for place, (event, _) in enumerate(columns):
        is_compaction = isinstance(event.surface_op, dict)
        ticks.append(f"{event.seq} {'compaction' if is_compaction else event.type}")
        if is_compaction:
            axes.axvline(place, color=FAMILIES["compaction"], linestyle="--", linewidth=1.5, zorder=0)
    axes.set_xticks(range(len(columns)), ticks, rotation=40, ha="right", rotation_mode="anchor", fontsize=9)
    axes.set_yticks(range(len(before)), list(before))
    axes.set(title=f"Four folds of one log of {len(events)} events", xlabel="just after this event", ylim=(3.5, -0.5))
    axes.margins(x=0.005)
    return figure, f"Four states along one log. {' '.join(said)}"


@picture
def request_sizes(runs: Mapping[str, Sequence[list[Json]]]) -> tuple[Figure, str]:
    """The bytes of each request that the model was sent, in two runs."""
    figure = canvas(2.9)
    axes = figure.subplots()
    said, keys = [], []
    for (name, requests), shift, colour in zip(runs.items(), (-0.2, 0.2), (GREY, GOOD), strict=True):
        sizes = [len(json.dumps(messages)) for messages in requests]
        places = range(1, len(sizes) + 1)
        bars = axes.bar([place + shift for place in places], sizes, 0.38, color=colour)
        axes.bar_label(bars, [f"{size:,}" for size in sizes], padding=2, fontsize=9)
        axes.set_xticks(places)
        keys.append(Patch(color=colour, label=name))
        said.append(f"{name.capitalize()}: {', '.join(map(str, sizes))}.")
    axes.legend(handles=keys, loc="upper left")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(title="What one big result costs", xlabel="request", ylabel="bytes sent, as JSON")
    axes.margins(y=0.15)
    return figure, f"A bar chart of the bytes in each request. {' '.join(said)}"
