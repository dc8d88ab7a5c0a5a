"""How often each move is made: by what it gains, what it costs, and how slow the things are that it helps."""

import math

import numpy as np

from dberm_pymc.parameters import Floats, Ints
from dberm_pymc.sampler.layout import Draws
from dberm_pymc.sampler.mixtures import drawn_places
from dberm_pymc.sampler.moves.leap import LEAPS
from dberm_pymc.sampler.moves.line import EVALUATIONS, SQUARES, USES
from dberm_pymc.sampler.run import Schedule
from dberm_pymc.sampler.target import NONE, Kind, Move, Target

# How often each kind of move is made, at equal effort. A leap's is divided by its number of candidates.
_SHARES = {
    Kind.OWN: 0.25,
    Kind.EFFECT: 0.6,
    Kind.COLUMN: 1.0,
    Kind.SCALE: 1.0,
    Kind.STRETCH: 0.6,
    Kind.REGRESS: 0.6,
    Kind.JUMP: 0.5,
    Kind.LEAP: 1.0,
    Kind.SWAP: 0.5,
}
_OF_MANY_SESSIONS = (Kind.EFFECT, Kind.COLUMN, Kind.SCALE, Kind.STRETCH)

# A lesson multiplies a move's effort by its relative slowness to the first power, and then raises it to the second.
_RESPONSE, _MEMORY = 0.45, 0.8
# The most that one lesson believes of a relative slowness, since a single stay in a rare mode can make it anything.
_MOST_RELATIVE = 5.0
_LEAST_EFFORT = 0.2
# Leaps guard against modes that the draws so far may not show.
_LEAST_LEAP_EFFORT = 0.5

_LEAST_WORTH = 0.2
# A move has its full worth if its squared steps reach this share of the variance that it explores, for each evaluation.
_GOOD_GAIN = 0.1
# And if its sessions' freedom from their data, from 0 to 1, times this reaches 1.
_FREE_ENOUGH = 1.4
# An SD whose logarithm varies by less than this is too well known to fall into a funnel.
_LOOSE_LOG_SD = 0.22
# A leap has its full worth if this share of its proposals is accepted.
_GOOD_ACCEPTANCE, _LEAST_LEAP_WORTH = 0.02, 0.1

# In intervals: what a likelihood evaluation costs beyond its own, and what `regress` costs for each session.
_OVERHEAD, _REGRESS_COST = 80, 25
# And what drawing from a mixture adds to an evaluation.
_MIXTURE_COST = 130
_UNTRIED_EVALUATIONS = 3.0
# A sweep costs as much as this many evaluations of the whole study.
_SWEEP_COST = 160
_MOST_PASSES = 8
# This share of that goes to the jumps, leaps and scalings of whatever is stuck, in proportion to a power of its
# slowness. One session that stays in a mode can so get hundreds of jumps a sweep.
_RESERVE, _CLAIM_POWER = 0.25, 2.0
_CLAIM_MEMORY = 0.7


def move_at(schedule: Schedule, row: int | np.integer) -> tuple[Move, Ints]:
    """One move of a schedule, and its sessions."""
    move = Move(*schedule.moves[row])
    return move, schedule.members[move.first : move.last]


class Effort:
    """Sets how often a schedule uses each move."""

    def __init__(self, target: Target, schedule: Schedule) -> None:
        self.target, self.schedule = target, schedule
        self.moves = Move(*schedule.moves.T)
        self.kind = np.asarray(self.moves.kind)
        self.effort = np.ones(len(schedule.moves))
        self.claims = np.zeros(len(schedule.moves))
        # Each move's first session; any session for a move that has none.
        self.session = schedule.members[np.minimum(self.moves.first, len(schedule.members) - 1)]
        self.sizes = np.diff(target.sessions.offset) + _OVERHEAD

    def allot(self, draws: Draws, slow: Draws, tally: Floats) -> None:
        """Shift effort to the moves that help the slowest things, and keep the cost of a sweep the same."""
        need, worth, costs = self._need(slow), self._worth(draws, tally), self._costs(tally)
        typical = np.exp(np.average(np.log(need), weights=costs * worth * self.effort))
        relative = np.clip(need / typical, 1 / _MOST_RELATIVE, _MOST_RELATIVE)
        least = np.where(self.kind == Kind.LEAP, _LEAST_LEAP_EFFORT, _LEAST_EFFORT)
        self.effort = np.maximum((self.effort * relative**_RESPONSE) ** _MEMORY, least)

        uses = self.effort * worth
        budget = _SWEEP_COST * self.sizes.sum()
        uses *= (1 - _RESERVE) * budget / (costs @ uses)

        claims = self._stuck(slow) ** _CLAIM_POWER * np.cbrt(costs)
        self.claims = _CLAIM_MEMORY * self.claims + claims / claims.sum()
        uses += _RESERVE * budget * self.claims / self.claims.sum() / costs
        passes = self.schedule.passes[0] = min(math.ceil(uses.max()), _MOST_PASSES)
        self.schedule.uses[:] = uses / passes

    def _stuck(self, slow: Draws) -> Floats:
        """The slowness of each SD; and of what each jump or leap moves, beyond that of the means that it leaves."""
        of_means = slow.mu[:, self.target.means.cell]
        stuck = np.where(self.kind == Kind.SCALE, slow.sd[self.moves.p, self.moves.slot], 0.0)
        for row in np.flatnonzero(np.isin(self.kind, (Kind.JUMP, Kind.LEAP))):
            move, members = move_at(self.schedule, row)
            by_parameter = np.median(of_means[:, members], axis=1)
            if move.column == NONE:
                by_parameter = np.maximum(slow.values[:, members].mean(axis=1) - by_parameter, 1.0)
            stuck[row] = by_parameter[drawn_places(self.schedule.mixtures, move.mixture)].max()
            if move.kind == Kind.LEAP:  # Several sets share parameters, but each is for its first.
                stuck[row] = np.sqrt(stuck[row] * by_parameter[move.p])
        return stuck

    def _gain(self, draws: Draws, tally: Floats) -> Floats:
        """Each move's squared steps for one evaluation, over the variance of what it moves."""
        moves, kind = self.moves, self.kind
        own = draws.values.var(axis=0)[moves.p, self.session]
        of_effect = np.minimum(own, np.median(draws.sd, axis=0)[moves.p, moves.slot] ** 2)
        of_mean = draws.mu.var(axis=0)[moves.p, self.target.means.cell[self.session]]
        of_sd = np.log(draws.sd + self.schedule.knee + 1e-300).var(axis=0)[moves.p, moves.slot]
        scales = np.isin(kind, (Kind.SCALE, Kind.STRETCH))
        spread = np.select([kind == Kind.EFFECT, kind == Kind.COLUMN, scales], [of_effect, of_mean, of_sd], own)
        evaluations = np.maximum(tally[:, EVALUATIONS], 0.2 * tally[:, USES] + 1)
        return tally[:, SQUARES] / evaluations / (spread + 1e-300)

    def _worth(self, draws: Draws, tally: Floats) -> Floats:
        """How often each move would be made if everything were equally slow."""
        kind, means = self.kind, self.target.means
        slices = np.asarray(self.moves.redraw) == 0
        needed = ((kind == Kind.OWN) & slices) | np.isin(kind, (Kind.REGRESS, Kind.JUMP, Kind.SWAP))
        # Scaling is the way out of the funnel at a small SD, which the draws so far may never have entered.
        loose = np.log(draws.sd + 1e-300).std(axis=0) > _LOOSE_LOG_SD
        needed |= (kind == Kind.SCALE) & loose[self.moves.p, self.moves.slot]
        worth = np.clip(self._gain(draws, tally) / _GOOD_GAIN, np.where(needed, 1.0, _LEAST_WORTH), 1.0)
        leaps = kind == Kind.LEAP
        accepted = (tally[leaps, SQUARES] + 1) / (LEAPS * tally[leaps, USES] + 1)
        worth[leaps] = np.clip(accepted / _GOOD_ACCEPTANCE, _LEAST_LEAP_WORTH, 1)
        worth[leaps] /= np.asarray(self.moves.candidates)[leaps]

        for row in np.flatnonzero(kind == Kind.COLUMN):
            move, members = move_at(self.schedule, row)
            if means.rank[move.p] > 1:  # The sessions of a column that spans several cells have cheaper moves as well.
                worth[row] /= len(np.unique(means.cell[members]))
            else:
                worth[row] = 1.0

        # Where the data pin the sessions even at a small SD, `regress` does the work of the moves that carry them.
        small = np.take_along_axis(np.quantile(draws.sd, 0.1, axis=0), self.target.spreads.stratum, axis=1)
        freedom = 1 / (1 + self.schedule.sites.precision.T * small**2)
        for row in np.flatnonzero(np.isin(kind, _OF_MANY_SESSIONS) & slices):
            move, members = move_at(self.schedule, row)
            worth[row] *= np.clip(_FREE_ENOUGH * freedom[move.p, members].mean(), _LEAST_WORTH, 1.0)
        return worth * np.array([_SHARES[one] for one in Kind])[kind]

    def _need(self, slow: Draws) -> Floats:
        """For each move, the slowness of the slowest thing that it helps."""
        target, moves, kind = self.target, self.moves, self.kind
        residual_sds = np.take_along_axis(slow.sd, target.spreads.stratum, axis=1)
        effect_sds = slow.sd[:, target.spreads.strata :].max(axis=1, keepdims=True, initial=1.0)
        of_means = slow.mu[:, target.means.cell]
        above = np.maximum(np.maximum(of_means, residual_sds), effect_sds)
        own = np.maximum(slow.values, above)

        need = np.full(len(kind), own.max())
        for row in np.flatnonzero(np.isin(kind, (*_OF_MANY_SESSIONS, Kind.LEAP))):
            move, members = move_at(self.schedule, row)
            of_members = slow.values[move.p, members]
            together = max(of_means[move.p, members].max(), np.median(of_members))
            if move.kind == Kind.LEAP:
                need[row] = together if move.unit == NONE else of_members.max()
            elif not len(target.effects.term):
                need[row] = above[move.p, members].max()
            elif move.kind == Kind.COLUMN:
                need[row] = max(together, 1.0)
            else:
                need[row] = max(together, slow.sd[move.p, move.slot])
        need[kind == Kind.OWN] = own[moves.p, self.session][kind == Kind.OWN]
        need[kind == Kind.JUMP] = slow.values.max(axis=0)[self.session[kind == Kind.JUMP]]
        need[kind == Kind.REGRESS] = above.max(axis=1)[moves.p][kind == Kind.REGRESS]
        return need

    def _costs(self, tally: Floats) -> Floats:
        """That of one use of each move, in intervals."""
        moves = self.moves
        running = np.append(0, np.cumsum(self.sizes[self.schedule.members]))
        untried = np.maximum(_UNTRIED_EVALUATIONS, (1 + LEAPS) * np.asarray(moves.candidates))
        per_use = (tally[:, EVALUATIONS] + untried) / (tally[:, USES] + 1)
        drawing = _MIXTURE_COST * np.isin(self.kind, (Kind.JUMP, Kind.LEAP)) * (moves.last - moves.first)
        costs = per_use * (running[moves.last] - running[moves.first] + drawing)
        costs[self.kind == Kind.REGRESS] = _REGRESS_COST * len(self.sizes)
        return costs


def slowness(draws: Floats) -> Floats:
    """Roughly the autocorrelation time of each quantity in draws of shape (chain, draw, ...), tails included.

    It comes from how much batches differ in their share of draws beneath the 5%, 50% and 95% points.
    """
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
    # A time that nears the batches' length is underestimated.
    return worst / (1 - 0.8 * np.minimum(worst / size, 1))
