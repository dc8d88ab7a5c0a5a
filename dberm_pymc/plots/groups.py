"""Figures of whole groups."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dberm_pymc.bayes.posterior import individual_draws
from dberm_pymc.bayes.prior_draws import draw_unconstrained
from dberm_pymc.bayes.result import Fit
from dberm_pymc.errors import InputError
from dberm_pymc.likelihood import density
from dberm_pymc.parameters import B0, BETA, FLOOR, L0, NAMES, PARAMETERS, W0
from dberm_pymc.plots.style import BLACK, BLUE, GREY, RED, grid, literal, log_axis, series, styled
from dberm_pymc.simulation import MAX_SIMULATED, draw_session

_MOST_CELLS = 12
# As in the paper's Fig. 6, larger estimates are drawn here.
_CAP = 1000.0


def _legend(figure: Figure, labels: list[str], **fixed: str) -> None:
    handles = [Line2D([], [], **series(index) | fixed) for index in range(len(labels))]
    figure.legend(
        handles, [literal(label, 32) for label in labels], loc="outside upper center", ncols=4, handlelength=3
    )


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
    _legend(figure, list(group[1]), ls="")
    return figure


@styled
def trajectories(fit: Fit) -> Figure:
    """L, w and b over the session for each cell's median animal, with 95% bands. Of many cells, a dozen are drawn."""
    cells = np.unique(np.linspace(0, len(fit.problem.design.cells) - 1, _MOST_CELLS).round().astype(int))
    means = {f"log_{name}": fit.posterior[f"mu_{name}"][:, ::4, cells] for name in fit.variant.free}
    times = np.linspace(0, max(fit.data.longest, 1.0), 80)
    bands = np.quantile(
        density.trajectories(individual_draws(fit.problem, means), times), [0.025, 0.5, 0.975], axis=(1, 2)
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
    _legend(figure, [fit.problem.design.cells[cell] for cell in cells], marker="")
    return figure


@styled
def forest(fit: Fit) -> Figure:
    """Each effect's ratio and 95% interval, marked by its verdict."""
    effects = fit.effects().query("parameter in @NAMES")
    if effects.empty:
        raise InputError("This fit has one group, and so no ratios to plot.")
    terms = list(effects.groupby("term", sort=False))
    figure, axes = grid(len(terms), 3, 0.7 + 0.22 * len(fit.variant.free), min(7.2, 2.0 + 2.4 * len(terms)))
    looks = {
        "credible": {"color": RED, "marker": "s", "ls": "-"},
        "interval includes 1": {"color": BLACK, "marker": "o", "ls": "-"},
        "no verdict": {"color": GREY, "marker": "o", "mfc": "white", "ls": ":"},
    }
    for place, (ax, (term, rows)) in enumerate(zip(axes, terms, strict=True)):
        for row in rows.itertuples():
            kind = "no verdict" if pd.isna(row.credible) else "credible" if row.credible else "interval includes 1"
            height = [fit.variant.free.index(row.parameter)] * 3
            ax.plot([row.lower, row.ratio, row.upper], height, markevery=[1], ms=4, **looks[kind])
        ax.axvline(1, color=GREY, lw=0.6)
        names = [
            f"{PARAMETERS[name].meaning}, " * (place % 3 == 0) + PARAMETERS[name].symbol for name in fit.variant.free
        ]
        ax.set_yticks(range(len(names)), names)
        reach = np.clip(1.3 * max(rows["upper"].max(), 1 / rows["lower"].min()), 1.5, 1e4)
        ax.set(xlabel="Ratio", xlim=(1 / reach, reach), ylim=(len(names) - 0.5, -0.5))
        ax.set_title("\nx ".join(literal(part, 34) for part in str(term).split(" x ")))
        log_axis(ax, "x")
        tick = max(number for number in (1.25, 2, 5, 10, 20, 100, 1000) if number < reach)
        ax.set_xticks([1 / tick, 1, tick])
    figure.legend(
        [Line2D([], [], ms=4, **look) for look in looks.values()], list(looks), loc="outside upper center", ncols=3
    )
    return figure


@styled
def prior_predictive(fit: Fit, animals: int = 400) -> Figure:
    """Sessions of animals drawn from the priors, beside the real ones: their responses and their median IRTs."""
    if all(prior.flat for prior in fit.problem.priors.values()):
        raise InputError("Flat priors predict nothing that could be an animal. Use weak priors or your own.")
    rng, length = np.random.default_rng(0), max(fit.data.longest, 1.0)
    draws = draw_unconstrained(fit.problem, 10 * animals, rng)
    cohorts, sessions = np.arange(10 * animals), rng.integers(draws.possible.shape[1], size=10 * animals)
    thetas = draws.thetas[cohorts, sessions][draws.possible[cohorts, sessions]][:animals]
    # An animal too fast to simulate is drawn for a shorter time, and its count is scaled up.
    pace = (1 + thetas[:, L0]) / (thetas[:, L0] / np.maximum(thetas[:, W0], 1e-300) + 1 / thetas[:, B0])
    spans = np.minimum(
        length, 0.1 * MAX_SIMULATED / np.where(thetas[:, BETA] > 0, np.maximum(pace, thetas[:, W0]), pace)
    )
    simulated = [(draw_session(theta, span, rng), length / span) for theta, span in zip(thetas, spans, strict=True)]
    real = [(session.times, 1.0) for session in fit.data.sessions]
    figure, axes = grid(2, 2, 2.0)
    summaries = {
        "Responses in a session, plus 1": lambda pairs: [1 + len(times) * scale for times, scale in pairs],
        "Median IRT (s)": lambda pairs: [max(np.median(np.diff(times)), 1e-3) for times, _ in pairs if len(times) > 1],
    }
    for ax, (label, summarise) in zip(axes, summaries.items(), strict=True):
        prior, observed = summarise(simulated), summarise(real)
        bins = np.geomspace(0.8 * min([*prior, *observed, 1]), 1.25 * max([*prior, *observed, 1]), 30)
        ax.hist(prior, bins.tolist(), color=BLUE, alpha=0.4, label="drawn from the priors")
        ax.plot(observed, np.zeros(len(observed)), "|", color=BLACK, ms=14, label="observed")
        ax.set(xlabel=label, ylabel="Animals", xlim=bins[[0, -1]])
        log_axis(ax, "x")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


@styled
def power(table: pd.DataFrame) -> Figure:
    """The result of `dberm.power`, with a Monte Carlo standard error to either side."""
    parameters, lengths = list(table.groupby("parameter", sort=False)), table["session_length_s"].unique().tolist()
    figure, axes = grid(len(parameters), 3, 2.0, min(7.2, 1.0 + 2.4 * len(parameters)))
    for ax, (name, rows) in zip(axes, parameters, strict=True):
        for length, line in rows.sort_values("subjects").groupby("session_length_s"):
            ax.errorbar(line["subjects"], line["power"], line["mc_error"], ms=4, **series(lengths.index(length)))
        ax.axhline(0.8, color=GREY, lw=0.6)
        title = f"{PARAMETERS[str(name)].meaning} x {rows['ratio'].iloc[0]:g}"
        ax.set(
            title=title, xlabel="Subjects a group", ylabel="Power", ylim=(-0.03, 1.03), xticks=rows["subjects"].unique()
        )
    _legend(figure, [f"{length / 60:g} min" for length in lengths])
    return figure
