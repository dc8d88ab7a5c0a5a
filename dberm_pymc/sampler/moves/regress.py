"""Update one parameter's SDs, coefficients and random effects, given the sessions' values.

Proposal
    A slice update of each log SD, and then a Gibbs draw of the coefficients, both with the random effects integrated
    out; and then a Gibbs draw of the effects.
Jacobian
    That of log SD, which `sd_log_prior` includes.
Why
    These centred updates mix best where the data fix each session well, and they need no likelihood.

With Z the effects' weights, D their SDs, X the basis, e the residuals and v the standardised effects, the unknowns
are the changes in v and in the coefficients. Their precision, with their score as a last row, is

    D Z'Z D / sd^2 + I
    X'Z D / sd^2            X'X / sd^2 + prior
    e'Z D / sd^2 - v'       e'X / sd^2 + prior score        e'e / sd^2 + v'v

Solving for changes keeps every term small when an SD is, so that nothing cancels.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.elimination import back_substitute, eliminate
from dberm_pymc.parameters import Floats
from dberm_pymc.sampler.density import residual, residual_sd, sd_log_prior, shift_range
from dberm_pymc.sampler.slicing import bracket, shrink
from dberm_pymc.sampler.target import State, Target

_SD_WIDTH = 4.0
_MOST_ATTEMPTS = 60


class RegressWork(NamedTuple):
    """Scratch space."""

    residuals: Floats  # e
    projected: Floats  # Z'e
    squares: Floats  # e'e in each stratum
    counts: Floats  # the sessions in each stratum
    system: Floats  # the packed matrix
    changes: Floats  # the unknowns
    direction: Floats  # one direction among the coefficients
    cell_change: Floats  # what that direction adds to each cell mean


class _Collapsed(NamedTuple):
    """One SD's update in progress."""

    target: Target
    state: State
    work: RegressWork
    p: int
    slot: int
    sd: float
    log_density: float


def regress_work(target: Target) -> RegressWork:
    """Scratch space for a chain."""
    unknowns, strata = len(target.effects.shape.first), target.spreads.strata
    return RegressWork(
        residuals=np.zeros(len(target.means.cell)),
        projected=np.zeros(len(target.effects.term)),
        squares=np.zeros(strata),
        counts=np.zeros(strata),
        system=np.zeros_like(target.effects.gram),
        changes=np.zeros(unknowns),
        direction=np.zeros(unknowns),
        cell_change=np.zeros(target.means.basis.shape[2]),
    )


@inlined
def _summarise(target: Target, state: State, work: RegressWork, p: int) -> None:
    effects = target.effects
    work.projected[:] = 0.0
    work.squares[:] = 0.0
    work.counts[:] = 0.0
    for s in range(len(state.values)):
        error = work.residuals[s] = residual(target, state, s, p)
        work.squares[target.spreads.stratum[p, s]] += error * error
        work.counts[target.spreads.stratum[p, s]] += 1
        for term in range(len(effects.unit)):
            work.projected[effects.unit[term, s]] += effects.weight[term, s] * error


@inlined
def _effect_sd(target: Target, state: State, p: int, unit: int) -> float:
    return state.sd[target.spreads.strata + target.effects.term[unit], p]


@inner
def _fill_effects(target: Target, state: State, work: RegressWork, p: int, stratum: int, score_row: int) -> None:
    """The effects' rows, and their part of the score's. Where there are effects, there is only one stratum."""
    shape, gram, system = target.effects.shape, target.effects.gram, work.system
    precision = 1 / state.sd[stratum, p] ** 2
    score = shape.base[score_row]
    system[score + score_row] = work.squares[stratum] * precision
    for i in range(len(work.projected)):
        sd, row = _effect_sd(target, state, p, i), shape.base[i]
        for j in range(shape.first[i], i + 1):
            system[row + j] = sd * gram[row + j] * _effect_sd(target, state, p, j) * precision
        system[row + i] += 1.0
        standardised = state.effect[i, p] / sd if sd > 0 else 0.0
        system[score + i] = sd * work.projected[i] * precision - standardised
        system[score + score_row] += standardised**2


@inlined
def _collapsed_log_density(target: Target, state: State, work: RegressWork, p: int, slot: int) -> float:
    """The density of one log SD, with the random effects integrated out."""
    stratum = slot if slot < target.spreads.strata else 0
    shape, count = target.effects.shape, len(work.projected)
    _fill_effects(target, state, work, p, stratum, count)
    eliminate(work.system, shape, 0, count + 1)

    total = -0.5 * work.system[shape.base[count] + count] - work.counts[stratum] * np.log(state.sd[stratum, p])
    determinant = 1.0
    for i in range(count):
        determinant *= work.system[shape.base[i] + i]
        if determinant > 1e100:
            total -= 0.5 * np.log(determinant)
            determinant = 1.0
    return total - 0.5 * np.log(determinant) + sd_log_prior(target.spreads, p, state.sd[slot, p])


@inlined
def _sd_change(update: _Collapsed, t: float) -> float:
    update.state.sd[update.slot, update.p] = update.sd * np.exp(t)
    return _collapsed_log_density(update.target, update.state, update.work, update.p, update.slot) - update.log_density


@inlined
def _draw_sd(target: Target, state: State, work: RegressWork, p: int, slot: int, rng: np.random.Generator) -> None:
    present = _collapsed_log_density(target, state, work, p, slot)
    update = _Collapsed(target, state, work, p, slot, state.sd[slot, p], present)
    left, right = bracket(_SD_WIDTH, rng)
    t, _ = shrink(_sd_change, update, left, right, _MOST_ATTEMPTS, rng)
    state.sd[slot, p] = update.sd * np.exp(t)


@inlined
def _fill_coefficients(target: Target, state: State, work: RegressWork, p: int) -> None:
    """The coefficients' rows, and their part of the score's."""
    means, effects, system = target.means, target.effects, work.system
    first, rank = len(work.projected), means.rank[p]
    score = effects.shape.base[first + rank] + first
    for i in range(rank):
        row = effects.shape.base[first + i]
        system[row : row + first] = 0.0
        system[score + i] = 0.0
        for j in range(rank):
            if j <= i:
                system[row + first + j] = means.prior_precision[p, i, j]
            system[score + i] += means.prior_precision[p, i, j] * (means.prior_centre[p, j] - state.coef[p, j])

    for s in range(len(state.values)):
        cell, precision = means.cell[s], 1 / residual_sd(target, state, s, p) ** 2
        for i in range(rank):
            weighted = means.basis[p, i, cell] * precision
            if weighted == 0:
                continue
            row = effects.shape.base[first + i]
            system[score + i] += weighted * work.residuals[s]
            for j in range(i + 1):
                system[row + first + j] += weighted * means.basis[p, j, cell]
            for term in range(len(effects.unit)):
                unit = effects.unit[term, s]
                system[row + unit] += weighted * effects.weight[term, s] * _effect_sd(target, state, p, unit)


@inner
def _truncated_normal(lowest: float, highest: float, now: float, rng: np.random.Generator) -> float:
    """A standard normal draw within bounds, or, when those hold little mass, a slice step from `now`."""
    for _ in range(4):
        draw = rng.standard_normal()
        if lowest <= draw <= highest:
            return draw
    reach = np.sqrt(now**2 - 2 * np.log1p(-rng.random()))
    lowest, highest = max(lowest, -reach), min(highest, reach)
    return lowest + (highest - lowest) * rng.random()


@inlined
def _draw_coefficients(target: Target, state: State, work: RegressWork, p: int, rng: np.random.Generator) -> None:
    """Draw along directions that the precision makes independent: an exact draw unless a bound interferes."""
    means, shape = target.means, target.effects.shape
    first, rank = len(work.projected), means.rank[p]
    for i in range(first, first + rank):
        work.direction[first:i] = 0.0
        work.direction[i] = 1.0
        back_substitute(work.system, shape, work.direction, first, i + 1)
        work.cell_change[:] = 0.0
        for j in range(first, i + 1):
            if work.direction[j] != 0:
                for cell in range(len(work.cell_change)):
                    work.cell_change[cell] += work.direction[j] * means.basis[p, j - first, cell]

        lowest, highest = shift_range(means, state, p, work.cell_change)
        mean = work.system[shape.base[first + rank] + i]
        root = np.sqrt(work.system[shape.base[i] + i])
        score = _truncated_normal((lowest - mean) * root, (highest - mean) * root, -mean * root, rng)
        step = work.changes[i] = mean + score / root
        for j in range(first, i + 1):
            state.coef[p, j - first] += step * work.direction[j]
        for cell in range(len(work.cell_change)):
            state.mu[cell, p] += step * work.cell_change[cell]


@inlined
def _draw_effects(target: Target, state: State, work: RegressWork, p: int, rng: np.random.Generator) -> None:
    shape, count = target.effects.shape, len(work.projected)
    score_row = count + target.means.rank[p]
    for i in range(count):
        noise = rng.standard_normal() / np.sqrt(work.system[shape.base[i] + i])
        work.changes[i] = work.system[shape.base[score_row] + i] + noise
    back_substitute(work.system, shape, work.changes, 0, score_row)
    for i in range(count):
        state.effect[i, p] += _effect_sd(target, state, p, i) * work.changes[i]


@inner
def regress(target: Target, state: State, work: RegressWork, p: int, rng: np.random.Generator) -> None:
    """Make the move."""
    _summarise(target, state, work, p)
    for slot in range(len(state.sd)):
        if state.sd[slot, p] > 0:
            _draw_sd(target, state, work, p, slot, rng)

    shape, score_row = target.effects.shape, len(work.projected) + target.means.rank[p]
    _fill_effects(target, state, work, p, target.spreads.stratum[p, 0], score_row)
    _fill_coefficients(target, state, work, p)
    eliminate(work.system, shape, 0, score_row + 1)
    for i in range(score_row):
        # A residual SD a hundred million times smaller than the effects' leaves no digits for the coefficients.
        if not work.system[shape.base[i] + i] > 0:
            return
    _draw_coefficients(target, state, work, p, rng)
    _draw_effects(target, state, work, p, rng)
