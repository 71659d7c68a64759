"""The course's visual language. Each lesson's figures are in a module beside this one.

Colours are Okabe and Ito's, which readers with any common colour blindness can tell apart.
An event family keeps its colour in every lesson, and colour is never the only label.
"""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

P = ParamSpec("P")

BLUE, SKY, GREEN, YELLOW = "#0072B2", "#56B4E9", "#009E73", "#F0E442"
ORANGE, RED, PINK = "#E69F00", "#D55E00", "#CC79A7"
INK, GREY, PALE = "#222222", "#8A8A8A", "#DDDDDD"
GOOD, BAD = BLUE, RED  # for outcomes, where no event family is drawn

FAMILIES = {
    "user": BLUE,
    "assistant": GREEN,
    "stream": SKY,
    "tool": ORANGE,
    "state": PINK,
    "compaction": RED,
    "turn and step": INK,
    "other": GREY,
}
_FAMILY_OF = {  # by whole type, or by the part before the slash
    "assistant/chunk": "stream",
    **{name: name for name in ("user", "assistant", "tool", "compaction")},
    **dict.fromkeys(("plan", "goal", "todo", "session/title"), "state"),
    **dict.fromkeys(("turn", "step"), "turn and step"),
}
WIDTH, DPI = 8.6, 150
STYLE: Any = {
    "font.size": 10,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.1,
    "savefig.facecolor": "white",  # Opaque, so that it reads on a dark theme too.
}


def family(event_type: str) -> str:
    return _FAMILY_OF.get(event_type) or _FAMILY_OF.get(event_type.partition("/")[0], "other")


def colour(event_type: str) -> str:
    return FAMILIES[family(event_type)]


@dataclass(frozen=True, repr=False)
class Picture:
    """A finished figure. nbval ignores pixels but compares `alt`, so put the figure's numbers there."""

    png: bytes
    alt: str

    def __repr__(self) -> str:
        return f"Figure: {self.alt}"

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        encoded, width = base64.b64encode(self.png).decode("ascii"), round(WIDTH * 96)
        # JupyterLab drops the alt text of a bare image, so there is an HTML form that keeps it.
        tag = Markup('<img alt="{}" src="data:image/png;base64,{}" width="{}" style="max-width:100%">')
        data = {"image/png": encoded, "text/html": str(tag.format(self.alt, encoded, width))}
        return data, {"image/png": {"alt": self.alt, "width": width}}


def canvas(height: float) -> Figure:
    """An empty figure of the course's width. It is not pyplot's, so it leaves no state behind."""
    return Figure(figsize=(WIDTH, height))


def picture(draw: Callable[P, tuple[Figure, str]]) -> Callable[P, Picture]:
    """Run a function that returns a figure and its alt text in the course's style."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> Picture:
        with matplotlib.rc_context(STYLE):
            figure, alt = draw(*args, **kwargs)
            png = io.BytesIO()
            figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
        return Picture(png.getvalue(), alt)

    return drawn
