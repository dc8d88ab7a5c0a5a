"""Eq. A.8 as a PyMC model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.continuous import TruncatedNormalRV

from dberm_pymc.bayes.distribution import DBERM
from dberm_pymc.bayes.posing import Priors, pose_with
from dberm_pymc.bayes.posterior import INTERVAL_KEYS, constants, coordinates, dimensions
from dberm_pymc.bayes.problem import Problem
from dberm_pymc.data import Data
from dberm_pymc.design import Formula
from dberm_pymc.errors import InputError
from dberm_pymc.variants import Variant

# Each parameter comes after the one that bounds it.
_ORDER = ("delta", "L0", "b0", "w0", "beta", "alpha", "gamma", "c", "omega")
_ABOVE, _BELOW = {"w0": "b0"}, {"alpha": "beta", "omega": "b0"}


class _BoundedNormalRV(TruncatedNormalRV):
    pass


class BoundedNormal(pm.TruncatedNormal):
    """A normal density that is 0 outside its bounds and, as in the paper, is not renormalised."""

    rv_op = _BoundedNormalRV()

    def logp(value: Any, mu: Any, sigma: Any, lower: Any, upper: Any) -> Any:
        """The log-density."""
        return pt.switch((lower <= value) & (value <= upper), pm.logp(pm.Normal.dist(mu, sigma), value), -np.inf)


def build_model(
    data: Data,
    variant: str | Variant = "full",
    *,
    resolution: float | None = None,
    priors: Priors = "flat",
    formula: Formula = None,
    reference: str | None = None,
    contrasts: Sequence[str] = (),
) -> pm.Model:
    """The hierarchical model, to inspect, or to extend and pass to ``fit(data, model=model)``.

    The options are those of `fit`. For each free parameter the model has ``mu_b0`` and ``sigma_b0``, the individual
    ``log_b0``, and ``b0`` in natural units. The observed variable ``irt`` holds every interval.
    """
    options = {"resolution": resolution, "formula": formula, "reference": reference, "contrasts": contrasts}
    return model_of(pose_with(data, variant, priors=priors, **options))


def model_of(problem: Problem) -> pm.Model:
    """The model of a problem. Data are shared variables, so that another data set needs no new compiling."""
    given, dims = constants(problem), dimensions(problem)
    with pm.Model(coords=coordinates(problem)) as model:
        for key, value in given.items():
            pm.Data(key, value, dims="interval" if key in INTERVAL_KEYS else None)
        values = {}
        for name in (name for name in _ORDER if name in problem.variant.free):
            natural = pm.Deterministic(name, pt.exp(_hierarchy(model, problem, name)), dims=dims[name])
            values[name] = natural[model["owner"]]
        if problem.variant.tied:
            values["gamma"] = values["alpha"] = values["beta"]
        values |= {key: model[key] for key in ("start", "censored", "resolution")}
        DBERM("irt", **values, observed=model["duration"], dims="interval")
    model.dberm_problem, model.dberm_variables = problem, dict(model.named_vars)
    return model


def _hierarchy(model: pm.Model, problem: Problem, name: str) -> Any:
    """One parameter's SDs, means, random effects and individual log values."""
    prior, dims, cell = problem.priors[name], dimensions(problem), model["cell"]
    keys = [f"{prefix}_{name}" for prefix in problem.sigma_names]
    sigmas = [pm.Uniform(key, *prior.sigma_bounds, dims=dims[key] or None) for key in keys]
    coef, mu = _means(model, problem, name)
    if not prior.flat:
        pm.Potential(f"prior_{name}", _log_prior(problem, name, coef, sigmas))
    mean = mu[cell]
    for level, sigma in zip(problem.design.random_effects, sigmas[1:], strict=True):
        mean += pm.Normal(f"{level}_{name}", 0, sigma, dims=level)[model[f"{level}_index"]]
    lower, upper = prior.bounds[0], model[f"upper_{name}"]
    lower = pt.maximum(lower, model[f"log_{_ABOVE[name]}"]) if name in _ABOVE else lower
    upper = pt.minimum(upper, model[f"log_{_BELOW[name]}"]) if name in _BELOW else upper
    sigma = sigmas[0][cell] if problem.design.independent_groups else sigmas[0]
    return BoundedNormal(f"log_{name}", mu=mean, sigma=sigma, lower=lower, upper=upper, dims=dims[name])


def _means(model: pm.Model, problem: Problem, name: str) -> tuple[Any, Any]:
    """The coefficients and the cell means, which are one and the same when every cell is free."""
    (cells, columns), bounds = problem.bases[name].shape, model[f"bounds_{name}"]
    if cells == columns:
        mu = pm.Uniform(f"mu_{name}", bounds[0], bounds[1], dims="group")
        return mu, mu
    model.add_coord(f"column_{name}", length=columns)
    coef = pm.Flat(f"coef_{name}", dims=f"column_{name}")
    mu = pm.Deterministic(f"mu_{name}", model[f"basis_{name}"] @ coef, dims="group")
    pm.Potential(f"bounded_{name}", pt.switch(pt.all((bounds[0] <= mu) & (mu <= bounds[1])), 0.0, -np.inf))
    return coef, mu


def _log_prior(problem: Problem, name: str, coef: Any, sigmas: Sequence[Any]) -> Any:
    prior, every = problem.priors[name], pt.concatenate([pt.atleast_1d(sigma) for sigma in sigmas])
    (power, curve), (centre, precision) = prior.sigma_shape, prior.on_basis(problem.bases[name])
    return (power * pt.log(every) - curve * every**2).sum() - (coef - centre) @ precision @ (coef - centre) / 2


def problem_of(model: Any) -> Problem:
    """The problem that `build_model` made a model for."""
    if not hasattr(model, "dberm_problem"):
        raise InputError("This model does not come from dberm.build_model. Sample a model of your own with pm.sample.")
    return model.dberm_problem
