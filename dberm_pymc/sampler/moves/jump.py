"""Jump a whole session to a fresh draw from a mixture that was fitted to its past draws.

Proposal
    Independence Metropolis, from a mixture of multivariate t distributions. A component describes a parameter by its
    log value where the data fix that, and by its standardised residual where the group does, so that it follows the
    group's mean and SD.
Jacobian
    1 / SD for each standardised coordinate, which enters the proposal density.
Why
    An animal whose bouts are faint has an L-shaped posterior, or several modes, which no move of one parameter
    crosses.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.lanes import Lanes, load, splat, store, sum_of, where
from dberm_pymc.parameters import COUNT, Floats, Ints
from dberm_pymc.sampler.density import allowed, residual, residual_sd, session_log_likelihood
from dberm_pymc.sampler.target import PADDED, State, Target, Trial

COMPONENTS = 6
DEGREES = 8.0
JUMPS = 8


class Mixtures(NamedTuple):
    """Arrays by session and component. Vectors and matrix rows are padded."""

    weight: Floats  # all 0 until a mixture is fitted
    log_height: Floats  # log weight less the log determinant of `colour`
    standardised: Floats  # 1 where the coordinate is the standardised residual
    centre: Floats
    colour: Floats  # row i: what unit noise in coordinate i adds
    whiten: Floats  # its inverse


class JumpWork(NamedTuple):
    """Scratch space."""

    means: Floats  # of the group distribution that the session's values come from
    inverse_sds: Floats
    log_heights: Floats  # of the components, with their Jacobians
    operand: Floats  # a vector about to be multiplied by a component's matrix


def empty_mixtures(sessions: int) -> Mixtures:
    """Mixtures that propose nothing."""
    size = (sessions, COMPONENTS)
    return Mixtures(
        weight=np.zeros(size),
        log_height=np.zeros(size),
        standardised=np.zeros((*size, PADDED)),
        centre=np.zeros((*size, PADDED)),
        colour=np.zeros((*size, COUNT, PADDED)),
        whiten=np.zeros((*size, COUNT, PADDED)),
    )


def jump_work() -> JumpWork:
    """Scratch space for a chain."""
    return JumpWork(np.zeros(PADDED), np.ones(PADDED), np.zeros(COMPONENTS), np.zeros(PADDED))


@inlined
def _times(matrices: Floats, index: int, vector: Floats, free: Ints) -> Lanes:
    total = splat(0.0)
    for p in free:
        total = total + load(matrices, (index * COUNT + p) * PADDED) * vector[p]
    return total


@inner
def _log_ratio(mixtures: Mixtures, work: JumpWork, values: Floats, s: int, free: Ints) -> float:
    """log (group density / proposal density) at `values[s]`."""
    logs = load(values, s * PADDED)
    scores = (logs - load(work.means, 0)) * load(work.inverse_sds, 0)
    density = 1e-300
    for component in range(COMPONENTS):
        index = s * COMPONENTS + component
        coordinates = where(load(mixtures.standardised, index * PADDED) > 0.0, scores, logs)
        store(work.operand, 0, coordinates - load(mixtures.centre, index * PADDED))
        white = _times(mixtures.whiten, index, work.operand, free)
        log_distance = np.log(1 + sum_of(white * white) / DEGREES)
        density += np.exp(work.log_heights[component] - (DEGREES + len(free)) / 2 * log_distance)
    return -0.5 * sum_of(scores * scores) - np.log(density)


@inlined
def _propose(mixtures: Mixtures, work: JumpWork, trial: Trial, s: int, free: Ints, rng: np.random.Generator) -> None:
    component, left = 0, rng.random() - mixtures.weight[s, 0]
    while left > 0 and component < COMPONENTS - 1:
        component += 1
        left -= mixtures.weight[s, component]
    index = s * COMPONENTS + component

    # Minus twice the log of a product of uniforms is chi-squared, with two degrees of freedom for each.
    product = 1.0
    for _ in range(int(DEGREES) // 2):
        product *= 1 - rng.random()
    stretch = np.sqrt(DEGREES / (1e-300 - 2 * np.log(product)))
    for p in free:
        work.operand[p] = stretch * rng.standard_normal()
    drawn = load(mixtures.centre, index * PADDED) + _times(mixtures.colour, index, work.operand, free)
    restored = load(work.means, 0) + drawn / load(work.inverse_sds, 0)
    store(trial.values, s * PADDED, where(load(mixtures.standardised, index * PADDED) > 0.0, restored, drawn))


@inlined
def _describe_group(target: Target, state: State, mixtures: Mixtures, work: JumpWork, s: int) -> None:
    for component in range(COMPONENTS):
        work.log_heights[component] = mixtures.log_height[s, component]
    for p in target.sessions.indices:
        work.means[p] = state.values[s, p] - residual(target, state, s, p)
        work.inverse_sds[p] = 1 / residual_sd(target, state, s, p)
        log_jacobian = np.log(work.inverse_sds[p])
        for component in range(COMPONENTS):
            work.log_heights[component] += mixtures.standardised[s, component, p] * log_jacobian


@inlined
def jump(
    target: Target, state: State, trial: Trial, mixtures: Mixtures, work: JumpWork, s: int, rng: np.random.Generator
) -> int:
    """Try `JUMPS` jumps for a session, and return how many needed its likelihood."""
    free = target.sessions.indices
    _describe_group(target, state, mixtures, work, s)
    present = _log_ratio(mixtures, work, state.values, s, free)
    evaluations = 0
    for _ in range(JUMPS):
        _propose(mixtures, work, trial, s, free, rng)
        if not allowed(target.sessions, trial.values, s):
            continue
        proposed = _log_ratio(mixtures, work, trial.values, s, free)
        log_likelihood = session_log_likelihood(target.sessions, trial.values, s, trial.theta)
        evaluations += 1
        if proposed + log_likelihood - present - state.log_likelihood[s] > np.log1p(-rng.random()):
            store(state.values, s * PADDED, load(trial.values, s * PADDED))
            state.log_likelihood[s] = log_likelihood
            present = proposed
    return evaluations
