"""The look of every figure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from warnings import catch_warnings, filterwarnings

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from retest.results.record import Panel as Panel
from retest.utils.text import printable

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#7F7F7F"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, "#000000", GREY)
MARKERS = "osD^vPX*"

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "svg.hashsalt": "retest",
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing from font")
        yield


class _NotebookFigure(Figure):
    """Shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    """An empty figure; sizes are in inches. Narrow figures stay legible on a phone."""
    return _NotebookFigure((width, height), layout="constrained")


def shorten(name: object, width: int = 36) -> str:
    """A label that fits: the start and the end of a long name."""
    text = printable(str(name)).replace("\n", " ")
    head = width // 3
    return text if len(text) <= width else f"{text[:head]}…{text[head + 1 - width :]}"


def name_ticks(axis: Axis, names: Sequence[object], most: int = 40, **text: Any) -> None:
    """Label positions 0, 1, … with names, evenly thinned to at most `most`."""
    shown = range(0, len(names), max(1, -(-len(names) // most)))
    axis.set_ticks(shown, [shorten(names[i]) for i in shown], parse_math=False, **text)
