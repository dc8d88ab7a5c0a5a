"""Stray IRTs: a switch that bounces, or a row that stands twice. They ignore the refractory period.

Their density falls in a straight line from its peak at 0 s to nothing at `REACH`. The line slopes the other way
than the rising edge of real IRTs does, which keeps the two apart.

    S(u) = (1 - u / REACH)^2,    K(u) = REACH (1 - u / REACH)^3 / 3
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import Lanes, maximum, minimum, where

REACH = 0.15


@inlined
def quantile(share: float) -> float:
    """The length that this share of strays falls short of."""
    return REACH * (1 - np.sqrt(1 - share))


@inlined
def _left(duration: Lanes) -> Lanes:
    return minimum(maximum(1.0 - duration * (1 / REACH), 0.0), 1.0)


@inlined
def _k(duration: Lanes) -> Lanes:
    left = _left(duration)
    return (REACH / 3) * left * left * left + maximum(0.0 - duration, 0.0)


@inlined
def term(duration: Lanes, censored: Lanes, r: float) -> Lanes:
    """The recorded density; or the survival, where censored."""
    left = _left(duration)
    density = left * (2 / REACH)
    if r > 0:
        density = (_k(duration - r) - 2.0 * _k(duration) + _k(duration + r)) * (1 / r**2)
    possible = (duration + r > -1e-12) & (duration - r < REACH - 1e-9)
    return where(censored, left * left, where(possible, density, 0.0))
