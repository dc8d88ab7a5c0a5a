"""What warm-up learns from its draws: the shears, and how often each move is worth its cost."""

import numpy as np

from dberm_pymc.bayes.sweep.moves import COLUMN, EFFECT, OWN, SCALE, Move, Schedule
from dberm_pymc.bayes.sweep.run import EVALUATIONS, SQUARES, USES, pulls
from dberm_pymc.bayes.sweep.target import Target
from dberm_pymc.parameters import ALPHA, B0, BETA, DELTA, GAMMA, L0, OMEGA, W0, C, Floats

# A parameter shears those after it, so the ones that the data pin down best come last.
_ORDER = (C, GAMMA, ALPHA, OMEGA, BETA, DELTA, L0, W0, B0)
_LEAST_CORRELATION = 0.2
_LEAST_CHANCE = 0.1


def learn_shears(target: Target, schedule: Schedule, draws: Floats) -> None:
    """Regress each session's later log values on the pulls of the earlier ones, in `draws` as `sweep` wrote them."""
    free = [p for p in _ORDER if target.free[p]]
    x = np.ascontiguousarray(draws[:, :, : len(target.cell)])
    left, features = x[:, free], pulls(target, x)[:, free]
    left, features = left - left.mean(axis=0), features - features.mean(axis=0)
    schedule.shear[:] = 0
    for i, p in enumerate(free[:-1]):
        moved, later = features[:, i], slice(i + 1, None)
        size = np.einsum("ds,ds->s", moved, moved) + 1e-9
        slopes = np.einsum("ds,dqs->qs", moved, left[:, later]) / size
        explained = slopes**2 * size / (np.einsum("dqs,dqs->qs", left[:, later], left[:, later]) + 1e-300)
        schedule.shear[:, p, free[later]] = np.where(explained > _LEAST_CORRELATION**2, slopes, 0).T
        left[:, later] -= moved[:, None] * slopes
        features[:, later] -= moved[:, None] * (np.einsum("ds,dqs->qs", moved, features[:, later]) / size)
    schedule.sheared[:] = schedule.shear.any(axis=2)


def learn_chances(target: Target, schedule: Schedule, draws: Floats, tally: Floats) -> None:
    """Run a move less often when its steps are small beside the spread of what it moves."""
    move = Move(*schedule.moves.T)
    sessions, cells = len(target.cell), target.basis.shape[2]
    x, mu, sd = np.split(draws, [sessions, sessions + cells], axis=2)
    session = schedule.members[np.minimum(move.first, len(schedule.members) - 1)]
    spread = np.select(
        [move.kind == OWN, move.kind == EFFECT, move.kind == COLUMN, move.kind >= SCALE],
        [
            x.var(axis=0)[move.p, session],
            np.minimum(x.var(axis=0)[move.p, session], np.median(sd, axis=0)[move.p, move.slot] ** 2),
            mu.var(axis=0)[move.p, target.cell[session]],
            np.log(sd + 1e-300).var(axis=0)[move.p, move.slot],
        ],
        1.0,
    )
    worth = tally[:, SQUARES] / np.maximum(tally[:, EVALUATIONS], 0.2 * tally[:, USES] + 1) / (spread + 1e-300)
    always = (move.kind < OWN) | ((move.kind == OWN) & (np.asarray(move.redraw) == 0))
    schedule.chance[:] = np.where(always, 1.0, np.clip(worth / 0.1, _LEAST_CHANCE, 1.0))
