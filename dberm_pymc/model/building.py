"""Eq. A.8 as a PyMC model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval

from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.priors import Hyperprior
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.starts import starting_centres, within_bounds
from dberm_pymc.hierarchy.variables import INTERVAL_KEYS, constants, coordinates, dimensions
from dberm_pymc.model.bounded import Bounded, Quantile, SoftBounds
from dberm_pymc.model.distribution import DBERM, KEYWORDS
from dberm_pymc.parameters import BUILD_ORDER, NAMES, PARAMETERS, TIES, Floats, Pooling

_START_SD = 0.5
# Wider than any coefficient can be whose cell means keep to their bounds.
_ANY_COEFFICIENT = 1e4


def model_of(problem: Problem) -> pm.Model:
    """The model of a problem. Data are shared variables, so that another data set needs no new compiling."""
    centres = starting_centres(problem)
    starts = within_bounds(problem, centres.logs, centres.shares, np.random.default_rng(0))
    dims = dimensions(problem)
    with pm.Model(coords=coordinates(problem)) as model:
        for key, value in constants(problem).items():
            pm.Data(key, value, dims="interval" if key in INTERVAL_KEYS else None)
        values = {}
        for name in BUILD_ORDER:
            if name in problem.variant.free:
                logs = _individuals(model, problem, name, starts[:, NAMES.index(name)])
                values[name] = pm.Deterministic(name, pt.exp(logs), dims=dims[name])[model["owner"]]
        if problem.variant.tied:
            values |= {NAMES[follower]: values[NAMES[leader]] for follower, leader in TIES}
        values |= {key: model[key] for key in ("start", "censored", "resolution")}
        keywords = {KEYWORDS.get(name, name): value for name, value in values.items()}
        DBERM("irt", **keywords, observed=model["duration"], dims="interval")
    # A copy of a model keeps its variables' tags, and none of the model's own attributes.
    model["duration"].tag.dberm = problem, frozenset(model.named_vars)
    return model


def _individuals(model: pm.Model, problem: Problem, name: str, starts: Floats) -> Any:
    """One parameter's log values, with all that lies above them."""
    prior, parameter = problem.priors[name], PARAMETERS[name]
    mean, sd = (prior.centre, prior.spread) if name not in problem.bases else _hierarchy(model, problem, name, starts)
    lower, upper = prior.bounds
    if parameter.at_least:
        lower = pt.maximum(lower, model[f"log_{parameter.at_least}"])
    if parameter.at_most:
        upper = pt.minimum(upper, model[f"log_{parameter.at_most}"])
    return Bounded(
        f"log_{name}",
        mean,
        sd,
        lower=lower,
        upper=upper,
        limit=model[f"upper_{name}"],
        start=starts,
        dims=dimensions(problem)[name],
        default_transform=Quantile() if _weakly_informed(problem, name) else SoftBounds(),
    )


def _weakly_informed(problem: Problem, name: str) -> bool:
    """Whether a session says little about a parameter. That holds for beta too, once it can trade off with c."""
    parameter = PARAMETERS[name]
    return parameter.optional or parameter.pooling is Pooling.STUDY or (name == "beta" and "c" in problem.variant.free)


def _hierarchy(model: pm.Model, problem: Problem, name: str, starts: Floats) -> tuple[Any, Any]:
    """The mean and SD of each session's log value."""
    prior, design, cell = problem.priors[name], problem.design, model["cell"]
    dims = dimensions(problem)
    residual, *of_effects = (_sigma(key, prior, dims[key]) for key in problem.sigma_names(name))
    mean = _cell_means(model, problem, name, prior.possible_mean(starts.mean()))[cell]
    for term, sigma in zip(design.effects_on(name), of_effects, strict=True):
        effects = pm.Normal(f"{term}_{name}", 0, sigma, dims=term)
        mean += effects[model[f"{term}_index"]] * model[f"{term}_weight"]
    return mean, residual[cell] if design.own_sigmas(name) else residual


def _sigma(key: str, prior: Hyperprior, dims: list[str]) -> Any:
    """Flat or half-normal. Far beneath its upper bound, the logistic transform is the logarithm."""
    lower, upper = prior.sigma_bounds
    margin = 0.01 * min(upper - lower, 1.0)
    start = np.clip(_START_SD, lower + margin, upper - margin)
    options = {"dims": dims or None, "default_transform": Interval(lower, upper)}
    return Bounded(key, 0.0, prior.sigma_scale, lower=lower, upper=upper, start=start, **options)


def _cell_means(model: pm.Model, problem: Problem, name: str, level: float) -> Any:
    """The cell means, which are the coefficients themselves when every cell is free."""
    prior, basis = problem.priors[name], problem.bases[name]
    (cells, rank), (lower, upper) = basis.shape, prior.mu_bounds
    centre, precision = prior.on_basis(basis)
    sd = np.inf if prior.centre is None else np.diag(precision) ** -0.5  # The basis is orthogonal.
    if cells == rank:
        options = {"dims": "group", "default_transform": SoftBounds()}
        return Bounded(f"mu_{name}", centre, sd, lower=lower, upper=upper, start=level, **options)

    model.add_coord(f"column_{name}", length=rank)
    bounds = {"lower": lower, "upper": upper} if rank == 1 else {"lower": -_ANY_COEFFICIENT, "upper": _ANY_COEFFICIENT}
    start = np.linalg.pinv(basis) @ np.full(cells, level)
    coef = Bounded(
        f"coef_{name}", centre, sd, **bounds, start=start, dims=f"column_{name}", default_transform=SoftBounds()
    )
    mu = pm.Deterministic(f"mu_{name}", model[f"basis_{name}"] @ coef, dims="group")
    if rank > 1:
        pm.Potential(f"bounded_{name}", pt.switch(pt.all((lower <= mu) & (mu <= upper)), 0.0, -np.inf))
    return mu


def _origin(model: Any) -> tuple[Problem, frozenset[str]]:
    data = model.named_vars.get("duration") if isinstance(model, pm.Model) else None
    if data is None or not hasattr(data.tag, "dberm"):
        raise InputError("This model does not come from dberm.build_model. Sample a model of your own with pm.sample.")
    return data.tag.dberm


def problem_of(model: Any) -> Problem:
    """The problem that `build_model` made a model, or the original of a copy, for."""
    return _origin(model)[0]


def added_names(model: Any) -> list[str]:
    """The variables that the user has added."""
    return [name for name in model.named_vars if name not in _origin(model)[1]]
