"""Ratios with their intervals: the effects, and the sources of a decline or a difference."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dberm_pymc.arguments import as_list
from dberm_pymc.errors import InputError
from dberm_pymc.measures import DECLINE_SOURCES, SOURCES
from dberm_pymc.parameters import HALF_LIVES, NAMES
from dberm_pymc.plots.panels import Names, Target, canvas, chosen, say_if_cut
from dberm_pymc.plots.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PAGE_WIDTH,
    RED,
    Sheet,
    literal,
    log_axis,
    styled,
    with_numbers,
)
from dberm_pymc.results.fit import Fit
from dberm_pymc.results.names import name_of
from dberm_pymc.results.sources import DECLINE, DIFFERENCE

_COLUMNS, _MOST_TERMS, _MOST_BARS = 3, 12, 30
_CREDIBLE, _OPEN, _WITHHELD = "credible", "interval includes 1", "no verdict"
_LOOKS: dict[str, dict[str, Any]] = {
    _CREDIBLE: {"marker": "s", "ls": "-"},
    _OPEN: {"marker": "o", "ls": "-"},
    _WITHHELD: {"marker": "o", "mfc": "white", "ls": ":"},
}
_VERDICT_COLOURS = (RED, BLACK, GREY)
_SOURCE_COLOURS = {"decline_b": BLUE, "decline_L": ORANGE, "decline_w": GREEN}
# Their intervals can span many decades, so they do not set the axis.
_WIDE = ("gamma", "alpha", "beta", "c", "omega", "recovery", *HALF_LIVES)


@styled
def forest(
    fit: Fit, ax: Target = None, *, parameters: Names = None, terms: Names = None, colours: Sequence[Any] | None = None
) -> Figure:
    """Each effect's ratio and interval, marked by its verdict. An arrow shows where one leaves the axis.

    Parameters
    ----------
    ax
        An Axes for each term. By default a new figure is made.
    parameters, terms
        The parameters or measures, and the terms, as `Fit.effects` names them. By default up to twelve terms are
        drawn, those with credible effects first.
    colours
        For credible effects, for intervals that include 1, and for effects without a verdict.

    Examples
    --------
    >>> dberm.plots.forest(fit, ax, parameters=["mean_rate", "persistence", "b0"], terms="SHR / WKY")
    """
    effects = fit.effects()
    if effects.empty:
        raise InputError("This fit has one group, and so no ratios to plot.")
    names = chosen(parameters, effects["parameter"], "parameters and measures")
    if parameters is None:
        names = [name for name in (*fit.measurer.shown, *NAMES) if name in names]
    table = effects[effects["parameter"].isin(names)]
    every = chosen(terms, table["term"], "terms")
    drawn = every
    if terms is None:
        # Recovery has terms of its own, since the first day has none. They would be panels of one row.
        others = table[table["parameter"] != "recovery"]
        drawn = _leading(others if len(others) else table, _MOST_TERMS)

    width = min(PAGE_WIDTH, 2.6 + 2.2 * len(drawn))
    figure, axes = canvas(ax, len(drawn), _COLUMNS, 0.7 + 0.17 * len(names), width)
    rows = {name: name_of(name, fit.variant) for name in names}
    _terms(axes, table[table["term"].isin(drawn)], drawn, rows, _looks(colours))
    if ax is None:
        handles = [Line2D([], [], ms=4, **look) for look in _looks(colours).values()]
        figure.legend(handles, list(_LOOKS), loc="outside upper center", ncols=3)
    say_if_cut(figure, len(drawn), len(every), "terms", "terms")
    return with_numbers(
        figure, table.loc[table["term"].isin(every), ["term", "parameter", "ratio", "lower", "upper", "credible"]]
    )


@styled
def sources(fit: Fit, ax: Target = None, *, terms: Names = None, colours: Sequence[Any] | None = None) -> Figure:
    """Where the decline came from in each group, and then each difference in mean rate, among the components.

    A bar runs from the starting rate down to the group's persistence. Its parts multiply, as do a difference's.

    Parameters
    ----------
    ax
        An Axes for the groups' bars, if any are drawn, and then one for each contrast.
    terms
        The groups and contrasts, as `Fit.sources` names them. By default up to six contrasts are drawn.
    colours
        For the fall in bout initiation, the shortening of bouts, and the slowing within bouts.

    Examples
    --------
    >>> dberm.plots.sources(fit, ax, terms="SHR / WKY")
    """
    table, effects = fit.sources(), fit.effects()
    if table.empty:
        raise InputError("This fit has neither a decline nor groups to compare, and so no sources.")
    table = table[table["term"].isin(chosen(terms, table["term"], "groups and terms"))]
    declines = table[table["kind"] == DECLINE]
    whole = effects[(effects["parameter"] == "mean_rate") & effects["term"].isin(table["term"])]
    differences = pd.concat([table[table["kind"] == DIFFERENCE].rename(columns={"source": "parameter"}), whole])
    drawn = _leading(differences, 2 * _COLUMNS if terms is None else len(whole))
    rows = {name: words for name, words in SOURCES.items() if name in set(differences["parameter"])}

    bars = min(declines["term"].nunique(), _MOST_BARS)
    figure, axes = _sources_canvas(ax, bars, len(drawn), len(rows) + 1)
    if bars:
        _declines(axes.pop(0), fit, declines, colours)
    _terms(
        axes,
        differences[differences["term"].isin(drawn)],
        drawn,
        rows | {"mean_rate": "all together: mean rate"},
        _looks(None),
    )
    say_if_cut(figure, bars + len(drawn), table["term"].nunique(), "groups and contrasts", "terms")
    return with_numbers(figure, table)


def _sources_canvas(ax: Target, bars: int, terms: int, rows: int) -> tuple[Figure, list[Axes]]:
    if ax is not None:
        return canvas(ax, bool(bars) + terms, 1, 0, 0)
    columns = min(terms, _COLUMNS)
    lines = -(-terms // _COLUMNS)
    heights = [1.0 + 0.22 * bars if bars else 1e-3, lines * (0.8 + 0.17 * rows) + 1e-3]
    figure = Sheet((PAGE_WIDTH if terms > 1 else 5.4, 0.2 + sum(heights)), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=heights)
    axes = [above.add_subplot()] if bars else []
    return figure, axes + [below.add_subplot(lines, columns, place + 1) for place in range(terms)]


def _declines(ax: Axes, fit: Fit, declines: pd.DataFrame, colours: Sequence[Any] | None) -> None:
    groups = list(declines["term"].unique())[:_MOST_BARS]
    shares = declines.pivot(index="term", columns="source", values="share").loc[groups]
    whole = fit.groups().query("parameter == 'persistence'").set_index("group").loc[groups]
    places, reached = np.arange(len(groups)), np.ones(len(groups))
    palette = _SOURCE_COLOURS | dict(zip(_SOURCE_COLOURS, as_list(colours or []), strict=False))
    for source, colour in palette.items():
        if source in shares:
            further = reached * (whole["median"] ** shares[source]).to_numpy()
            ax.barh(places, reached - further, 0.65, further, color=colour, label=DECLINE_SOURCES[source])
            reached = further
    ax.hlines(places, whole["lower"], whole["upper"], color=BLACK, lw=0.9)
    ax.plot(whole["median"], places, "o", color=BLACK, ms=3.5)

    ax.set_yticks(places, [literal(fit.labels.in_words(group), 34) for group in groups])
    lowest = max(whole["lower"].min() / 1.1, whole["median"].min() / 10)
    ax.set(
        xlabel="Persistence: mean rate as a share of the starting rate",
        xlim=(1, lowest),
        ylim=(len(groups) - 0.4, -0.6),
    )
    log_axis(ax, "x")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, fontsize=7, handlelength=1, columnspacing=1)


def _leading(table: pd.DataFrame, most: int) -> list[str]:
    """At most so many terms, in their own order: first those with a credible row, and then the earliest."""
    credible = table["credible"].fillna(False).groupby(table["term"], sort=False).any()
    kept = credible.sort_values(ascending=False, kind="stable").index[:most]
    return [term for term in credible.index if term in kept]


def _looks(colours: Sequence[Any] | None) -> dict[str, dict[str, Any]]:
    given = as_list(colours or [])
    palette = [*given, *_VERDICT_COLOURS[len(given) :]]
    return {kind: look | {"color": colour} for (kind, look), colour in zip(_LOOKS.items(), palette, strict=False)}


def _terms(
    axes: Sequence[Axes], table: pd.DataFrame, terms: Sequence[str], rows: Mapping[str, str], looks: Mapping[str, Any]
) -> None:
    """A panel for each term, all on one scale."""
    reach = _reach(table)
    for place, (ax, term) in enumerate(zip(axes, terms, strict=True)):
        for row in table[table["term"] == term].itertuples():
            _interval(ax, list(rows).index(row.parameter), row, reach, looks)
        ax.axvline(1, color=GREY, lw=0.6)
        ax.set_yticks(range(len(rows)), list(rows.values()) if place % _COLUMNS == 0 else [""] * len(rows))
        ax.set_title("\nx ".join(literal(part, 30) for part in term.split(" x ")))
        ax.set(xlabel="Ratio", xlim=(1 / reach, reach), ylim=(len(rows) - 0.5, -0.5))
        log_axis(ax, "x")
        tick = max(number for number in (1.25, 1.5, 2, 4, 5, 10, 20, 100) if number < reach)
        ax.set_xticks([1 / tick, 1, tick])


def _reach(table: pd.DataFrame) -> float:
    """The end of an axis that holds most intervals whole."""
    furthest = np.maximum(table["upper"], 1 / table["lower"])
    narrow = furthest[~table["parameter"].isin(_WIDE)]
    typical = (narrow if len(narrow) else furthest).quantile(0.9, interpolation="higher")
    return float(np.clip(1.3 * min(typical**1.5, furthest.max()), 1.5, 50 if len(narrow) else 1e4))


def _interval(ax: Axes, height: int, row: Any, reach: float, looks: Mapping[str, Any]) -> None:
    kind = _WITHHELD
    if not pd.isna(row.credible):
        kind = _CREDIBLE if row.credible else _OPEN
    look = looks[kind]
    ax.plot([row.lower, row.ratio, row.upper], [height] * 3, markevery=[1], ms=3.5, lw=1.0, **look)
    for beyond, edge, arrow in ((row.lower < 1 / reach, 1 / reach, "<"), (row.upper > reach, reach, ">")):
        if beyond:
            ax.plot(edge, height, arrow, color=look["color"], ms=4, clip_on=False)
