"""Dispersed starting points for the chains."""

from collections.abc import Sequence

import numpy as np

from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.starts import Centres, within_bounds
from dberm_pymc.parameters import NAMES, ORDER_IN_WORDS
from dberm_pymc.sampler.density import refresh
from dberm_pymc.sampler.layout import empty_state, empty_trial, sd_slots
from dberm_pymc.sampler.target import State, Target

# Log SDs of the displacement of a whole chain, and of each session within it.
_CHAIN_DISPERSION, _SESSION_DISPERSION = 0.7, 0.3
# Nats of log-likelihood.
_HOPELESS = 15.0


def starting_state(problem: Problem, target: Target, centres: Centres, rng: np.random.Generator) -> State:
    """A possible state, displaced at random from the centres."""
    state, size = empty_state(problem, target), problem.variant.size
    logs, shares = centres.logs[:, :size], centres.shares[:, :size]
    noise = _CHAIN_DISPERSION * rng.standard_normal(size) + _SESSION_DISPERSION * rng.standard_normal(logs.shape)
    state.values[:, :size] = within_bounds(problem, logs + shares * noise, shares, rng)

    for name, basis in problem.bases.items():
        p, prior = NAMES.index(name), problem.priors[name]
        level = prior.possible_mean(state.values[:, p].mean())
        coefficients = np.linalg.lstsq(basis, np.full(len(basis), level))[0]
        state.coef[p, : len(coefficients)] = coefficients
        state.mu[:, p] = basis @ coefficients
        sd = np.exp(_CHAIN_DISPERSION * rng.standard_normal())
        state.sd[sd_slots(problem, target, name), p] = np.clip(sd, prior.sigma_bounds[0], prior.sigma_bounds[1])
    refresh(target, state, empty_trial(target))
    if not np.isfinite(state.log_likelihood).all():
        raise InputError(f"The priors' bounds leave no values with {ORDER_IN_WORDS}. Widen them.")
    return state


def rescue(problem: Problem, states: Sequence[State], target: Target) -> None:
    """Early in warm-up, copy a subject from the best chain to any in which it is stuck hopelessly far beneath.

    Modes of comparable height are left as they are, for the chains to disagree about.
    """
    subject = problem.design.modelled(problem.design.subject)
    totals = np.array([np.bincount(subject, state.log_likelihood) for state in states])
    # At equilibrium, two chains' log-likelihoods differ with an SD of the root of the number of parameters.
    hopeless = _HOPELESS + 4 * np.sqrt(np.bincount(subject) * len(problem.variant.free))
    own_terms = [k for k, term in enumerate(problem.design.random_effects.values()) if term.of_subject]
    for chain, stuck in zip(*np.nonzero(totals < totals.max(axis=0) - hopeless), strict=True):
        source, state, sessions = states[int(totals[:, stuck].argmax())], states[chain], subject == stuck
        units = target.effects.unit[own_terms][:, sessions].ravel()
        state.values[sessions] = source.values[sessions]
        state.log_likelihood[sessions] = source.log_likelihood[sessions]
        state.effect[units] = source.effect[units]
