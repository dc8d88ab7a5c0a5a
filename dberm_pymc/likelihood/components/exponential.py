"""An exponential component of rate k: S(x) = exp(-k x).

On a clock of tick r, and with J(u) = u - (1 - exp(-k u)) / k, its density is

    x >= r      k exp(-k (x - r)) ((1 - exp(-k r)) / (k r))^2
    |x| < r     (J(x + r) - 2 J(max(x, 0))) / r^2

Both have the form k F exp(-k y). The factor F is kept apart, so that the kernel needs no logarithm of it.
"""

from math import factorial
from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.elementary import exp
from dberm_pymc.likelihood.lanes import Lanes, by_precision, full_like, maximum, polynomial, some, where

# `_fine_term` is exact to 1e-12 while k r is at most this.
_FINE_LIMIT = 0.4

_COSH = tuple(2 / factorial(2 * n + 2) for n in range(5))
_SINGLE_COSH = _COSH[:3]
_COSH_SLOPE = tuple(2 * n * coefficient for n, coefficient in enumerate(_COSH))
_SECOND = tuple((-1) ** n / factorial(n + 2) for n in range(9))
_SERIES_LIMIT = 0.2


class Term(NamedTuple):
    """A component's density over its rate, or its survival, as factor * exp(exponent).

    `by_rate` and `by_lag` are the derivatives of its logarithm by the log rate and by x.
    """

    exponent: Lanes
    factor: Lanes
    by_rate: Lanes
    by_lag: Lanes


@inlined
def quantile(rate: float, share: float) -> float:
    """The length that this share of intervals falls short of."""
    return -np.log1p(-share) / rate


@inlined
def term(k: Lanes, x: Lanes, censored: Lanes, r: float) -> Term:
    """Any interval with x > -r. A censored one is not smoothed."""
    if some((x < r) | (k * r > _FINE_LIMIT)):
        return _coarse_term(k, x, censored, r)
    return _fine_term(k, x, censored, r)


@inlined
def _fine_term(k: Lanes, x: Lanes, censored: Lanes, r: float) -> Term:
    """The usual case: x >= r, and a small k r. Here y = x and F = 2 (cosh(k r) - 1) / (k r)^2."""
    factor, by_rate = full_like(x, 1.0), full_like(x, 0.0)
    if r > 0:
        square = where(censored, 0.0, (k * r) * (k * r))
        factor = polynomial(square, by_precision(x, _COSH, _SINGLE_COSH))
        by_rate = polynomial(square, _COSH_SLOPE) / factor
    return Term(0.0 - k * x, factor, by_rate - k * x, 0.0 - k)


@inlined
def _coarse_term(k: Lanes, x: Lanes, censored: Lanes, r: float) -> Term:
    """Here y = max(x - r, 0)."""
    beyond = where(censored, x, x - r)
    exponent = 0.0 - k * maximum(beyond, 0.0)
    by_lag = where(beyond < 0.0, 0.0, 0.0 - k)
    if r == 0:
        return Term(exponent, full_like(x, 1.0), exponent, by_lag)
    factor, factor_by_rate, factor_by_lag = _smoothing(k, x, r)
    smoothed = x + r > where(censored, np.inf, 0.0)
    return Term(
        exponent,
        where(smoothed, factor, 1.0),
        exponent + where(smoothed, factor_by_rate, 0.0),
        by_lag + where(smoothed, factor_by_lag, 0.0),
    )


@inlined
def _remainders(z: Lanes) -> tuple[Lanes, Lanes]:
    """(1 - exp(-z)) / z and (z - 1 + exp(-z)) / z^2, by series where they would cancel."""
    second = polynomial(z, _SECOND)
    first = 1.0 - z * second
    large = z > _SERIES_LIMIT
    if some(large):
        inverse = 1.0 / z
        first = where(large, (1.0 - exp(0.0 - z)) * inverse, first)
        second = where(large, (1.0 - first) * inverse, second)
    return first, second


@inlined
def _smoothing(k: Lanes, x: Lanes, r: float) -> tuple[Lanes, Lanes, Lanes]:
    """F, d log F / d log k and d log F / dx."""
    edge = x < r
    # The two arguments of J, in ticks.
    outer = where(edge, (x + r) * (1 / r), 1.0)
    inner = where(edge, maximum(x, 0.0) * (1 / r), 0.0)
    z = k * r
    outer_first, outer_second = _remainders(z * outer)
    inner_first, inner_second = _remainders(z * inner)

    at_edge = outer * outer * outer_second - 2.0 * inner * inner * inner_second
    factor = where(edge, at_edge, outer_first * outer_first)
    edge_by_rate = outer * outer * outer_first - 2.0 * inner * inner * inner_first - 2.0 * factor
    by_rate = where(edge, edge_by_rate, 2.0 * outer_first * (1.0 - z * outer_first - outer_first))
    by_lag = where(edge, (outer * outer_first - 2.0 * inner * inner_first) * (1 / r), 0.0)
    return factor, by_rate / factor, by_lag / factor
