"""Four measures of how a session departs from the model.

All rest on the cumulative hazard -log S, with S from Eq. A.2. Over whole IRTs, 1 - S is uniform if the model
holds (time rescaling). Summed within a bin of time, it is the number of responses that the model expects there.
For a Poisson process they reduce to the textbook checks: exponential IRTs, and counts whose variance is their mean.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.density import log_survival
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import Floats

RATE_BINS = 8
DISPERSION_SECONDS = 60.0


class Statistics(NamedTuple):
    """The KS distance and lag-1 correlation of the residuals, and how counts in short and long bins scatter."""

    distribution: float
    dispersion: float
    autocorrelation: float
    rate: float


def residuals(spans: Intervals, theta: Floats) -> Floats:
    """Each IRT's quantile under the model at its start."""
    return -np.expm1(log_survival(theta, spans.start[~spans.censored], spans.irts))


def bin_edges(first: float, end: float) -> Floats:
    """Bins of about a minute from the first response to the end, as many in each of the `RATE_BINS`."""
    each = int(np.clip(round((end - first) / DISPERSION_SECONDS / RATE_BINS), 2, 100))
    return np.linspace(first, end, RATE_BINS * each + 1)


def measure(spans: Intervals, theta: Floats, edges: Floats) -> Statistics:
    """The statistics of a session under its own fitted parameters."""
    # Up to an edge, the hazard is that of the intervals before it and of part of the one that it falls in.
    inside = (np.searchsorted(spans.start, edges, side="right") - 1).clip(0)
    elapsed = (edges - spans.start[inside]).clip(0, spans.duration[inside])
    both = -log_survival(theta, np.append(spans.start, spans.start[inside]), np.append(spans.duration, elapsed))
    whole, part = both[: len(spans)], both[len(spans) :]
    expected = np.diff((np.cumsum(whole) - whole)[inside] + part)
    ends = np.searchsorted(edges, (spans.start + spans.duration)[~spans.censored])
    excess = np.bincount((ends - 1).clip(0, len(expected) - 1), minlength=len(expected)) - expected
    long_excess, long_expected = (values.reshape(RATE_BINS, -1).sum(axis=1) for values in (excess, expected))
    quantiles = -np.expm1(-whole[~spans.censored])
    count, centred = len(quantiles), quantiles - quantiles.mean()
    return Statistics(
        distribution=float(np.abs(np.sort(quantiles) - (np.arange(count) + 0.5) / count).max() + 0.5 / count),
        dispersion=float(excess @ excess / (expected.sum() + 1e-12)),
        autocorrelation=float(centred[1:] @ centred[:-1] / (centred @ centred + 1e-12)),
        rate=float((long_excess**2 / (long_expected + 1)).sum()),
    )
