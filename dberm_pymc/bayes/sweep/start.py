"""Dispersed starting points, from rough summaries of each session."""

import numpy as np

from dberm_pymc.bayes.problem import Problem
from dberm_pymc.bayes.sweep.density import refresh
from dberm_pymc.bayes.sweep.target import LOWER, UPPER, State, Target, empty_state, sd_slots
from dberm_pymc.errors import InputError
from dberm_pymc.likelihood.intervals import rough_estimate
from dberm_pymc.ml.search import search
from dberm_pymc.parameters import COUNT, DELTA, ORDERED, Floats
from dberm_pymc.threads import parallel_map

_DISPERSION = 0.7
_LONG, _FURTHEST = 200, 7.0


def starting_centres(problem: Problem) -> tuple[Floats, Floats]:
    """Log values for each session to start around, and the share of the usual dispersion that each gets.

    Long steady sessions have local modes that lie dozens of nats beneath the best and that no move leaves. They
    start around their maximum-likelihood estimates, several standard errors off.
    """
    length, r, variant = problem.everyone.longest, problem.resolution, problem.variant
    centres = np.array([rough_estimate(spans, r, length) for spans in problem.intervals])
    shares = np.ones_like(centres)
    long = [] if variant.decays else [s for s, spans in enumerate(problem.intervals) if len(spans) >= _LONG]
    optima = parallel_map(lambda s: search(problem.intervals[s], [variant], r, length)[variant].theta, long)
    for s, theta in zip(long, optima, strict=True):
        centres[s, variant.indices] = theta[variant.indices].clip(*np.exp([-_FURTHEST, _FURTHEST]))
        shares[s] = 5 / np.sqrt(len(problem.intervals[s]))
        shares[s, DELTA] **= 2
    return np.log(centres), shares


def starting_state(
    problem: Problem, target: Target, centres: Floats, shares: Floats, rng: np.random.Generator
) -> State:
    """A possible state, displaced at random for the chain as a whole and for each session."""
    state = empty_state(target)
    noise = _DISPERSION * rng.standard_normal(COUNT) + 0.3 * rng.standard_normal(centres.shape)
    state.x[:, :COUNT] = _possible(target, centres + shares * noise, shares, rng)
    for p in problem.variant.indices:
        basis, (lowest, highest) = target.basis[p, : target.rank[p]], target.mu_bounds[:, p]
        margin = 0.01 * (highest - lowest)
        level = np.clip(state.x[:, p].mean(), lowest + margin, highest - margin)
        state.coef[p, : len(basis)] = np.linalg.lstsq(basis.T, np.full(basis.shape[1], level))[0]
        state.mu[p] = state.coef[p, : len(basis)] @ basis
        state.sd[p, sd_slots(problem)] = np.clip(np.exp(_DISPERSION * rng.standard_normal()), *target.sd_bounds[:, p])
    refresh(target, state)
    if not np.isfinite(state.log_likelihood).all():
        raise InputError("The priors' bounds leave no values with omega < b0 < w0 and alpha < beta. Widen them.")
    return state


def _possible(target: Target, x: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """Move values inside their bounds and into Eq. 4's order."""
    lower, upper = target.bounds[LOWER].copy(), target.bounds[UPPER].copy()
    pairs = [pair for pair in ORDERED if target.free[list(pair)].all()]
    for smaller, larger in pairs:
        lower[:, larger] = np.maximum(lower[:, larger], lower[:, smaller])

    def clipped(values: Floats, low: Floats, high: Floats, share: Floats) -> Floats:
        margin = np.minimum(high - low, share) * rng.uniform(0.05, 0.4, values.shape)
        return np.clip(values, low + margin, high - margin)

    x = clipped(x, lower, upper, shares)
    for smaller, larger in reversed(pairs):
        ceiling = np.minimum(upper[:, smaller], x[:, larger])
        x[:, smaller] = clipped(x[:, smaller], lower[:, smaller], ceiling, shares[:, smaller])
    return x
