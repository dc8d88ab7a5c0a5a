"""A chain of the sweep, and the warm-up that several share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dberm_pymc.bayes.problem import Problem
from dberm_pymc.bayes.sweep.moves import Schedule
from dberm_pymc.bayes.sweep.run import sweep
from dberm_pymc.bayes.sweep.schedule import make_schedule
from dberm_pymc.bayes.sweep.start import starting_centres, starting_state
from dberm_pymc.bayes.sweep.target import Draws, State, Target, draw_sizes, make_target
from dberm_pymc.bayes.sweep.tuning import allot, learn_mixtures, learn_shears, need, slowness, worth
from dberm_pymc.parameters import COUNT, Floats
from dberm_pymc.threads import parallel_map

# The sweeps in each stage of warm-up, and how fast slice widths adapt during it. The first is never learned from.
STAGES = ((30, 0.3), (48, 0.15), (64, 0.1))

_MOST_DRAWS = 1500
# Beneath this share of its median, an SD is moved on its own scale rather than its logarithm's.
_KNEE = 0.7
# Mixtures are refitted for the sessions that are at least this share as slow as the slowest.
_REFIT = 0.3
# A move's effort is multiplied by its slowness to this power, and never falls below the floor.
_RESPONSE, _LEAST_EFFORT = 0.7, 0.025

# Intervals times sweeps between two looks at the progress bar and at Ctrl-C: about a fifth of a second.
_BLOCK_WORK = 6_000_000


@dataclass(frozen=True, eq=False)
class Chain:
    """Everything that one chain needs to go on from where it stopped."""

    target: Target
    state: State
    schedule: Schedule
    rng: np.random.Generator

    def advance(self, draws: int, thin: int = 1, gain: float = 0.0) -> Floats:
        """Sweep, and return draws that `Draws.of` splits."""
        out = np.empty((draws, COUNT, sum(draw_sizes(self.target))))
        sweep(self.target, self.state, self.schedule, self.rng, gain, thin, out)
        return out


def start_chains(problem: Problem, rngs: Sequence[np.random.Generator]) -> list[Chain]:
    """One chain for each generator, from dispersed points. They share their shears and chances."""
    target = make_target(problem)
    shared, centres = make_schedule(target), starting_centres(problem)
    return [
        Chain(
            target,
            starting_state(problem, target, *centres, rng),
            shared._replace(width=shared.width.copy(), tally=shared.tally.copy()),
            rng,
        )
        for rng in rngs
    ]


def advance_all(chains: Sequence[Chain], draws: int, thin: int, gain: float, done: Callable[[int], object]) -> Floats:
    """Advance the chains on all cores, in blocks whose length does not change the result."""
    target = chains[0].target
    block = max(1, _BLOCK_WORK // (thin * (target.table.shape[1] + 100 * len(target.cell))))
    parts = []
    for first in range(0, draws, block):
        count = min(block, draws - first)
        parts.append(parallel_map(partial(Chain.advance, draws=count, thin=thin, gain=gain), chains))
        done(count * thin)
    return np.concatenate(parts, axis=1)


class Tuner:
    """Adapts the schedule that some chains share to their past draws. Between lessons it stays as it is."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self.chains, self.target, self.schedule = chains, chains[0].target, chains[0].schedule
        self.effort = np.ones(len(self.schedule.moves))

    def learn(self, recent: Floats, history: Floats) -> None:
        """`recent` holds the draws since the last lesson, and `history` more of them; both (chain, draw, ...)."""
        target, schedule = self.target, self.schedule
        spaced = history[:, :: -(-len(history) * history.shape[1] // _MOST_DRAWS)]
        pooled = Draws.of(target, spaced.reshape(-1, *spaced.shape[2:]))
        slow = Draws.of(target, slowness(recent[..., : sum(draw_sizes(target)[:-1])]))
        tally = np.sum([chain.schedule.tally for chain in self.chains], axis=0)
        by_session, unfitted = slow.x.max(axis=0), ~schedule.mixtures.weight.any(axis=1)
        schedule.knee[:] = _KNEE * np.median(pooled.sd, axis=0)
        learn_shears(target, schedule, pooled)
        learn_mixtures(target, schedule, pooled, np.flatnonzero(unfitted | (by_session > _REFIT * by_session.max())))
        self.effort *= need(target, schedule, slow) ** _RESPONSE
        self.effort = (self.effort / self.effort.max()).clip(_LEAST_EFFORT)
        allot(target, schedule, self.effort, worth(target, schedule, pooled, tally), tally)
