"""What the sweep learns from its own draws: slice widths, shears, sites and mixtures."""

from collections.abc import Sequence
from typing import NamedTuple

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
from dberm_pymc.sampler.effort import Effort, move_at, slowness
from dberm_pymc.sampler.layout import Draws, draw_sizes, session_distributions
from dberm_pymc.sampler.leaps import learn_leap
from dberm_pymc.sampler.mixtures import drawn_places, fit_mixture, session_sample
from dberm_pymc.sampler.run import Schedule, pulls
from dberm_pymc.sampler.target import Kind, Move, Target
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
# A jump proposes rare modes more often than they are visited. In a leap, each poor candidate adds noise.
_EVENNESS, _JUMP_EVENNESS = 0.3, 0.5


class Scouted(NamedTuple):
    """Draws that only the mixtures learn from: those of jumps, and of the sets that begin with one of `teaches`."""

    teaches: tuple[int, ...]
    draws: Floats


class Tuner:
    """Adapts the schedule that some chains share to their past draws. Between lessons it stays as it is."""

    def __init__(self, target: Target, schedules: Sequence[Schedule]) -> None:
        self.target, self.schedules, self.schedule = target, schedules, schedules[0]
        self.effort = Effort(target, self.schedule)
        self.unfitted = True
        self.scouted: Sequence[Scouted] = ()

    def add_scouted(self, scouted: Sequence[Scouted]) -> None:
        """Have the next lesson refit every mixture, and all lessons fit them to these draws as well."""
        self.scouted = scouted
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
        self._learn_mixtures(flat, slow)
        self.effort.allot(pooled, slow, tally)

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

    def _learn_mixtures(self, history: Floats, slow: Draws) -> None:
        """Refit those of the slow sessions, and of the leaps that hold one."""
        by_session = slow.values.max(axis=0)
        due = self.unfitted | (by_session > _REFIT * by_session.max())
        self.unfitted = False
        leaps = [move_at(self.schedule, row) for row in np.flatnonzero(self.effort.kind == Kind.LEAP)]
        jumps = self.effort.kind == Kind.JUMP
        of_jumps = set((self.effort.moves.mixture - self.effort.session)[jumps].tolist())
        for first in of_jumps | {move.sessions_mixture for move, _ in leaps}:
            own_leaps = [leap for leap in leaps if leap[0].sessions_mixture == first and due[leap[1]].any()]
            self._learn_set(first, first in of_jumps, history, np.flatnonzero(due), own_leaps)

    def _learn_set(
        self, first: int, for_jumps: bool, history: Floats, sessions: Ints, leaps: list[tuple[Move, Ints]]
    ) -> None:
        """Fit some sessions' mixtures of one set of parameters, and then those of the leaps that draw from them."""
        mixtures = self.schedule.mixtures
        leader = drawn_places(mixtures, first)[0]
        scouted = [draws for teaches, draws in self.scouted if first == 0 or leader in teaches]
        draws = Draws.of(self.target, np.concatenate([*scouted, history]))
        # A session's whole mixture has no components to spare for the scouts.
        apart = [len(own) for own in scouted if first > 0]
        evenness = _JUMP_EVENNESS if for_jumps else _EVENNESS

        def learn_session(s: int) -> None:
            fit_mixture(mixtures, first + s, session_sample(self.target, draws, s), evenness, apart)

        parallel_map(learn_session, sessions.tolist())
        parallel_map(lambda leap: learn_leap(self.target, mixtures, *leap, draws, apart), leaps)
