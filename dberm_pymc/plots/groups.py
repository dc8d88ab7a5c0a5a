"""Figures of whole groups."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dberm_pymc.design.margins import margin_weights, margins
from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.variables import individual_draws
from dberm_pymc.likelihood import density
from dberm_pymc.parameters import FLOOR, NAMES, PARAMETERS, Parameter
from dberm_pymc.plots.style import BLACK, GREY, RED, grid, legend, literal, log_axis, series, styled
from dberm_pymc.results.fit import Fit
from dberm_pymc.results.verdicts import Standard

_MOST_CELLS = 12
# As in the paper's Fig. 6, larger estimates are drawn here.
_CAP = 1000.0
_VERDICTS = {
    "credible": {"color": RED, "marker": "s", "ls": "-"},
    "interval includes 1": {"color": BLACK, "marker": "o", "ls": "-"},
    "no verdict": {"color": GREY, "marker": "o", "mfc": "white", "ls": ":"},
}


def _axis_label(p: int) -> str:
    parameter = PARAMETERS[NAMES[p]]
    return f"{parameter.symbol}, {parameter.meaning} ({parameter.unit})"


@styled
def shrinkage(fit: Fit, x: str = "L0", y: str = "w0") -> Figure:
    """Each session's maximum-likelihood estimates beside its hierarchical ones (Fig. 6)."""
    if not {x, y} <= set(fit.variant.free):
        raise InputError(f"{x} and {y} must both be free in the variant {fit.variant}.")
    figure, axes = grid(2, 2, 2.8)
    pair, group = [NAMES.index(x), NAMES.index(y)], pd.factorize(np.array([s.group for s in fit.data.responding]))
    alone, pooled = (estimates[:, pair].clip(np.exp(FLOOR), np.inf) for estimates in (fit.ml.estimates, fit.estimates))
    alone = alone.clip(pooled.min(axis=0) / _CAP, np.maximum(_CAP, 3 * pooled.max(axis=0)))
    axes[1].plot(*np.stack([alone, pooled]).transpose(2, 0, 1), color="#bbbbbb", lw=0.5)
    both = np.vstack([alone, pooled])
    for ax, points, title in zip(axes, (alone, pooled), ("Maximum likelihood", "Hierarchical"), strict=True):
        for index in range(len(group[1])):
            ax.plot(*points[group[0] == index].T, **series(index) | {"ls": ""}, ms=4.5, mec="white", mew=0.4)
        limits = np.array([both.min(axis=0) / 1.5, both.max(axis=0) * 1.5]).T
        ax.set(title=title, xlabel=_axis_label(pair[0]), ylabel=_axis_label(pair[1]), xlim=limits[0], ylim=limits[1])
        log_axis(ax, "x")
        log_axis(ax, "y")
    legend(figure, list(group[1]), ls="")
    return figure


@styled
def trajectories(fit: Fit) -> Figure:
    """L, w and b over the session for each cell's median animal, with 95% bands. Of many cells, a dozen are drawn."""
    design = fit.problem.design
    names = margins(design).labels
    cells = np.unique(np.linspace(0, len(names) - 1, _MOST_CELLS).round().astype(int))
    means = {
        f"log_{name}": fit.posterior[f"mu_{name}"][:, ::4] @ margin_weights(design, name)[:, cells]
        for name in fit.variant.pooled
    }
    means["log_stray"] = np.full_like(means["log_b0"], FLOOR)
    times = np.linspace(0, max(fit.data.longest, 1.0), 80)
    bands = np.quantile(
        density.trajectories(individual_draws(fit.problem, means), times), Standard().quantiles, axis=(1, 2)
    )
    labels = {0: "L, bout length (responses)", 1: "w, within-bout rate (1/s)", 2: "b, bout-initiation rate (1/s)"}
    shown = list(labels) if "L0" in fit.variant.free else [2]
    figure, axes = grid(len(shown), 3, 2.2, 2.4 * len(shown) + 0.01)
    for ax, curve in zip(axes, shown, strict=True):
        for index, (lower, median, upper) in enumerate(bands[:, curve].swapaxes(0, 1)):
            look = series(index) | {"marker": ""}
            ax.fill_between(times / 60, lower, upper, color=look["color"], alpha=0.3 / len(cells) ** 0.9, lw=0)
            ax.plot(times / 60, median, **look)
        medians = bands[1, curve]
        ax.set(
            xlabel="Time (min)",
            ylabel=labels[curve],
            ylim=(max(medians.min(), medians.max() / 1e4) / 4, 4 * medians.max()),
        )
        log_axis(ax, "y")
    legend(figure, [names[cell] for cell in cells], marker="")
    return figure


@styled
def forest(fit: Fit) -> Figure:
    """Each effect's ratio and interval, marked by its verdict."""
    effects = fit.effects().query("parameter in @NAMES")
    if effects.empty:
        raise InputError("This fit has one group, and so no ratios to plot.")
    compared = [name for name in NAMES if name in set(effects["parameter"])]
    terms = list(effects.groupby("term", sort=False))
    figure, axes = grid(len(terms), 3, 0.7 + 0.22 * len(compared), min(7.2, 2.0 + 2.4 * len(terms)))
    for place, (ax, (term, rows)) in enumerate(zip(axes, terms, strict=True)):
        _ratios(ax, rows, [PARAMETERS[name] for name in compared], in_words=place % 3 == 0)
        ax.set_title("\nx ".join(literal(part, 34) for part in str(term).split(" x ")))
    handles = [Line2D([], [], ms=4, **look) for look in _VERDICTS.values()]
    figure.legend(handles, list(_VERDICTS), loc="outside upper center", ncols=3)
    return figure


def _ratios(ax: Axes, rows: pd.DataFrame, free: list[Parameter], in_words: bool) -> None:
    for row in rows.itertuples():
        kind = "no verdict" if pd.isna(row.credible) else "credible" if row.credible else "interval includes 1"
        height = [free.index(PARAMETERS[row.parameter])] * 3
        ax.plot([row.lower, row.ratio, row.upper], height, markevery=[1], ms=4, **_VERDICTS[kind])
    ax.axvline(1, color=GREY, lw=0.6)
    ax.set_yticks(range(len(free)), [f"{p.meaning}, {p.symbol}" if in_words else p.symbol for p in free])
    # An interval that describes the prior may run off the axes, or it would shrink the others to dots.
    furthest = np.maximum(rows["upper"], 1 / rows["lower"])
    middle = np.maximum(rows["ratio"], 1 / rows["ratio"])
    reach = np.clip(1.3 * furthest.mask(rows["rests_on_prior"], middle).max(), 1.5, 1e4)
    ax.set(xlabel="Ratio", xlim=(1 / reach, reach), ylim=(len(free) - 0.5, -0.5))
    log_axis(ax, "x")
    tick = max(number for number in (1.25, 2, 5, 10, 20, 100, 1000) if number < reach)
    ax.set_xticks([1 / tick, 1, tick])
