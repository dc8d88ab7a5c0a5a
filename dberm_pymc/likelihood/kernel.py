"""The log-density of an interval and its gradient.

An interval that starts at t and lasts delta + x has, with L, w and b at t from Eq. 4,

    f = (L w exp(-w x) + b exp(-b x)) / (1 + L)     if a response ends it (Eq. 2)
    f = (L exp(-w x) + exp(-b x)) / (1 + L)         if the session does (Eq. A.2)

`clock` amends the first for rounded time stamps. Intervals come as a contiguous table with the rows START,
DURATION and KIND, padded to whole blocks of `WIDTH` columns.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.clock import FINE_LIMIT, Smoothing, fine_smoothing, smoothing
from dberm_pymc.likelihood.compiling import compiled, inlined, inner
from dberm_pymc.likelihood.lanes import (
    LN2,
    WIDTH,
    Lanes,
    exp,
    load,
    log,
    maximum,
    some,
    splat,
    split,
    store,
    store_rows,
    sum_of,
    where,
)
from dberm_pymc.parameters import ALPHA, B0, BETA, COUNT, DELTA, GAMMA, L0, OMEGA, W0, C, Floats

START, DURATION, KIND = range(3)
PADDING, ENDED, CENSORED = -1.0, 0.0, 1.0

# The rows that `pointwise` writes: the gradient for the nine parameters, then these.
VALUE, WITHIN = COUNT, COUNT + 1
OUTPUTS = COUNT + 2

_TINY = 1e-200


class Curves(NamedTuple):
    """Eq. 4 at some times: the time since c, what is left of each decay, and L, w and b."""

    since: Lanes
    left_w: Lanes
    left_b: Lanes
    length: Lanes
    w: Lanes
    b: Lanes


class _Mixture(NamedTuple):
    """f = exp(exponent) (within + between) / (1 + L), with each component's derivatives by log rate and by x."""

    exponent: Lanes
    within: Lanes
    between: Lanes
    w_by_rate: Lanes
    b_by_rate: Lanes
    w_by_lag: Lanes
    b_by_lag: Lanes


@inlined
def _left(rate: Lanes, since: Lanes) -> Lanes:
    return exp((0.0 - rate) * since) if some(rate > 0.0) else splat(1.0)


@inlined
def curves(p: tuple[Lanes, ...], t: Lanes) -> Curves:
    """Eq. 4."""
    since = maximum(t - p[C], 0.0)
    left_w, left_b = _left(p[ALPHA], since), _left(p[BETA], since)
    w, b = (p[W0] - p[OMEGA]) * left_w + p[OMEGA], (p[B0] - p[OMEGA]) * left_b + p[OMEGA]
    return Curves(since, left_w, left_b, p[L0] * _left(p[GAMMA], since), w, b)


@inlined
def _mixture(p: tuple[Lanes, ...], now: Curves, duration: Lanes, kind: Lanes, r: float) -> _Mixture:
    x, censored = duration - p[DELTA], kind > ENDED
    zero, one = splat(0.0), splat(1.0)
    # Without an asymptote a rate can underflow, so its decay is kept in the exponent.
    floored = p[OMEGA] > 0.0
    front_w, front_b = where(floored, now.w, p[W0]), where(floored, now.b, p[B0])
    decay_w, decay_b = where(floored, 0.0, p[ALPHA]), where(floored, 0.0, p[BETA])
    lag, slope, penalty, power = x, one, zero, one
    smooth_w = smooth_b = Smoothing(one, zero, zero)
    if some((x < r) | censored | (maximum(p[W0], p[B0]) * r > FINE_LIMIT)):
        beyond = where(censored, x, x - r)
        lag, slope = maximum(beyond, 0.0), where(beyond < 0.0, 0.0, one)
        outside = where(x > -r, 0.0, one) if r > 0 else where(x < 0.0, one, 0.0)
        penalty, power = where((outside > 0.0) & (kind < CENSORED), -np.inf, zero), where(censored, 0.0, one)
        front_w, front_b = where(censored, 1.0, front_w), where(censored, 1.0, front_b)
        decay_w, decay_b = decay_w * power, decay_b * power
        if r > 0:
            bare = censored | (outside > 0.0)
            smooth_w, smooth_b = _unless(bare, smoothing(now.w, x, r)), _unless(bare, smoothing(now.b, x, r))
    elif r > 0:
        smooth_w, smooth_b = fine_smoothing(now.w, r), fine_smoothing(now.b, r)
    log_w = where(p[L0] > 0.0, 0.0, -1e300) - (p[GAMMA] + decay_w) * now.since - now.w * lag
    log_b = (0.0 - decay_b) * now.since - now.b * lag
    gap = log_w - log_b
    leads = gap > 0.0
    smaller = exp(0.0 - maximum(gap, 0.0 - gap))
    return _Mixture(
        where(leads, log_w, log_b) + penalty,
        p[L0] * front_w * smooth_w.factor * where(leads, 1.0, smaller),
        front_b * smooth_b.factor * where(leads, smaller, 1.0),
        power + smooth_w.by_rate - now.w * lag,
        power + smooth_b.by_rate - now.b * lag,
        smooth_w.by_lag - now.w * slope,
        smooth_b.by_lag - now.b * slope,
    )


@inlined
def _unless(bare: Lanes, smooth: Smoothing) -> Smoothing:
    return Smoothing(where(bare, 1.0, smooth.factor), where(bare, 0.0, smooth.by_rate), where(bare, 0.0, smooth.by_lag))


@inlined
def _gradient(p: tuple[Lanes, ...], now: Curves, mixture: _Mixture, within: Lanes, between: Lanes) -> tuple[Lanes, ...]:
    """d log f / d parameter, in the order of the parameters."""
    by_length = within - now.length / (1.0 + now.length)
    by_w = within * mixture.w_by_rate / maximum(now.w, _TINY)
    by_b = between * mixture.b_by_rate / maximum(now.b, _TINY)
    fall_w, fall_b = by_w * (p[W0] - p[OMEGA]) * now.left_w, by_b * (p[B0] - p[OMEGA]) * now.left_b
    back = 0.0 - now.since
    return (
        0.0 - within * mixture.w_by_lag - between * mixture.b_by_lag,
        by_length / maximum(p[L0], _TINY),
        by_w * now.left_w,
        by_b * now.left_b,
        back * by_length,
        back * fall_w,
        back * fall_b,
        where(now.since > 0.0, p[GAMMA] * by_length + p[ALPHA] * fall_w + p[BETA] * fall_b, 0.0),
        by_w * (1.0 - now.left_w) + by_b * (1.0 - now.left_b),
    )


@inlined
def _pick(theta: Floats, index: int, column: int) -> Lanes:
    if theta.ndim == 1:
        return splat(theta[index])
    return load(theta, index * theta.shape[-1] + column)


@inlined
def spread(theta: Floats, column: int) -> tuple[Lanes, ...]:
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
    )


@inlined
def _row(table: Floats, row: int, column: int) -> Lanes:
    return load(table, row * table.shape[1] + column)


@inner
def total(theta: Floats, table: Floats, first: int, last: int, r: float) -> float:
    """The log-likelihood of the columns from `first` to `last`, with one logarithm for them all."""
    p = spread(theta, 0)
    exponents, powers, product = splat(0.0), splat(0.0), splat(1.0)
    for column in range(first, last, WIDTH):
        kind, now = _row(table, KIND, column), curves(p, _row(table, START, column))
        mixture = _mixture(p, now, _row(table, DURATION, column), kind, r)
        real = kind > PADDING
        product, power = split(product * where(real, (mixture.within + mixture.between) / (1.0 + now.length), 1.0))
        exponents, powers = exponents + where(real, mixture.exponent, 0.0), powers + power
    return sum_of(exponents + powers * LN2 + log(product))


@inner
def pointwise(theta: Floats, table: Floats, r: float, out: Floats) -> None:
    """Write each interval's gradient, log-density and probability of lying within a bout; 0 for padding."""
    width = table.shape[1]
    for column in range(0, width, WIDTH):
        p = spread(theta, column)
        kind, now = _row(table, KIND, column), curves(p, _row(table, START, column))
        mixture = _mixture(p, now, _row(table, DURATION, column), kind, r)
        real, both = kind > PADDING, mixture.within + mixture.between
        within = mixture.within / both
        store(out, VALUE * width + column, where(real, mixture.exponent + log(both / (1.0 + now.length)), 0.0))
        store(out, WITHIN * width + column, within)
        store_rows(out, column, width, real, _gradient(p, now, mixture, within, mixture.between / both))


@compiled
def evaluate(theta: Floats, table: Floats, r: float) -> Floats:
    """`pointwise`, returning its rows."""
    out = np.empty((OUTPUTS, table.shape[1]))
    pointwise(theta, table, r, out)
    return out


@compiled
def evaluate_columns(columns: Floats, r: float) -> Floats:
    """`evaluate` for intervals with parameters of their own: nine rows of those, and then the table's, unpadded."""
    count = columns.shape[1]
    whole, out = np.empty((len(columns), count + -count % WIDTH)), np.empty((OUTPUTS, count + -count % WIDTH))
    for row in range(len(columns)):
        for column in range(whole.shape[1]):
            whole[row, column] = columns[row, min(column, count - 1)]
    pointwise(whole[:COUNT], whole[COUNT:], r, out)
    return out[:, :count]


@compiled
def log_densities(thetas: Floats, table: Floats, r: float) -> Floats:
    """Each interval's log-density under each row of `thetas`."""
    rows, out = np.empty((OUTPUTS, table.shape[1])), np.empty((len(thetas), table.shape[1]))
    for row in range(len(thetas)):
        pointwise(thetas[row], table, r, rows)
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
