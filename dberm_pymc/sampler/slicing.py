"""Slice sampling by shrinkage (Neal, 2003), for any move of one coordinate t that is now at 0."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dberm_pymc.likelihood.compiling import inlined


@inlined
def bracket(width: float, rng: np.random.Generator) -> tuple[float, float]:
    """A range of this width, placed at random about 0."""
    left = -width * rng.random()
    return left, left + width


@inlined
def shrink(
    log_density_change: Callable[[Any, float], float],
    context: Any,
    left: float,
    right: float,
    attempts: int,
    rng: np.random.Generator,
) -> tuple[float, int]:
    """Propose within a range, and narrow it towards 0 after each miss.

    Returns the accepted t and the number of misses. If they equal `attempts`, none was accepted and t is 0.
    """
    level = np.log1p(-rng.random())
    for misses in range(attempts):
        t = left + (right - left) * rng.random()
        if log_density_change(context, t) > level:
            return t, misses
        if t < 0:
            left = t
        else:
            right = t
    return 0.0, attempts
