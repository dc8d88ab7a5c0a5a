"""What the sweep learns from its own draws: shears, mixtures, and where to spend its effort."""

import math
from collections.abc import Sequence

import numpy as np

from dberm_pymc.parameters import (
    ALPHA,
    B0,
    BETA,
    COUNT,
    DELTA,
    GAMMA,
    L0,
    OMEGA,
    SHAPE,
    STRAY,
    TAIL,
    W0,
    C,
    Floats,
    Ints,
)
from dberm_pymc.sampler.layout import Draws, draw_sizes, session_distributions
from dberm_pymc.sampler.leaps import learn_leap
from dberm_pymc.sampler.mixtures import fit_mixture, session_sample
from dberm_pymc.sampler.moves.leap import LEAPS
from dberm_pymc.sampler.moves.line import EVALUATIONS, SQUARES, USES
from dberm_pymc.sampler.run import Schedule, pulls
from dberm_pymc.sampler.target import NONE, Kind, Move, Target
from dberm_pymc.sampler.transport import fit_sites
from dberm_pymc.threads import parallel_map

# A parameter shears those after it, so the ones that the data pin down best come last.
_ORDER = (STRAY, TAIL, C, GAMMA, ALPHA, OMEGA, BETA, SHAPE, DELTA, L0, W0, B0)
# All the sessions share their tail, so slopes that are slight in each add up.
_ALWAYS_SHEARED = {TAIL: (OMEGA, L0, W0, B0)}
_LEAST_CORRELATION = 0.2
_MOST_DRAWS = 2000
# Beneath this share of its median, an SD is moved on its own scale rather than its logarithm's.
_KNEE = 0.7
# Mixtures are refitted for the sessions that are at least this share as slow as the slowest.
_REFIT = 0.3
# A lesson multiplies a move's effort by its relative slowness to the first power, and then raises it to the second.
_RESPONSE, _MEMORY = 0.45, 0.8
# The most that one lesson believes of a relative slowness, since a single stay can make it anything.
_MOST_RELATIVE = 5.0
# Leaps guard against modes that the draws so far may not show.
_LEAST_EFFORT, _LEAST_LEAP_EFFORT = 0.2, 0.5
_LEAST_WORTH, _GOOD_GAIN, _FREE_ENOUGH = 0.2, 0.1, 1.4
# How often each kind of move is made, at equal effort. A leap's is divided by its number of candidates.
_SHARES = {
    Kind.OWN: 0.25,
    Kind.EFFECT: 0.6,
    Kind.COLUMN: 1.0,
    Kind.SCALE: 1.0,
    Kind.STRETCH: 0.6,
    Kind.REGRESS: 0.6,
    Kind.JUMP: 0.6,
    Kind.LEAP: 1.2,
    Kind.SWAP: 0.5,
}
# In intervals: what a likelihood evaluation costs beyond its own, and what `regress` costs for each session.
_OVERHEAD, _REGRESS_COST = 80, 25
_UNTRIED_EVALUATIONS, _MIXTURE_COST = 3.0, 1.8
# A sweep costs as much as this many evaluations of the whole study.
_SWEEP_COST, _MOST_PASSES = 160, 8

_OF_MANY_SESSIONS = (Kind.EFFECT, Kind.COLUMN, Kind.SCALE, Kind.STRETCH)


class Tuner:
    """Adapts the schedule that some chains share to their past draws. Between lessons it stays as it is."""

    def __init__(self, target: Target, schedules: Sequence[Schedule]) -> None:
        self.target, self.schedules, self.schedule = target, schedules, schedules[0]
        self.moves = Move(*self.schedule.moves.T)
        self.effort = np.ones(len(self.schedule.moves))
        self.unfitted = True
        # Draws that only the mixtures learn from.
        self.scouted = np.empty((0, COUNT, sum(draw_sizes(target))))
        # Each move's first session; any session for a move that has none.
        self.session = self.schedule.members[np.minimum(self.moves.first, len(self.schedule.members) - 1)]

    def add_scouted(self, draws: Floats) -> None:
        """Have the next lesson refit every mixture, and all lessons fit them to these draws as well."""
        self.scouted = draws
        self.unfitted = True

    def learn(self, recent: Floats, history: Floats) -> None:
        """`recent` holds the draws since the last lesson, and `history` more of them; both (chain, draw, ...)."""
        target, schedule = self.target, self.schedule
        count = min(history.shape[1], _MOST_DRAWS // len(history))
        spaced = history[:, np.linspace(0, history.shape[1] - 1, count).astype(int)]
        flat = spaced.reshape(-1, *spaced.shape[2:])
        pooled = Draws.of(target, flat)
        slow = self._slowness(recent)
        tally = np.sum([own.tally for own in self.schedules], axis=0)

        self._pool_widths()
        schedule.knee[:] = _KNEE * np.median(pooled.sd, axis=0)
        self._learn_shears(pooled)
        self._learn_sites(pooled)
        self._learn_mixtures(Draws.of(target, np.concatenate([self.scouted, flat])), slow)
        self._allot(self._need(slow), self._worth(pooled, tally), self._costs(tally))

    def _pool_widths(self) -> None:
        """Too wide a slice costs an evaluation or two, and too narrow a slow walk. In a mean, the wide count most."""
        pooled = np.mean([own.width for own in self.schedules], axis=0)
        for own in self.schedules:
            own.width[:] = pooled

    def _slowness(self, recent: Floats) -> Draws:
        free, reported = self.target.sessions.indices, sum(draw_sizes(self.target)[:-1])
        slow = np.ones((recent.shape[2], reported))
        slow[free] = slowness(recent[:, :, free, :reported])
        return Draws.of(self.target, slow)

    def _learn_shears(self, draws: Draws) -> None:
        """Regress each session's later log values on the pulls of the earlier ones, one after another."""
        shears = self.schedule.shears
        free = [p for p in _ORDER if self.target.sessions.free[p]]
        values = np.array(draws.values[::2], order="C")
        unexplained = values[:, free] - values[:, free].mean(axis=0)
        features = pulls(shears, values)[:, free]
        features -= features.mean(axis=0)

        shears.variance[:, :COUNT] = values.var(axis=0).T + 1e-12
        shears.slopes[:] = 0
        for i, p in enumerate(free[:-1]):
            moved, later = features[:, i], slice(i + 1, None)
            size = np.einsum("ds,ds->s", moved, moved) + 1e-9
            slopes = np.einsum("ds,dqs->qs", moved, unexplained[:, later]) / size
            variation = np.einsum("dqs,dqs->qs", unexplained[:, later], unexplained[:, later]) + 1e-300
            correlated = slopes**2 * size / variation > _LEAST_CORRELATION**2
            correlated[np.isin(free[later], _ALWAYS_SHEARED.get(p, ()))] = True
            shears.slopes[:, p, free[later]] = np.where(correlated, slopes, 0).T
            unexplained[:, later] -= moved[:, None] * slopes
            features[:, later] -= moved[:, None] * (np.einsum("ds,dqs->qs", moved, features[:, later]) / size)
        shears.used[:] = shears.slopes.any(axis=2)

    def _learn_sites(self, draws: Draws) -> None:
        free = self.target.sessions.indices
        few = Draws(*(part[::3] for part in draws))
        means, sds = session_distributions(self.target, few)
        fitted = fit_sites(few.values[:, free], means[:, free], sds[:, free])
        for kept, new in zip(self.schedule.sites, fitted, strict=True):
            kept[:, free] = new.T

    def _learn_mixtures(self, draws: Draws, slow: Draws) -> None:
        """Refit those of the slow sessions, and of the leaps that hold one."""
        mixtures, by_session = self.schedule.mixtures, slow.values.max(axis=0)
        due = self.unfitted | (by_session > _REFIT * by_session.max())
        self.unfitted = False
        leaps = [self._move(row) for row in np.flatnonzero(np.asarray(self.moves.kind) == Kind.LEAP)]
        firsts = {0} | {move.sessions_mixture for move, _ in leaps}

        def learn_session(s: int) -> None:
            sample = session_sample(self.target, draws, s)
            for first in firsts:
                fit_mixture(mixtures, first + s, sample)

        parallel_map(learn_session, np.flatnonzero(due).tolist())
        due_leaps = [(move, members) for move, members in leaps if due[members].any()]
        parallel_map(lambda leap: learn_leap(self.target, mixtures, *leap, draws), due_leaps)

    def _move(self, row: int | np.integer) -> tuple[Move, Ints]:
        move = Move(*self.schedule.moves[row])
        return move, self.schedule.members[move.first : move.last]

    def _worth(self, draws: Draws, tally: Floats) -> Floats:
        """From 0.1 to 1: less for a move whose steps are small beside the spread of what it moves."""
        moves, kind = self.moves, np.asarray(self.moves.kind)
        own = draws.values.var(axis=0)[moves.p, self.session]
        of_effect = np.minimum(own, np.median(draws.sd, axis=0)[moves.p, moves.slot] ** 2)
        of_mean = draws.mu.var(axis=0)[moves.p, self.target.means.cell[self.session]]
        of_sd = np.log(draws.sd + self.schedule.knee + 1e-300).var(axis=0)[moves.p, moves.slot]
        scales = np.isin(kind, (Kind.SCALE, Kind.STRETCH))
        spread = np.select([kind == Kind.EFFECT, kind == Kind.COLUMN, scales], [of_effect, of_mean, of_sd], own)
        evaluations = np.maximum(tally[:, EVALUATIONS], 0.2 * tally[:, USES] + 1)
        gain = tally[:, SQUARES] / evaluations / (spread + 1e-300)

        # Where the data pin the sessions even at a small SD, `regress` does the work of the moves that carry them.
        small = np.take_along_axis(np.quantile(draws.sd, 0.1, axis=0), self.target.spreads.stratum, axis=1)
        freedom = 1 / (1 + self.schedule.sites.precision.T * small**2)
        gibbs = (kind == Kind.OWN) & (np.asarray(moves.redraw) == 0)
        # Scaling is the way out of the funnel at a small SD, which the draws so far may never have entered.
        needed = gibbs | np.isin(kind, (Kind.REGRESS, Kind.JUMP, Kind.SWAP, Kind.SCALE))
        worth = np.clip(gain / _GOOD_GAIN, np.where(needed, 1.0, _LEAST_WORTH), 1.0)
        worth[kind == Kind.LEAP] = 1 / np.asarray(moves.candidates)[kind == Kind.LEAP]
        # The sessions of a column that spans several cells have cheaper moves as well.
        for row in np.flatnonzero(kind == Kind.COLUMN):
            move, members = self._move(row)
            if self.target.means.rank[move.p] > 1:
                worth[row] /= len(np.unique(self.target.means.cell[members]))
            else:
                worth[row] = 1.0
        for row in np.flatnonzero(np.isin(kind, _OF_MANY_SESSIONS) & (np.asarray(moves.redraw) == 0)):
            move, members = self._move(row)
            worth[row] *= np.clip(_FREE_ENOUGH * freedom[move.p, members].mean(), _LEAST_WORTH, 1.0)
        return worth * np.array([_SHARES[kind] for kind in Kind])[kind]

    def _need(self, slow: Draws) -> Floats:
        """For each move, the slowness of the slowest thing that it helps."""
        target, moves, kind = self.target, self.moves, np.asarray(self.moves.kind)
        residual_sds = np.take_along_axis(slow.sd, target.spreads.stratum, axis=1)
        effect_sds = slow.sd[:, target.spreads.strata :].max(axis=1, keepdims=True, initial=1.0)
        of_means = slow.mu[:, target.means.cell]
        above = np.maximum(np.maximum(of_means, residual_sds), effect_sds)
        own = np.maximum(slow.values, above)

        need = np.full(len(kind), own.max())
        for row in np.flatnonzero(np.isin(kind, (*_OF_MANY_SESSIONS, Kind.LEAP))):
            move, members = self._move(row)
            if move.kind == Kind.LEAP and move.unit == NONE:
                need[row] = max(of_means[move.p, members].max(), np.median(slow.values[move.p, members]))
            elif move.kind == Kind.LEAP:
                need[row] = slow.values[move.p, members].max()
            elif not len(target.effects.term):
                need[row] = above[move.p, members].max()
            else:  # A move of several sessions then leaves their residuals alone, and so cannot help that SD.
                sd = 1.0 if move.kind == Kind.COLUMN else slow.sd[move.p, move.slot]
                need[row] = max(sd, of_means[move.p, members].max(), np.median(slow.values[move.p, members]))
        need[kind == Kind.OWN] = own[moves.p, self.session][kind == Kind.OWN]
        need[kind == Kind.JUMP] = slow.values.max(axis=0)
        need[kind == Kind.REGRESS] = above.max(axis=1)[moves.p][kind == Kind.REGRESS]
        return need

    def _costs(self, tally: Floats) -> Floats:
        """That of one use of each move, in intervals."""
        moves = self.moves
        sizes = np.diff(self.target.sessions.offset) + _OVERHEAD
        running = np.append(0, np.cumsum(sizes[self.schedule.members]))
        untried = np.maximum(_UNTRIED_EVALUATIONS, (1 + LEAPS) * np.asarray(moves.candidates))
        per_use = np.where(tally[:, USES] > 0, tally[:, EVALUATIONS] / np.maximum(tally[:, USES], 1), untried)
        costs = per_use * (running[moves.last] - running[moves.first])
        costs[np.isin(moves.kind, (Kind.JUMP, Kind.LEAP))] *= _MIXTURE_COST
        costs[np.asarray(moves.kind) == Kind.REGRESS] = _REGRESS_COST * len(sizes)
        return costs

    def _allot(self, need: Floats, worth: Floats, costs: Floats) -> None:
        """Shift effort to the moves that help the slowest things, and keep the cost of a sweep the same."""
        typical = np.exp(np.average(np.log(need), weights=costs * worth * self.effort))
        relative = np.clip(need / typical, 1 / _MOST_RELATIVE, _MOST_RELATIVE)
        least = np.where(np.asarray(self.moves.kind) == Kind.LEAP, _LEAST_LEAP_EFFORT, _LEAST_EFFORT)
        self.effort = np.maximum((self.effort * relative**_RESPONSE) ** _MEMORY, least)
        uses = self.effort * worth
        uses *= _SWEEP_COST * (np.diff(self.target.sessions.offset) + _OVERHEAD).sum() / (costs @ uses)
        self.schedule.passes[0] = passes = min(math.ceil(uses.max()), _MOST_PASSES)
        self.schedule.chance[:] = np.minimum(uses / passes, 1.0)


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
