"""IRTs with a rhythm s: they cluster about their mean, which stays 1 / w.

With k = 1 + s,

    S(x) = exp(-H),    H = (Gamma(1 + 1 / k) w x)^k
    f(x) = k H exp(-H) / x

K is an incomplete gamma function: a series gives it for small H, and a continued fraction for large.
"""

from math import lgamma

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.elementary import above_zero, exp, log, log_range
from dberm_pymc.likelihood.lanes import (
    Lanes,
    absolute,
    by_precision,
    full_like,
    maximum,
    minimum,
    polynomial,
    some,
    where,
)

# The Taylor series is good to about 1e-7 while the log density changes by less than about this within a tick, and
# a tick is at most this share of x.
_SMOOTH, _MOST_TICKS = 0.8, 0.25
_SERIES_LIMIT, _MOST_TERMS = 3.0, 32
_FRACTION_TERMS, _SINGLE_FRACTION_TERMS = 24, 8
# Beyond this hazard the Taylor series, which then decides nothing, could overflow.
_MOST_HAZARD = 1e4


def _log_gamma_coefficients(degree: int) -> tuple[float, ...]:
    """Of log Gamma(1 + a), as a polynomial in 2 a - 1."""
    fitted = np.polynomial.Chebyshev.interpolate(np.vectorize(lambda t: lgamma(1.5 + t / 2)), degree)
    return tuple(map(float, fitted.convert(kind=np.polynomial.Polynomial).coef))


_LOG_GAMMA, _SINGLE_LOG_GAMMA = _log_gamma_coefficients(17), _log_gamma_coefficients(8)


@inlined
def quantile(rate: float, shape: float, share: float) -> float:
    """The length that this share of IRTs falls short of."""
    inverse = 1 / (1 + shape)
    return (-np.log1p(-share)) ** inverse * np.exp(-lgamma(1 + inverse)) / rate


@inlined
def _hazard(log_span: Lanes, k: Lanes) -> Lanes:
    """H, from log(Gamma(1 + 1 / k) w x)."""
    return exp(minimum(k * log_span, log_range(k) / 2))


@inlined
def term(w: Lanes, shape: Lanes, x: Lanes, censored: Lanes, r: float, depth: Lanes) -> tuple[Lanes, Lanes]:
    """The recorded density over w, for x > -r, or the survival where censored: as an exponent and a factor.

    Beyond a hazard of `depth` the component is negligible beside the pauses, so the series will do there.
    """
    k = 1.0 + shape
    log_gamma = polynomial(2.0 / k - 1.0, by_precision(k, _LOG_GAMMA, _SINGLE_LOG_GAMMA))
    log_span = log_gamma + log(w * above_zero(x))
    hazard = _hazard(log_span, k)
    exponent, factor = log_gamma + shape * log_span - hazard, k
    if r > 0:
        ticks = r / maximum(x, r)
        factor = k * _taylor(ticks, k, minimum(hazard, _MOST_HAZARD))
        roughness = maximum(ticks * k * (1.0 + hazard) * (1 / _SMOOTH), ticks * (1 / _MOST_TICKS))
        rough = where(censored, 0.0, roughness) > 1.0
        if some(rough):
            rough = rough & (hazard * (1.0 - k * ticks) < depth)  # The hazard a tick earlier is at least this.
        if some(rough):
            exponent = where(rough, _by_differences(w, k, log_gamma, where(rough, x, -r), r), exponent)
            factor = where(rough, 1.0, factor)
    return where(censored, 0.0 - hazard, exponent), where(censored, 1.0, factor)


@inner
def log_term(w: Lanes, shape: Lanes, x: Lanes, censored: Lanes, r: float, depth: Lanes) -> Lanes:
    """The logarithm of `term`."""
    exponent, factor = term(w, shape, x, censored, r, depth)
    return exponent + log(factor)


@inlined
def _taylor(ticks: Lanes, k: Lanes, hazard: Lanes) -> Lanes:
    """The smoothed density over the plain one. `ticks` is r / x.

    Per tick, the nth derivative of log f is  ticks^n ((k - 1) (-1)^(n - 1) (n - 1)! - k (k - 1) ... (k - n + 1) H).
    """
    of_power, of_hazard = (k - 1.0) * ticks, k * hazard * ticks
    g1 = of_power - of_hazard
    of_power, of_hazard = of_power * ticks * -1.0, of_hazard * ticks * (k - 1.0)
    g2 = of_power - of_hazard
    of_power, of_hazard = of_power * ticks * -2.0, of_hazard * ticks * (k - 2.0)
    g3 = of_power - of_hazard
    of_power, of_hazard = of_power * ticks * -3.0, of_hazard * ticks * (k - 3.0)
    g4 = of_power - of_hazard
    of_power, of_hazard = of_power * ticks * -4.0, of_hazard * ticks * (k - 4.0)
    g5 = of_power - of_hazard
    of_power, of_hazard = of_power * ticks * -5.0, of_hazard * ticks * (k - 5.0)
    g6 = of_power - of_hazard

    # The derivatives of f over f, by the recurrence of the complete Bell polynomials.
    f2 = g1 * g1 + g2
    f3 = f2 * g1 + 2.0 * g1 * g2 + g3
    f4 = f3 * g1 + 3.0 * (f2 * g2 + g1 * g3) + g4
    f5 = f4 * g1 + 4.0 * (f3 * g2 + g1 * g4) + 6.0 * f2 * g3 + g5
    f6 = f5 * g1 + 5.0 * (f4 * g2 + g1 * g5) + 10.0 * (f3 * g3 + f2 * g4) + g6
    series = 1.0 + f2 * (1 / 12) + f4 * (1 / 360)
    if by_precision(k, True, False):
        series = series + f6 * (1 / 20160)
    # It passes these limits only where it is not used, or the component is negligible.
    return minimum(maximum(series, 0.1), 10.0)


@inner
def _by_differences(w: Lanes, k: Lanes, log_gamma: Lanes, x: Lanes, r: float) -> Lanes:
    """The second difference of J or, where even the first of the three lies in the tail, of K."""
    sum_j = sum_k = first_hazard = full_like(x, 0.0)
    for point in range(3):
        weight = -2.0 if point == 1 else 1.0
        length = maximum(x + (point - 1) * r, 0.0)
        hazard = _hazard(log_gamma + log(w * above_zero(length)), k)
        if point == 0:
            first_hazard = hazard
        late = hazard > _SERIES_LIMIT
        j = length * _mean_failure(where(late, 0.0, hazard), k)
        if some(late):
            scaled_k = length * _fraction(maximum(hazard, _SERIES_LIMIT), k)
            j = where(late, length - 1.0 / w + scaled_k * exp(0.0 - hazard), j)
            sum_k = sum_k + weight * scaled_k * exp(first_hazard - hazard)
        sum_j = sum_j + weight * j

    in_tail = first_hazard > _SERIES_LIMIT
    difference = above_zero(where(in_tail, sum_k, sum_j))
    return log(difference / (w * r**2)) - where(in_tail, first_hazard, 0.0)


@inlined
def _mean_failure(hazard: Lanes, k: Lanes) -> Lanes:
    """J(x) / x, by its alternating series in H."""
    power, total = full_like(k, -1.0), full_like(k, 0.0)
    for n in range(1, _MOST_TERMS):
        power = power * hazard * (-1 / n)
        total = total + power / (n * k + 1.0)
        if not some(absolute(power) > by_precision(k, 1e-14, 1e-7) * above_zero(total)):
            break
    return total


@inlined
def _fraction(hazard: Lanes, k: Lanes) -> Lanes:
    """K(x) exp(H) / x, by Legendre's continued fraction."""
    a = 1.0 / k
    rest = full_like(k, 0.0)
    for n in range(by_precision(k, _FRACTION_TERMS, _SINGLE_FRACTION_TERMS), 0, -1):
        rest = n * (n - a) / (hazard + (2 * n + 1) - a - rest)
    return a / (hazard + 1.0 - a - rest)
