"""A compiled, box-constrained BFGS ascent from one starting point.

A proper search takes thousands of climbs a session, and a call to `scipy.optimize.minimize` costs far more than
the likelihood that it evaluates. So this screens the starts, and SciPy finishes the winner.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.compiling import compiled, inlined, inner
from dberm_pymc.likelihood.elimination import Envelope, back_substitute, eliminate, envelope, packed_size
from dberm_pymc.likelihood.lanes import WIDTH, load, splat, sum_of
from dberm_pymc.ml.space import Space, expand
from dberm_pymc.parameters import COUNT, DELTA, W0, C, Floats, Ints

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
    """Scratch space for a climb.

    Attributes
    ----------
    rows, theta, jacobian
        The kernel's rows, the parameters and their derivatives at the point last evaluated.
    scores
        The outer product of the intervals' gradients.
    curvature, system, shape, unknowns
        The BFGS matrix; and its moving part with the gradient beneath, packed, with that system's solution.
    moving
        The indices of the coordinates that a step may change.
    moved, expected, change
        For the BFGS update: the step taken, and the fall in the gradient that was expected and that was found.
    pin
        A parameter's index and the logarithm that it is held to. A negative index holds none.
    """

    rows: Floats
    theta: Floats
    jacobian: Floats
    scores: Floats
    curvature: Floats
    system: Floats
    shape: Envelope
    unknowns: Floats
    moving: Ints
    gradient: Floats
    trial: Floats
    trial_gradient: Floats
    step: Floats
    moved: Floats
    expected: Floats
    change: Floats
    pin: Floats


_SHAPE = envelope(np.zeros(COUNT + 1, dtype=np.int64))
_VECTORS = ("theta", "unknowns", "gradient", "trial", "trial_gradient", "step", "moved", "expected", "change")


def make_work(space: Space) -> Work:
    """Scratch space that fits a session."""
    return Work(
        rows=np.empty((kernel.OUTPUTS, space.table.shape[1])),
        system=np.zeros(packed_size(_SHAPE)),
        shape=_SHAPE,
        moving=np.zeros(COUNT, dtype=np.int64),
        pin=np.array([-1.0, 0.0]),
        **{name: np.zeros((COUNT, COUNT)) for name in ("jacobian", "scores", "curvature")},
        **{name: np.zeros(COUNT) for name in _VECTORS},
    )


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
    kernel.pointwise(work.theta, space.table, space.resolution, work.rows, np.bool_(True))
    value = _row_sum(work.rows, kernel.VALUE, -1)
    gradient[:] = 0.0
    for p in range(space.size):
        score = _row_sum(work.rows, p, -1)
        if p == work.pin[_PINNED]:
            miss = np.log(work.theta[p] + PIN_OFFSET) - work.pin[_PIN_LEVEL]
            value -= _PIN_STIFFNESS * miss**2 / 2
            score -= _PIN_STIFFNESS * miss / (work.theta[p] + PIN_OFFSET)
        for i in range(space.size):
            if work.jacobian[p, i] != 0:
                gradient[i] += score * work.jacobian[p, i]
    return value


@compiled
def objective(space: Space, work: Work, z: Floats) -> tuple[float, Floats]:
    """Minus the log-likelihood and its gradient, for SciPy."""
    value = _objective(space, work, z, work.gradient)
    return -value, -work.gradient


@inner
def _reset_curvature(work: Work, size: int) -> None:
    """Start from the outer product of the intervals' scores, which sets every scale at once."""
    work.curvature[:] = 0.0
    for p in range(size):
        for q in range(p + 1):
            work.scores[p, q] = work.scores[q, p] = _row_sum(work.rows, p, q)
        if p == work.pin[_PINNED]:
            work.scores[p, p] += _PIN_STIFFNESS / (work.theta[p] + PIN_OFFSET) ** 2
    for p in range(size):
        for i in range(size):
            if work.jacobian[p, i] == 0:
                continue
            for q in range(size):
                for j in range(size):
                    if work.jacobian[q, j] != 0:
                        work.curvature[i, j] += work.jacobian[p, i] * work.scores[p, q] * work.jacobian[q, j]
    for i in range(size):
        work.curvature[i, i] += 1e-6 * work.curvature[i, i] + 0.1 * abs(work.gradient[i]) + 1e-4


@inlined
def _solve(work: Work, count: int) -> None:
    """The Newton step in the first `count` coordinates of `work.moving`."""
    base = work.shape.base
    for row in range(count):
        for column in range(row + 1):
            work.system[base[row] + column] = work.curvature[work.moving[row], work.moving[column]]
        work.system[base[count] + row] = work.gradient[work.moving[row]]
    work.system[base[count] + count] = 0.0
    eliminate(work.system, work.shape, 0, count + 1)
    for row in range(count):
        work.unknowns[row] = work.system[base[count] + row]
    back_substitute(work.system, work.shape, work.unknowns, 0, count)
    work.step[:] = 0.0
    for row in range(count):
        work.step[work.moving[row]] = work.unknowns[row]


@inlined
def _direction(space: Space, work: Work, z: Floats, holding: int) -> float:
    """Find a step that leaves no bound that `z` lies on, and return the slope along it."""
    count = 0
    for i in range(space.size):
        pushing = z[i] <= space.lower[i] if work.gradient[i] <= 0 else z[i] >= space.upper[i]
        held = (holding >= _HOLD_C and i == C) or (holding >= _HOLD_DELTA and i == DELTA)
        if not (pushing or held):
            work.moving[count] = i
            count += 1
    while True:
        _solve(work, count)
        unblocked = 0
        for row in range(count):
            i = work.moving[row]
            through_floor = z[i] <= space.lower[i] and work.step[i] < 0
            through_ceiling = z[i] >= space.upper[i] and work.step[i] > 0
            if not (through_floor or through_ceiling):
                work.moving[unblocked] = i
                unblocked += 1
        if unblocked == count:
            break
        count = unblocked
    slope = 0.0
    for row in range(count):
        slope += work.step[work.moving[row]] * work.gradient[work.moving[row]]
    return slope


@inlined
def _search_line(space: Space, work: Work, z: Floats, value: float, slope: float) -> float:
    """Back off along the projected step until it gains; the value at the trial, or -inf."""
    fraction = 1.0
    for i in range(space.size):
        fraction = min(fraction, _MAX_STEP / max(abs(work.step[i]), 1e-300))
    for _ in range(10):
        for i in range(space.size):
            work.trial[i] = min(max(z[i] + fraction * work.step[i], space.lower[i]), space.upper[i])
        reached = _objective(space, work, work.trial, work.trial_gradient)
        if reached > value:
            return reached
        # The top of the parabola through what is known, but not too close to the start.
        shrink = 0.5 * fraction * slope / (fraction * slope + value - reached)
        fraction *= shrink if shrink > 0.15 else 0.15
    return -np.inf


@inlined
def _update_curvature(work: Work, z: Floats, size: int) -> None:
    """Powell's damped BFGS update, which also takes the step."""
    moved, expected, change = work.moved, work.expected, work.change
    for i in range(size):
        moved[i] = work.trial[i] - z[i]
        change[i] = work.gradient[i] - work.trial_gradient[i]
    found_bend = expected_bend = 0.0
    for i in range(size):
        expected[i] = 0.0
        for j in range(size):
            if moved[j] != 0:
                expected[i] += work.curvature[i, j] * moved[j]
        found_bend += moved[i] * change[i]
        expected_bend += moved[i] * expected[i]

    blend = 1.0
    if found_bend < 0.2 * expected_bend:
        blend = 0.8 * expected_bend / (expected_bend - found_bend)
    found_bend = blend * found_bend + (1 - blend) * expected_bend
    for i in range(size):
        change[i] = blend * change[i] + (1 - blend) * expected[i]
    for i in range(size):
        for j in range(size):
            gained = change[i] * change[j] * (1 / found_bend)
            work.curvature[i, j] += gained - expected[i] * expected[j] * (1 / expected_bend)
    for i in range(size):
        z[i] = work.trial[i]
        work.gradient[i] = work.trial_gradient[i]


@inner
def ascend(space: Space, work: Work, z: Floats, hold_c: bool, tolerance: float, rival: float) -> float:
    """Climb from `z`, in place, until less than `tolerance` is left to gain or `rival` is out of reach."""
    value, fresh, holding = -np.inf, True, _HOLD_C * hold_c
    for iteration in range(_MAX_ITERATIONS):
        if fresh:
            value = _objective(space, work, z, work.gradient)
            _reset_curvature(work, space.size)
            if work.theta[W0] * space.resolution > _SPIKE and iteration == 0:
                holding = max(holding, _HOLD_DELTA * hold_c)
        slope = _direction(space, work, z, holding)
        if slope < tolerance or (iteration >= 4 and value + 4 * slope + 1.0 < rival):
            break
        reached = _search_line(space, work, z, value, slope) if slope < np.inf else -np.inf
        if reached > value:
            _update_curvature(work, z, space.size)
        # Optima often lie on a kink: in c at every response and, once w is enormous, in delta at the shortest IRT.
        stalled = not reached - value > 0.01 * tolerance
        if stalled and fresh:
            holding += 1
        value, fresh = max(value, reached), stalled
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
        if rival > -np.inf:
            rival = max(rival, values[row])
    return values
