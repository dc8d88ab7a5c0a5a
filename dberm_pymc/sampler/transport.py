"""How far a session follows when its mean or its residual SD moves.

One that the data pin down should stay, and one that they do not should follow all the way. A cohort holds both, so
neither a centred nor a non-centred update takes long steps. Here each session keeps its standard score under its
distribution times its `Sites`. If those were exact, the move would be made with the sessions integrated out.
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.parameters import Floats
from dberm_pymc.sampler.target import Sites

# The precisions that are tried for a site, as shares of that of the session's own draws.
_SHARES = np.array([0.0, 0.03, 0.07, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.05])


@inlined
def _conditional(sites: Sites, s: int, p: int, mean: float, variance: float) -> tuple[float, float]:
    """The expected residual, and the share of its variance that the data leave."""
    share = 1 / (1 + sites.precision[s, p] * variance)
    slope = sites.slope[s, p] - sites.precision[s, p] * (mean - sites.centre[s, p])
    return share * variance * slope, share


@inlined
def transport(
    sites: Sites, s: int, p: int, mean: float, residual: float, variance: float, shift: float, stretch: float
) -> tuple[float, float]:
    """The residual once the mean is shifted and the SD stretched; and the map's derivative, over that stretch."""
    old_centre, old_share = _conditional(sites, s, p, mean, variance)
    new_centre, new_share = _conditional(sites, s, p, mean + shift, variance * stretch**2)
    narrowing = np.sqrt(new_share / old_share)
    return new_centre + (residual - old_centre) * stretch * narrowing, narrowing


def fit_sites(x: Floats, mean: Floats, sd: Floats) -> Sites:
    """By maximum likelihood, from draws of log values and of their means and SDs along the first axis."""
    centre = x.mean(axis=0)
    x, mean, variance = x - centre, mean - centre, sd**2
    precisions = np.multiply.outer(_SHARES, 1 / (x.var(axis=0) + 1e-12))
    slopes, misfits = [], []
    for precision in precisions:
        share = 1 / (1 + precision * variance)
        errors, spread = x - share * mean, share * variance
        slopes.append(errors.sum(axis=0) / spread.sum(axis=0))
        misfits.append(((errors - spread * slopes[-1]) ** 2 / spread + np.log(share)).sum(axis=0))
    best = np.argmin(misfits, axis=0)
    return Sites(centre, np.choose(best, slopes), np.choose(best, precisions))
