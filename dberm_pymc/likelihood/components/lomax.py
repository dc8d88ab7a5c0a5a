"""Pauses with a heavy tail h: the rate varies from pause to pause, and the mean stays 1 / b.

S(x) = exp(-H),    H = log(1 + h z) / h,    z = b x / (1 - h)
f(x) = b exp(-(1 + h) H) / (1 - h)
K(x) = exp(-(1 - h) H) / b
"""

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.elementary import above_zero, exp, log, log1p
from dberm_pymc.likelihood.lanes import Lanes, full_like, maximum, some, where

# The Taylor series is good to 1e-7 while the log density changes by less than about this within a tick.
_SMOOTH = 0.2
_SERIES_LIMIT, _SERIES_TERMS = 0.05, 9
_LEAST_TAIL = 1e-13


@inlined
def quantile(rate: float, tail: float, share: float) -> float:
    """The length that this share of pauses falls short of."""
    return np.expm1(-tail * np.log1p(-share)) / tail * (1 - tail) / rate


@inlined
def _hazard(z: Lanes, h: Lanes) -> Lanes:
    return log1p(h * z) * (1.0 / h)


@inlined
def term(b: Lanes, tail: Lanes, x: Lanes, censored: Lanes, r: float) -> tuple[Lanes, Lanes]:
    """The recorded density over b, for x > -r, or the survival where censored: as an exponent and a factor."""
    h = maximum(tail, _LEAST_TAIL)
    stretch = 1.0 / (1.0 - h)
    z = b * stretch * maximum(x, 0.0)
    hazard = _hazard(z, h)
    exponent, factor = 0.0 - (1.0 + h) * hazard, stretch
    if r > 0:
        # The hazard rate times the tick. Each further derivative of f multiplies by it and by 1 + n h.
        step = b * stretch * r / (1.0 + h * z)
        second = step * step * (1.0 + h) * (1.0 + 2.0 * h)
        fourth = second * step * step * (1.0 + 3.0 * h) * (1.0 + 4.0 * h)
        factor = stretch * (1.0 + second * (1 / 12) + fourth * (1 / 360))
        steep = where(censored, 0.0, step * (1.0 + 2.0 * h)) > _SMOOTH
        if some(steep):
            exponent = where(steep, _by_differences(b, h, x, r), exponent)
            factor = where(steep, 1.0, factor)
        near = where(censored, np.inf, x) < r
        if some(near):
            exponent = where(near, 0.0, exponent)
            factor = where(near, _near_delta(b, h, where(near, x, 0.0), r), factor)
    return where(censored, 0.0 - hazard, exponent), where(censored, 1.0, factor)


@inner
def log_term(b: Lanes, tail: Lanes, x: Lanes, censored: Lanes, r: float) -> Lanes:
    """The logarithm of `term`."""
    exponent, factor = term(b, tail, x, censored, r)
    return exponent + log(factor)


@inlined
def _near_delta(b: Lanes, h: Lanes, x: Lanes, r: float) -> Lanes:
    """The second difference of J, within a tick of delta."""
    outer = maximum(x + r, 0.0)
    middle = maximum(x, 0.0)
    difference = outer * outer * _scaled_j(b * outer, h) - 2.0 * middle * middle * _scaled_j(b * middle, h)
    return above_zero(difference * (1 / r**2))


@inlined
def _scaled_j(span: Lanes, h: Lanes) -> Lanes:
    """J(x) / (b x^2), where `span` is b x; by its series where the closed form would cancel."""
    z = span * (1.0 / (1.0 - h))
    addend = total = full_like(span, 0.5)
    for n in range(1, _SERIES_TERMS):
        addend = addend * z * (1.0 + n * h) * (-1 / (n + 2))
        total = total + addend
    result = total * (1.0 / (1.0 - h))
    large = z > _SERIES_LIMIT
    if some(large):
        closed = (span - 1.0 + exp((h - 1.0) * _hazard(z, h))) / (span * span)
        result = where(large, closed, result)
    return result


@inner
def _by_differences(b: Lanes, h: Lanes, x: Lanes, r: float) -> Lanes:
    """The second difference of K, from a tick beyond delta on. Each K is taken relative to the first."""
    tick = b * r / (1.0 - h)
    first = maximum(x - r, 0.0) * (1 / r) * tick
    step = tick / (1.0 + h * first)
    middle = exp((h - 1.0) * _hazard(step, h))
    last = exp((h - 1.0) * _hazard(2.0 * step, h))
    difference = above_zero(1.0 - 2.0 * middle + last)
    return (h - 1.0) * _hazard(first, h) + log(difference / ((b * r) * (b * r)))
