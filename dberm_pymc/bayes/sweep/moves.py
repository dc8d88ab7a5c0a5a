"""Slice moves that change sessions' values, alone or together with what they depend on.

A move displaces one parameter of a set of sessions by ``step * direction``:

    OWN       one session
    EFFECT    a subject's or a condition's sessions, with that random effect
    COLUMN    the sessions under a column of the design, with its coefficient
    SCALE     residuals or random effects, stretched together with their SD
    STRETCH   a group, its mean and its SD, stretched about its highest member

The last four keep the standardised residuals fixed, and so interweave with the centred updates in `regression`.
Each displacement also shears the session's other parameters, by a function of the moved one alone, so the
Jacobian is 1. Where the move has a column, their coefficients follow by the mean shear.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.bayes.sweep.density import (
    allowed,
    coef_log_prior,
    residual,
    sd_log_prior,
    session_log_likelihood,
    shift_range,
)
from dberm_pymc.bayes.sweep.jumps import Mixtures
from dberm_pymc.bayes.sweep.target import LOWER, UPPER, State, Target
from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.lanes import WIDTH, load, splat, store
from dberm_pymc.parameters import COUNT, C, Floats, Ints

OWN, EFFECT, COLUMN, SCALE, STRETCH = range(5)
NONE = -1
# Further kinds of row, which run `regress`, `jump` and `swap`.
REGRESS, JUMP, SWAP = -1, -2, -3
TALLIES = USES, EVALUATIONS, SQUARES = range(3)


class Move(NamedTuple):
    """One row of the schedule."""

    kind: int
    p: int
    slot: int  # the SD that it scales, or under which it moves
    unit: int  # the random effect that it shifts
    column: int
    first: int  # its sessions are members[first:last]
    last: int
    redraw: int  # 1: a single proposal from the prior, which crosses a plateau at once


class Schedule(NamedTuple):
    """The moves of a sweep, and how a chain has tuned them."""

    moves: Ints
    members: Ints
    carries: np.ndarray  # (parameter, parameter): whether the two have the same columns
    shear: Floats  # (session, moved parameter, vector)
    sheared: np.ndarray  # (session, moved parameter): whether that shear has an entry
    knee: Floats  # (parameter, SD)
    width: Floats
    chance: Floats
    passes: Ints  # one number: how often a sweep goes through the moves
    mixtures: Mixtures
    tally: Floats  # for each move, its uses, likelihood evaluations and squared steps


@inlined
def pull(target: Target, s: int, p: int, x: float) -> float:
    """The function of a log value in which its shear is linear. For c, it is the log of the time left to decay."""
    value = np.exp(x)
    return np.log((max(target.last_start[s] - value, 0.0) if p == C else value) + target.knee[p])


@inlined
def _level(state: State, move: Move) -> int:
    """SUBJECT or CONDITION if the move's SD is a random effect's, and otherwise a lower number."""
    return move.slot - state.sd.shape[1]


@inlined
def aim(target: Target, state: State, schedule: Schedule, move: Move) -> float:
    """Set each member's direction, and return the change in the column's coefficient per unit of step."""
    p, level, top = move.p, _level(state, move), -np.inf
    if move.kind == STRETCH:
        for i in range(move.first, move.last):
            top = max(top, state.x[schedule.members[i], p])
    for i in range(move.first, move.last):
        s = schedule.members[i]
        if move.kind == COLUMN:
            state.direction[s] = target.basis[p, move.column, target.cell[s]]
        elif move.kind == STRETCH:
            state.direction[s] = state.x[s, p] - top
        elif move.kind == SCALE:
            effects = level >= -len(target.unit)
            state.direction[s] = state.effect[p, target.unit[level, s]] if effects else residual(target, state, s, p)
        else:
            state.direction[s] = 1.0
    return state.coef[p, move.column] - top if move.kind == STRETCH else 1.0 * (move.kind == COLUMN)


@inlined
def offset(target: Target, state: State, schedule: Schedule, move: Move) -> float:
    """How far what an OWN or EFFECT move shifts now lies from its prior mean."""
    if move.kind == OWN:
        return residual(target, state, schedule.members[move.first], move.p)
    return state.effect[move.p, move.unit]


@inlined
def _step(state: State, schedule: Schedule, move: Move, t: float) -> float:
    """A stretch moves log(SD + knee) by t: its steps do not shrink with the SD, so it leaves a funnel at once."""
    if move.kind < SCALE:
        return t
    return np.expm1(t) * (1 + schedule.knee[move.p, move.slot] / state.sd[move.p, move.slot])


@inlined
def _displace(target: Target, state: State, schedule: Schedule, move: Move, step: float) -> bool:
    """Write the members' trial values and the mean shear; false if any is impossible."""
    carried, weights = splat(0.0), 0.0
    for i in range(move.first, move.last):
        s, p = schedule.members[i], move.p
        old = state.x[s, p]
        new, shear = old + step * state.direction[s], splat(0.0)
        if not target.bounds[LOWER, s, p] <= new <= target.bounds[UPPER, s, p]:
            return False
        if schedule.sheared[s, p]:
            shear = load(schedule.shear, (s * COUNT + p) * WIDTH) * (pull(target, s, p, new) - pull(target, s, p, old))
        store(state.trial, s * WIDTH, load(state.x, s * WIDTH) + shear)
        state.trial[s, p] = new
        if not allowed(target, state.trial, s):
            return False
        weight = target.basis[p, move.column, target.cell[s]] if move.column != NONE else 0.0
        carried, weights = carried + shear * weight, weights + weight * weight
    store(state.carry, 0, carried * (1 / max(weights, 1e-300)))
    return True


@inlined
def _others_log_prior(target: Target, state: State, schedule: Schedule, move: Move) -> float:
    """The change in the group densities of the parameters that the shear moved."""
    change = 0.0
    for i in range(move.first, move.last):
        s = schedule.members[i]
        if schedule.sheared[s, move.p]:
            for q in range(COUNT):
                moved = state.trial[s, q] - state.x[s, q]
                if state.carry[q] != 0:
                    moved -= state.carry[q] * target.basis[q, move.column, target.cell[s]]
                if q != move.p and moved != 0:
                    change -= moved * (residual(target, state, s, q) + moved / 2) / state.sd[q, target.stratum[s]] ** 2
    return change


@inlined
def _hyper_log_prior(target: Target, state: State, move: Move, t: float, step: float) -> float:
    """The change in the priors of the SD and the coefficients, with the Jacobian; -inf outside their bounds."""
    change = 0.0
    if move.kind >= SCALE:
        # Stretching n values cancels their n densities' 1 / SD; STRETCH moves the mean in place of one.
        # What is left turns a density per unit of log SD into one per unit of t.
        sd = state.sd[move.p, move.slot]
        change = sd_log_prior(target, move.p, sd * (1 + step)) - sd_log_prior(target, move.p, sd) + t - np.log1p(step)
    for q in range(COUNT):
        if state.carry[q] != 0:
            lowest, highest = shift_range(target, state.mu, q, target.basis[q, move.column])
            if not lowest <= state.carry[q] <= highest:
                return -np.inf
            change += coef_log_prior(target, state, q, move.column, state.carry[q])
            change -= coef_log_prior(target, state, q, move.column, 0.0)
    return change


@inlined
def propose(target: Target, state: State, schedule: Schedule, move: Move, t: float, lead: float) -> float:
    """Write the trial for `t` and return its change in log density, all but the likelihood's."""
    step = _step(state, schedule, move, t)
    if (move.kind >= SCALE and step <= -1) or not _displace(target, state, schedule, move, step):
        return -np.inf
    if move.kind <= EFFECT:
        own = t * (offset(target, state, schedule, move) + t / 2) / state.sd[move.p, move.slot] ** 2
        return _others_log_prior(target, state, schedule, move) - (0.0 if move.redraw else own)
    for q in range(COUNT):
        state.carry[q] *= schedule.carries[move.p, q]
    state.carry[move.p] = step * lead
    return _others_log_prior(target, state, schedule, move) + _hyper_log_prior(target, state, move, t, step)


@inlined
def likelihood_change(target: Target, state: State, schedule: Schedule, move: Move) -> float:
    """The change in log-likelihood at the trial."""
    change = 0.0
    for i in range(move.first, move.last):
        s = schedule.members[i]
        state.trial_log_likelihood[s] = session_log_likelihood(target, state.theta, state.trial, s)
        change += state.trial_log_likelihood[s] - state.log_likelihood[s]
    return change


@inlined
def commit(state: State, schedule: Schedule, move: Move) -> None:
    """Give the move's sessions their trial values."""
    for i in range(move.first, move.last):
        s = schedule.members[i]
        store(state.x, s * WIDTH, load(state.trial, s * WIDTH))
        state.log_likelihood[s] = state.trial_log_likelihood[s]


@inlined
def accept(target: Target, state: State, schedule: Schedule, move: Move, t: float) -> None:
    """Make the trial the state."""
    p, level = move.p, _level(state, move)
    factor = 1 + _step(state, schedule, move, t)
    commit(state, schedule, move)
    if move.kind == SCALE and level >= -len(target.unit):
        for s in schedule.members[move.first : move.last]:
            state.effect[p, target.unit[level, s]] = state.direction[s] * factor
    if move.kind == EFFECT:
        state.effect[p, move.unit] += t
    if move.kind >= SCALE:
        state.sd[p, move.slot] *= factor
    if move.column != NONE:
        for q in range(COUNT):
            for j in range(target.rank[q]):
                state.coef[q, j] += state.carry[q] * target.lift[q, move.column, j]
            for cell in range(state.mu.shape[1]):
                state.mu[q, cell] += state.carry[q] * target.basis[q, move.column, cell]
