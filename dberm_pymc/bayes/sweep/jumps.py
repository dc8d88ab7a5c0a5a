"""Metropolis jumps of a whole session to a fresh draw from a mixture fitted to its past draws.

An animal whose bouts are faint has an L-shaped posterior, or several modes, which no move of one parameter
crosses. Each component is a multivariate t. It describes a parameter by its log value where the data fix that,
and by its standardised residual where the group does, so that it follows the group's mean and SD.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.bayes.sweep.density import allowed, residual, session_log_likelihood
from dberm_pymc.bayes.sweep.target import INVERSE_SDS, MEANS, State, Target
from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.lanes import WIDTH, Lanes, load, splat, store, sum_of, where
from dberm_pymc.parameters import COUNT, Floats

COMPONENTS = 6
DEGREES = 8.0
JUMPS = 8


class Mixtures(NamedTuple):
    """Arrays by session and component. Vectors and matrix rows are padded to `WIDTH`."""

    weight: Floats  # all 0 until a mixture is fitted
    log_height: Floats  # log weight less the log determinant of `colour`
    standardised: Floats  # 1 where the coordinate is the standardised residual
    centre: Floats
    colour: Floats  # row i: what unit noise in coordinate i adds
    whiten: Floats  # its inverse


def empty_mixtures(sessions: int) -> Mixtures:
    """Mixtures that propose nothing."""
    size = (sessions, COMPONENTS)
    return Mixtures(*map(np.zeros, [size] * 2 + [(*size, WIDTH)] * 2 + [(*size, COUNT, WIDTH)] * 2))


@inlined
def _times(matrices: Floats, index: int, vector: Floats) -> Lanes:
    total = splat(0.0)
    for i in range(COUNT):
        total = total + load(matrices, (index * COUNT + i) * WIDTH) * vector[i]
    return total


@inner
def _log_ratio(
    mixtures: Mixtures, s: int, x: Floats, group: Floats, heights: Floats, theta: Floats, size: float
) -> float:
    """log (group density / proposal density) at `x[s]`."""
    values = load(x, s * WIDTH)
    scores = (values - load(group, MEANS * WIDTH)) * load(group, INVERSE_SDS * WIDTH)
    density = 1e-300
    for k in range(COMPONENTS):
        index = s * COMPONENTS + k
        coordinates = where(load(mixtures.standardised, index * WIDTH) > 0.0, scores, values)
        store(theta, 0, coordinates - load(mixtures.centre, index * WIDTH))
        white = _times(mixtures.whiten, index, theta)
        density += np.exp(heights[k] - (DEGREES + size) / 2 * np.log(1 + sum_of(white * white) / DEGREES))
    return -0.5 * sum_of(scores * scores) - np.log(density)


@inlined
def _draw(target: Target, state: State, mixtures: Mixtures, s: int, rng: np.random.Generator) -> None:
    k, left = 0, rng.random() - mixtures.weight[s, 0]
    while left > 0 and k < COMPONENTS - 1:
        k += 1
        left -= mixtures.weight[s, k]
    index, product = s * COMPONENTS + k, 1.0
    for _ in range(int(DEGREES) // 2):
        product *= 1 - rng.random()
    stretch = np.sqrt(DEGREES / (1e-300 - 2 * np.log(product)))
    for p in range(COUNT):
        state.theta[p] = stretch * rng.standard_normal() if target.free[p] else 0.0
    drawn = load(mixtures.centre, index * WIDTH) + _times(mixtures.colour, index, state.theta)
    restored = load(state.group, MEANS * WIDTH) + drawn / load(state.group, INVERSE_SDS * WIDTH)
    store(state.trial, s * WIDTH, where(load(mixtures.standardised, index * WIDTH) > 0.0, restored, drawn))


@inlined
def jump(target: Target, state: State, mixtures: Mixtures, s: int, rng: np.random.Generator) -> int:
    """Try `JUMPS` jumps for a session, and return how many needed its likelihood."""
    heights, size, evaluations = state.carry, sum_of(load(target.free, 0)), 0
    for k in range(COMPONENTS):
        heights[k] = mixtures.log_height[s, k]
    for p in range(COUNT):
        if target.free[p]:
            state.group[MEANS, p] = state.x[s, p] - residual(target, state, s, p)
            state.group[INVERSE_SDS, p] = 1 / state.sd[p, target.stratum[s]]
            log_inverse = np.log(state.group[INVERSE_SDS, p])
            for k in range(COMPONENTS):
                heights[k] += mixtures.standardised[s, k, p] * log_inverse
    now = _log_ratio(mixtures, s, state.x, state.group, heights, state.theta, size)
    for _ in range(JUMPS):
        _draw(target, state, mixtures, s, rng)
        if allowed(target, state.trial, s):
            ratio = _log_ratio(mixtures, s, state.trial, state.group, heights, state.theta, size)
            log_likelihood = session_log_likelihood(target, state.theta, state.trial, s)
            evaluations += 1
            if ratio + log_likelihood - now - state.log_likelihood[s] > np.log1p(-rng.random()):
                store(state.x, s * WIDTH, load(state.trial, s * WIDTH))
                state.log_likelihood[s], now = log_likelihood, ratio
    return evaluations
