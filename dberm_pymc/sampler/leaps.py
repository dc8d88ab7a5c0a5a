"""Which leaps a sweep holds, and what they learn from past draws."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.parameters import B0, COUNT, NAMES, Ints
from dberm_pymc.sampler.layout import Draws, session_distributions
from dberm_pymc.sampler.mixtures import Sample, drawn_places, fit_mixture
from dberm_pymc.sampler.moves.leap import LOG_SD
from dberm_pymc.sampler.proposals import FALLBACK, Mixtures
from dberm_pymc.sampler.target import NONE, Kind, Move, Target

# The parameters that leap together, each set led by the one that it is for. A cell needs a delay for a cliff, and
# beyond a cliff alpha and gamma can be anything. It can have the slowest declines only if alpha, which is at most beta,
# sinks as well.
_DECLINES = (
    ("beta", "b0", "omega"),
    ("c", "beta", "b0", "omega", "alpha", "gamma"),
    ("alpha", "w0", "beta", "b0", "omega"),
)
_BLOCKS = (*_DECLINES, ("delta",), ("gamma", "L0"))
# With a rhythm, the component within bouts can take any peak of the IRTs, and all of these then change.
_ROLES = ("L0", "w0", "b0", "omega", "delta", "tail", "shape")
# The fallback of the means is this many times as wide as their draws, and has at least this log SD in the first.
_FALLBACK_WIDENING, _FALLBACK_REACH = 1.5, 3.0
# Rare modes are proposed more often than they are visited, or a chain would linger in them.
_EVENNESS = 0.5
# The variance of a leap's log estimate grows with its sessions times their parameters, and so must the candidates.
_FEWEST_CANDIDATES, _CANDIDATES_A_VALUE, _MOST_CANDIDATES = 3, 0.09, 40


class Leaper(NamedTuple):
    """A cell, a level or a subject, as in a `Move`, and the parameters of it that leap."""

    sessions: Ints
    places: list[int]
    slot: int = NONE
    unit: int = NONE
    column: int = NONE


def leap_blocks(problem: Problem) -> list[list[int]]:
    """The sets of parameters that leap together. Each needs the columns of b0. Any `roles` come last."""
    alike = [name for name, basis in problem.bases.items() if np.array_equal(basis, problem.bases["b0"])]
    blocks = [[NAMES.index(name) for name in block if name in alike] for block in _BLOCKS if block[0] in alike]
    if roles(problem):
        blocks.append(roles(problem))
    return blocks


def roles(problem: Problem) -> list[int]:
    """The parameters that say which IRTs each component explains; none if there is no rhythm."""
    if "shape" not in problem.variant.free:
        return []
    return [NAMES.index(name) for name in _ROLES if name in problem.variant.free]


def leap_moves(problem: Problem, target: Target, first_member: int) -> Iterator[tuple[Move, Leaper]]:
    """Each leap. Its mixture follows those of the sessions, which have one of all parameters and one for each set."""
    sessions, blocks = len(target.means.cell), leap_blocks(problem)
    mixture = sessions * (1 + len(blocks))
    for number, block in enumerate(blocks, 1):
        leapers = list(_subjects(problem, target, block))
        if block != roles(problem):
            leapers[:0] = _cells(problem, target, block)
        for leaper in leapers:
            members, places, slot, unit, column = leaper
            last_member = first_member + len(members)
            candidates = _FEWEST_CANDIDATES + int(_CANDIDATES_A_VALUE * len(members) * len(places))
            move = Move(Kind.LEAP, places[0], slot, unit, column, first_member, last_member, 0, mixture)._replace(
                sessions_mixture=number * sessions,
                candidates=min(candidates, _MOST_CANDIDATES),
                sd_leaps=int(unit == NONE and slot != NONE),
            )
            yield move, leaper
            first_member = last_member
            mixture += 1


def _cells(problem: Problem, target: Target, block: list[int]) -> Iterator[Leaper]:
    """Each cell; or, where the cells have no means of their own, each level."""
    means, with_sd = target.means, problem.design.own_sigmas(NAMES[block[0]])
    columns = means.basis[B0]
    if means.rank[B0] == len(problem.design.cells):
        columns = columns[: means.rank[B0]]
    for column, weights in enumerate(columns):
        if np.isin(weights, (0, 1)).all() and weights[means.cell].any():
            yield Leaper(np.flatnonzero(weights[means.cell]), block, column if with_sd else NONE, column=column)


def _subjects(problem: Problem, target: Target, block: list[int]) -> Iterator[Leaper]:
    """Each subject for the first set; and its sessions under one condition, which are most alike, for more sets."""
    design = problem.design
    for k, (key, term) in enumerate(design.random_effects.items()):
        leaders = [names[0] for names in ((*_DECLINES, _ROLES) if k else _DECLINES[:1])]
        places = [p for p in block if key in design.effects_on(NAMES[p])]
        is_level = term.of_subject and (target.effects.weight[k] == 1).all()
        if is_level and block[0] in places and NAMES[block[0]] in leaders:
            units = target.effects.unit[k]
            for unit in np.unique(units):
                yield Leaper(np.flatnonzero(units == unit), places, target.spreads.strata + k, unit)


def learn_leap(
    target: Target, mixtures: Mixtures, move: Move, members: Ints, draws: Draws, apart: Sequence[int]
) -> None:
    """Fit the mixture of a leap's means, once those of its sessions are fitted."""
    weights = mixtures.precision[move.sessions_mixture + members, :COUNT]
    means, _ = session_distributions(target, draws, members)
    points = np.einsum("dps,sp->dp", means, weights / weights.sum(axis=0))
    if move.sd_leaps:
        points[:, LOG_SD] = np.log(draws.sd[:, move.p, move.slot])
    fit_mixture(
        mixtures, move.mixture, Sample.of(points, np.zeros_like(points), np.ones_like(points)), _EVENNESS, apart
    )

    places = drawn_places(mixtures, move.mixture)
    spread = _FALLBACK_WIDENING * points[:, places].std(axis=0) + 1e-6
    spread[0] = max(spread[0], _FALLBACK_REACH)
    fallback = move.mixture, slice(len(places)), FALLBACK
    mixtures.centre[fallback] = points[:, places].mean(axis=0)
    mixtures.scale[fallback], mixtures.inverse_scale[fallback] = spread, 1 / spread
