"""A slice update along a line, which `own`, `effect`, `column`, `scale` and `stretch` each aim in their own way.

One parameter of some sessions is displaced by ``step * direction``. Each session's other parameters are sheared
along with it, by a function of the moved one alone, which adds nothing to the Jacobian.

A shear follows a ridge of the likelihood, and the hierarchy must be able to follow too. Where the move has a column
or a random effect, the other parameters' coefficients or effects carry the mean shear. Their residuals take the rest
only as far as their SDs give way: a residual under a small SD would otherwise stop the whole move.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import load, splat, store
from dberm_pymc.parameters import COUNT, Floats, Ints
from dberm_pymc.sampler.carrying import carried_log_prior, carrier_weight, carry_out
from dberm_pymc.sampler.density import (
    allowed,
    commit,
    likelihood_change,
    residual,
    residual_sd,
    sd_log_prior,
    shift_log_density,
)
from dberm_pymc.sampler.slicing import shrink
from dberm_pymc.sampler.target import LOWER, NONE, PADDED, UPPER, Line, Move, Shears, State, Target, Trial

_MOST_ATTEMPTS = 30
# The columns of a move's tally: its uses, its evaluations of the likelihood, and its squared steps (or, for
# a jump or a leap, its acceptances).
TALLIES = USES, EVALUATIONS, SQUARES = range(3)


class Slide(NamedTuple):
    """One update in progress."""

    target: Target
    state: State
    trial: Trial
    shears: Shears
    move: Move
    members: Ints
    line: Line
    tally: Floats


@inlined
def pull(shears: Shears, s: int, p: int, log_value: float) -> float:
    """The function of a log value in which its shear is linear. For c, it is the log of the time left to decay."""
    value = np.exp(log_value)
    if shears.mirror[s, p] > 0:
        value = max(shears.mirror[s, p] - value, 0.0)
    return np.log(value + shears.knee[p])


@inlined
def _step(slide: Slide, t: float) -> float:
    """The multiple of the direction that the coordinate t stands for."""
    if slide.line.knee == 0:
        return t
    return np.expm1(t) * (1 + slide.line.knee / slide.state.sd[slide.move.p, slide.move.slot])


@inlined
def _prepare(slide: Slide) -> None:
    """Judge how freely each level gives way. That rests on the other parameters' SDs, which the move leaves alone."""
    target, state, trial, move = slide.target, slide.state, slide.trial, slide.move
    for q in target.sessions.indices:
        variance = 0.0
        for s in slide.members:
            trial.give[s, q] = min(residual_sd(target, state, s, q) ** 2 / slide.shears.variance[s, q], 1.0)
            variance += slide.shears.variance[s, q] / len(slide.members)
        trial.carry[q] = 0.0
        if move.column != NONE:
            trial.carry[q] = slide.shears.carries[move.p, q]
        elif move.unit != NONE:
            trial.carry[q] = min(state.sd[q, move.slot] ** 2 / variance, 1.0)
    trial.carry[move.p] = 0.0


@inlined
def _find_shears(slide: Slide, step: float) -> bool:
    """Write each member's shear, and what is carried of their mean; false if a moved value leaves its bounds."""
    bounds, state, trial, shears, p = slide.target.sessions.bounds, slide.state, slide.trial, slide.shears, slide.move.p
    projected, squares = splat(0.0), 1e-300
    for s in slide.members:
        old = state.values[s, p]
        new = old + step * trial.direction[s]
        if not bounds[LOWER, s, p] <= new <= bounds[UPPER, s, p]:
            return False
        shear = splat(0.0)
        if shears.used[s, p]:
            shear = load(shears.slopes, (s * COUNT + p) * PADDED) * (pull(shears, s, p, new) - pull(shears, s, p, old))
        store(trial.shear, s * PADDED, shear)
        weight = carrier_weight(slide.target, slide.move, s)
        projected = projected + shear * weight
        squares += weight * weight
    store(trial.carried, 0, projected * load(trial.carry, 0) * (1 / squares))
    return True


@inlined
def _displace(slide: Slide, step: float) -> float:
    """Write the members' trial values, and return the change in their sheared residuals' densities."""
    target, state, trial, p = slide.target, slide.state, slide.trial, slide.move.p
    change = 0.0
    for s in slide.members:
        weight = carrier_weight(target, slide.move, s)
        carried = load(trial.carried, 0) * weight
        shift = (load(trial.shear, s * PADDED) - carried) * load(trial.give, s * PADDED)
        store(trial.values, s * PADDED, load(state.values, s * PADDED) + carried + shift)
        trial.values[s, p] = state.values[s, p] + step * trial.direction[s]
        if not allowed(target.sessions, trial.values, s):
            return -np.inf
        for q in target.sessions.indices:
            own = (trial.shear[s, q] - trial.carried[q] * weight) * trial.give[s, q]
            if q != p and own != 0:
                change += shift_log_density(residual(target, state, s, q), own, residual_sd(target, state, s, q))
    return change


@inlined
def _sd_change(slide: Slide, t: float, step: float) -> float:
    """The change in the SD's prior, and the Jacobian from a density per unit of log SD to one per unit of t."""
    spreads, p = slide.target.spreads, slide.move.p
    sd = slide.state.sd[p, slide.move.slot]
    return sd_log_prior(spreads, p, sd * (1 + step)) - sd_log_prior(spreads, p, sd) + t - np.log1p(step)


@inlined
def _log_density_change(slide: Slide, t: float) -> float:
    """Write the trial for t. Its likelihood is evaluated only if all else is possible."""
    line, move, trial = slide.line, slide.move, slide.trial
    step = _step(slide, t)
    if (line.knee > 0 and step <= -1) or not _find_shears(slide, step):
        return -np.inf
    change = _displace(slide, step) - t * (line.offset + t / 2) * line.precision
    if line.knee > 0:
        change += _sd_change(slide, t, step)
    if move.column != NONE:
        trial.carried[move.p] = step * line.lead
    change += carried_log_prior(slide.target, slide.state, trial, move)
    if change > -np.inf:
        slide.tally[EVALUATIONS] += 1
        change += likelihood_change(slide.target, slide.state, trial, slide.members)
    return change


@inlined
def update(slide: Slide, rng: np.random.Generator) -> tuple[float, int]:
    """Make the move. Returns the step, which is 0 if none was taken, and the number of proposals that missed."""
    _prepare(slide)
    attempts = 1 if slide.move.redraw else _MOST_ATTEMPTS
    t, misses = shrink(_log_density_change, slide, slide.line.left, slide.line.right, attempts, rng)
    step = _step(slide, t)
    if misses < attempts:
        commit(slide.state, slide.trial, slide.members)
        carry_out(slide.target, slide.state, slide.trial, slide.move)
        if slide.line.knee > 0:
            slide.state.sd[slide.move.p, slide.move.slot] *= 1 + step
        slide.tally[SQUARES] += t * t
    return step, misses
