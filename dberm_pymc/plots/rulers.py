"""A light stand-in for the marks and labels of an axis, for pages of many small panels.

Matplotlib makes five artists for each tick, and measures them all at every drawing. That takes longer than the data.
"""

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform

# In points: a mark's length, and how far its number lies from the frame.
_MARK, _NUMBER_GAP = 3.5, 6.5
# How far the label of each axis does.
_X_LABEL_GAP, _Y_LABEL_GAP = 17.0, 30.0


class _Ruler(Artist):
    """Draws an axis from its locator, its formatter and its label as they then are."""

    def __init__(self, axis: Axis, is_x: bool) -> None:
        super().__init__()
        self.axis, self.is_x = axis, is_x
        pixels = {"transform": IdentityTransform(), "figure": axis.figure}
        self.marks = Line2D([], [], color="black", linewidth=0.8, solid_capstyle="butt", **pixels)
        if is_x:
            self.number = Text(size=rcParams["xtick.labelsize"], ha="center", va="top", **pixels)
            self.label = Text(ha="center", va="top", **pixels)
        else:
            self.number = Text(size=rcParams["ytick.labelsize"], ha="right", va="center_baseline", **pixels)
            self.label = Text(ha="center", va="bottom", rotation=90, rotation_mode="anchor", **pixels)

    def draw(self, renderer: RendererBase) -> None:
        frame, point = self.axis.axes.bbox, renderer.points_to_pixels(1.0)
        values = self.axis.get_majorticklocs()
        numbers = self.axis.get_major_formatter().format_ticks(list(values))
        scale = self.axis.get_transform().transform
        low, high = scale(np.asarray(self.axis.get_view_interval()))

        def place(share: float, gap: float) -> tuple[float, float]:
            if self.is_x:
                return frame.x0 + share * frame.width, frame.y0 - gap * point
            return frame.x0 - gap * point, frame.y0 + share * frame.height

        ends = []
        for share, number in zip((scale(values) - low) / (high - low), numbers, strict=True):
            if -1e-9 <= share <= 1 + 1e-9:
                ends += [place(share, 0.0), place(share, _MARK), (np.nan, np.nan)]
                self.number.set_text(number)
                self.number.set_position(place(share, _NUMBER_GAP))
                self.number.draw(renderer)
        self.marks.set_data(np.reshape(ends, (-1, 2)).T)
        self.marks.draw(renderer)

        self.label.set_text(self.axis.get_label_text())
        self.label.set_position(place(0.5, _X_LABEL_GAP if self.is_x else _Y_LABEL_GAP))
        self.label.draw(renderer)


def use_rulers(ax: Axes) -> None:
    """Draw both axes of a panel with rulers. These show no common factor, so each number stands in full."""
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "linear":
            axis.set_major_formatter("{x:g}")
        axis.set_visible(False)
        ax.add_artist(_Ruler(axis, axis is ax.xaxis))
