"""Figures of lesson 5."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from harness.course.show.pictures import BAD, GOOD, GREY, INK, PALE, SKY, YELLOW, canvas, picture
from harness_lessons.memory_resilience.lab import FATES, count_fates

STEPS = {"finds the id free": ("o", "white"), "writes": ("s", None), "finds it stored": ("X", GREY)}
FATE_COLOURS = dict(zip(FATES, (SKY, YELLOW, "#7A2E00"), strict=True))  # They differ in lightness as well.


@picture
def race(races: Mapping[str, pd.DataFrame]) -> tuple[Figure, str]:
    """One panel for each result of `watch_race`, with a lane for each writer."""
    figure = canvas(3.7)
    panels = figure.subplots(1, len(races), sharex=True, sharey=True, squeeze=False)[0]
    said = []
    for axes, (name, steps) in zip(panels, races.items(), strict=True):
        winners = int((steps["does"] == "writes").sum())
        tone = GOOD if winners == 1 else BAD
        for _, lane in steps.groupby("writer"):
            axes.plot(lane.index + 1, lane["writer"], color=tone, linewidth=1.2, zorder=1)
        for does, (marker, fill) in STEPS.items():
            some = steps[steps["does"] == does]
            edge = GREY if fill == GREY else tone
            axes.scatter(some.index + 1, some["writer"], 55, marker=marker, facecolor=fill or tone, edgecolor=edge)
        axes.set(title=f"{name}: {winners} winner{'s' * (winners != 1)}", xlabel="order in which things happened")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(axis="y", color=PALE, linewidth=0.6)
        axes.set_yticks(sorted(set(steps["writer"])))
        said.append(f"{name}: {winners} wrote, and {(steps['does'] == 'finds it stored').sum()} found it stored.")
    panels[0].set_ylabel("writer")
    panels[0].invert_yaxis()
    key = [
        Line2D([], [], marker=marker, linestyle="", color=GREY if fill == GREY else INK, markerfacecolor=fill or INK)
        for marker, fill in STEPS.values()
    ]
    figure.legend(key, list(STEPS), loc="outside lower center", ncols=len(STEPS))
    return figure, "Writers racing to store one memory, a lane each. " + " ".join(said)


@picture
def gate_matrix(passed: pd.DataFrame) -> tuple[Figure, str]:
    """The result of `gates_against`: a row for each gate, and a column for each kind of store."""
    figure = canvas(1.2 + 0.36 * len(passed))
    axes = figure.subplots()
    for row, results in enumerate(passed.to_numpy()):
        for column, ok in enumerate(results):
            axes.add_patch(Rectangle((column - 0.47, row - 0.44), 0.94, 0.88, color="#DCEBF5" if ok else BAD))
            style = {"color": GOOD} if ok else {"color": "white", "weight": "bold"}
            axes.text(column, row, "pass" if ok else "FAIL", style, ha="center", va="center")
    names = ["real store" if name == "RemoteMemoryStore" else name for name in passed.columns]
    axes.set_xticks(range(len(names)), names, fontsize=8.5)
    axes.set_yticks(range(len(passed)), list(passed.index), fontsize=9)
    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(passed) - 0.5, -0.5), xlabel="store", ylabel="gate")
    axes.set_title("Every gate against every store")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    failures = [
        f"{name} fails {', '.join(passed.index[~passed[column]]) or 'none'}"
        for name, column in zip(names, passed.columns, strict=True)
    ]
    return figure, f"A matrix of {len(passed)} gates against {len(names)} stores: {'; '.join(failures)}."


@picture
def flip_fates(data: bytes, sweeps: Mapping[str, Sequence[str]]) -> tuple[Figure, str]:
    """One panel for each result of `flip_every_bit` on `data`, with a cell for each bit."""
    figure = canvas(1.5 + 1.35 * len(sweeps))
    panels = figure.subplots(len(sweeps), 1, sharex=True, squeeze=False)[:, 0]
    colours = ListedColormap(list(FATE_COLOURS.values()))
    said = []
    for axes, (name, fates) in zip(panels, sweeps.items(), strict=True):
        grid = [[FATES.index(fate) for fate in fates[bit::8]] for bit in range(8)]
        axes.imshow(grid, cmap=colours, vmin=0, vmax=2, aspect="auto", origin="lower", interpolation="nearest")
        counts = count_fates(fates)
        axes.set(title=f"{name}: {counts['different data']:,} of {len(fates):,} flips load as different data")
        axes.set(ylabel="bit", yticks=[0, 7])
        said.append(f"{name}: " + ", ".join(f"{fate} {count}" for fate, count in counts.items()) + ".")
    values = re.finditer(rb'"(user_scope|memory_id|content|source_id|captured_at|stored_at|checksum)":"([^"]*)"', data)
    middles = {(value.start(2) + value.end(2)) / 2: value[1].decode() for value in values}
    panels[-1].set_xticks(list(middles), list(middles.values()), fontsize=9)
    panels[-1].set_xlabel(f"the record's {len(data)} bytes, with the middle of some values marked")
    key = [Patch(color=colour, label=fate) for fate, colour in FATE_COLOURS.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key))
    return figure, f"The fate of each of {8 * len(data)} single-bit flips of one record. " + " ".join(said)
