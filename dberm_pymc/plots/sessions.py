"""One session beside its fit: the paper's Figs. 2 to 5, and the plots by which bouts are usually judged."""

from collections.abc import Callable
from functools import wraps
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes

from dberm_pymc.checks.counts import SIMULATIONS, observed_counts, simulated_counts
from dberm_pymc.checks.statistics import RATE_BINS, residuals
from dberm_pymc.data import ONE_GROUP, Session
from dberm_pymc.errors import InputError, listing
from dberm_pymc.fitted import Fitted
from dberm_pymc.likelihood.density import log_survival, outputs, trajectories
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.likelihood.kernel import WITHIN
from dberm_pymc.parameters import DELTA, L0, OMEGA, C, Floats
from dberm_pymc.plots.style import BLUE, GREEN, GREY, RED, literal, log_axis, styled
from dberm_pymc.simulation import unit_quantile

_DOTS = {"ls": "", "marker": "o", "mew": 0, "color": "black"}


class SessionPlot(Protocol):
    """Draws a session, given by its subject, as ``subject@session`` or by its index among the responding ones."""

    def __call__(self, fit: Fitted, session: str | int = 0, ax: Axes | None = None) -> Axes: ...


def _panel(draw: Callable[[Axes, Fitted, int], None]) -> SessionPlot:
    @wraps(draw, assigned=("__name__", "__doc__"))
    @styled
    def plot(fit: Fitted, session: str | int = 0, ax: Axes | None = None) -> Axes:
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=(3.5, 2.6), layout="constrained")[1]
        index = int(session) if isinstance(session, int | np.integer) else _find(fit, session)
        draw(ax, fit, index)
        ax.set_title(_title(fit, fit.data.responding[index]), y=1.0)
        return ax

    del plot.__wrapped__
    return plot


def _find(fit: Fitted, name: str) -> int:
    found = [index for index, session in enumerate(fit.data.responding) if name in (session.subject, session.name)]
    if len(found) != 1:
        raise InputError(
            f"'{name}' is not one responding session. They are {listing(s.name for s in fit.data.responding)}."
        )
    return found[0]


def _title(fit: Fitted, session: Session) -> str:
    parts = [session.subject]
    if fit.group_of(session) != ONE_GROUP:
        parts.append(fit.group_of(session))
    day = f"day {session.columns['day']}" if "day" in session.columns else session.label
    if session.subject in fit.data.repeated and day not in parts[-1]:
        parts.append(day)
    return literal(", ".join(parts), 40)


def _minutes(session: Session) -> tuple[float, float]:
    return session.start / 60, max(session.length, 1) / 60


@_panel
def irts(ax: Axes, fit: Fitted, index: int) -> None:
    """IRTs over time, with the mean and interquartile range of each kind, c and the asymptote (Figs. 2 and 4)."""
    session, theta = fit.data.responding[index], fit.estimates[index]
    spans, times = Intervals.of(session), np.linspace(session.start, session.length, 200)
    shown = np.maximum(spans.irts, fit.resolution / 2)
    size, alpha = 2.2 if len(shown) < 300 else 1.4, 0.55 * min(1, 1500 / max(len(shown), 1)) ** 0.7
    ax.plot(spans.start[~spans.censored] / 60, shown, ms=size, alpha=alpha, label="IRT", clip_on=False, **_DOTS)
    _, w, b = trajectories(theta, times).clip(1e-9)
    kinds = [(b, RED, "--", "between bouts"), (w, BLUE, "-", "within bouts")]
    for within, (rates, colour, dashes, label) in enumerate(kinds if theta[L0] > 0 else kinds[:1]):
        quartiles = np.array([unit_quantile(theta, bool(within), share) for share in (0.25, 0.75)])
        ax.fill_between(times / 60, *(theta[DELTA] + quartiles[:, None] / rates), color=colour, alpha=0.18, lw=0)
        ax.plot(times / 60, theta[DELTA] + 1 / rates, dashes, color=colour, label=label)
    if theta[C] > 0:
        ax.axvline(theta[C] / 60, color=GREEN, ls="-.", lw=0.9, label="c")
    if theta[OMEGA] > 0:
        ax.axhline(theta[DELTA] + 1 / theta[OMEGA], color=GREY, ls=":", label="asymptote")
    limits = 0.5 * shown.min(initial=1.0), 3 * shown.max(initial=max(10.0, 1 / b[0]))
    ax.set(xlabel="Time (min)", ylabel="IRT (s)", xlim=_minutes(session), ylim=limits)
    log_axis(ax, "y")


@_panel
def rate(ax: Axes, fit: Fitted, index: int) -> None:
    """The rate in eight bins, with the mean and 95% band of sessions simulated from the fit (Figs. 3 and 5)."""
    session = fit.data.responding[index]
    edges = np.linspace(session.start, max(session.length, session.start + 1), RATE_BINS + 1)
    middles, minutes = (edges[1:] + edges[:-1]) / 120, np.diff(edges) / 60
    counts = simulated_counts(fit, index, edges, SIMULATIONS, seed=0)
    observed = observed_counts(session, edges) / minutes
    band = np.quantile(counts / minutes, [0.025, 0.975], axis=0)
    ax.fill_between(middles, *band, color=BLUE, alpha=0.2, lw=0, label="95% band")
    ax.plot(middles, np.mean(counts, axis=0) / minutes, color=BLUE, label="predicted")
    ax.plot(middles, observed, ms=3.5, label="observed", clip_on=False, **_DOTS)
    ax.set(xlabel="Time (min)", ylabel="Responses / min", xlim=edges[[0, -1]] / 60, ylim=(0, None))


@_panel
def survivor(ax: Axes, fit: Fitted, index: int) -> None:
    """The share of IRTs longer than each length, on a log scale. Bouts show as a bend."""
    session, theta = fit.data.responding[index], fit.estimates[index]
    spans = Intervals.of(session)
    observed, starts = np.sort(spans.irts), spans.start[~spans.censored]
    if len(observed):
        lengths = np.linspace(0, 1, 80) ** 3 * max(observed[-1], 1.0)
        starts = starts[:: -(-len(starts) // 200)]
        # An IRT is seen only if it ends within the session.
        start, length = np.meshgrid(starts, np.append(lengths, np.inf))
        alive = np.exp(log_survival(theta, start.ravel(), np.minimum(length, session.length - start).ravel()))
        seen = (alive.reshape(start.shape)[:-1] - alive[-len(starts) :]).mean(axis=1)
        ax.plot(observed, 1 - np.arange(len(observed)) / len(observed), ms=2, label="observed", **_DOTS)
        ax.plot(lengths, seen / max(seen[0], 1e-300), color=BLUE, label="fitted")
    ax.set(xlabel="IRT (s)", ylabel="Share at least as long", ylim=(0.5 / max(len(observed), 1), 1.3))
    log_axis(ax, "y")


@_panel
def cumulative(ax: Axes, fit: Fitted, index: int) -> None:
    """The cumulative record, with each bout of two or more responses drawn heavy."""
    session, theta = fit.data.responding[index], fit.estimates[index]
    minutes, counts = session.times / 60, np.arange(1.0, len(session.times) + 1)
    within = outputs(theta, session.times[:-1], np.diff(session.times), False, fit.resolution)[WITHIN] > 0.5
    record = np.r_[session.start / 60, minutes, session.length / 60], np.r_[0, counts, counts[-1]]
    ax.step(*record, where="post", color=GREY, lw=0.6, label="responses")

    def segments(values: Floats) -> Floats:
        return np.column_stack([values[:-1], values[1:], np.full(len(within), np.nan)])[within].ravel()

    ax.plot(segments(minutes), segments(counts), color=RED, lw=1.8, solid_capstyle="butt", label="within a bout")
    ax.set(xlabel="Time (min)", ylabel="Responses", xlim=_minutes(session), ylim=(0, None))


@_panel
def qq(ax: Axes, fit: Fitted, index: int) -> None:
    """Time-rescaled IRTs against a unit exponential. They lie on the diagonal if the model holds."""
    quantiles = np.sort(residuals(Intervals.of(fit.data.responding[index]), fit.estimates[index]))
    expected = -np.log1p(-(np.arange(len(quantiles)) + 0.5) / len(quantiles))
    ax.plot([0, expected.max(initial=1)], [0, expected.max(initial=1)], color=BLUE, label="model")
    ax.plot(expected, -np.log1p(-quantiles.clip(max=1 - 1e-15)), ms=2, label="rescaled IRT", **_DOTS)
    ax.set(xlabel="Expected", ylabel="Observed")
