"""Draws from the prior, for calibration and for prior predictive plots."""

from typing import NamedTuple

import numpy as np

from dberm_pymc.bayes.priors import Hyperprior
from dberm_pymc.bayes.problem import Problem
from dberm_pymc.errors import InputError
from dberm_pymc.parameters import COUNT, NAMES, Floats
from dberm_pymc.simulation import within_constraints

_BATCH, _MOST_BATCHES = 200, 500


class PriorDraws(NamedTuple):
    """Cohorts along the first axis: variables by their posterior names, parameters, and which sessions are possible."""

    variables: dict[str, Floats]
    thetas: Floats
    possible: np.ndarray


def draw_unconstrained(problem: Problem, count: int, rng: np.random.Generator) -> PriorDraws:
    """Draw from Eq. A.8's normal densities, and mark the sessions that keep to the bounds and the order."""
    design, cell = problem.design, problem.design.modelled(problem.design.cell)
    variables, thetas = {}, np.zeros((count, len(cell), COUNT))
    possible = np.ones((count, len(cell)), dtype=bool)
    strata = int(design.strata.max()) + 1
    for name, prior in problem.priors.items():
        sds = _draw_sigmas(prior, (count, strata + len(design.random_effects)), rng)
        mu = variables[f"mu_{name}"] = _draw_mu(prior, problem.bases[name], count, rng)
        variables[f"sigma_{name}"] = sds[:, :strata] if design.independent_groups else sds[:, 0]
        x = mu[:, cell] + sds[:, design.strata] * rng.standard_normal(possible.shape)
        for (level, units), sd in zip(design.random_effects.items(), sds.T[strata:], strict=True):
            effects = sd[:, None] * rng.standard_normal((count, units.max() + 1))
            variables[f"sigma_{level}_{name}"], variables[f"{level}_{name}"] = sd, effects
            x += effects[:, units]
        variables[f"log_{name}"], thetas[..., NAMES.index(name)] = x, np.exp(x.clip(-700, 700))
        possible &= (prior.bounds[0] <= x) & (x <= prior.bounds[1])
        possible &= np.all((prior.mu_bounds[0] <= mu) & (mu <= prior.mu_bounds[1]), axis=1, keepdims=True)
    return PriorDraws(variables, problem.variant.tie(thetas), possible & within_constraints(thetas))


def draw_cohort(problem: Problem, rng: np.random.Generator) -> tuple[dict[str, Floats], Floats]:
    """An exact draw. The densities are not renormalised, so one impossible session rejects its whole cohort."""
    for _ in range(_MOST_BATCHES):
        draws = draw_unconstrained(problem, _BATCH, rng)
        if len(whole := np.flatnonzero(draws.possible.all(axis=1))):
            return {name: values[whole[0]] for name, values in draws.variables.items()}, draws.thetas[whole[0]]
    raise InputError("These priors almost never yield a possible cohort. Narrow their bounds.")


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
