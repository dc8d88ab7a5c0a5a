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
from dberm_pymc.bayes.sweep.tuning import learn_chances, learn_shears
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
        out = np.empty((draws, COUNT, len(self.state.x) + self.state.mu.shape[1] + self.state.sd.shape[1]))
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


def learn(chains: Sequence[Chain], stage: int, draws: Floats) -> None:
    """Adapt the shared schedule to the draws, of shape (chain, draw, ...), of one stage of warm-up."""
    target, schedule = chains[0].target, chains[0].schedule
    pooled = draws.reshape(-1, *draws.shape[2:])
    if stage == len(STAGES) - 2:
        learn_chances(target, schedule, pooled, sum(chain.schedule.tally for chain in chains))
    if 0 < stage < len(STAGES) - 1:
        learn_shears(target, schedule, pooled)
    for chain in chains:
        chain.schedule.tally[:] = 0


def warm_up(chains: Sequence[Chain], done: Callable[[int], None] | None = None) -> None:
    """Tune the chains. Afterwards their moves stay as they are."""
    for stage, (sweeps, gain) in enumerate(STAGES):
        learn(chains, stage, advance_all(chains, sweeps, gain=gain, done=done))
