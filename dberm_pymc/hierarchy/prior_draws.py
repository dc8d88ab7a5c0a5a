"""Draws from the prior, for calibration and for prior predictive plots."""

from typing import NamedTuple

import numpy as np

from dberm_pymc.hierarchy.priors import Hyperprior
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.parameters import COUNT, NAMES, Floats, in_order


class PriorDraws(NamedTuple):
    """Cohorts along the first axis: variables by their posterior names, parameters, and which sessions are possible."""

    variables: dict[str, Floats]
    thetas: Floats
    possible: np.ndarray


def draw_unconstrained(problem: Problem, count: int, rng: np.random.Generator) -> PriorDraws:
    """Draw from Eq. A.8's normal densities, and mark the sessions that keep to the bounds and the order."""
    variables: dict[str, Floats] = {}
    thetas = np.zeros((count, len(problem.intervals), COUNT))
    possible = np.ones(thetas.shape[:2], dtype=bool)
    for name, prior in problem.priors.items():
        if name in problem.bases:
            logs = _draw_hierarchy(problem, name, count, variables, rng)
            mu = variables[f"mu_{name}"]
            possible &= np.all((prior.mu_bounds[0] <= mu) & (mu <= prior.mu_bounds[1]), axis=1, keepdims=True)
        else:
            logs = (prior.centre or 0.0) + prior.spread * rng.standard_normal(possible.shape)
        variables[f"log_{name}"] = logs
        thetas[..., NAMES.index(name)] = np.exp(logs.clip(-700, 700))
        possible &= (prior.bounds[0] <= logs) & (logs <= prior.bounds[1])
    return PriorDraws(variables, problem.variant.tie(thetas), possible & in_order(thetas))


def _draw_hierarchy(
    problem: Problem, name: str, count: int, variables: dict[str, Floats], rng: np.random.Generator
) -> Floats:
    """A parameter's log values. Its means, SDs and effects are added to `variables`."""
    design, prior = problem.design, problem.priors[name]
    strata, terms = design.strata(name), design.effects_on(name)
    sds = _draw_sigmas(prior, (count, int(strata.max()) + 1 + len(terms)), rng)
    mu = variables[f"mu_{name}"] = _draw_mu(prior, problem.bases[name], count, rng)
    variables[f"sigma_{name}"] = sds if design.own_sigmas(name) else sds[:, 0]
    logs = mu[:, design.modelled(design.cell)] + sds[:, strata] * rng.standard_normal((count, len(strata)))
    for key, sd in zip(terms, sds.T[strata.max() + 1 :], strict=True):
        term = design.random_effects[key]
        effects = sd[:, None] * rng.standard_normal((count, max(term.unit) + 1))
        variables[f"sigma_{key}_{name}"], variables[f"{key}_{name}"] = sd, effects
        logs += effects[:, term.unit] * term.weight
    return logs


def _draw_sigmas(prior: Hyperprior, size: tuple[int, int], rng: np.random.Generator) -> Floats:
    edges = np.geomspace(prior.sigma_bounds[0], prior.sigma_bounds[1], 4000)
    middle = np.sqrt(edges[1:] * edges[:-1])
    density = (prior.sigma_shape[0] + 1) * np.log(middle) - prior.sigma_shape[1] * middle**2
    mass = np.append(0, np.cumsum(np.exp(density - density.max())))
    return np.interp(rng.random(size) * mass[-1], mass, edges)


def _draw_mu(prior: Hyperprior, basis: Floats, count: int, rng: np.random.Generator) -> Floats:
    cells, rank = basis.shape
    if prior.centre is None:
        # Uniform over a box that holds every admissible coefficient; the rest are marked impossible.
        inverse, (lower, upper) = np.linalg.pinv(basis), prior.mu_bounds
        centre, reach = inverse @ np.full(cells, (lower + upper) / 2), np.abs(inverse).sum(axis=1) * (upper - lower) / 2
        return (centre + reach * rng.uniform(-1, 1, (count, rank))) @ basis.T
    centre, precision = prior.on_basis(basis)
    noise = rng.multivariate_normal(np.zeros(rank), np.linalg.inv(precision), count, method="cholesky")
    return (centre + noise) @ basis.T
