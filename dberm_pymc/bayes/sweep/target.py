"""A posterior and a chain's state as the arrays that compiled code reads.

For each parameter, a session's log value is  x = mu[cell] + subject effect + condition effect + residual,
with mu = basis @ coef. The paper's design has no effects, an identity basis and one residual SD a group.
"""

from typing import Any, NamedTuple

import numpy as np

from dberm_pymc.bayes.problem import Problem
from dberm_pymc.likelihood.lanes import WIDTH
from dberm_pymc.parameters import COUNT, DELTA, L0, NAMES, PARAMETERS, C, Floats, Ints

# In `State.sd` the residual SDs come first, and these count from the end; in `Target.unit`, likewise.
SUBJECT, CONDITION = -2, -1
LEVELS = {"subject": SUBJECT, "condition": CONDITION}
LOWER, UPPER = range(2)
# An SD's prior is sd^POWER exp(-CURVE sd^2).
POWER, CURVE = range(2)
# The rows of `State.group`.
MEANS, INVERSE_SDS = range(2)


class Target(NamedTuple):
    """What stays fixed. Arrays by parameter have a row for each of the nine, free or not."""

    table: Floats
    offset: Ints  # the first column of each session in `table`
    resolution: float
    free: Floats  # 1 or 0 for each parameter, padded to a vector
    tied: bool
    bounds: Floats  # (2, session, parameter)
    mu_bounds: Floats  # (2, parameter)
    sd_bounds: Floats  # (2, parameter)
    basis: Floats  # (parameter, column, cell): `rank` independent columns, then further ones to move along
    lift: Floats  # (parameter, column, coefficient): each column in terms of the independent ones
    rank: Ints
    cell: Ints
    stratum: Ints
    unit: Ints  # (2, session): indices into `State.effect`, subjects before conditions
    first_condition: Ints  # of each subject
    first_subject: Ints  # of each stratum
    has_level: np.ndarray
    prior_centre: Floats  # (parameter, column)
    prior_precision: Floats  # (parameter, column, column)
    sd_shape: Floats  # (parameter, 2)
    knee: Floats  # where a parameter's pull on the others turns from linear to logarithmic
    last_start: Floats


class State(NamedTuple):
    """What a chain changes, and its scratch space."""

    x: Floats  # (session, vector)
    log_likelihood: Floats
    coef: Floats  # (parameter, column)
    mu: Floats  # (parameter, cell)
    sd: Floats  # (parameter, strata + 2); 0 for a level that the model lacks
    effect: Floats  # (parameter, subjects + conditions)
    trial: Floats
    trial_log_likelihood: Floats
    direction: Floats
    theta: Floats
    carry: Floats
    cells: Floats
    group: Floats  # (2, vector): the distribution that one session's values come from
    sums: Floats  # (condition, column + 2)
    normal: Floats  # (2 columns + 2, column + 1)


class Draws(NamedTuple):
    """What `sweep` wrote, split along its last axis; each part has the shape (..., parameter, unit)."""

    x: Floats
    mu: Floats
    sd: Floats
    effect: Floats

    @classmethod
    def of(cls, target: Target, draws: Floats) -> "Draws":
        """Split raw draws."""
        return cls(*np.split(draws, np.cumsum(draw_sizes(target)[:-1]), axis=-1))


def sd_count(target: Target) -> int:
    """The length of a row of `State.sd`."""
    return len(target.first_subject) - 1 + len(LEVELS)


def draw_sizes(target: Target) -> list[int]:
    """The length of each part of `Draws`. A design without random effects records none."""
    effects = int(target.unit.max() + 1) if target.has_level.any() else 0
    return [len(target.cell), target.basis.shape[2], sd_count(target), effects]


def make_target(problem: Problem) -> Target:
    """Lay out a problem for the sweep."""
    design = problem.design
    tables = [spans.table for spans in problem.intervals]
    free = np.zeros(WIDTH)
    free[problem.variant.indices] = 1
    return Target(
        table=np.ascontiguousarray(np.hstack(tables)),
        offset=np.cumsum([0] + [table.shape[1] for table in tables]),
        resolution=problem.resolution,
        free=free,
        tied=problem.variant.tied,
        cell=design.modelled(design.cell),
        stratum=design.strata,
        has_level=np.array([level in design.random_effects for level in LEVELS]),
        knee=_knees(problem.everyone.longest),
        last_start=np.array([spans.start.max(initial=0.0) for spans in problem.intervals]),
        **_nesting(problem),
        **_by_parameter(problem),
    )


def _knees(session_length: float) -> Floats:
    """Well above the level at which a rate cannot be told from zero; delta and L0 pull by their logarithms alone."""
    knees = 30 * np.exp([parameter.log_negligible(session_length) for parameter in PARAMETERS.values()])
    knees[[DELTA, L0, C]] = 0.0, 0.0, 0.05 * session_length
    return knees


def _nesting(problem: Problem) -> dict[str, Any]:
    """Number subjects in the order of their strata, and conditions in the order of their subjects."""
    design = problem.design
    subject = design.random_effects.get("subject", np.arange(len(problem.intervals)))
    subjects, subject = np.unique(np.column_stack([design.strata, subject]), axis=0, return_inverse=True)
    keys = np.column_stack([subject, design.random_effects.get("condition", subject)])
    conditions, condition = np.unique(keys, axis=0, return_inverse=True)
    return {
        "unit": np.array([subject, len(subjects) + condition]),
        "first_condition": np.searchsorted(conditions[:, 0], np.arange(len(subjects) + 1)),
        "first_subject": np.searchsorted(subjects[:, 0], np.arange(design.strata.max() + 2)),
    }


def _by_parameter(problem: Problem) -> dict[str, Any]:
    columns = max(basis.shape[1] for basis in problem.bases.values())
    directions = {name: _directions(problem, name) for name in problem.bases}
    most = max(map(len, directions.values()))
    arrays: dict[str, np.ndarray] = {
        "bounds": np.zeros((2, len(problem.intervals), COUNT)),
        "mu_bounds": np.zeros((2, COUNT)),
        "sd_bounds": np.zeros((2, COUNT)),
        "basis": np.zeros((COUNT, most, len(problem.design.cells))),
        "lift": np.zeros((COUNT, most, columns)),
        "rank": np.zeros(COUNT, dtype=np.int64),
        "prior_centre": np.zeros((COUNT, columns)),
        "prior_precision": np.zeros((COUNT, columns, columns)),
        "sd_shape": np.zeros((COUNT, 2)),
    }
    for name, basis in problem.bases.items():
        p, prior, rank = NAMES.index(name), problem.priors[name], basis.shape[1]
        arrays["bounds"][LOWER, :, p], arrays["bounds"][UPPER, :, p] = prior.bounds[0], problem.upper_bounds(name)
        arrays["mu_bounds"][:, p], arrays["sd_bounds"][:, p] = prior.mu_bounds, prior.sigma_bounds
        along, arrays["rank"][p] = directions[name], rank
        arrays["basis"][p, : len(along)] = along
        arrays["lift"][p, : len(along), :rank] = along @ np.linalg.pinv(basis).T
        arrays["prior_centre"][p, :rank], arrays["prior_precision"][p, :rank, :rank] = prior.on_basis(basis)
        arrays["sd_shape"][p] = prior.sigma_shape
    return arrays


def _directions(problem: Problem, name: str) -> Floats:
    """The basis, and then each level of each term, which a plateau may free while the other levels stay fixed."""
    basis, design = problem.bases[name].T, problem.design
    if design.independent_groups:
        return basis
    both = np.vstack([basis, design.matrix(design.terms[name]).T])
    firsts = np.sort(np.unique(both.round(9), axis=0, return_index=True)[1])
    return both[firsts][both[firsts].any(axis=1)]


def sd_slots(problem: Problem) -> list[int]:
    """The places in `State.sd` that the model uses: the residual SDs, then those of its random effects."""
    strata = int(problem.design.strata.max()) + 1
    return [*range(strata), *(strata + len(LEVELS) + LEVELS[level] for level in problem.design.random_effects)]


def empty_state(target: Target) -> State:
    """A state of the right shape, all zeros."""
    sessions, columns, cells = len(target.cell), target.lift.shape[2], target.basis.shape[2]
    return State(
        x=np.zeros((sessions, WIDTH)),
        log_likelihood=np.zeros(sessions),
        coef=np.zeros((COUNT, columns)),
        mu=np.zeros((COUNT, cells)),
        sd=np.zeros((COUNT, sd_count(target))),
        effect=np.zeros((COUNT, target.unit.max() + 1)),
        trial=np.zeros((sessions, WIDTH)),
        trial_log_likelihood=np.zeros(sessions),
        direction=np.zeros(sessions),
        theta=np.zeros(WIDTH),
        carry=np.zeros(WIDTH),
        cells=np.zeros(cells),
        group=np.outer([0.0, 1.0], np.ones(WIDTH)),
        sums=np.zeros((target.first_condition[-1], columns + 2)),
        normal=np.zeros((2 * columns + 2, columns + 1)),
    )
