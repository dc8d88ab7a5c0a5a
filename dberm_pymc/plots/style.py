"""What all figures share."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

# Okabe and Ito's colours, which stay distinct in colour blindness. Markers and dashes repeat what they say.
COLOURS = BLUE, RED, GREEN, PINK, ORANGE, SKY, BLACK = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
)
GREY = "#666666"
MARKERS = "osD^vP"
DASHES = ("-", "--", "-.", ":")
# Inches across a journal's two columns.
PAGE_WIDTH = 7.2
# The marks within each decade, for an axis that spans fewer decades than this.
_LOG_MARKS = {
    0.25: (1, 1.1, 1.2, 1.3, 1.5, 1.7, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 9),
    0.6: (1, 1.5, 2, 3, 4, 5, 7),
    1.4: (1, 2, 5),
    2.3: (1, 3),
}

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "pdf.fonttype": 42,
    "text.usetex": False,
}
styled = mpl.rc_context(STYLE)


class Sheet(Figure):
    """A figure that pyplot does not hold, so that it needs no closing, and that a notebook still shows."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png", dpi=120)
        return image.getvalue()


def literal(label: str, most: int = 48) -> str:
    """A user's label as Matplotlib must be given it, so as not to read it as mathematics."""
    return (label if len(label) <= most else label[: most - 1] + "…").replace("$", r"\$")


def series(index: int) -> dict[str, Any]:
    """The colour, marker and dashes of a group."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "ls": DASHES[index % len(DASHES)],
    }


def log_axis(ax: Axes, which: Literal["x", "y"]) -> None:
    """A logarithmic axis with plain numbers. Call it once the limits are known."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = sorted(axis.get_view_interval())
    decades = np.log10(high / low)
    subs = next((marks for span, marks in _LOG_MARKS.items() if decades < span), (1,))
    axis.set_major_locator(LogLocator(subs=subs, numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def grid(count: int, columns: int, height: float, width: float = PAGE_WIDTH) -> tuple[Figure, Sequence[Axes]]:
    """A figure of `count` panels, each row `height` inches high."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Sheet((width, 0.5 + rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def with_numbers(figure: Figure, table: pd.DataFrame) -> Figure:
    """Give a figure the attribute ``numbers``: the table of what it plots."""
    figure.numbers = table.reset_index(drop=True)
    return figure


def legend(figure: Figure, labels: list[str], **fixed: str) -> None:
    """A legend above a `grid`, for as many `series` as there are labels."""
    handles = [Line2D([], [], **series(index) | fixed) for index in range(len(labels))]
    texts = [literal(label, 32) for label in labels]
    columns = 4 if max(map(len, texts)) < 16 else 2
    figure.legend(handles, texts, loc="outside upper center", ncols=columns, handlelength=3)
