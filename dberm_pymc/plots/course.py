"""Responding over the session, by group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dberm_pymc.checks.counts import Bins, group_rates
from dberm_pymc.plots.panels import Colours, Names, Panel, Target, add_legends, canvas, chosen, panels, say_if_cut
from dberm_pymc.plots.style import PAGE_WIDTH, literal, log_axis, styled, with_numbers
from dberm_pymc.results.fit import Fit

_MOST_PANELS, _MOST_COLUMNS = 15, 5
_CURVES = {
    "b": "Bouts begun a minute, b",
    "w": "Rate in bouts, w (1/min)",
    "L": "Bout length, L",
    "rate": "Responses a minute",
}
# A logarithmic axis shows at most this factor beneath its highest curve.
_DEPTH = 1e3


@styled
def response_rate(
    fit: Fit,
    ax: Target = None,
    *,
    groups: Names = None,
    bins: Bins = None,
    colours: Colours = None,
    log: bool | None = None,
) -> Figure:
    """Each group's observed rate over time, with the median and the band of simulations of the same animals.

    Parameters
    ----------
    ax
        One Axes for all the groups, or one for each panel. By default a new figure is made.
    groups
        The groups to draw, as `Fit.groups` names them.
    bins
        A number of equal bins, or their edges in seconds. By default they are narrowest where responding is fastest.
    colours
        Matplotlib colours, in order or by the name of a group or level.
    log
        Whether the rate's axis is logarithmic. By default it is where most rates are under a twentieth of the highest.

    Returns
    -------
    Figure
        Its attribute ``numbers`` is a table of what is plotted, in seconds and per second.

    Examples
    --------
    >>> dberm.plots.response_rate(fit, bins=13, colours={"WKY": "black"}).savefig("rate.pdf")
    """
    every = panels(fit, groups, colours, together=isinstance(ax, Axes))
    drawn = _spread(every, _MOST_PANELS)
    columns = 2 if len(drawn) == 4 else min(len(drawn), 3)
    figure, axes = canvas(ax, len(drawn), columns, 2.4 if columns < 3 else 1.9, min(PAGE_WIDTH, 1.6 + 2.8 * columns))
    table = group_rates(fit, bins, fit.standard.quantiles, fit.record.seed)
    table = table[table["group"].isin([one.group for panel in every for one in panel.series])]

    top = 60 * 1.05 * table[["observed", "upper"]].max(axis=None)
    if log is None:
        log = 60 * table["observed"].median() < top / 20
    bottom = 0.0
    if log:
        bottom = max(60 * table["observed"][table["observed"] > 0].min() / 2, top / _DEPTH / 10)
    for place, (axis, panel) in enumerate(zip(axes, drawn, strict=True)):
        for one in panel.series:
            _rates(axis, table[table["group"] == one.group], one.look, bottom)
        span = table["start_s"].min() / 60, table["end_s"].max() / 60
        axis.set(title=literal(panel.title, 30), xlabel="Time (min)", xlim=span, ylim=(bottom, top))
        if log:
            log_axis(axis, "y")
        if place % columns == 0:
            axis.set_ylabel(_CURVES["rate"])
    add_legends(axes, drawn)
    say_if_cut(figure, len(drawn), len(every), "panels", "groups")
    return with_numbers(figure, table)


def _rates(ax: Axes, rows: pd.DataFrame, look: dict[str, str], bottom: float) -> None:
    """A bin without responses lies on the bottom of a logarithmic axis."""
    minutes = (rows["start_s"] + rows["end_s"]) / 120
    ax.fill_between(minutes, 60 * rows["lower"], 60 * rows["upper"], color=look["color"], alpha=0.18, lw=0)
    ax.plot(minutes, 60 * rows["fitted"], **look | {"marker": ""})
    ax.plot(
        minutes, (60 * rows["observed"]).clip(bottom), ms=4.5, mec="white", mew=0.4, clip_on=False, **look | {"ls": ""}
    )


@styled
def trajectories(
    fit: Fit, ax: Target = None, *, parameters: Names = None, groups: Names = None, colours: Colours = None
) -> Figure:
    """The components over the session: at each time the median over a group's animals, with its interval.

    Parameters
    ----------
    ax
        An Axes for each panel, row by row. With a single one, name one curve; all the groups are drawn on it.
    parameters
        Any of ``"b"``, ``"w"``, ``"L"`` and ``"rate"``; by default the first three.
    groups, colours
        As for `response_rate`.

    Examples
    --------
    >>> dberm.plots.trajectories(fit, ax, parameters="b")
    """
    table = fit.curves()
    known = [name for name in _CURVES if name in set(table["curve"])]
    curves = chosen(known[:-1] if parameters is None else parameters, known, "curves")
    every = panels(fit, groups, colours, together=isinstance(ax, Axes))
    drawn = _spread(every, _MOST_COLUMNS)
    columns = len(drawn) if len(drawn) > 1 else len(curves)
    figure, axes = canvas(ax, len(curves) * len(drawn), columns, 1.8, min(PAGE_WIDTH, 1.0 + 2.6 * columns))
    wanted = [one.group for panel in every for one in panel.series]
    table = table[table["curve"].isin(curves) & table["group"].isin(wanted)]

    for row, curve in enumerate(curves):
        of_row = axes[row * len(drawn) : (row + 1) * len(drawn)]
        for axis, panel in zip(of_row, drawn, strict=True):
            _curves(axis, table[table["curve"] == curve], panel)
        of_row[0].set_ylabel(_CURVES[curve])
    for axis, panel in zip(axes, drawn, strict=False):
        axis.set_title(literal(panel.title, 30))
    for axis in axes[-columns:]:
        axis.set_xlabel("Time (min)")
    add_legends(axes[: len(drawn)], drawn)
    say_if_cut(figure, len(drawn), len(every), "columns of panels", "groups")
    return with_numbers(figure, table)


def _curves(ax: Axes, rows: pd.DataFrame, panel: Panel) -> None:
    """One curve of a panel's groups, on an axis that suits all the groups in `rows`."""
    scale = 60 if rows["unit"].iloc[0] == "1/s" else 1
    for one in panel.series:
        own = rows[rows["group"] == one.group]
        minutes = own["time_s"] / 60
        ax.fill_between(minutes, scale * own["lower"], scale * own["upper"], color=one.look["color"], alpha=0.15, lw=0)
        ax.plot(minutes, scale * own["median"], **one.look | {"marker": ""})
    highest = scale * rows["median"].max()
    lowest = max(scale * rows["median"].min(), highest / _DEPTH)
    ax.set(xlim=(rows["time_s"].min() / 60, rows["time_s"].max() / 60), ylim=(lowest / 2.5, highest * 2.5))
    log_axis(ax, "y")


def _spread(every: Sequence[Panel], most: int) -> list[Panel]:
    """At most so many panels, evenly spaced from the first to the last."""
    places = np.unique(np.linspace(0, len(every) - 1, most).round().astype(int))
    return [every[place] for place in places]
