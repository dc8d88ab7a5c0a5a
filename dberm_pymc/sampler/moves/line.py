"""A slice update along a line, which `own`, `effect`, `column`, `scale` and `stretch` each aim in their own way.

The means of one parameter of some sessions are displaced by ``step * direction``, or their residual SD is multiplied by
``1 + step``. Their values follow, wholly or as `transport` has it. Each session's other parameters are sheared along,
by a function of the moved one alone, which adds nothing to the Jacobian.

A shear follows a ridge of the likelihood, and the hierarchy must be able to follow too. Where the move has a column
or a random effect, the other parameters' coefficients or effects carry the mean shear. Their residuals take the rest
only as far as their SDs give way: a residual under a small SD would otherwise stop the whole move.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import load, minimum, splat, store, sum_of, where
from dberm_pymc.parameters import COUNT, Floats, Ints
from dberm_pymc.sampler.carrying import carried_log_prior, carrier_weight, carry_out
from dberm_pymc.sampler.density import allowed, commit, expected, inverse_sds, likelihood_change, sd_log_prior
from dberm_pymc.sampler.slicing import shrink
from dberm_pymc.sampler.target import LOWER, NONE, PADDED, UPPER, Line, Move, Shears, Sites, State, Target, Trial
from dberm_pymc.sampler.transport import transport

_MOST_ATTEMPTS = 30
_IDENTITY = np.eye(PADDED)
# The columns of a move's tally: its uses, its evaluations of the likelihood, and its squared steps (or, for
# a jump or a leap, its acceptances).
TALLIES = USES, EVALUATIONS, SQUARES = range(3)


class Slide(NamedTuple):
    """One update in progress."""

    target: Target
    state: State
    trial: Trial
    shears: Shears
    sites: Sites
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
    return np.expm1(t) * (1 + slide.line.knee / slide.state.sd[slide.move.slot, slide.move.p])


@inlined
def _prepare(slide: Slide) -> None:
    """Judge how freely each level gives way. That rests on the other parameters' SDs, which the move leaves alone."""
    target, state, trial, shears, move = slide.target, slide.state, slide.trial, slide.shears, slide.move
    variance = splat(0.0)
    for s in slide.members:
        inverse = inverse_sds(target, state, s)
        own_variance = load(shears.variance, s * PADDED)
        store(trial.residual, s * PADDED, load(state.values, s * PADDED) - expected(target, state, s))
        store(trial.precision, s * PADDED, inverse * inverse)
        store(trial.give, s * PADDED, minimum(1.0 / (inverse * inverse * own_variance), 1.0))
        variance = variance + own_variance
        if shears.used[s, move.p]:
            trial.pull[s] = pull(shears, s, move.p, state.values[s, move.p])

    if move.column != NONE:
        for q in target.sessions.indices:
            trial.carry[q] = target.means.twin[move.p, move.column, q] != NONE
    elif move.unit != NONE:
        sds = load(state.sd, move.slot * PADDED)
        store(trial.carry, 0, minimum(sds * sds * len(slide.members) / variance, 1.0))
    else:
        store(trial.carry, 0, splat(0.0))


@inlined
def _move_values(slide: Slide, step: float) -> float:
    """Write each member's moved value. Returns the change in its residual's density, with the Jacobian."""
    bounds, state, trial, p = slide.target.sessions.bounds, slide.state, slide.trial, slide.move.p
    stretches = slide.line.knee > 0 and slide.move.slot < slide.target.spreads.strata
    stretch = 1 + step if stretches else 1.0
    change, jacobian = 0.0, 1.0
    for s in slide.members:
        value, old, shift = state.values[s, p], trial.residual[s, p], step * trial.direction[s]
        new = old * stretch
        if slide.line.transported:
            precision = trial.precision[s, p]
            new, narrowing = transport(slide.sites, s, p, value - old, old, 1 / precision, shift, stretch)
            change += 0.5 * precision * (old**2 - (new / stretch) ** 2)
            jacobian *= narrowing
            if not 1e-100 < jacobian < 1e100:
                change += np.log(jacobian)
                jacobian = 1.0
        trial.moved[s] = value + shift + (new - old)
        if not bounds[LOWER, s, p] <= trial.moved[s] <= bounds[UPPER, s, p]:
            return -np.inf
    return change + np.log(jacobian) if stretches else change


@inlined
def _find_shears(slide: Slide) -> None:
    """Write each member's shear, and what is carried of their mean."""
    trial, shears, p = slide.trial, slide.shears, slide.move.p
    projected, squares = splat(0.0), 1e-300
    for s in slide.members:
        shear = splat(0.0)
        if shears.used[s, p]:
            shear = load(shears.slopes, (s * COUNT + p) * PADDED) * (pull(shears, s, p, trial.moved[s]) - trial.pull[s])
        store(trial.shear, s * PADDED, shear)
        weight = carrier_weight(slide.target, slide.move, s)
        projected = projected + shear * weight
        squares += weight * weight
    store(trial.carried, 0, projected * load(trial.carry, 0) * (1 / squares))


@inlined
def _displace(slide: Slide) -> float:
    """Write the members' trial values, and return the change in their sheared residuals' densities."""
    target, state, trial = slide.target, slide.state, slide.trial
    is_moved = load(_IDENTITY, slide.move.p * PADDED) > 0.0
    change = splat(0.0)
    for s in slide.members:
        carried = load(trial.carried, 0) * carrier_weight(target, slide.move, s)
        shift = (load(trial.shear, s * PADDED) - carried) * load(trial.give, s * PADDED)
        sheared = load(state.values, s * PADDED) + carried + shift
        store(trial.values, s * PADDED, where(is_moved, trial.moved[s], sheared))
        if not allowed(target.sessions, trial.values, s):
            return -np.inf
        change = change - shift * (load(trial.residual, s * PADDED) + shift * 0.5) * load(trial.precision, s * PADDED)
    return sum_of(change)


@inlined
def _sd_change(slide: Slide, t: float, step: float) -> float:
    """The change in the SD's prior, and the Jacobian from a density per unit of log SD to one per unit of t."""
    spreads, p = slide.target.spreads, slide.move.p
    sd = slide.state.sd[slide.move.slot, p]
    return sd_log_prior(spreads, p, sd * (1 + step)) - sd_log_prior(spreads, p, sd) + t - np.log1p(step)


@inlined
def _log_density_change(slide: Slide, t: float) -> float:
    """Write the trial for t. Its likelihood is evaluated only if all else is possible."""
    line, move, trial = slide.line, slide.move, slide.trial
    step = _step(slide, t)
    if line.knee > 0 and step <= -1:
        return -np.inf
    change = _move_values(slide, step)
    if change == -np.inf:
        return change
    _find_shears(slide)
    change += _displace(slide) - t * (line.offset + t / 2) * line.precision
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
            slide.state.sd[slide.move.slot, slide.move.p] *= 1 + step
        slide.tally[SQUARES] += t * t
    return step, misses
