"""The exponential and the logarithm of vectors, to about the precision of either kind."""

import math

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import Lanes, by_precision, maximum, polynomial, split, times_power_of_two, where

LN2 = math.log(2)


def _exp_coefficients(degree: int) -> tuple[float, ...]:
    fitted = np.polynomial.Chebyshev.interpolate(np.exp, degree, domain=[-LN2 / 2, LN2 / 2])
    return (1.0, *map(float, fitted.convert(kind=np.polynomial.Polynomial).coef[1:]))


_EXP, _SINGLE_EXP = _exp_coefficients(9), _exp_coefficients(5)
_ATANH = tuple(2 / (2 * n + 1) for n in range(10))
_SINGLE_ATANH = _ATANH[:4]
# Adding one of these rounds a number to a whole one.
_ROUNDER, _SINGLE_ROUNDER = 1.5 * 2.0**52, 1.5 * 2.0**23
_ROOT2 = math.sqrt(2)


@inlined
def log_range(x: Lanes) -> float:
    """Values between exp(-this) and exp(this) leave room for a few products in the precision of x."""
    return by_precision(x, 300.0, 50.0)


@inlined
def above_zero(x: Lanes) -> Lanes:
    """x, or a tiny positive number if it is less."""
    return maximum(x, by_precision(x, 1e-150, 1e-25))


@inlined
def exp(x: Lanes) -> Lanes:
    """exp(x), to 1e-13 or 3e-7. It stops falling at `log_range`, so that no product turns subnormal and slow."""
    x = maximum(x, -log_range(x))
    rounder = by_precision(x, _ROUNDER, _SINGLE_ROUNDER)
    rounded = x * (1 / LN2) + rounder
    remainder = x - (rounded - rounder) * LN2
    return times_power_of_two(polynomial(remainder, by_precision(x, _EXP, _SINGLE_EXP)), rounded)


@inlined
def log(x: Lanes) -> Lanes:
    """log(x) for positive x, to 1e-15 or 1e-7."""
    mantissa, power = split(x)
    high = mantissa > _ROOT2
    mantissa = where(high, mantissa * 0.5, mantissa)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = polynomial(ratio * ratio, by_precision(x, _ATANH, _SINGLE_ATANH))
    return where(high, power + 1.0, power) * LN2 + ratio * series


@inlined
def log1p(x: Lanes) -> Lanes:
    """log(1 + x), accurate for small x: what 1 + x rounds away is added back."""
    lost = x - ((1.0 + x) - 1.0)
    return log(1.0 + x) + where(x < 1.0, lost * (1.0 - x), 0.0)
