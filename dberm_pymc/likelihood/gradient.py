"""The derivatives of an interval's log-density by each parameter.

Those of the exponential components, and the chain through Eq. 4, are analytic. The wider components have several
regimes of series and continued fractions, and are differentiated by central differences in their three inputs:
forward-mode derivatives would be exact, but would quadruple the code that a first run compiles.
"""

from typing import NamedTuple

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.components import lomax, weibull
from dberm_pymc.likelihood.components.exponential import Term
from dberm_pymc.likelihood.lanes import Lanes, absolute, maximum, minimum, some, splat, where
from dberm_pymc.likelihood.mixture import Block, Curves, Mixture, rhythm_depth
from dberm_pymc.parameters import ALPHA, B0, BETA, DELTA, GAMMA, L0, OMEGA, SHAPE, STRAY, TAIL, W0

_STEP = 2e-5
_TINY = 1e-200


class Slopes(NamedTuple):
    """The derivatives of a component's log term by its log rate, by x, and by its tail or shape."""

    by_rate: Lanes
    by_lag: Lanes
    by_form: Lanes


@inlined
def _log_term(within: bool, rate: Lanes, form: Lanes, x: Lanes, censored: Lanes, r: float, depth: Lanes) -> Lanes:
    if within:
        return weibull.log_term(rate, form, x, censored, r, depth)
    return lomax.log_term(rate, form, x, censored, r)


@inner
def _differences(within: bool, rate: Lanes, form: Lanes, x: Lanes, censored: Lanes, r: float, depth: Lanes) -> Slopes:
    faster = _log_term(within, rate * (1 + _STEP), form, x, censored, r, depth)
    slower = _log_term(within, rate * (1 - _STEP), form, x, censored, r, depth)

    shift = _STEP * maximum(absolute(x + r), 1e-9)
    later = _log_term(within, rate, form, x + shift, censored, r, depth)
    sooner = _log_term(within, rate, form, x - shift, censored, r, depth)

    down = minimum(form, _STEP)
    more = _log_term(within, rate, form + _STEP, x, censored, r, depth)
    less = _log_term(within, rate, form - down, x, censored, r, depth)
    return Slopes((faster - slower) / (2 * _STEP), (later - sooner) / (2.0 * shift), (more - less) / (_STEP + down))


@inlined
def _analytic(term: Term) -> Slopes:
    return Slopes(term.by_rate, term.by_lag, splat(0.0))


@inlined
def _weighted(slopes: Slopes, share: Lanes, censored: Lanes) -> Slopes:
    """A component's part in the derivatives of log f. A density, unlike a survival, has its rate in front."""
    share = where(share > 1e-100, share, 0.0)
    by_rate = slopes.by_rate + where(censored, 0.0, 1.0)
    return Slopes(share * by_rate, share * slopes.by_lag, share * slopes.by_form)


@inlined
def gradient(p: Block, now: Curves, parts: Mixture, duration: Lanes, censored: Lanes, r: float) -> Block:
    """d log f / d parameter, in the order of the table. For a tail, shape or stray of 0 it is not defined."""
    x = duration - p[DELTA]
    w_slopes, b_slopes = _analytic(parts.w_term), _analytic(parts.b_term)
    if some(p[SHAPE] > 0.0):
        w_slopes = _differences(True, now.w, p[SHAPE], x, censored, r, rhythm_depth(now, parts.b_term))
    if some(p[TAIL] > 0.0):
        b_slopes = _differences(False, now.b, p[TAIL], x, censored, r, splat(0.0))
    inverse = 1.0 / (parts.within + parts.between + parts.stray)
    within, between = parts.within * inverse, parts.between * inverse
    w_slopes = _weighted(w_slopes, within, censored)
    b_slopes = _weighted(b_slopes, between, censored)

    by_log_length = within - (within + between) * now.length / (1.0 + now.length)
    by_w = w_slopes.by_rate / maximum(now.w, _TINY)
    by_b = b_slopes.by_rate / maximum(now.b, _TINY)
    # By the logarithm of what is left of each decay.
    by_left_w = by_w * (p[W0] - p[OMEGA]) * now.left_w
    by_left_b = by_b * (p[B0] - p[OMEGA]) * now.left_b
    by_delay = p[GAMMA] * by_log_length + p[ALPHA] * by_left_w + p[BETA] * by_left_b
    by_stray = parts.stray * inverse / maximum(p[STRAY], _TINY) - (within + between) / (1.0 - p[STRAY])
    back = 0.0 - now.since
    return (
        0.0 - w_slopes.by_lag - b_slopes.by_lag,
        by_log_length / maximum(p[L0], _TINY),
        by_w * now.left_w,
        by_b * now.left_b,
        back * by_log_length,
        back * by_left_w,
        back * by_left_b,
        where(now.since > 0.0, by_delay, 0.0),
        by_w * (1.0 - now.left_w) + by_b * (1.0 - now.left_b),
        b_slopes.by_form,
        w_slopes.by_form,
        by_stray,
    )
