"""Eq. A.8 as a PyMC model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.continuous import TruncatedNormalRV

from dberm_pymc.bayes.distribution import DBERM
from dberm_pymc.bayes.posing import Priors, pose_with
from dberm_pymc.bayes.posterior import coordinates, dimensions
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
    owner = np.repeat(np.arange(len(problem.intervals)), [len(spans) for spans in problem.intervals])
    with pm.Model(coords=coordinates(problem) | {"interval": np.arange(len(owner))}) as model:
        logs: dict[str, Any] = {}
        cell = pm.Data("cell", problem.design.modelled(problem.design.cell))
        units = {level: pm.Data(f"{level}_index", index) for level, index in problem.design.random_effects.items()}
        for name in (name for name in _ORDER if name in problem.variant.free):
            logs[name] = _hierarchy(problem, name, cell, units, logs)
        index, dims = pm.Data("owner", owner, dims="interval"), dimensions(problem)
        values = {name: pm.Deterministic(name, pt.exp(log), dims=dims[name])[index] for name, log in logs.items()}
        if problem.variant.tied:
            values["gamma"] = values["alpha"] = values["beta"]
        start, duration, censored = (
            pm.Data(key, np.concatenate([getattr(spans, key) for spans in problem.intervals]).astype(float), dims="interval")
            for key in ("start", "duration", "censored")
        )
        tick = pm.Data("resolution", problem.resolution)
        DBERM("irt", start=start, censored=censored, resolution=tick, **values, observed=duration, dims="interval")
    model.dberm_problem, model.dberm_variables = problem, dict(model.named_vars)
    return model


def _hierarchy(
    problem: Problem, name: str, cell: Any, units: Mapping[str, Any], logs: Mapping[str, Any]
) -> Any:
    prior, dims = problem.priors[name], dimensions(problem)

    def options(key: str) -> dict[str, Any]:
        return {"name": key, "dims": dims[key] or None}

    lower, upper = prior.sigma_bounds
    sigmas = [pm.Uniform(lower=lower, upper=upper, **options(f"{prefix}_{name}")) for prefix in problem.sigma_names]
    coef, mu = _means(problem, name, options)
    if not prior.flat:
        pm.Potential(f"prior_{name}", _log_prior(problem, name, coef, sigmas))
    mean = mu[cell]
    for (level, index), sigma in zip(units.items(), sigmas[1:], strict=True):
        mean += pm.Normal(mu=0, sigma=sigma, **options(f"{level}_{name}"))[index]
    lower, upper = prior.bounds[0], pm.Data(f"upper_{name}", problem.upper_bounds(name))
    lower = pt.maximum(lower, logs[_ABOVE[name]]) if name in _ABOVE else lower
    upper = pt.minimum(upper, logs[_BELOW[name]]) if name in _BELOW else upper
    sigma = sigmas[0][cell] if problem.design.independent_groups else sigmas[0]
    return BoundedNormal(mu=mean, sigma=sigma, lower=lower, upper=upper, **options(f"log_{name}"))


def _means(problem: Problem, name: str, options: Any) -> tuple[Any, Any]:
    """The coefficients and the cell means, which are one and the same when every cell is free."""
    basis, bounds = problem.bases[name], pm.Data(f"bounds_{name}", np.array(problem.priors[name].mu_bounds))
    if basis.shape[0] == basis.shape[1]:
        mu = pm.Uniform(lower=bounds[0], upper=bounds[1], **options(f"mu_{name}"))
        return mu, mu
    pm.modelcontext(None).add_coord(f"column_{name}", np.arange(basis.shape[1]))
    coef = pm.Flat(**options(f"coef_{name}"))
    mu = pm.Deterministic(f"mu_{name}", pm.Data(f"basis_{name}", basis) @ coef, dims="group")
    pm.Potential(f"bounded_{name}", pt.switch(pt.all((bounds[0] <= mu) & (mu <= bounds[1])), 0.0, -np.inf))
    return coef, mu


def _log_prior(problem: Problem, name: str, coef: Any, sigmas: Sequence[Any]) -> Any:
    prior, every = problem.priors[name], pt.concatenate([pt.atleast_1d(sigma) for sigma in sigmas])
    power, upper, lower = np.array(prior.sigma_shape).T
    centre, precision = prior.on_basis(problem.bases[name])
    scale = pt.ones_like(coef) * (1.0 if prior.covariance is None else pt.sqrt(sum(sigma**2 for sigma in sigmas)))
    scores = (coef - centre) / scale
    total = (power * pt.log(every) - upper * every**2 - lower / every**2).sum()
    return total - pt.log(scale).sum() - scores @ precision @ scores / 2


def problem_of(model: Any) -> Problem:
    """The problem that `build_model` made a model for."""
    if not hasattr(model, "dberm_problem"):
        raise InputError("This model does not come from dberm.build_model. Sample a model of your own with pm.sample.")
    return model.dberm_problem
