"""The sweep itself: go through the schedule, and record the state."""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import compiled, inlined
from dberm_pymc.parameters import Floats, Ints
from dberm_pymc.sampler.moves import column, effect, line, own, scale, stretch
from dberm_pymc.sampler.moves.jump import jump
from dberm_pymc.sampler.moves.leap import LeapWork, leap
from dberm_pymc.sampler.moves.line import EVALUATIONS, SQUARES, USES, Slide, pull
from dberm_pymc.sampler.moves.regress import RegressWork, regress
from dberm_pymc.sampler.moves.swap import swap
from dberm_pymc.sampler.proposals import Mixtures, ProposalWork
from dberm_pymc.sampler.target import Kind, Line, Move, Shears, Sites, State, Target, Trial

# Slice widths are tuned towards about one miss an update.
_MISSES_WANTED, _MOST_MISSES_COUNTED = 1, 4
_MAX_WIDTH = 30.0


class Schedule(NamedTuple):
    """The moves of a sweep, and how they are tuned."""

    moves: Ints  # a `Move` a row
    members: Ints
    uses: Floats  # of each move in a pass, on average
    passes: Ints  # one number: how often a sweep goes through the moves
    shears: Shears
    sites: Sites
    mixtures: Mixtures
    knee: Floats  # (parameter, slot): beneath this, an SD is moved on its own scale rather than its logarithm's
    width: Floats  # of each move's slice; each chain has its own
    tally: Floats  # (move, `line.TALLIES`); each chain has its own


class Work(NamedTuple):
    """A chain's scratch space."""

    trial: Trial
    proposal: ProposalWork
    regress: RegressWork
    leap: LeapWork


@inlined
def _move(moves: Ints, row: int) -> Move:
    kind, p, slot, unit, column, first, last, redraw, mixture, sessions_mixture, candidates, sd_leaps = moves[row]
    return Move(kind, p, slot, unit, column, first, last, redraw, mixture, sessions_mixture, candidates, sd_leaps)


@inlined
def _aim(
    target: Target,
    state: State,
    trial: Trial,
    move: Move,
    members: Ints,
    width: float,
    knee: float,
    rng: np.random.Generator,
) -> Line:
    if move.kind == Kind.OWN:
        return own.aim(target, state, trial, move, members[0], width, rng)
    if move.kind == Kind.EFFECT:
        return effect.aim(target, state, trial, move, members, width, rng)
    if move.kind == Kind.COLUMN:
        return column.aim(target, state, trial, move, members, width, rng)
    if move.kind == Kind.SCALE:
        return scale.aim(target, state, trial, move, members, width, knee, rng)
    return stretch.aim(state, trial, move, members, width, knee, rng)


@inlined
def _slide(
    target: Target, state: State, trial: Trial, schedule: Schedule, row: int, gain: float, rng: np.random.Generator
) -> None:
    """One move along a line. With a `gain`, its width is tuned as well."""
    move = _move(schedule.moves, row)
    members = schedule.members[move.first : move.last]
    aimed = _aim(target, state, trial, move, members, schedule.width[row], schedule.knee[move.p, move.slot], rng)
    slide = Slide(target, state, trial, schedule.shears, schedule.sites, move, members, aimed, schedule.tally[row])
    step, misses = line.update(slide, rng)
    if move.kind == Kind.EFFECT:
        effect.follow(state, move, step)
    elif move.kind == Kind.SCALE:
        scale.follow(target, state, move, step)
    if gain > 0:
        surplus = _MISSES_WANTED - min(misses, _MOST_MISSES_COUNTED)
        schedule.width[row] = min(schedule.width[row] * np.exp(gain * (0.5 * surplus)), _MAX_WIDTH)


@inlined
def _record(state: State, free: Ints, out: Floats) -> None:
    """Write the values, the means, the SDs and the effects of each free parameter, one after another."""
    for p in free:
        place = 0
        for part in (state.values, state.mu, state.sd, state.effect):
            for unit in range(len(part)):
                out[p, place] = part[unit, p]
                place += 1


@compiled
def sweep(
    target: Target,
    state: State,
    schedule: Schedule,
    work: Work,
    rng: np.random.Generator,
    gain: float,
    thin: int,
    out: Floats,
) -> None:
    """Run `thin` sweeps for each row of `out`, and record the state there."""
    for draw in range(len(out)):
        for _ in range(thin * schedule.passes[0]):
            _one_pass(target, state, schedule, work, gain, rng)
        _record(state, target.sessions.indices, out[draw])


@inlined
def _count(tally: Floats, evaluations: int, accepted: int) -> None:
    tally[EVALUATIONS] += evaluations
    tally[SQUARES] += accepted


@inlined
def _one_pass(
    target: Target, state: State, schedule: Schedule, work: Work, gain: float, rng: np.random.Generator
) -> None:
    for row in range(len(schedule.moves)):
        for _ in range(int(schedule.uses[row] + rng.random())):
            _make(target, state, schedule, work, row, gain, rng)


@inlined
def _make(
    target: Target, state: State, schedule: Schedule, work: Work, row: int, gain: float, rng: np.random.Generator
) -> None:
    move = _move(schedule.moves, row)
    members = schedule.members[move.first : move.last]
    schedule.tally[row, USES] += 1
    if move.kind == Kind.REGRESS:
        regress(target, state, work.regress, move.p, rng)
    elif move.kind == Kind.JUMP:
        outcome = jump(target, state, work.trial, schedule.mixtures, work.proposal, move.mixture, members[0], rng)
        _count(schedule.tally[row], *outcome)
    elif move.kind == Kind.LEAP:
        outcome = leap(target, state, work.trial, move, members, schedule.mixtures, work.proposal, work.leap, rng)
        _count(schedule.tally[row], *outcome)
    elif move.kind == Kind.SWAP:
        swap(target, state, work.trial, move, members, rng)
    else:
        _slide(target, state, work.trial, schedule, row, gain, rng)


@compiled
def pulls(shears: Shears, values: Floats) -> Floats:
    """`pull` for draws of the shape (draw, parameter, session)."""
    out = np.empty_like(values)
    for draw in range(values.shape[0]):
        for p in range(values.shape[1]):
            for s in range(values.shape[2]):
                out[draw, p, s] = pull(shears, s, p, values[draw, p, s])
    return out
