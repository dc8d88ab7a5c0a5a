"""Lay a problem out in the sampler's arrays, and name what the sampler records."""

from typing import NamedTuple

import numpy as np

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior
from dberm_pymc.likelihood.elimination import envelope, packed_size
from dberm_pymc.parameters import COUNT, NAMES, Floats, Ints
from dberm_pymc.sampler.density import refresh
from dberm_pymc.sampler.target import (
    LOWER,
    NONE,
    PADDED,
    UPPER,
    Effects,
    Means,
    Sessions,
    Spreads,
    State,
    Target,
    Trial,
)


def make_target(problem: Problem) -> Target:
    """The arrays that stay fixed."""
    means = _means(problem)
    return Target(_sessions(problem), means, _spreads(problem), _effects(problem, int(means.rank.max())))


def with_priors(target: Target, problem: Problem) -> Target:
    """The target of a problem that differs only in the priors of its means and SDs."""
    return target._replace(means=_means(problem), spreads=_spreads(problem))


def _sessions(problem: Problem) -> Sessions:
    tables = [spans.single_table for spans in problem.intervals]
    free = np.zeros(PADDED)
    free[problem.variant.indices] = 1
    bounds = np.zeros((2, len(tables), PADDED))
    for name in problem.variant.free:
        bounds[LOWER, :, NAMES.index(name)] = problem.priors[name].bounds[0]
        bounds[UPPER, :, NAMES.index(name)] = problem.upper_bounds(name)
    return Sessions(
        table=np.ascontiguousarray(np.hstack(tables)),
        offset=np.cumsum([0] + [table.shape[1] for table in tables]),
        resolution=problem.resolution,
        bounds=bounds,
        free=free,
        indices=np.flatnonzero(free),
        tied=problem.variant.tied,
    )


def _means(problem: Problem) -> Means:
    design = problem.design
    directions = {name: _directions(problem, name) for name in problem.bases}
    coefficients = max(basis.shape[1] for basis in problem.bases.values())
    columns = max(map(len, directions.values()))
    means = Means(
        cell=design.modelled(design.cell),
        rank=np.zeros(COUNT, dtype=np.int64),
        basis=np.zeros((COUNT, columns, len(design.cells))),
        lift=np.zeros((COUNT, columns, coefficients)),
        twin=np.full((COUNT, columns, COUNT), NONE),
        bounds=np.zeros((2, COUNT)),
        prior_centre=np.zeros((COUNT, coefficients)),
        prior_precision=np.zeros((COUNT, coefficients, coefficients)),
    )
    for name, basis in problem.bases.items():
        p, prior, along = NAMES.index(name), problem.priors[name], directions[name]
        rank = means.rank[p] = basis.shape[1]
        means.basis[p, : len(along)] = along
        means.lift[p, : len(along), :rank] = along @ np.linalg.pinv(basis).T
        means.bounds[:, p] = prior.mu_bounds
        means.prior_centre[p, :rank], means.prior_precision[p, :rank, :rank] = prior.on_basis(basis)
        for other, theirs in directions.items():
            means.twin[p, : len(along), NAMES.index(other)] = _twins(along, theirs)
    return means


def _twins(columns: Floats, others: Floats) -> list[int]:
    """For each column, the index of the one among the others that equals it, or NONE."""
    places = {tuple(other): place for place, other in enumerate(others.round(9).tolist())}
    return [places.get(tuple(column), NONE) for column in columns.round(9).tolist()]


def _directions(problem: Problem, name: str) -> Floats:
    """The basis; each level of each term, which a plateau may free while the others stay fixed; and all the cells."""
    basis, design = problem.bases[name].T, problem.design
    if len(basis) == 1:
        return basis
    both = np.vstack([basis, design.matrix(design.terms[name]).T, np.ones(len(design.cells))])
    firsts = np.sort(np.unique(both.round(9), axis=0, return_index=True)[1])
    return both[firsts][both[firsts].any(axis=1)]


def _spreads(problem: Problem) -> Spreads:
    stratum = np.zeros((COUNT, len(problem.intervals)), dtype=np.int64)
    bounds, power, curve = np.zeros((2, COUNT)), np.zeros(COUNT), np.zeros(COUNT)
    for name in problem.bases:
        p, prior = NAMES.index(name), problem.priors[name]
        stratum[p] = problem.design.strata(name)
        bounds[:, p] = prior.sigma_bounds
        power[p], curve[p] = prior.sigma_shape
    by_cell = np.zeros(PADDED)
    by_cell[:COUNT] = stratum.any(axis=1)
    return Spreads(int(stratum.max()) + 1, stratum, by_cell, bounds, power, curve)


def _effects(problem: Problem, coefficients: int) -> Effects:
    """Number the effects by subject, with those that subjects share after them all."""
    terms, sessions = list(problem.design.random_effects.values()), len(problem.intervals)
    subject = problem.design.modelled(problem.design.subject)
    last = subject.max() + 1
    keys = [
        np.column_stack([subject if term.of_subject else np.full(sessions, last), np.full(sessions, k), term.unit])
        for k, term in enumerate(terms)
    ]
    distinct, numbers = np.unique(np.vstack([np.empty((0, 3), dtype=np.int64), *keys]), axis=0, return_inverse=True)
    owner, term = distinct[:, 0], distinct[:, 1].copy()
    unit = numbers.reshape(len(terms), sessions)
    weight = np.array([term.weight for term in terms], dtype=float).reshape(len(terms), sessions)

    first = np.where(owner < last, np.searchsorted(owner, owner), 0)
    shape = envelope(np.append(first, np.zeros(coefficients + 1, dtype=np.int64)))
    gram = np.zeros(packed_size(shape))
    for k, other in np.ndindex(len(terms), len(terms)):
        lower = unit[k] >= unit[other]
        np.add.at(gram, shape.base[unit[k, lower]] + unit[other, lower], (weight[k] * weight[other])[lower])
    return Effects(unit, weight, term, shape, gram)


def sd_slots(problem: Problem, target: Target, name: str) -> list[int]:
    """The places in a parameter's column of `State.sd` that are used: the residual SDs, then its random terms'."""
    terms = list(problem.design.random_effects)
    residual = range(int(problem.design.strata(name).max()) + 1)
    return [*residual, *(target.spreads.strata + terms.index(term) for term in problem.design.effects_on(name))]


def _units(problem: Problem, target: Target, term: str) -> Ints:
    """The indices of a random term's effects, in the order of its own units."""
    k = list(problem.design.random_effects).index(term)
    return target.effects.unit[k, np.unique(problem.design.random_effects[term].unit, return_index=True)[1]]


def empty_state(problem: Problem, target: Target) -> State:
    """A state of the right shape. A parameter without a group distribution has its prior in place of one."""
    sessions, (_, _, coefficients) = len(target.means.cell), target.means.lift.shape
    state = State(
        values=np.zeros((sessions, PADDED)),
        log_likelihood=np.zeros(sessions),
        coef=np.zeros((COUNT, coefficients)),
        mu=np.zeros((target.means.basis.shape[2], PADDED)),
        sd=np.zeros((target.spreads.strata + len(target.effects.unit), PADDED)),
        effect=np.zeros((len(target.effects.term), PADDED)),
    )
    for name in set(problem.variant.free) - set(problem.bases):
        state.mu[:, NAMES.index(name)] = problem.priors[name].centre
        state.sd[0, NAMES.index(name)] = problem.priors[name].spread
    return state


def empty_trial(target: Target) -> Trial:
    """Room for proposals."""
    sessions = len(target.means.cell)
    vectors = {name: np.zeros((sessions, PADDED)) for name in ("values", "residual", "precision", "give", "shear")}
    numbers = {name: np.zeros(sessions) for name in ("log_likelihood", "direction", "moved", "pull")}
    by_parameter = {name: np.zeros(PADDED) for name in ("carry", "carried", "theta")}
    return Trial(single=np.zeros(PADDED, dtype=np.float32), **vectors, **numbers, **by_parameter)


class Draws(NamedTuple):
    """What `sweep` wrote, split along its last axis; each part has the shape (..., parameter, unit)."""

    values: Floats
    mu: Floats
    sd: Floats
    effect: Floats

    @classmethod
    def of(cls, target: Target, draws: Floats) -> "Draws":
        """Split raw draws."""
        return cls(*np.split(draws, np.cumsum(draw_sizes(target)[:-1]), axis=-1))


def session_distributions(target: Target, draws: Draws, sessions: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
    """The mean and the SD of each log value's distribution, for draws of the shape (draw, parameter, unit)."""
    means = draws.mu[:, :, target.means.cell[sessions]]
    for units, weights in zip(target.effects.unit[:, sessions], target.effects.weight[:, sessions], strict=True):
        means += draws.effect[:, :, units] * weights
    return means, np.take_along_axis(draws.sd, target.spreads.stratum[None, :, sessions], axis=2)


def draw_sizes(target: Target) -> list[int]:
    """The length of each part of `Draws`."""
    sds = target.spreads.strata + len(target.effects.unit)
    return [len(target.means.cell), target.means.basis.shape[2], sds, len(target.effects.term)]


def name_draws(problem: Problem, target: Target, draws: Draws) -> dict[str, Floats]:
    """The sweep's arrays under the names of the PyMC model's variables. Leading axes are kept."""
    design = problem.design
    named = {f"log_{name}": draws.values[..., NAMES.index(name), :] for name in problem.variant.free}
    for name, basis in problem.bases.items():
        p, terms = NAMES.index(name), design.effects_on(name)
        slots = sd_slots(problem, target, name)
        named[f"mu_{name}"] = draws.mu[..., p, :]
        named[f"sigma_{name}"] = draws.sd[..., p, slice(len(slots)) if design.own_sigmas(name) else 0]
        if basis.shape[0] != basis.shape[1]:
            named[f"coef_{name}"] = draws.mu[..., p, :] @ np.linalg.pinv(basis).T
        for term, slot in zip(terms, slots[len(slots) - len(terms) :], strict=True):
            named[f"sigma_{term}_{name}"] = draws.sd[..., p, slot]
            named[f"{term}_{name}"] = draws.effect[..., p, _units(problem, target, term)]
    return named


def state_values(problem: Problem, target: Target, state: State) -> dict[str, Floats]:
    """A copy of a chain's state, by variable."""
    named = name_draws(problem, target, Draws(state.values.T, state.mu.T, state.sd.T, state.effect.T))
    return {name: np.array(values) for name, values in named.items()}


def set_state(problem: Problem, target: Target, state: State, values: Posterior) -> None:
    """The reverse of `state_values`."""
    for name in problem.variant.free:
        state.values[:, NAMES.index(name)] = values[f"log_{name}"]
    for name, basis in problem.bases.items():
        p, (cells, rank) = NAMES.index(name), basis.shape
        state.coef[p, :rank] = values[f"mu_{name}" if cells == rank else f"coef_{name}"]
        state.mu[:, p] = basis @ state.coef[p, :rank]
        state.sd[sd_slots(problem, target, name), p] = np.hstack([values[key] for key in problem.sigma_names(name)])
        for term in problem.design.effects_on(name):
            state.effect[_units(problem, target, term), p] = values[f"{term}_{name}"]
    refresh(target, state, empty_trial(target))
