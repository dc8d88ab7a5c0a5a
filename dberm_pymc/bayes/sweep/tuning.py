"""What the sweep learns from its own draws: shears, mixtures, and where to spend its effort."""

import numpy as np

from dberm_pymc.bayes.sweep.mixtures import fit_mixture
from dberm_pymc.bayes.sweep.moves import (
    COLUMN,
    EFFECT,
    EVALUATIONS,
    JUMP,
    OWN,
    REGRESS,
    SCALE,
    SQUARES,
    USES,
    Move,
    Schedule,
)
from dberm_pymc.bayes.sweep.run import pulls
from dberm_pymc.bayes.sweep.target import Draws, Target
from dberm_pymc.parameters import ALPHA, B0, BETA, DELTA, GAMMA, L0, OMEGA, W0, C, Floats, Ints

# A parameter shears those after it, so the ones that the data pin down best come last.
_ORDER = (C, GAMMA, ALPHA, OMEGA, BETA, DELTA, L0, W0, B0)
_LEAST_CORRELATION = 0.2
_LEAST_WORTH, _GOOD_GAIN = 0.1, 0.1
# Jumps do much of the work of the moves of one session's parameter.
_OWN_SHARE = 0.4
# What a likelihood evaluation costs beyond its intervals, in intervals.
_OVERHEAD = 80


def learn_shears(target: Target, schedule: Schedule, draws: Draws) -> None:
    """Regress each session's later log values on the pulls of the earlier ones."""
    free = [p for p in _ORDER if target.free[p]]
    x = np.array(draws.x[::2], order="C")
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


def learn_mixtures(target: Target, schedule: Schedule, draws: Draws, sessions: np.ndarray) -> None:
    """Fit the jump proposals of some sessions."""
    free = np.flatnonzero(target.free)
    for s in sessions.tolist():
        mean = draws.mu[:, free, target.cell[s]]
        if draws.effect.size:
            mean = mean + draws.effect[:, :, target.unit[:, s]].sum(axis=2)[:, free]
        fit_mixture(schedule.mixtures, s, free, draws.x[:, free, s], mean, draws.sd[:, free, target.stratum[s]])


def slowness(draws: Floats) -> Floats:
    """Roughly the autocorrelation time of each quantity in draws of shape (chain, draw, ...), tails included."""
    chains, length = draws.shape[:2]
    batches = 8
    size = length // batches
    kept = draws[:, length - batches * size :].reshape(chains * batches, size, *draws.shape[2:])
    sample = np.sort(kept.reshape(-1, *draws.shape[2:])[:: max(1, chains * length // 200)], axis=0)
    worst = np.ones(draws.shape[2:])
    for share in (0.05, 0.5, 0.95):
        below = (kept < sample[int(share * len(sample))]).mean(axis=1)
        mean = below.mean(axis=0)
        worst = np.maximum(worst, size * below.var(axis=0) / (mean * (1 - mean) + 1e-3))
    return worst / (1 - 0.8 * np.minimum(worst / size, 1))


def _first_members(schedule: Schedule) -> Ints:
    """Each move's first session; any session for a move that has none."""
    return schedule.members[np.minimum(Move(*schedule.moves.T).first, len(schedule.members) - 1)]


def worth(target: Target, schedule: Schedule, draws: Draws, tally: Floats) -> Floats:
    """From 0.1 to 1: less for a move whose steps are small beside the spread of what it moves."""
    move = Move(*schedule.moves.T)
    session = _first_members(schedule)
    own = draws.x.var(axis=0)[move.p, session]
    spread = np.select(
        [move.kind == EFFECT, move.kind == COLUMN, move.kind >= SCALE],
        [
            np.minimum(own, np.median(draws.sd, axis=0)[move.p, move.slot] ** 2),
            draws.mu.var(axis=0)[move.p, target.cell[session]],
            np.log(draws.sd + schedule.knee + 1e-300).var(axis=0)[move.p, move.slot],
        ],
        own,
    )
    gain = tally[:, SQUARES] / np.maximum(tally[:, EVALUATIONS], 0.2 * tally[:, USES] + 1) / (spread + 1e-300)
    # Scaling is the way out of the funnel at a small SD, which the draws so far may never have entered.
    needed = (move.kind < OWN) | ((move.kind == OWN) & (np.asarray(move.redraw) == 0))
    least = np.select([needed, move.kind == SCALE], [1.0, 0.5], _LEAST_WORTH)
    return np.clip(gain / _GOOD_GAIN, least, 1.0) * np.where(move.kind == OWN, _OWN_SHARE, 1.0)


def need(target: Target, schedule: Schedule, slow: Draws) -> Floats:
    """For each move, the slowness of the slowest thing that it helps."""
    move = Move(*schedule.moves.T)
    above = np.maximum(slow.mu[:, target.cell], slow.sd[:, target.stratum])
    above = np.maximum(above, slow.sd[:, -len(target.unit) :].max(axis=1, keepdims=True))
    own = np.maximum(slow.x, above)
    result = np.full(len(schedule.moves), own.max())
    for row in np.flatnonzero(move.kind > OWN):
        one = Move(*schedule.moves[row])
        result[row] = above[one.p, schedule.members[one.first : one.last]].max()
    single = move.kind == OWN
    result[single] = own[move.p, _first_members(schedule)][single]
    result[move.kind == JUMP] = slow.x.max(axis=0)
    result[move.kind == REGRESS] = above.max(axis=1)[move.p][move.kind == REGRESS]
    return result


def allot(target: Target, schedule: Schedule, effort: Floats, value: Floats, tally: Floats) -> None:
    """Set each move's chance, and as many passes as keep the cost of a sweep about the same."""
    move = Move(*schedule.moves.T)
    sizes = np.append(0, np.cumsum((np.diff(target.offset) + _OVERHEAD)[schedule.members]))
    uses = np.where(tally[:, USES] > 0, tally[:, EVALUATIONS] / np.maximum(tally[:, USES], 1), 6.0)
    cost = np.where(move.kind == REGRESS, 25 * len(target.cell), uses * (sizes[move.last] - sizes[move.first]))
    schedule.chance[:] = effort * value
    schedule.passes[0] = max(1, round(float((cost @ value) / (cost @ schedule.chance))))
