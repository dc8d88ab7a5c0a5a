"""Read a clock's tick off the IRTs that it recorded."""

import numpy as np
import pandas as pd

from dberm_pymc.parameters import Floats

# Stamps are compared to the nanosecond, which removes the noise of unit conversions.
DECIMALS = 9

_ENOUGH_IRTS = 200_000
_USUAL = (60, 30, 10, 5, 2, 1, 0.6, 0.5, 0.25, 0.2, 0.1, 0.06, 0.05, 0.04, 0.025, 0.02, 0.01, 0.005, 0.002, 0.001)
_EXACT = 2e-7
# Rounded frames and late polls lie within this share of a tick from its multiples. By chance, IRTs at
# `_FEWEST_MULTIPLES` different multiples would all do so less than once in ten million studies.
_SCATTER, _FEWEST_MULTIPLES = 0.22, 20


def clock_tick(irts: Floats) -> float:
    """The tick on whose multiples the IRTs lie; 0 for a clock finer than a millisecond.

    Video frames and polled inputs have a tick that is coarser than the last digit of their stamps.
    """
    distinct = pd.unique(irts[:: 1 + len(irts) // _ENOUGH_IRTS].round(DECIMALS))
    digit = _last_digit(distinct)
    if len(distinct) < _FEWEST_MULTIPLES:
        return digit
    ordered = np.sort(np.append(distinct, 0.0))
    for jitter in (1.5, 2.5, 5.5, 10.5):
        if tick := _coarser_tick(ordered, jitter * max(digit, 1e-3)):
            return tick
    return digit


def _last_digit(distinct: Floats) -> float:
    """The coarsest usual tick that divides every IRT. A few may do so by chance, so one above 1 s needs ten."""
    for tick in _USUAL:
        if tick > 1 and len(distinct) < 10:
            continue
        if all(_off_grid(part, tick).max(initial=0) < _EXACT for part in (distinct[:50], distinct)):
            return float(tick)
    return 0.0


def _off_grid(irts: Floats, tick: float) -> Floats:
    return np.abs(irts - tick * np.rint(irts / tick))


def _coarser_tick(ordered: Floats, jitter: float) -> float:
    """The spacing of the clusters that IRTs within `jitter` of each other form, if it is regular; or else 0."""
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > jitter)
    if len(starts) <= _FEWEST_MULTIPLES:
        return 0.0
    centres = np.add.reduceat(ordered, starts) / np.diff(starts, append=len(ordered))
    spacings = np.diff(centres)
    tick = float(np.median(spacings[spacings < 1.5 * spacings.min()]))

    # A rough tick numbers only the short IRTs rightly. Those refine it enough to number longer ones.
    reach = 6 * tick
    while reach < 3 * ordered[-1]:
        near = ordered[ordered <= reach]
        multiples = np.rint(near / tick)
        if multiples.any():
            tick = float(multiples @ near / (multiples @ multiples))
        if _off_grid(near, tick).max() > _SCATTER * tick:
            return 0.0
        reach *= 3

    rounder = (float(f"{tick:.3g}"), 1 / max(round(1 / tick), 1), round(tick, DECIMALS))
    return next((one for one in rounder if _off_grid(ordered, one).max() <= _SCATTER * tick), tick)
