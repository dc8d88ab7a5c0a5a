"""The names, dimensions and data of the model's variables, which the PyMC model and the sweep share."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.parameters import NAMES, Floats

type Posterior = Mapping[str, Floats]

INTERVAL_KEYS = ("owner", "start", "duration", "censored")


def unit_dimension(problem: Problem) -> str:
    """The dimension of individual values: ``subject``, or ``session`` when subjects have several."""
    return "session" if problem.design.repeated else "subject"


def coordinates(problem: Problem) -> dict[str, list[str]]:
    """Labels for the posterior's dimensions. ``group`` runs over the design's cells."""
    sessions, design = problem.everyone.responding, problem.design
    coords = {"group": list(design.cells)}
    coords[unit_dimension(problem)] = [session.name if design.repeated else session.subject for session in sessions]
    for name, term in design.random_effects.items():
        firsts = [sessions[index] for index in np.unique(term.unit, return_index=True)[1]]
        subjects = [session.subject for session in firsts]
        if term.column:
            described = [{**session.key, **session.columns} for session in firsts]
            coords[name] = [", ".join(row[column] for column in term.column.split(":")) for row in described]
        else:
            coords[name] = subjects if len(set(subjects)) == len(subjects) else [session.name for session in firsts]
    return coords


def dimensions(problem: Problem) -> dict[str, list[str]]:
    """The dimensions of each variable of the posterior, beyond chain and draw."""
    dims: dict[str, list[str]] = {}
    for name in problem.variant.free:
        dims[name] = dims[f"log_{name}"] = [unit_dimension(problem)]
    for name, basis in problem.bases.items():
        dims[f"mu_{name}"] = ["group"]
        dims[f"sigma_{name}"] = ["group"] if problem.design.own_sigmas(name) else []
        if basis.shape[0] != basis.shape[1]:
            dims[f"coef_{name}"] = [f"column_{name}"]
        for term in problem.design.effects_on(name):
            dims[f"sigma_{term}_{name}"] = []
            dims[f"{term}_{name}"] = [term]
    return dims


def constants(problem: Problem) -> dict[str, np.ndarray]:
    """The model's data containers. PyMC's predictive functions look for them beside the draws."""
    design, spans = problem.design, problem.intervals
    values = {key: np.concatenate([getattr(one, key) for one in spans]).astype(float) for key in INTERVAL_KEYS[1:]}
    values["owner"] = np.repeat(np.arange(len(spans)), [len(one) for one in spans])
    values |= {"resolution": np.array(problem.resolution), "cell": design.modelled(design.cell)}
    for name, term in design.random_effects.items():
        values[f"{name}_index"] = np.array(term.unit)
        values[f"{name}_weight"] = np.array(term.weight)
    for name in problem.variant.free:
        values[f"upper_{name}"] = problem.upper_bounds(name)
    for name, basis in problem.bases.items():
        if basis.shape[0] != basis.shape[1]:
            values[f"basis_{name}"] = basis
    return {key: value.astype(np.int32) if value.dtype.kind == "i" else value for key, value in values.items()}


def as_tree(problem: Problem, posterior: Posterior) -> xr.DataTree:
    """The draws and the observed intervals, for ArviZ."""
    dims = dimensions(problem)
    values = {**posterior, **{name: np.exp(posterior[f"log_{name}"]) for name in problem.variant.free}}
    chains, draws = next(iter(posterior.values())).shape[:2]
    coords = {"chain": np.arange(chains), "draw": np.arange(draws), **coordinates(problem)}
    variables = {name: (["chain", "draw", *dims[name]], np.ascontiguousarray(values[name])) for name in dims}
    given = {
        key: (["interval"] if key in INTERVAL_KEYS else [f"{key}_dim_{axis}" for axis in range(value.ndim)], value)
        for key, value in constants(problem).items()
    }
    groups = {"posterior": xr.Dataset(variables, coords), "observed_data": xr.Dataset({"irt": given["duration"]})}
    return xr.DataTree.from_dict(groups | {"constant_data": xr.Dataset(given)})


def with_ratios(problem: Problem, tree: xr.DataTree) -> xr.DataTree:
    """The tree with each effect's draws in its posterior, as ``ratio_b0`` and so on over the dimension ``term``.

    A parameter whose formula has other terms than that of b0 has a dimension of its own, such as ``term_L0``.
    """
    posterior = tree["posterior"].to_dataset()
    terms = {name: [contrast.term for contrast in contrasts] for name, contrasts in problem.contrasts.items()}
    for name, contrasts in problem.contrasts.items():
        if contrasts:
            dimension = "term" if terms[name] == terms["b0"] else f"term_{name}"
            logs = posterior[f"mu_{name}"].to_numpy() @ np.column_stack([contrast.cells for contrast in contrasts])
            ratios = np.exp(logs.clip(-700, 700))
            posterior[f"ratio_{name}"] = xr.DataArray(ratios, {dimension: terms[name]}, ["chain", "draw", dimension])
    tree = tree.copy()
    tree["posterior"] = posterior
    return tree


def individual_draws(problem: Problem, posterior: Posterior) -> Floats:
    """The parameters in natural units, along a new last axis."""
    logs = np.stack([posterior[f"log_{name}"] for name in problem.variant.free], axis=-1)
    values = np.zeros((*logs.shape[:-1], len(NAMES)))
    values[..., problem.variant.indices] = np.exp(logs)
    return problem.variant.tie(values)


def session_draws(problem: Problem, posterior: Posterior, session: int) -> Floats:
    """`individual_draws` of one responding session."""
    return individual_draws(problem, {f"log_{n}": posterior[f"log_{n}"][..., session] for n in problem.variant.free})


def expected_logs(problem: Problem, posterior: Posterior, name: str, session: int) -> tuple[Floats, Floats]:
    """The mean and SD of the distribution that a session's log value comes from, with the shape (chain, draw)."""
    design = problem.design
    cell = design.modelled(design.cell)[session]
    mean, sd = posterior[f"mu_{name}"][..., cell], posterior[f"sigma_{name}"]
    for key in design.effects_on(name):
        term = design.random_effects[key]
        mean = mean + term.weight[session] * posterior[f"{key}_{name}"][..., term.unit[session]]
    return mean, sd[..., cell] if design.own_sigmas(name) else sd


def total_sd(problem: Problem, posterior: Posterior, name: str) -> Floats:
    """The SD between sessions of different subjects in each cell, with the shape (chain, draw, cell).

    A slope's weights have a mean square of 1, so its SD counts as any other does.
    """
    mu = posterior[f"mu_{name}"]
    squares = [posterior[key].reshape(*mu.shape[:2], -1) ** 2 for key in problem.sigma_names(name)]
    return np.broadcast_to(np.sqrt(sum(squares)), mu.shape)
