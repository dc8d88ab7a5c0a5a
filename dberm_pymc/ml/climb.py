"""A compiled, box-constrained BFGS ascent from one starting point.

A proper search takes thousands of climbs a session, and a call to `scipy.optimize.minimize` costs far more than
the likelihood that it evaluates. So this screens the starts, and SciPy finishes the winner.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.compiling import compiled, inlined, inner
from dberm_pymc.likelihood.lanes import WIDTH, load, splat, sum_of
from dberm_pymc.ml.space import Space, expand
from dberm_pymc.parameters import COUNT, DELTA, W0, C, Floats

_MAX_ITERATIONS = 150
_MAX_STEP = 2.5
_SPIKE = 10.0
_PIN_STIFFNESS = 1e5
# Added to a pinned parameter before its logarithm is taken, so that 0 can be reached.
PIN_OFFSET = 1e-8
_PINNED, _PIN_LEVEL = range(2)
# A climb that stalls holds c, then delta too, and then gives up.
_HOLD_C, _HOLD_DELTA = 1, 2


class Work(NamedTuple):
    """Scratch space for a climb."""

    rows: Floats
    theta: Floats
    jacobian: Floats
    curvature: Floats
    matrix: Floats
    gradient: Floats
    trial: Floats
    trial_gradient: Floats
    step: Floats
    moving: Floats
    pin: Floats  # a parameter's index and the logarithm that it is held to; a negative index holds none


def make_work(space: Space) -> Work:
    """Scratch space that fits a session."""
    rows, square = np.empty((kernel.OUTPUTS, space.table.shape[1])), np.zeros((3, COUNT, COUNT))
    vectors = np.zeros((6, COUNT))
    return Work(rows, vectors[0], *square, *vectors[1:], np.array([-1.0, 0.0]))  # type: ignore[call-arg]


@inlined
def _row_sum(rows: Floats, i: int, j: int) -> float:
    """The sum of row i, or of its product with row j if that is not negative."""
    total, width = splat(0.0), rows.shape[1]
    for column in range(0, width, WIDTH):
        values = load(rows, i * width + column)
        total = total + (values if j < 0 else values * load(rows, j * width + column))
    return sum_of(total)


@inner
def _objective(space: Space, work: Work, z: Floats, gradient: Floats) -> float:
    expand(space, z, work.theta, work.jacobian)
    kernel.pointwise(work.theta, space.table, space.resolution, work.rows)
    value = _row_sum(work.rows, kernel.VALUE, -1)
    gradient[:] = 0.0
    for p in range(COUNT):
        score = _row_sum(work.rows, p, -1)
        if p == work.pin[_PINNED]:
            miss = np.log(work.theta[p] + PIN_OFFSET) - work.pin[_PIN_LEVEL]
            value -= _PIN_STIFFNESS * miss**2 / 2
            score -= _PIN_STIFFNESS * miss / (work.theta[p] + PIN_OFFSET)
        for i in range(COUNT):
            if work.jacobian[p, i] != 0:
                gradient[i] += score * work.jacobian[p, i]
    return value


@compiled
def objective(space: Space, work: Work, z: Floats) -> tuple[float, Floats]:
    """Minus the log-likelihood and its gradient, for SciPy."""
    value = _objective(space, work, z, work.gradient)
    return -value, -work.gradient


@inner
def _reset_curvature(work: Work) -> None:
    """Start from the outer product of the intervals' scores, which sets every scale at once."""
    work.curvature[:] = 0.0
    for p in range(COUNT):
        for q in range(p + 1):
            work.matrix[p, q] = work.matrix[q, p] = _row_sum(work.rows, p, q)
        if p == work.pin[_PINNED]:
            work.matrix[p, p] += _PIN_STIFFNESS / (work.theta[p] + PIN_OFFSET) ** 2
    for p in range(COUNT):
        for i in range(COUNT):
            for q in range(COUNT if work.jacobian[p, i] != 0 else 0):
                for j in range(COUNT):
                    if work.jacobian[q, j] != 0:
                        work.curvature[i, j] += work.jacobian[p, i] * work.matrix[p, q] * work.jacobian[q, j]
    for i in range(COUNT):
        work.curvature[i, i] += 1e-6 * work.curvature[i, i] + 0.1 * abs(work.gradient[i]) + 1e-4


@inlined
def _solve(work: Work) -> None:
    """The Newton step in the moving coordinates, by elimination."""
    a, step = work.matrix, work.step
    for i in range(COUNT):
        for j in range(COUNT):
            a[i, j] = work.curvature[i, j] if work.moving[i] and work.moving[j] else 1.0 * (i == j)
        step[i] = work.gradient[i] if work.moving[i] else 0.0
    for i in range(COUNT):
        for below in range(i + 1, COUNT if work.moving[i] else 0):
            factor = a[below, i] / a[i, i]
            step[below] -= factor * step[i]
            for j in range(i, COUNT):
                a[below, j] -= factor * a[i, j]
    for i in range(COUNT - 1, -1, -1):
        for j in range(i + 1, COUNT):
            step[i] -= a[i, j] * step[j]
        step[i] /= a[i, i]


@inlined
def _direction(space: Space, work: Work, z: Floats, holding: int) -> float:
    """Find a step that leaves no bound that `z` lies on, and return the slope along it."""
    for i in range(COUNT):
        pushing = z[i] <= space.lower[i] if work.gradient[i] <= 0 else z[i] >= space.upper[i]
        work.moving[i] = not (pushing or (holding >= _HOLD_C and i == C) or (holding >= _HOLD_DELTA and i == DELTA))
    blocked = True
    while blocked:
        _solve(work)
        blocked = False
        for i in range(COUNT):
            if (z[i] <= space.lower[i] and work.step[i] < 0) or (z[i] >= space.upper[i] and work.step[i] > 0):
                work.moving[i], blocked = 0.0, True
    slope = 0.0
    for i in range(COUNT):
        slope += work.step[i] * work.gradient[i] if work.moving[i] else 0.0
    return slope


@inlined
def _search_line(space: Space, work: Work, z: Floats, value: float, slope: float) -> float:
    """Back off along the projected step until it gains; the value at the trial, or -inf."""
    size = 1.0
    for i in range(COUNT):
        size = min(size, _MAX_STEP / max(abs(work.step[i]), 1e-300))
    for _ in range(10):
        for i in range(COUNT):
            work.trial[i] = min(max(z[i] + size * work.step[i], space.lower[i]), space.upper[i])
        reached = _objective(space, work, work.trial, work.trial_gradient)
        if reached > value:
            return reached
        shrink = 0.5 * size * slope / (size * slope + value - reached)
        size *= shrink if shrink > 0.15 else 0.15
    return -np.inf


@inlined
def _update_curvature(work: Work, z: Floats) -> None:
    """Powell's damped BFGS update, which also takes the step."""
    moved, pushed, change = work.step, work.moving, work.gradient
    along = expected = 0.0
    for i in range(COUNT):
        moved[i], change[i] = work.trial[i] - z[i], change[i] - work.trial_gradient[i]
    for i in range(COUNT):
        pushed[i] = 0.0
        for j in range(COUNT):
            pushed[i] += work.curvature[i, j] * moved[j] if moved[j] != 0 else 0.0
        along, expected = along + moved[i] * change[i], expected + moved[i] * pushed[i]
    blend = 1.0 if along >= 0.2 * expected else 0.8 * expected / (expected - along)
    along = blend * along + (1 - blend) * expected
    for i in range(COUNT):
        change[i] = blend * change[i] + (1 - blend) * pushed[i]
    for i in range(COUNT):
        for j in range(COUNT):
            work.curvature[i, j] += change[i] * change[j] * (1 / along) - pushed[i] * pushed[j] * (1 / expected)
    for i in range(COUNT):
        z[i], work.gradient[i] = work.trial[i], work.trial_gradient[i]


@inner
def ascend(space: Space, work: Work, z: Floats, hold_c: bool, tolerance: float, rival: float) -> float:
    """Climb from `z`, in place, until less than `tolerance` is left to gain or `rival` is out of reach."""
    value, fresh, holding = -np.inf, True, _HOLD_C * hold_c
    for iteration in range(_MAX_ITERATIONS):
        if fresh:
            value = _objective(space, work, z, work.gradient)
            _reset_curvature(work)
            if work.theta[W0] * space.resolution > _SPIKE and iteration == 0:
                holding = max(holding, _HOLD_DELTA * hold_c)
        slope = _direction(space, work, z, holding)
        if slope < tolerance or (iteration >= 4 and value + 4 * slope + 1.0 < rival):
            break
        reached = _search_line(space, work, z, value, slope) if slope < np.inf else -np.inf
        if reached > value:
            _update_curvature(work, z)
        # Optima often lie on a kink: in c at every response and, once w is enormous, in delta at the shortest IRT.
        stalled = not reached - value > 0.01 * tolerance
        value, holding, fresh = max(value, reached), holding + (stalled and fresh), stalled
        if holding > _HOLD_DELTA:
            break
    return value


@compiled
def climb(space: Space, work: Work, starts: Floats, hold_c: bool, tolerance: float, rival: float) -> Floats:
    """Climb from each row of `starts`, in place, and return the log-likelihoods reached.

    A finite `rival` rises with the best so far, and climbs that cannot reach it are abandoned.
    """
    values = np.empty(len(starts))
    for row in range(len(starts)):
        value = ascend(space, work, starts[row], hold_c, tolerance, rival)
        values[row] = value if value == value else -np.inf
        rival = max(rival, values[row]) if rival > -np.inf else rival
    return values
