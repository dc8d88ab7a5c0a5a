"""Observed counts of responses beside those of sessions simulated from the fit.

The integral of the overall rate is not the expected count, for rates are frozen during an interval. In a sparse session
it can be a third of it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_whole
from dberm_pymc.data import Data, Session
from dberm_pymc.errors import InputError
from dberm_pymc.fitted import Fitted
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import COUNT, Floats
from dberm_pymc.simulation import count_responses
from dberm_pymc.threads import parallel_map

type Bins = int | Sequence[float] | Floats | None

SIMULATIONS = 400
_BINS, _MOST_BINS = 12, 1000


def observed_counts(session: Session, edges: Floats) -> Floats:
    """The responses in each bin."""
    return np.histogram(session.times, edges)[0].astype(float)


def simulated_counts(fit: Fitted, index: int, edges: Floats, count: int, seed: int) -> Floats:
    """A responding session's counts, of the shape (simulation, bin), each from its own first response on.

    Intervals with a reinforcer are not modelled. They keep their time and their responses, and the rest is simulated.
    """
    session = fit.data.responding[index]
    thetas = np.resize(fit.parameter_draws(count, index), (count, COUNT))
    rng = np.random.default_rng([seed, index])
    counts = count_responses(thetas, float(session.times[0]), float(session.length), np.array(edges, float), rng)
    if not len(session.reinforcers):
        return counts

    spans = Intervals.of(session)
    before = np.cumsum(spans.duration) - spans.duration
    corners = np.column_stack([spans.start, spans.start + spans.duration]).ravel()
    elapsed = np.column_stack([before, before + spans.duration]).ravel()
    modelled_time = np.diff(np.interp(edges, corners, elapsed))
    share = modelled_time / np.diff(edges.clip(session.times[0], session.length)).clip(1e-9)
    modelled_responses = np.histogram(spans.start[~spans.censored] + spans.irts, edges)[0]
    return counts * share + (observed_counts(session, edges) - modelled_responses)


def _group_edges(data: Data, bins: Bins) -> Floats:
    """The edges in seconds: as given, or of so many equal bins, or by default narrowest where responding is fastest."""
    first = min(session.start for session in data.responding)
    last = max(first + 1.0, *(session.length for session in data.responding))
    if bins is None:
        return _resolving_edges(data, first, last)
    if np.ndim(bins) == 0:
        count = as_whole(bins, "bins", least=1)
        edges = np.linspace(first, last, min(count, _MOST_BINS + 1) + 1)
    else:
        edges = pd.to_numeric(pd.Series(np.ravel(bins)), errors="coerce").to_numpy(float)
    if not (1 < len(edges) <= _MOST_BINS + 1 and np.isfinite(edges).all() and np.all(np.diff(edges) > 0)):
        raise InputError(f"bins is a number up to {_MOST_BINS}, or as many rising edges in seconds.")
    return edges


def _resolving_edges(data: Data, first: float, last: float) -> Floats:
    """Halfway between bins of equal time and bins that hold equal shares of each animal's responses."""
    times = np.linspace(first, last, 2001)
    shares = [np.searchsorted(session.times, times) / len(session.times) for session in data.responding]
    progress = (np.mean(shares, axis=0) + np.linspace(0, 1, len(times))) / 2
    inner = np.interp(np.arange(1, _BINS) / _BINS, progress, times)
    unit = next(seconds for seconds in (60.0, 10.0, 1.0, 0.01) if 30 * seconds <= last - first)
    return np.unique([first, *(np.rint(inner / unit) * unit).clip(first, last), last])


def group_rates(fit: Fitted, bins: Bins, quantiles: Sequence[float], seed: int) -> pd.DataFrame:
    """Each group's responses a second in each bin: observed, and the quantiles of simulations of the same animals."""
    edges = _group_edges(fit.data, bins)
    tables = []
    for label, members in fit.members.items():
        sessions = [fit.data.responding[index] for index in members]
        exposure = np.sum([np.diff(edges.clip(session.start, session.length)) for session in sessions], axis=0)
        exposure[exposure == 0] = np.nan
        observed = np.sum([observed_counts(session, edges) for session in sessions], axis=0)
        simulated = np.sum(parallel_map(lambda i: simulated_counts(fit, i, edges, SIMULATIONS, seed), members), axis=0)
        lower, fitted, upper = np.quantile(simulated, quantiles, axis=0) / exposure
        columns = {"observed": observed / exposure, "fitted": fitted, "lower": lower, "upper": upper}
        tables.append(pd.DataFrame({"group": label, "start_s": edges[:-1], "end_s": edges[1:], **columns}))
    return pd.concat(tables, ignore_index=True)


def median_counts(fit: Fitted, simulations: int, seed: int) -> dict[str, Floats]:
    """For each group, the median count of its responding sessions, and then the same in each simulation."""

    def totals(index: int) -> Floats:
        session = fit.data.responding[index]
        whole = np.array([session.start, session.length + 1.0])
        return np.append(len(session.times), simulated_counts(fit, index, whole, simulations, seed))

    return {label: np.median(parallel_map(totals, members), axis=0) for label, members in fit.members.items()}
