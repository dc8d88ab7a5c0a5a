"""Stray IRTs: a switch that bounces, or a row that stands twice. They ignore the refractory period.

Their density falls in a straight line from its peak at 0 s to nothing at `REACH`. The line slopes the other way
than the rising edge of real IRTs does, which keeps the two apart.

    S(u) = (1 - u / REACH)^2
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import Lanes, absolute, maximum, minimum, where

REACH = 0.15


@inlined
def quantile(share: float) -> float:
    """The length that this share of strays falls short of."""
    return REACH * (1 - np.sqrt(1 - share))


@inlined
def _smoothed_ramp(u: Lanes, r: float) -> Lanes:
    """max(u, 0), convolved with the clock's triangle."""
    near = maximum(r - absolute(u), 0.0)
    return maximum(u, 0.0) + near * near * near * (1 / (6 * r**2))


@inlined
def _smoothed_step(u: Lanes, r: float) -> Lanes:
    """Whether u < 0, likewise."""
    near = maximum(r - absolute(u), 0.0)
    beyond = near * near * (1 / (2 * r**2))
    return where(u < 0.0, 1.0 - beyond, beyond)


@inlined
def term(duration: Lanes, censored: Lanes, r: float) -> Lanes:
    """The recorded density; or the survival, where censored."""
    left = minimum(maximum(1.0 - duration * (1 / REACH), 0.0), 1.0)
    height = left
    if r > 0:
        ramps = _smoothed_ramp(REACH - duration, r) - _smoothed_ramp(0.0 - duration, r)
        height = maximum(ramps * (1 / REACH) - _smoothed_step(duration, r), 0.0)
    possible = (duration + r > -1e-12) & (duration - r < REACH - 1e-9)
    return where(censored, left * left, where(possible, height * (2 / REACH), 0.0))
