"""The sweep itself: go through the schedule, and record the state."""

import numpy as np

from dberm_pymc.bayes.sweep.density import shift_range
from dberm_pymc.bayes.sweep.jumps import jump
from dberm_pymc.bayes.sweep.moves import (
    COLUMN,
    EFFECT,
    EVALUATIONS,
    JUMP,
    REGRESS,
    SQUARES,
    SWAP,
    USES,
    Move,
    Schedule,
    accept,
    aim,
    likelihood_change,
    offset,
    propose,
    pull,
)
from dberm_pymc.bayes.sweep.regression import regress
from dberm_pymc.bayes.sweep.swaps import swap
from dberm_pymc.bayes.sweep.target import State, Target
from dberm_pymc.likelihood.compiling import compiled, inlined
from dberm_pymc.parameters import COUNT, Floats, Ints

_MAX_SHRINKS = 30
_FIRST_TRY_RATE = 0.5
_MAX_WIDTH = 30.0


@inlined
def _move(m: Ints, row: int) -> Move:
    return Move(m[row, 0], m[row, 1], m[row, 2], m[row, 3], m[row, 4], m[row, 5], m[row, 6], m[row, 7])


@inlined
def _bracket(
    target: Target, state: State, schedule: Schedule, move: Move, width: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The range of the first proposal, which for a redraw is the only one."""
    sd = state.sd[move.p, move.slot]
    if move.redraw and move.kind == COLUMN:
        return shift_range(target, state.mu, move.p, target.basis[move.p, move.column])
    if move.redraw:
        t = sd * rng.standard_normal() - offset(target, state, schedule, move)
        return t, t
    if move.kind <= EFFECT:
        width = 1 / np.sqrt(1 / width**2 + 1 / (8 * sd) ** 2)
    left = -width * rng.random()
    return left, left + width


@inlined
def _slice(target: Target, state: State, schedule: Schedule, row: int, gain: float, rng: np.random.Generator) -> None:
    """One shrinking slice update (Neal, 2003). With a `gain`, its width is tuned as well."""
    move = _move(schedule.moves, row)
    lead = aim(target, state, schedule, move)
    left, right = _bracket(target, state, schedule, move, schedule.width[row], rng)
    level, attempt = np.log1p(-rng.random()), 0
    while attempt < (1 if move.redraw else _MAX_SHRINKS):
        t = left + (right - left) * rng.random()
        change = propose(target, state, schedule, move, t, lead)
        if change > -np.inf:
            schedule.tally[row, EVALUATIONS] += 1
            if change + likelihood_change(target, state, schedule, move) > level:
                accept(target, state, schedule, move, t)
                schedule.tally[row, SQUARES] += t * t
                break
        left, right = (t, right) if t < 0 else (left, t)
        attempt += 1
    if gain > 0:
        factor = np.exp(gain * (1 - _FIRST_TRY_RATE - 0.5 * min(attempt, 4)))
        schedule.width[row] = min(schedule.width[row] * factor, _MAX_WIDTH)


@inlined
def _record(state: State, out: Floats, draw: int) -> None:
    sessions, cells = len(state.x), state.mu.shape[1]
    before = sessions + cells + state.sd.shape[1]
    for p in range(COUNT):
        for s in range(sessions):
            out[draw, p, s] = state.x[s, p]
        for cell in range(cells):
            out[draw, p, sessions + cell] = state.mu[p, cell]
        for k in range(state.sd.shape[1]):
            out[draw, p, sessions + cells + k] = state.sd[p, k]
        for unit in range(out.shape[2] - before):
            out[draw, p, before + unit] = state.effect[p, unit]


@compiled
def sweep(
    target: Target, state: State, schedule: Schedule, rng: np.random.Generator, gain: float, thin: int, out: Floats
) -> None:
    """Run `thin` sweeps for each row of `out`, and write x, mu, sd and any effects there by parameter."""
    for draw in range(len(out)):
        for _ in range(thin * schedule.passes[0]):
            for row in range(len(schedule.moves)):
                if schedule.chance[row] < 1 and rng.random() >= schedule.chance[row]:
                    continue
                move = _move(schedule.moves, row)
                schedule.tally[row, USES] += 1
                if move.kind == REGRESS:
                    regress(target, state, move.p, rng)
                elif move.kind == JUMP:
                    session = schedule.members[move.first]
                    schedule.tally[row, EVALUATIONS] += jump(target, state, schedule.mixtures, session, rng)
                elif move.kind == SWAP:
                    swap(target, state, schedule, move, rng)
                else:
                    _slice(target, state, schedule, row, gain, rng)
        _record(state, out, draw)


@compiled
def pulls(target: Target, x: Floats) -> Floats:
    """`pull` for draws of the shape (draw, parameter, session)."""
    out = np.empty_like(x)
    for draw, p, s in np.ndindex(x.shape):
        out[draw, p, s] = pull(target, s, p, float(x[draw, p, s]))
    return out
