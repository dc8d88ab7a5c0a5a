"""The likelihood of many intervals: one loop for their sum, and one for each interval's value and gradient.

Intervals come as a contiguous table with the rows START, DURATION and KIND, padded to whole
vectors. `mixture` has the equations.
"""

import numpy as np
from numpy.typing import NDArray

from dberm_pymc.likelihood.compiling import compiled, inlined, inner
from dberm_pymc.likelihood.elementary import LN2, log
from dberm_pymc.likelihood.gradient import gradient
from dberm_pymc.likelihood.lanes import (
    SINGLE_WIDTH,
    WIDTH,
    Lanes,
    by_precision,
    full_like,
    load,
    split,
    store,
    store_rows,
    sum_of,
    where,
)
from dberm_pymc.likelihood.mixture import Block, curves, factor, mixture
from dberm_pymc.parameters import (
    ALPHA,
    B0,
    BETA,
    COUNT,
    DELTA,
    GAMMA,
    L0,
    OMEGA,
    SHAPE,
    STRAY,
    TAIL,
    W0,
    C,
    Floats,
)

# numba compiles a function afresh for each literal True or False, but not for one of NumPy's.
type Flag = bool | np.bool_
type Reals = NDArray[np.float64] | NDArray[np.float32]

START, DURATION, KIND = range(3)
PADDING, ENDED, CENSORED = -1.0, 0.0, 1.0

# The rows that `pointwise` writes: the gradient, the log-density, and the chances of lying within a bout and of
# being a stray.
VALUE, WITHIN, STRAYED = range(COUNT, COUNT + 3)
OUTPUTS = COUNT + 3

# Sums over this many columns are added in double precision, so that rounding does not grow with a session.
_STRETCH = 2048


@inlined
def _pick(theta: Reals, index: int, column: int) -> Lanes:
    if theta.ndim == 1:
        return full_like(theta, theta[index])
    return load(theta, index * theta.shape[-1] + column)


@inlined
def spread(theta: Reals, column: int) -> Block:
    """The parameters of a block, from one vector for all intervals or from a table with a column for each."""
    return (
        _pick(theta, DELTA, column),
        _pick(theta, L0, column),
        _pick(theta, W0, column),
        _pick(theta, B0, column),
        _pick(theta, GAMMA, column),
        _pick(theta, ALPHA, column),
        _pick(theta, BETA, column),
        _pick(theta, C, column),
        _pick(theta, OMEGA, column),
        _pick(theta, TAIL, column),
        _pick(theta, SHAPE, column),
        _pick(theta, STRAY, column),
    )


@inlined
def _row(table: Reals, row: int, column: int) -> Lanes:
    return load(table, row * table.shape[1] + column)


@inlined
def _total(theta: Reals, table: Reals, first: int, last: int, r: float) -> float:
    """One logarithm serves all these columns."""
    p = spread(theta, 0)
    exponents, powers, product = full_like(table, 0.0), full_like(table, 0.0), full_like(table, 1.0)
    for column in range(first, last, by_precision(table, WIDTH, SINGLE_WIDTH)):
        kind = _row(table, KIND, column)
        now = curves(p, _row(table, START, column))
        parts = mixture(p, now, _row(table, DURATION, column), kind > ENDED, r)
        real = kind > PADDING
        # The running product hands its powers of two to a sum, so that it can neither overflow nor underflow.
        product, power = split(product * where(real, factor(p, now, parts), 1.0))
        powers = powers + power
        exponents = exponents + where(real, parts.exponent, 0.0)
    return sum_of(exponents + powers * LN2 + log(product))


@inner
def total(theta: Reals, table: Reals, first: int, last: int, r: float) -> float:
    """The log-likelihood of the columns from `first` to `last`, in the precision of `theta` and the table."""
    result = 0.0
    for start in range(first, last, _STRETCH):
        result += _total(theta, table, start, min(start + _STRETCH, last), r)
    return result


@inner
def pointwise(theta: Floats, table: Floats, r: float, out: Floats, with_gradient: Flag) -> None:
    """Write the `OUTPUTS` rows for each interval. Padding gets a gradient and a log-density of 0."""
    width = table.shape[1]
    for column in range(0, width, WIDTH):
        p = spread(theta, column)
        kind, duration = _row(table, KIND, column), _row(table, DURATION, column)
        now = curves(p, _row(table, START, column))
        parts = mixture(p, now, duration, kind > ENDED, r)
        real = kind > PADDING
        inverse = 1.0 / (parts.within + parts.between + parts.stray)
        store(out, VALUE * width + column, where(real, parts.exponent + log(factor(p, now, parts)), 0.0))
        store(out, WITHIN * width + column, (parts.within + parts.stray) * inverse)
        store(out, STRAYED * width + column, parts.stray * inverse)
        if with_gradient:
            store_rows(out, column, width, real, gradient(p, now, parts, duration, kind > ENDED, r))


@compiled
def evaluate(theta: Floats, table: Floats, r: float, with_gradient: Flag) -> Floats:
    """`pointwise`, returning its rows."""
    out = np.empty((OUTPUTS, table.shape[1]))
    pointwise(theta, table, r, out, with_gradient)
    return out


@compiled
def evaluate_columns(columns: Floats, r: float, with_gradient: Flag) -> Floats:
    """`evaluate` for intervals with parameters of their own: the rows of those, and then the table's, unpadded."""
    count = columns.shape[1]
    whole, out = np.empty((len(columns), count + -count % WIDTH)), np.empty((OUTPUTS, count + -count % WIDTH))
    for row in range(len(columns)):
        for column in range(whole.shape[1]):
            whole[row, column] = columns[row, min(column, count - 1)]
    pointwise(whole[:COUNT], whole[COUNT:], r, out, with_gradient)
    return out[:, :count]


@compiled
def log_densities(thetas: Floats, table: Floats, r: float) -> Floats:
    """Each interval's log-density under each row of `thetas`."""
    rows, out = np.empty((OUTPUTS, table.shape[1])), np.empty((len(thetas), table.shape[1]))
    for row in range(len(thetas)):
        pointwise(thetas[row], table, r, rows, np.bool_(False))
        for column in range(table.shape[1]):
            out[row, column] = rows[VALUE, column]
    return out


@compiled
def totals(thetas: Floats, table: Floats, r: float) -> Floats:
    """The log-likelihood of a table under each row of `thetas`."""
    out = np.empty(len(thetas))
    for row in range(len(thetas)):
        out[row] = total(thetas[row], table, 0, table.shape[1], r)
    return out


@compiled
def trajectories(thetas: Floats, table: Floats) -> Floats:
    """L, w and b at the table's start times under each row of `thetas`, with the shape (rows, 3, columns)."""
    width = table.shape[1]
    out = np.empty((len(thetas), 3, width))
    for row in range(len(thetas)):
        for column in range(0, width, WIDTH):
            now = curves(spread(thetas[row], 0), _row(table, START, column))
            store_rows(out[row], column, width, _row(table, KIND, column) > PADDING, (now.length, now.w, now.b))
    return out
