"""How a clock of tick r smooths an exponential component of rate k.

Both ends of a recorded IRT were rounded, so the density is convolved with a triangle of half-width r. With
x = IRT - delta and H(u) = u - (1 - exp(-k u)) / k, the result is

    x >= r      k exp(-k (x - r)) ((1 - exp(-k r)) / (k r))^2
    |x| < r     (H(x + r) - 2 H(max(x, 0))) / r^2

Both functions here write it as k S exp(-k y), and return S with its derivatives.
"""

from math import factorial
from typing import NamedTuple

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import Lanes, exp, maximum, polynomial, some, splat, where

# `fine_smoothing` is exact to 1e-12 while k r is at most this.
FINE_LIMIT = 0.4

_COSH = tuple(2 / factorial(2 * n + 2) for n in range(5))
_COSH_SLOPE = tuple(2 * n * coefficient for n, coefficient in enumerate(_COSH))
_SECOND = tuple((-1) ** n / factorial(n + 2) for n in range(9))
_SERIES_LIMIT = 0.2


class Smoothing(NamedTuple):
    """S, d log S / d log k and d log S / dx."""

    factor: Lanes
    by_rate: Lanes
    by_lag: Lanes


@inlined
def fine_smoothing(k: Lanes, r: float) -> Smoothing:
    """The usual case, x >= r with a small k r. Here y = x and S = 2 (cosh(k r) - 1) / (k r)^2."""
    z = k * r
    factor = polynomial(z * z, _COSH)
    return Smoothing(factor, polynomial(z * z, _COSH_SLOPE) / factor, splat(0.0))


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
def smoothing(k: Lanes, x: Lanes, r: float) -> Smoothing:
    """Any x > -r and any k. Here y = max(x - r, 0)."""
    edge = x < r
    outer, inner = where(edge, (x + r) * (1 / r), 1.0), where(edge, maximum(x, 0.0) * (1 / r), 0.0)
    z = k * r
    outer1, outer2 = _remainders(z * outer)
    inner1, inner2 = _remainders(z * inner)
    factor = where(edge, outer * outer * outer2 - 2.0 * inner * inner * inner2, outer1 * outer1)
    by_rate = where(
        edge,
        outer * outer * outer1 - 2.0 * inner * inner * inner1 - 2.0 * factor,
        2.0 * outer1 * (1.0 - z * outer1 - outer1),
    )
    by_lag = where(edge, (outer * outer1 - 2.0 * inner * inner1) * (1 / r), 0.0)
    return Smoothing(factor, by_rate / factor, by_lag / factor)
