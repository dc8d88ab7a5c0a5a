"""The overall rate of responding, and the means of Eq. 4's curves over a stretch of a session."""

import numpy as np

from dberm_pymc.likelihood.compiling import compiled, inlined
from dberm_pymc.likelihood.elementary import exp
from dberm_pymc.likelihood.kernel import spread
from dberm_pymc.likelihood.lanes import WIDTH, Lanes, load, only, splat, sum_of
from dberm_pymc.likelihood.mixture import Curves, curves
from dberm_pymc.parameters import ALPHA, BETA, DELTA, GAMMA, C, Floats

# The columns that `averages` writes: the mean rate for each subset of L, w and b that decays, counted in bits from L
# up; the means of the three; and their values at the start.
SUBSETS = 8
MEANS, STARTS = SUBSETS, SUBSETS + 3
COLUMNS = SUBSETS + 6

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(2 * WIDTH)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


def overall_rate(delta: Lanes, length: Lanes, w: Lanes, b: Lanes) -> Lanes:
    """R = (1 + L) / ((1 + L) delta + L / w + 1 / b): a bout's responses over its time and the pause after it."""
    size = 1.0 + length
    within = length / (w + 1e-300)  # Without bouts, both are 0.
    return size / (size * delta + within + 1.0 / b)


_overall_rate = inlined(overall_rate)


@inlined
def _add(out: Floats, delta: float, start: Curves, now: Curves, weight: Lanes) -> None:
    for subset in range(SUBSETS):
        length = now.length if subset & 1 else start.length
        w = now.w if subset & 2 else start.w
        b = now.b if subset & 4 else start.b
        out[subset] += sum_of(weight * _overall_rate(delta, length, w, b))
    out[MEANS] += sum_of(weight * now.length)
    out[MEANS + 1] += sum_of(weight * now.w)
    out[MEANS + 2] += sum_of(weight * now.b)


@compiled
def averages(thetas: Floats, first: float, last: float) -> Floats:
    """The `COLUMNS` for each row of `thetas`, over the time from `first` to `last`.

    Nothing changes before c. After it, the Gauss-Legendre nodes are spaced in the logarithm of the time, so that they
    resolve a drop within seconds as well as a decline over hours.
    """
    out = np.zeros((len(thetas), COLUMNS))
    nodes, weights = _NODES.copy(), _WEIGHTS.copy()
    span = last - first
    for row in range(len(thetas)):
        theta = thetas[row]
        p = spread(theta, 0)
        start = curves(p, splat(first))
        out[row, STARTS] = only(start.length)
        out[row, STARTS + 1] = only(start.w)
        out[row, STARTS + 2] = only(start.b)

        onset = min(max(theta[C], first), last)
        _add(out[row], theta[DELTA], start, start, splat((onset - first) / span / WIDTH))

        scale = 1 / max(theta[GAMMA], theta[ALPHA], theta[BETA], 1 / span)
        reach = np.log1p((last - onset) / scale)
        for node in range(0, len(nodes), WIDTH):
            stretched = exp(load(nodes, node) * reach) * scale
            weight = load(weights, node) * stretched * (reach / span)
            _add(out[row], theta[DELTA], start, curves(p, stretched + (onset - scale)), weight)
    return out
