"""Eqs. 2, 4 and A.2 for one block of intervals.

An interval that starts at t and lasts delta + x has, with L, w and b at t from Eq. 4,

    f = (1 - stray) (L f_w(x) + f_b(x)) / (1 + L) + stray f_stray(delta + x)

Each f is a component's density if a response ends the interval (Eq. 2), and its survival if the session does
(Eq. A.2). `p` holds the parameters in the table's order, as vectors.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.components import exponential, lomax, strays, weibull
from dberm_pymc.likelihood.components.exponential import Term
from dberm_pymc.likelihood.elementary import exp, log
from dberm_pymc.likelihood.lanes import Lanes, absolute, full_like, maximum, some, where
from dberm_pymc.parameters import ALPHA, B0, BETA, DELTA, GAMMA, L0, OMEGA, SHAPE, STRAY, TAIL, W0, C

type Block = tuple[Lanes, ...]

# A component this many nats beneath the other need not be exact.
_NEGLIGIBLE = 14.0


class Curves(NamedTuple):
    """Eq. 4 at some times: the time since c, what is left of each decay, and L, w and b."""

    since: Lanes
    left_w: Lanes
    left_b: Lanes
    length: Lanes
    w: Lanes
    b: Lanes


class Mixture(NamedTuple):
    """f = exp(exponent) (within + between + stray) (1 - p[STRAY]) / (1 + L), and the two terms that it came from."""

    exponent: Lanes
    within: Lanes
    between: Lanes
    stray: Lanes
    w_term: Term
    b_term: Term


@inlined
def _left(rate: Lanes, since: Lanes) -> Lanes:
    return exp((0.0 - rate) * since) if some(rate > 0.0) else full_like(since, 1.0)


@inlined
def curves(p: Block, t: Lanes) -> Curves:
    """Eq. 4."""
    since = maximum(t - p[C], 0.0)
    left_w = _left(p[ALPHA], since)
    left_b = _left(p[BETA], since)
    length = p[L0] * _left(p[GAMMA], since)
    w = (p[W0] - p[OMEGA]) * left_w + p[OMEGA]
    b = (p[B0] - p[OMEGA]) * left_b + p[OMEGA]
    return Curves(since, left_w, left_b, length, w, b)


@inlined
def _as_term(exponent: Lanes, factor: Lanes) -> Term:
    """A wider component's term. `gradient` finds its derivatives."""
    return Term(exponent, factor, full_like(factor, 0.0), full_like(factor, 0.0))


@inlined
def rhythm_depth(now: Curves, b_term: Term) -> Lanes:
    """The hazard within bouts beyond which that component is negligible beside the pauses."""
    return _NEGLIGIBLE - b_term.exponent + log(1.0 + now.length * (1.0 + now.w / now.b))


@inlined
def mixture(p: Block, now: Curves, duration: Lanes, censored: Lanes, r: float) -> Mixture:
    """The parts of the density."""
    x = duration - p[DELTA]
    # Without an asymptote a rate can underflow, so its decay is kept in the exponent.
    floored = p[OMEGA] > 0.0
    front_w, front_b = where(floored, now.w, p[W0]), where(floored, now.b, p[B0])
    decay_w, decay_b = where(floored, 0.0, p[ALPHA]), where(floored, 0.0, p[BETA])
    penalty = full_like(x, 0.0)
    if some((x < r) | censored):
        # A survival has no rate in front of it.
        front_w, front_b = where(censored, 1.0, front_w), where(censored, 1.0, front_b)
        decay_w, decay_b = where(censored, 0.0, decay_w), where(censored, 0.0, decay_b)
        impossible = where(x > -r, 0.0, -np.inf) if r > 0 else where(x < 0.0, -np.inf, 0.0)
        penalty = where(censored, 0.0, impossible)

    if some(p[TAIL] > 0.0):
        b_term = _as_term(*lomax.term(now.b, p[TAIL], x, censored, r))
    else:
        b_term = exponential.term(now.b, x, censored, r)
    if some(p[SHAPE] > 0.0):
        w_term = _as_term(*weibull.term(now.w, p[SHAPE], x, censored, r, rhythm_depth(now, b_term)))
    else:
        w_term = exponential.term(now.w, x, censored, r)

    log_w = where(p[L0] > 0.0, 0.0, -1e30) - (p[GAMMA] + decay_w) * now.since + w_term.exponent
    log_b = b_term.exponent - decay_b * now.since
    leads = log_w > log_b
    smaller = exp(0.0 - absolute(log_w - log_b))
    exponent = where(leads, log_w, log_b) + penalty
    within = p[L0] * front_w * w_term.factor * where(leads, 1.0, smaller)
    between = front_b * b_term.factor * where(leads, smaller, 1.0)
    parts = Mixture(exponent, within, between, full_like(x, 0.0), w_term, b_term)
    if some((duration < strays.REACH + r) & (p[STRAY] > 0.0)):
        return _with_strays(p, now, parts, strays.term(duration, censored, r))
    return parts


@inlined
def _with_strays(p: Block, now: Curves, parts: Mixture, density: Lanes) -> Mixture:
    """Where a stray is possible, the exponent, which may be -inf, is multiplied into the other two parts."""
    stray = density * (1.0 + now.length) * p[STRAY] / (1.0 - p[STRAY])
    possible = stray > 0.0
    scale = where(possible, exp(parts.exponent), 1.0)
    exponent = where(possible, 0.0, parts.exponent)
    return Mixture(exponent, parts.within * scale, parts.between * scale, stray, parts.w_term, parts.b_term)


@inlined
def factor(p: Block, now: Curves, parts: Mixture) -> Lanes:
    """f / exp(exponent)."""
    return (parts.within + parts.between + parts.stray) * (1.0 - p[STRAY]) / (1.0 + now.length)
