"""A chain of the sweep, for Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import numpy as np

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.starts import starting_centres
from dberm_pymc.parameters import COUNT, Floats
from dberm_pymc.sampler.layout import draw_sizes, empty_trial, make_target
from dberm_pymc.sampler.moves.leap import LeapWork
from dberm_pymc.sampler.moves.regress import regress_work
from dberm_pymc.sampler.proposals import proposal_work
from dberm_pymc.sampler.run import Schedule, Work, sweep
from dberm_pymc.sampler.schedule import make_schedule
from dberm_pymc.sampler.start import starting_state
from dberm_pymc.sampler.target import PADDED, State, Target
from dberm_pymc.sampler.tuning import Tuner
from dberm_pymc.threads import parallel_map

# The sweeps in each stage of warm-up, and how fast slice widths adapt during it. The first is never learned from.
STAGES = ((30, 0.3), (48, 0.15), (64, 0.1))

# Intervals times sweeps between two looks at the progress bar and at Ctrl-C: about half a second a chain.
_BLOCK_WORK = 1_000_000
_SESSION_WORK = 100


@dataclass(frozen=True, eq=False)
class Chain:
    """Everything that one chain needs to go on from where it stopped."""

    target: Target
    state: State
    schedule: Schedule
    rng: np.random.Generator

    def advance(self, draws: int, thin: int = 1, gain: float = 0.0) -> Floats:
        """Sweep, and return draws that `Draws.of` splits."""
        out = np.zeros((draws, COUNT, sum(draw_sizes(self.target))))
        leap_work = LeapWork(empty_trial(self.target), *np.zeros((3, PADDED)))
        work = Work(empty_trial(self.target), proposal_work(), regress_work(self.target), leap_work)
        sweep(self.target, self.state, self.schedule, work, self.rng, gain, thin, out)
        return out


def start_chains(problem: Problem, rngs: Sequence[np.random.Generator]) -> list[Chain]:
    """One chain for each generator, from dispersed points. They share all their tuning but the slice widths."""
    target = make_target(problem)
    shared = make_schedule(problem, target)
    # Chains that all began at one optimum could not reveal another.
    kinds = [starting_centres(problem, polished) for polished in (True, False)[: len(rngs)]]
    chains = []
    for rng, centres in zip(rngs, cycle(kinds)):
        schedule = shared._replace(width=shared.width.copy(), tally=shared.tally.copy())
        chains.append(Chain(target, starting_state(problem, target, centres, rng), schedule, rng))
    return chains


def tuner_of(chains: Sequence[Chain]) -> Tuner:
    """The tuner of the schedule that these chains share."""
    return Tuner(chains[0].target, [chain.schedule for chain in chains])


def work_of_sweep(target: Target) -> int:
    """The size of a study in intervals, with each session's overhead."""
    return int(target.sessions.table.shape[1] + _SESSION_WORK * len(target.sessions.offset))


def advance_all(chains: Sequence[Chain], draws: int, thin: int, gain: float, done: Callable[[int], object]) -> Floats:
    """Advance the chains on all cores, in blocks whose length does not change the result."""
    block = max(1, _BLOCK_WORK // (thin * work_of_sweep(chains[0].target)))
    parts = []
    for first in range(0, draws, block):
        count = min(block, draws - first)
        parts.append(parallel_map(partial(Chain.advance, draws=count, thin=thin, gain=gain), chains))
        done(count * thin)
    return np.concatenate(parts, axis=1)
