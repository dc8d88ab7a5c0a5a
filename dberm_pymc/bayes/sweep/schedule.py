"""Which moves a sweep holds, and in what order."""

from collections.abc import Iterator

import numpy as np

from dberm_pymc.bayes.sweep.jumps import empty_mixtures
from dberm_pymc.bayes.sweep.moves import (
    COLUMN,
    EFFECT,
    JUMP,
    NONE,
    OWN,
    REGRESS,
    SCALE,
    STRETCH,
    SWAP,
    TALLIES,
    Move,
    Schedule,
)
from dberm_pymc.bayes.sweep.target import LEVELS, Target, sd_count
from dberm_pymc.likelihood.lanes import WIDTH
from dberm_pymc.parameters import BETA, COUNT, L0, Ints

# kind, slot, unit, column and sessions
type _Entry = tuple[int, int, int, int, Ints]


def make_schedule(target: Target) -> Schedule:
    """Every move for every free parameter, untuned."""
    size = len(target.cell)
    moves = [Move(JUMP, 0, 0, NONE, NONE, s, s + 1, 0) for s in range(size)]
    members, count = [np.arange(size)], size
    for p in np.flatnonzero(target.free).tolist():
        for kind, slot, unit, column, sessions in _entries(target, p):
            for redraw in (0, 1) if OWN <= kind <= COLUMN else (0,):
                moves.append(Move(kind, p, slot, unit, column, count, count + len(sessions), redraw))
            if p == L0 and kind in (OWN, EFFECT) and not target.free[BETA]:
                moves.append(Move(SWAP, p, slot, unit, column, count, count + len(sessions), 0))
            members.append(sessions)
            count += len(sessions)
    return Schedule(
        moves=np.array(moves, dtype=np.int64),
        members=np.concatenate(members),
        carries=np.array([[np.array_equal(one, other) for other in target.basis] for one in target.basis]),
        shear=np.zeros((size, COUNT, WIDTH)),
        sheared=np.zeros((size, COUNT), dtype=bool),
        knee=np.full((COUNT, sd_count(target)), 0.2),
        width=np.ones(len(moves)),
        chance=np.array([float(move.kind != JUMP) for move in moves]),
        passes=np.ones(1, dtype=np.int64),
        mixtures=empty_mixtures(size),
        tally=np.zeros((len(moves), len(TALLIES))),
    )


def _entries(target: Target, p: int) -> Iterator[_Entry]:
    everyone, strata = np.arange(len(target.cell)), len(target.first_subject) - 1
    levels = {sd_count(target) + level: target.unit[level] for level in LEVELS.values() if target.has_level[level]}
    regress = (REGRESS, 0, NONE, NONE, everyone[:0])
    for s in everyone:
        yield OWN, target.stratum[s], NONE, NONE, everyone[s : s + 1]
    for slot, units in levels.items():
        for sessions in np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units - units.min()))[:-1]):
            yield EFFECT, slot, units[sessions[0]], NONE, sessions
    yield regress
    # An orthogonal basis that is not the cells themselves serves the regression; the levels make better moves.
    skipped = target.rank[p] if target.rank[p] < target.basis.shape[2] else 0
    for column in range(skipped if target.basis[p, skipped:].any() else 0, target.basis.shape[1]):
        if len(sessions := np.flatnonzero(target.basis[p, column, target.cell])):
            yield COLUMN, 0, NONE, column, sessions
    groups = not levels and target.rank[p] == strata and np.array_equal(target.cell, target.stratum)
    for stratum in range(strata):
        for kind in (SCALE, STRETCH) if groups else (SCALE,):
            yield kind, stratum, NONE, stratum if groups else NONE, np.flatnonzero(target.stratum == stratum)
    for slot in levels:
        yield SCALE, slot, NONE, NONE, everyone
    yield regress
