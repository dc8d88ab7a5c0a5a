"""Dispersed starting points, from rough summaries of each session."""

import numpy as np

from dberm_pymc.bayes.problem import Problem
from dberm_pymc.bayes.sweep.density import refresh
from dberm_pymc.bayes.sweep.target import LOWER, UPPER, State, Target, empty_state, sd_slots
from dberm_pymc.errors import InputError
from dberm_pymc.likelihood.intervals import rough_estimate
from dberm_pymc.parameters import COUNT, ORDERED, Floats

_DISPERSION = 0.7


def starting_state(problem: Problem, target: Target, rng: np.random.Generator) -> State:
    """A possible state, displaced at random for the chain as a whole and for each session."""
    state = empty_state(target)
    rough = np.log([rough_estimate(spans, problem.resolution, problem.data.longest) for spans in problem.intervals])
    noise = _DISPERSION * rng.standard_normal(COUNT) + 0.3 * rng.standard_normal(rough.shape)
    state.x[:, :COUNT] = _possible(target, rough + noise, rng)
    for p in problem.variant.indices:
        basis, (lowest, highest) = target.basis[p, : target.rank[p]], target.mu_bounds[:, p]
        margin = 0.01 * (highest - lowest)
        level = np.clip(state.x[:, p].mean(), lowest + margin, highest - margin)
        state.coef[p, : len(basis)] = np.linalg.lstsq(basis.T, np.full(basis.shape[1], level))[0]
        state.mu[p] = state.coef[p] @ target.basis[p]
        state.sd[p, sd_slots(problem)] = np.clip(np.exp(_DISPERSION * rng.standard_normal()), *target.sd_bounds[:, p])
    refresh(target, state)
    if not np.isfinite(state.log_likelihood).all():
        raise InputError("The priors' bounds leave no values with omega < b0 < w0 and alpha < beta. Widen them.")
    return state


def _possible(target: Target, x: Floats, rng: np.random.Generator) -> Floats:
    """Move values inside their bounds and into Eq. 4's order."""
    lower, upper = target.bounds[LOWER].copy(), target.bounds[UPPER].copy()
    pairs = [pair for pair in ORDERED if target.free[list(pair)].all()]
    for smaller, larger in pairs:
        lower[:, larger] = np.maximum(lower[:, larger], lower[:, smaller])

    def clipped(values: Floats, low: Floats, high: Floats) -> Floats:
        margin = np.minimum(high - low, 1.0) * rng.uniform(0.05, 0.4, values.shape)
        return np.clip(values, low + margin, high - margin)

    x = clipped(x, lower, upper)
    for smaller, larger in reversed(pairs):
        x[:, smaller] = clipped(x[:, smaller], lower[:, smaller], np.minimum(upper[:, smaller], x[:, larger]))
    return x
