"""Draws under the names that the PyMC model gives them."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from dberm_pymc.bayes.problem import Problem
from dberm_pymc.bayes.sweep.density import refresh
from dberm_pymc.bayes.sweep.target import LEVELS, Draws, State, Target, sd_slots
from dberm_pymc.parameters import NAMES, Floats

type Posterior = Mapping[str, Floats]

INTERVAL_KEYS = ("owner", "start", "duration", "censored")


def unit_dimension(problem: Problem) -> str:
    """The dimension of individual values: ``subject``, or ``session`` when subjects have several."""
    return "session" if problem.design.random_effects else "subject"


def coordinates(problem: Problem) -> dict[str, list[str]]:
    """Labels for the posterior's dimensions. ``group`` runs over the design's cells."""
    sessions, effects = problem.everyone.responding, problem.design.random_effects
    coords = {"group": list(problem.design.cells)}
    coords[unit_dimension(problem)] = [s.name if effects else s.subject for s in sessions]
    for level, units in effects.items():
        firsts = [sessions[index] for index in np.unique(units, return_index=True)[1]]
        coords[level] = [s.subject if level == "subject" else s.name for s in firsts]
    return coords


def dimensions(problem: Problem) -> dict[str, list[str]]:
    """The dimensions of each variable of the posterior, beyond chain and draw."""
    dims: dict[str, list[str]] = {}
    for name, basis in problem.bases.items():
        dims[name] = dims[f"log_{name}"] = [unit_dimension(problem)]
        dims[f"mu_{name}"] = ["group"]
        dims[f"sigma_{name}"] = ["group"] if problem.design.independent_groups else []
        if basis.shape[0] != basis.shape[1]:
            dims[f"coef_{name}"] = [f"column_{name}"]
        for level in problem.design.random_effects:
            dims[f"sigma_{level}_{name}"], dims[f"{level}_{name}"] = [], [level]
    return dims


def name_draws(problem: Problem, target: Target, draws: Draws) -> dict[str, Floats]:
    """The sweep's arrays by variable. Leading axes are kept."""
    named, strata, slots = {}, len(target.first_subject) - 1, sd_slots(problem)
    for name, basis in problem.bases.items():
        p = NAMES.index(name)
        named[f"mu_{name}"], named[f"log_{name}"] = draws.mu[..., p, :], draws.x[..., p, :]
        named[f"sigma_{name}"] = draws.sd[..., p, slice(strata) if problem.design.independent_groups else 0]
        if basis.shape[0] != basis.shape[1]:
            named[f"coef_{name}"] = draws.mu[..., p, :] @ np.linalg.pinv(basis).T
        for level, slot in zip(problem.design.random_effects, slots[strata:], strict=True):
            named[f"sigma_{level}_{name}"] = draws.sd[..., p, slot]
            named[f"{level}_{name}"] = draws.effect[..., p, np.unique(target.unit[LEVELS[level]])]
    return named


def state_values(problem: Problem, target: Target, state: State) -> dict[str, Floats]:
    """A copy of a chain's state, by variable."""
    named = name_draws(problem, target, Draws(state.x.T, state.mu, state.sd, state.effect))
    return {name: np.array(values) for name, values in named.items()}


def set_state(problem: Problem, target: Target, state: State, values: Posterior) -> None:
    """The reverse of `state_values`."""
    for name, basis in problem.bases.items():
        p = NAMES.index(name)
        state.coef[p, : basis.shape[1]] = values[f"{'mu' if basis.shape[0] == basis.shape[1] else 'coef'}_{name}"]
        state.x[:, p], state.mu[p] = values[f"log_{name}"], basis @ state.coef[p, : basis.shape[1]]
        state.sd[p, sd_slots(problem)] = np.hstack([values[f"{prefix}_{name}"] for prefix in problem.sigma_names])
        for level in problem.design.random_effects:
            state.effect[p, np.unique(target.unit[LEVELS[level]])] = values[f"{level}_{name}"]
    refresh(target, state)


def constants(problem: Problem) -> dict[str, np.ndarray]:
    """The model's data containers. PyMC's predictive functions look for them beside the draws."""
    design, spans = problem.design, problem.intervals
    values = {key: np.concatenate([getattr(one, key) for one in spans]).astype(float) for key in INTERVAL_KEYS[1:]}
    values["owner"] = np.repeat(np.arange(len(spans)), [len(one) for one in spans])
    values |= {"resolution": np.array(problem.resolution), "cell": design.modelled(design.cell)}
    values |= {f"{level}_index": index for level, index in design.random_effects.items()}
    for name, basis in problem.bases.items():
        values[f"bounds_{name}"] = np.array(problem.priors[name].mu_bounds)
        values[f"upper_{name}"] = problem.upper_bounds(name)
        values |= {f"basis_{name}": basis} if basis.shape[0] != basis.shape[1] else {}
    return {key: value.astype(np.int32) if value.dtype.kind == "i" else value for key, value in values.items()}


def as_tree(problem: Problem, posterior: Posterior) -> xr.DataTree:
    """The draws and the observed intervals, for ArviZ."""
    dims = dimensions(problem)
    values = {**posterior, **{name: np.exp(posterior[f"log_{name}"]) for name in problem.variant.free}}
    chains, draws = next(iter(posterior.values())).shape[:2]
    coords = {"chain": np.arange(chains), "draw": np.arange(draws), **coordinates(problem)}
    variables = {name: (["chain", "draw", *dims[name]], np.array(values[name])) for name in dims}
    given = {
        key: (["interval"] if key in INTERVAL_KEYS else [f"{key}_dim_{axis}" for axis in range(value.ndim)], value)
        for key, value in constants(problem).items()
    }
    groups = {"posterior": xr.Dataset(variables, coords), "observed_data": xr.Dataset({"irt": given["duration"]})}
    return xr.DataTree.from_dict(groups | {"constant_data": xr.Dataset(given)})


def individual_draws(problem: Problem, posterior: Posterior) -> Floats:
    """The nine parameters in natural units, along a new last axis."""
    logs = np.stack([posterior[f"log_{name}"] for name in problem.variant.free], axis=-1)
    values = np.zeros((*logs.shape[:-1], len(NAMES)))
    values[..., problem.variant.indices] = np.exp(logs)
    return problem.variant.tie(values)


def session_draws(problem: Problem, posterior: Posterior, session: int) -> Floats:
    """`individual_draws` of one responding session."""
    return individual_draws(problem, {f"log_{n}": posterior[f"log_{n}"][..., session] for n in problem.variant.free})


def total_sd(problem: Problem, posterior: Posterior, name: str) -> Floats:
    """The SD between sessions of different subjects in each cell, with the shape (chain, draw, cell)."""
    mu = posterior[f"mu_{name}"]
    squares = [posterior[f"{prefix}_{name}"].reshape(*mu.shape[:2], -1) ** 2 for prefix in problem.sigma_names]
    return np.broadcast_to(np.sqrt(sum(squares)), mu.shape)
