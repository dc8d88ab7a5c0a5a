"""Groups' estimates with the single animals, and what the hierarchy does to those."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dberm_pymc.errors import InputError
from dberm_pymc.parameters import FLOOR, NAMES, PARAMETERS
from dberm_pymc.plots.panels import Colours, Names, Panel, Target, add_legends, canvas, chosen, panels, say_if_cut
from dberm_pymc.plots.style import PAGE_WIDTH, grid, legend, literal, log_axis, series, styled, with_numbers
from dberm_pymc.results.fit import Fit
from dberm_pymc.results.names import axis_label, paper_unit

_USUAL = ("responses", "mean_rate", "persistence", "recovery", "b0", "L0", "w0")
_MOST_PLACES, _MOST_NAMED = 30, 12
# As in the paper's Fig. 6, larger estimates are drawn here.
_CAP = 1000.0


@styled
def estimates(
    fit: Fit, ax: Target = None, *, parameters: Names = None, groups: Names = None, colours: Colours = None
) -> Figure:
    """Parameters or measures by group or day: the medians with their intervals, beside a dot for each session.

    Parameters
    ----------
    ax
        An Axes for each parameter. By default a new figure is made.
    parameters
        Parameters or measures, as `Fit.subjects` names them.
    groups, colours
        As for `response_rate`.

    Examples
    --------
    >>> dberm.plots.estimates(fit, ax, parameters="persistence")
    """
    animals = fit.subjects().dropna(subset="estimate")
    group_of = {(session.subject, session.label): fit.group_of(session) for session in fit.data.sessions}
    animals["group"] = [group_of[key] for key in zip(animals["subject"], animals["session"], strict=True)]
    known = list(animals["parameter"].unique())
    names = chosen(
        [name for name in _USUAL if name in known] if parameters is None else parameters, known, "parameters"
    )
    every = _places(panels(fit, groups, colours))
    places = every[:_MOST_PLACES]

    wanted = [one.group for place in every for one in place.series]
    medians = fit.groups().rename(columns={"median": "estimate"})
    table = pd.concat([medians, animals], ignore_index=True)
    table = table[table["parameter"].isin(names) & table["group"].isin(wanted)]
    table = table[["parameter", "group", "subject", "session", "estimate", "lower", "upper"]]

    columns = int(np.clip(20 // len(places), 1, 3))
    figure, axes = canvas(ax, len(names), columns, 2.0, min(PAGE_WIDTH, 1.0 + 7.2 / columns * len(names)))
    for axis, name in zip(axes, names, strict=True):
        _parameter(axis, table[table["parameter"] == name], places, paper_unit(name)[0])
        axis.set_ylabel(axis_label(name, fit.variant))
    if len(places[0].series) > 1:
        add_legends(axes[:1], places[:1])
    say_if_cut(figure, len(places), len(every), "groups or days", "groups")
    return with_numbers(figure, table)


def _places(drawn: list[Panel]) -> list[Panel]:
    """What stands at each tick: a panel's groups side by side or, with only one factor, each group."""
    if drawn[0].title:
        return drawn
    return [Panel(one.label, [one]) for panel in drawn for one in panel.series]


def _parameter(ax: Axes, rows: pd.DataFrame, places: Sequence[Panel], scale: float) -> None:
    of_animals = rows["subject"].notna()
    # A session without responses has no place on a logarithmic axis, and is drawn at half a response.
    dots = scale * rows.loc[of_animals, "estimate"].replace(0, 0.5)
    for place, panel in enumerate(places):
        width = 0.8 / len(panel.series)
        for index, one in enumerate(panel.series):
            centre = place - 0.4 + (index + 0.5) * width
            own = rows["group"] == one.group
            values = dots[own[of_animals]]
            scatter = (np.arange(len(values)) * 0.618 % 1 - 1) * 0.4 * width
            ax.plot(centre + scatter, values, "o", color=one.look["color"], ms=2.4, mew=0, alpha=0.5)
            for limits in rows.loc[own & ~of_animals, ["lower", "estimate", "upper"]].to_numpy():
                look = one.look | {"ls": "-"}
                ax.plot([centre + 0.18 * width] * 3, scale * limits, markevery=[1], ms=4, **look)

    labels = [literal(panel.title, 22) for panel in places]
    crowded = len(labels) * max(map(len, labels)) > 28
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if crowded else {}
    ax.set_xticks(range(len(places)), labels, **slant)
    limits = scale * rows.loc[~of_animals, ["lower", "upper"]]
    lowest = max(min(dots.min(), limits["lower"].min()), dots.min() / 10)
    highest = min(max(dots.max(), limits["upper"].max()), dots.max() * 10)
    ax.set(xlim=(-0.6, len(places) - 0.4), ylim=(lowest / 1.2, highest * 1.2))
    log_axis(ax, "y")


def _axis_label(p: int) -> str:
    parameter = PARAMETERS[NAMES[p]]
    return f"{parameter.symbol}, {parameter.meaning} ({parameter.unit})"


@styled
def shrinkage(fit: Fit, x: str = "L0", y: str = "w0") -> Figure:
    """Each session's maximum-likelihood estimates beside its hierarchical ones (Fig. 6).

    Parameters
    ----------
    x, y
        The parameters on the two axes.

    Examples
    --------
    >>> dberm.plots.shrinkage(fit, "b0", "beta")
    """
    if not {x, y} <= set(fit.variant.free):
        raise InputError(f"{x} and {y} must both be free in the variant {fit.variant}.")
    ml = fit.selected_ml if {x, y} <= set(fit.selected_ml.variant.free) else fit.ml
    figure, axes = grid(2, 2, 2.8)
    pair = [NAMES.index(x), NAMES.index(y)]
    group, labels = pd.factorize(np.array([fit.group_of(session) for session in fit.data.responding]))
    alone, pooled = (estimates[:, pair].clip(np.exp(FLOOR), np.inf) for estimates in (ml.estimates, fit.estimates))
    alone = alone.clip(pooled.min(axis=0) / _CAP, np.maximum(_CAP, 3 * pooled.max(axis=0)))
    axes[1].plot(*np.stack([alone, pooled]).transpose(2, 0, 1), color="#bbbbbb", lw=0.5)
    both = np.vstack([alone, pooled])
    by_title = {f"Maximum likelihood, {ml.variant}": alone, "Hierarchical": pooled}
    for ax, (title, points) in zip(axes, by_title.items(), strict=True):
        for index in range(len(labels)):
            ax.plot(*points[group == index].T, **series(index) | {"ls": ""}, ms=4.5, mec="white", mew=0.4)
        limits = np.array([both.min(axis=0) / 1.5, both.max(axis=0) * 1.5]).T
        ax.set(title=title, xlabel=_axis_label(pair[0]), ylabel=_axis_label(pair[1]), xlim=limits[0], ylim=limits[1])
        log_axis(ax, "x")
        log_axis(ax, "y")
    legend(figure, [fit.labels.in_words(label) for label in labels[:_MOST_NAMED]], ls="")
    return figure
