"""Figures for planning an analysis: what the priors predict, and power."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.prior_draws import draw_unconstrained
from dberm_pymc.likelihood.averages import overall_rate
from dberm_pymc.parameters import B0, BETA, L0, PARAMETERS, W0, Floats
from dberm_pymc.plots.style import BLACK, BLUE, GREY, grid, legend, log_axis, series, styled
from dberm_pymc.results.fit import Fit
from dberm_pymc.simulation import MAX_SIMULATED, draw_session


@styled
def prior_predictive(fit: Fit, animals: int = 400) -> Figure:
    """Sessions of animals drawn from the priors, beside the real ones: their responses and their median IRTs."""
    if all(prior.flat for prior in fit.problem.papers_priors):
        raise InputError("Flat priors predict nothing that could be an animal. Use weak priors or your own.")
    simulated, real = _prior_sessions(fit, animals), [(session.times, 1.0) for session in fit.data.sessions]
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


def _prior_sessions(fit: Fit, animals: int) -> list[tuple[Floats, float]]:
    """Response times, and a factor for their count: an animal too fast to simulate is drawn for a shorter time."""
    rng, length = np.random.default_rng(0), max(fit.data.longest, 1.0)
    draws = draw_unconstrained(fit.problem, 10 * animals, rng)
    cohorts, sessions = np.arange(10 * animals), rng.integers(draws.possible.shape[1], size=10 * animals)
    thetas = draws.thetas[cohorts, sessions][draws.possible[cohorts, sessions]][:animals]
    pace = overall_rate(0.0, thetas[:, L0], thetas[:, W0], thetas[:, B0])
    fastest = np.where(thetas[:, BETA] > 0, np.maximum(pace, thetas[:, W0]), pace)
    spans = np.minimum(length, 0.1 * MAX_SIMULATED / fastest)
    return [(draw_session(theta, span, rng), length / span) for theta, span in zip(thetas, spans, strict=True)]


@styled
def power(table: pd.DataFrame) -> Figure:
    """The result of `dberm.power`, with a Monte Carlo standard error to either side."""
    parameters, lengths = list(table.groupby("parameter", sort=False)), table["session_length_s"].unique().tolist()
    figure, axes = grid(len(parameters), 3, 2.0, min(7.2, 1.0 + 2.4 * len(parameters)))
    for ax, (name, rows) in zip(axes, parameters, strict=True):
        for length, line in rows.sort_values("subjects").groupby("session_length_s"):
            ax.errorbar(line["subjects"], line["power"], line["mc_error"], ms=4, **series(lengths.index(length)))
        if rows["power"].isna().all():
            ax.text(0.5, 0.4, "This ratio cannot be simulated.", ha="center", transform=ax.transAxes)
        ax.axhline(0.8, color=GREY, lw=0.6)
        title = f"{PARAMETERS[str(name)].meaning} x {rows['ratio'].iloc[0]:g}"
        ax.set(
            title=title, xlabel="Subjects a group", ylabel="Power", ylim=(-0.03, 1.03), xticks=rows["subjects"].unique()
        )
    legend(figure, [f"{length / 60:g} min" for length in lengths])
    return figure
