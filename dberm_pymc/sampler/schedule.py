"""Which moves a sweep holds, and in what order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.parameters import (
    B0,
    BETA,
    COUNT,
    DELTA,
    GAMMA,
    L0,
    NAMES,
    OMEGA,
    PARAMETERS,
    SHAPE,
    STRAY,
    TAIL,
    W0,
    C,
    Ints,
)
from dberm_pymc.sampler.layout import draw_sizes
from dberm_pymc.sampler.leaps import Leaper, leap_blocks, leap_moves, roles
from dberm_pymc.sampler.moves.leap import LOG_SD
from dberm_pymc.sampler.moves.line import TALLIES
from dberm_pymc.sampler.proposals import Mixtures, empty_mixtures
from dberm_pymc.sampler.run import Schedule
from dberm_pymc.sampler.target import NONE, PADDED, Kind, Move, Shears, Sites, Target

_REDRAWN = (Kind.OWN, Kind.EFFECT, Kind.COLUMN)
_FIRST_KNEE = 0.2
# A leap's candidates are regressed on those of these parameters that stay as they are.
_GIVEN = (GAMMA, OMEGA, BETA, TAIL, SHAPE, L0, W0, B0)


class _Entry(NamedTuple):
    kind: Kind
    sessions: Ints
    slot: int = 0
    unit: int = NONE
    column: int = NONE


def make_schedule(problem: Problem, target: Target) -> Schedule:
    """Every move for every free parameter, untuned."""
    sessions, _, sds, _ = draw_sizes(target)
    moves = [Move(Kind.JUMP, 0, 0, NONE, NONE, s, s + 1, 0, s) for s in range(sessions)]
    if roles(problem):
        first = sessions * len(leap_blocks(problem))
        moves += [move._replace(mixture=first + move.mixture) for move in moves]
    members, count = [np.arange(sessions)], sessions
    for name in problem.variant.free:
        p = NAMES.index(name)
        for entry in _entries(problem, target, name):
            move = Move(
                entry.kind, p, entry.slot, entry.unit, entry.column, count, count + len(entry.sessions), 0, NONE
            )
            moves.append(move)
            if entry.kind in _REDRAWN:
                moves.append(move._replace(redraw=1))
            if p == L0 and not problem.variant.decays and _can_swap(target, entry):
                moves.append(move._replace(kind=Kind.SWAP))
            members.append(entry.sessions)
            count += len(entry.sessions)

    leaps = list(leap_moves(problem, target, count))
    moves += [move for move, _ in leaps]
    members += [leaper.sessions for _, leaper in leaps]
    return Schedule(
        moves=np.array(moves, dtype=np.int64),
        members=np.concatenate(members),
        uses=np.array([float(move.mixture == NONE) for move in moves]),
        passes=np.ones(1, dtype=np.int64),
        shears=_no_shears(problem),
        sites=Sites(*np.zeros((3, sessions, COUNT))),
        mixtures=_mixtures(problem, target, leaps),
        knee=np.full((COUNT, sds), _FIRST_KNEE),
        width=np.ones(len(moves)),
        tally=np.zeros((len(moves), len(TALLIES))),
    )


def _can_swap(target: Target, entry: _Entry) -> bool:
    """A session can swap, and so can those under an effect that is not a slope."""
    if entry.kind == Kind.EFFECT:
        return bool((target.effects.weight[target.effects.term[entry.unit]] == 1).all())
    return entry.kind == Kind.OWN


def _mixtures(problem: Problem, target: Target, leaps: list[tuple[Move, Leaper]]) -> Mixtures:
    """For each session one of all its parameters, and one for each set that leaps; and then one for each leap."""
    sessions = len(target.means.cell)
    blocks = [problem.variant.indices, *leap_blocks(problem)]
    mixtures = empty_mixtures(sessions * len(blocks) + len(leaps))

    def lay_out(which: int | slice, given: list[int], drawn: Sequence[int]) -> None:
        places = [*given, *drawn]
        mixtures.size[which], mixtures.given[which] = len(places), len(given)
        mixtures.places[which, : len(places)] = places

    for number, block in enumerate(blocks):
        given = [p for p in _GIVEN if p in problem.variant.indices and p not in block]
        lay_out(slice(number * sessions, (number + 1) * sessions), given, block)
    for move, leaper in leaps:
        lay_out(move.mixture, [], [*leaper.places, LOG_SD] if move.sd_leaps else leaper.places)
    return mixtures


def _entries(problem: Problem, target: Target, name: str) -> Iterator[_Entry]:
    p, means, design = NAMES.index(name), target.means, problem.design
    everyone, stratum = np.arange(len(means.cell)), target.spreads.stratum[p]
    for s in everyone:
        yield _Entry(Kind.OWN, everyone[s : s + 1], stratum[s])
    if name not in problem.bases:
        return

    terms = [k for k, term in enumerate(design.random_effects) if term in design.effects_on(name)]
    for k in terms:
        order = np.argsort(target.effects.unit[k], kind="stable")
        units, firsts = np.unique(target.effects.unit[k, order], return_index=True)
        for unit, sessions in zip(units, np.split(order, firsts[1:]), strict=True):
            yield _Entry(Kind.EFFECT, sessions, target.spreads.strata + k, unit)
    yield _Entry(Kind.REGRESS, everyone[:0])

    # An orthogonal basis that is not the cells themselves serves the regression; the levels make better moves.
    rank, (_, columns, cells) = means.rank[p], means.basis.shape
    has_levels = rank < cells and means.basis[p, rank:].any()
    for column in range(rank if has_levels else 0, columns):
        if len(sessions := np.flatnonzero(means.basis[p, column, means.cell])):
            yield _Entry(Kind.COLUMN, sessions, column=column)

    separate = not terms and rank == stratum.max() + 1 and np.array_equal(means.cell, stratum)
    for slot in range(stratum.max() + 1):
        sessions = np.flatnonzero(stratum == slot)
        yield _Entry(Kind.SCALE, sessions, slot, column=slot if separate else NONE)
        if separate:
            yield _Entry(Kind.STRETCH, sessions, slot, column=slot)
    for k in terms:
        yield _Entry(Kind.SCALE, everyone, target.spreads.strata + k)
    yield _Entry(Kind.REGRESS, everyone[:0])


def _no_shears(problem: Problem) -> Shears:
    """No slopes yet, but for each parameter the function of it that the others are likeliest to follow."""
    sessions, length = len(problem.intervals), problem.everyone.longest
    # A rate's knee lies well above the level at which it cannot be told from zero.
    knee = 30 * np.exp([parameter.log_negligible(length) for parameter in PARAMETERS.values()])
    knee[[DELTA, L0, TAIL]] = 0.0
    knee[[C, SHAPE, STRAY]] = 0.05 * length, 1.0, 0.02
    mirror = np.zeros((sessions, COUNT))
    mirror[:, C] = [spans.start.max(initial=1e-9) for spans in problem.intervals]
    mirror[:, TAIL] = 1.0
    return Shears(
        slopes=np.zeros((sessions, COUNT, PADDED)),
        used=np.zeros((sessions, COUNT), dtype=np.int64),
        variance=np.ones((sessions, PADDED)),
        knee=knee,
        mirror=mirror,
    )
