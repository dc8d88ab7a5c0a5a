"""A slice update along a line, which `own`, `effect`, `column`, `scale` and `stretch` each aim in their own way.

One parameter of some sessions is displaced by ``step * direction``. Each session's other parameters are sheared
along with it, by a function of the moved one alone, which adds nothing to the Jacobian. Where the move has a column,
their coefficients follow by the mean shear.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import load, splat, store
from dberm_pymc.parameters import COUNT, Floats, Ints
from dberm_pymc.sampler.density import (
    allowed,
    coef_log_prior,
    commit,
    likelihood_change,
    residual,
    residual_sd,
    sd_log_prior,
    shift_log_density,
    shift_range,
)
from dberm_pymc.sampler.slicing import shrink
from dberm_pymc.sampler.target import LOWER, NONE, PADDED, UPPER, Line, Move, Shears, State, Target, Trial

_MOST_ATTEMPTS = 30
# The columns of a move's tally: its uses, its evaluations of the likelihood, and its squared steps.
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
def _displace(slide: Slide, step: float) -> bool:
    """Write the members' trial values and the mean shear along the column; false if any session is impossible."""
    sessions, means = slide.target.sessions, slide.target.means
    state, trial, shears, p = slide.state, slide.trial, slide.shears, slide.move.p
    projected, squares = splat(0.0), 0.0
    for s in slide.members:
        old = state.values[s, p]
        new = old + step * trial.direction[s]
        if not sessions.bounds[LOWER, s, p] <= new <= sessions.bounds[UPPER, s, p]:
            return False
        shear = splat(0.0)
        if shears.used[s, p]:
            shear = load(shears.slopes, (s * COUNT + p) * PADDED) * (pull(shears, s, p, new) - pull(shears, s, p, old))
        store(trial.values, s * PADDED, load(state.values, s * PADDED) + shear)
        trial.values[s, p] = new
        if not allowed(sessions, trial.values, s):
            return False
        if slide.move.column != NONE:
            weight = means.basis[p, slide.move.column, means.cell[s]]
            projected = projected + shear * weight
            squares += weight * weight
    store(trial.coef_change, 0, projected * (1 / max(squares, 1e-300)))
    return True


@inlined
def _sheared_change(slide: Slide) -> float:
    """The change in the group densities of the parameters that the shear moved."""
    target, state, trial, move = slide.target, slide.state, slide.trial, slide.move
    change = 0.0
    for s in slide.members:
        if not slide.shears.used[s, move.p]:
            continue
        for q in target.sessions.indices:
            shift = trial.values[s, q] - state.values[s, q]
            if trial.coef_change[q] != 0:
                shift -= trial.coef_change[q] * target.means.basis[q, move.column, target.means.cell[s]]
            if q != move.p and shift != 0:
                change += shift_log_density(residual(target, state, s, q), shift, residual_sd(target, state, s, q))
    return change


@inlined
def _coefficients_change(slide: Slide) -> float:
    """The change in the coefficients' priors; -inf outside their bounds."""
    means, state, column = slide.target.means, slide.state, slide.move.column
    change = 0.0
    for q in slide.target.sessions.indices:
        shift = slide.trial.coef_change[q]
        if shift != 0:
            lowest, highest = shift_range(means, state, q, means.basis[q, column])
            if not lowest <= shift <= highest:
                return -np.inf
            change += coef_log_prior(means, state, q, column, shift) - coef_log_prior(means, state, q, column, 0.0)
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
    if (line.knee > 0 and step <= -1) or not _displace(slide, step):
        return -np.inf
    change = -t * (line.offset + t / 2) * line.precision
    if line.knee > 0:
        change += _sd_change(slide, t, step)
    if move.column != NONE:
        for q in slide.target.sessions.indices:
            trial.coef_change[q] *= slide.shears.carries[move.p, q]
        trial.coef_change[move.p] = step * line.lead
        change += _coefficients_change(slide)
    change += _sheared_change(slide)
    if change > -np.inf:
        slide.tally[EVALUATIONS] += 1
        change += likelihood_change(slide.target, slide.state, trial, slide.members)
    return change


@inlined
def _accept(slide: Slide, step: float) -> None:
    means, state, trial, move = slide.target.means, slide.state, slide.trial, slide.move
    commit(state, trial, slide.members)
    if slide.line.knee > 0:
        state.sd[move.p, move.slot] *= 1 + step
    if move.column == NONE:
        return
    for q in slide.target.sessions.indices:
        if trial.coef_change[q] != 0:
            for j in range(means.rank[q]):
                state.coef[q, j] += trial.coef_change[q] * means.lift[q, move.column, j]
            for cell in range(state.mu.shape[1]):
                state.mu[q, cell] += trial.coef_change[q] * means.basis[q, move.column, cell]


@inlined
def update(slide: Slide, rng: np.random.Generator) -> tuple[float, int]:
    """Make the move. Returns the step, which is 0 if none was taken, and the number of proposals that missed."""
    attempts = 1 if slide.move.redraw else _MOST_ATTEMPTS
    t, misses = shrink(_log_density_change, slide, slide.line.left, slide.line.right, attempts, rng)
    step = _step(slide, t)
    if misses < attempts:
        _accept(slide, step)
        slide.tally[SQUARES] += t * t
    return step, misses
