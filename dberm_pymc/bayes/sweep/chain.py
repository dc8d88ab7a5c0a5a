"""A chain of the sweep, and the warm-up that several share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dberm_pymc.bayes.problem import Problem
from dberm_pymc.bayes.sweep.moves import Schedule
from dberm_pymc.bayes.sweep.run import sweep
from dberm_pymc.bayes.sweep.schedule import make_schedule
from dberm_pymc.bayes.sweep.start import starting_state
from dberm_pymc.bayes.sweep.target import State, Target, make_target
from dberm_pymc.bayes.sweep.tuning import Draws, allot, learn_mixtures, learn_shears, need, slowness, worth
from dberm_pymc.bayes.sweep import tuning
from dberm_pymc.parameters import COUNT, Floats
from dberm_pymc.threads import parallel_map

# The sweeps in each stage of warm-up, and how fast slice widths adapt during it.
STAGES = ((40, 0.3), (50, 0.2), (70, 0.1), (30, 0.05))
WARM_UP = sum(sweeps for sweeps, _ in STAGES)

# Intervals times sweeps between two looks at the progress bar and at Ctrl-C: about a fifth of a second.
_BLOCK_WORK = 3_000_000


@dataclass(frozen=True, eq=False)
class Chain:
    """Everything that one chain needs to go on from where it stopped."""

    target: Target
    state: State
    schedule: Schedule
    rng: np.random.Generator

    def advance(self, draws: int, thin: int = 1, gain: float = 0.0) -> Floats:
        """Sweep, and return draws of the shape (draw, parameter, sessions + cells + SDs)."""
        out = np.empty((draws, COUNT, 2 * len(self.state.x) + self.state.mu.shape[1] + self.state.sd.shape[1]))
        sweep(self.target, self.state, self.schedule, self.rng, gain, thin, out)
        return out


def start_chains(problem: Problem, rngs: Sequence[np.random.Generator]) -> list[Chain]:
    """One chain for each generator, from dispersed points. They share their shears and chances."""
    target = make_target(problem)
    shared = make_schedule(target)
    return [
        Chain(
            target,
            starting_state(problem, target, rng),
            shared._replace(width=shared.width.copy(), tally=shared.tally.copy()),
            rng,
        )
        for rng in rngs
    ]


def advance_all(
    chains: Sequence[Chain], draws: int, thin: int = 1, gain: float = 0.0, done: Callable[[int], None] | None = None
) -> Floats:
    """Advance the chains on all cores, in blocks whose length does not change the result."""
    target = chains[0].target
    block = max(1, _BLOCK_WORK // (thin * (target.table.shape[1] + 100 * len(target.cell))))
    parts = []
    for first in range(0, draws, block):
        count = min(block, draws - first)
        parts.append(parallel_map(lambda chain, count=count: chain.advance(count, thin, gain), chains))  # type: ignore[misc]
        if done:
            done(count * thin)
    return np.concatenate(parts, axis=1)


class Tuner:
    """Adapts the schedule that a set of chains share, to their own past draws."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self.chains, self.target, self.schedule = chains, chains[0].target, chains[0].schedule
        self.effort = np.ones(len(self.schedule.moves))

    def learn(self, recent: Floats, history: Floats) -> None:
        """`recent` are the draws since the last lesson, and `history` all that are past warm-up's first stage."""
        target, schedule = self.target, self.schedule
        pooled = Draws.of(target, history.reshape(-1, *history.shape[2:]))
        slow, tally = Draws.of(target, slowness(recent)), sum(chain.schedule.tally for chain in self.chains)
        by_session, unfitted = slow.x.max(axis=0), ~schedule.mixtures.weight.any(axis=1)
        learn_shears(target, schedule, pooled)
        learn_mixtures(target, schedule, pooled, np.flatnonzero(unfitted | (by_session > REFIT * by_session.max())))
        self.effort *= need(target, schedule, slow) ** tuning.POWER
        self.effort = (self.effort / self.effort.max()).clip(tuning._LEAST_EFFORT)
        allot(target, schedule, self.effort, worth(target, schedule, pooled, tally), tally)
REFIT = 0.3
