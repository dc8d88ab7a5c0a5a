"""Drive the sweep, round after round, until everything reported has converged."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from dberm_pymc.bayes.convergence import Key, diagnose, reported, shortfall
from dberm_pymc.bayes.posterior import Posterior, name_draws
from dberm_pymc.bayes.problem import Problem
from dberm_pymc.bayes.sweep.chain import STAGES, Chain, Tuner, advance_all, start_chains
from dberm_pymc.bayes.sweep.target import Draws
from dberm_pymc.bayes.sweep.tuning import slowness
from dberm_pymc.parameters import Floats

CHAINS = 4
MAX_SWEEPS = 50_000

_FIRST_ROUND = 256
# Draws kept for each chain; beyond it, every second one is dropped.
_MOST_KEPT = 1500
# As a run grows, this share of its start is discarded as further warm-up.
_BURN = 0.15
# A round adds between these shares of the run so far. Short rounds overshoot less, and teach the tuner more often.
_GROWTH = (0.25, 0.4)
_SUSPECTS = 8


@dataclass(frozen=True, eq=False)
class Sampled:
    """The outcome of a run."""

    posterior: Posterior
    diagnostics: pd.DataFrame
    sweeps: int
    thin: int


class _Run:
    """The chains and the draws kept so far."""

    def __init__(self, problem: Problem, chains: list[Chain], show: Callable[[int, int], None]) -> None:
        self.problem, self.chains, self.tuner, self.show = problem, chains, Tuner(chains), show
        self.sweeps, self.thin = 0, 1
        stages = []
        for count, gain in STAGES:
            stages.append(self.advance(count, gain))
            if len(stages) > 1:
                self.tuner.learn(stages[-1], np.concatenate(stages[1:], axis=1))
        self.kept = stages[-1][:, :0]

    def advance(self, draws: int, gain: float = 0.0) -> Floats:
        goal = self.sweeps + draws * self.thin

        def done(sweeps: int) -> None:
            self.sweeps += sweeps
            self.show(self.sweeps, goal)

        return advance_all(self.chains, draws, self.thin, gain, done)

    def extend(self, sweeps: int) -> Floats:
        """Run on, and return the new draws."""
        while self.kept.shape[1] + sweeps // self.thin > _MOST_KEPT:
            self.kept, self.thin = self.kept[:, ::-2][:, ::-1], 2 * self.thin
        recent = self.advance(max(-(-sweeps // self.thin), 16))
        most = int((1 - _BURN) * self.sweeps / self.thin)
        self.kept = np.concatenate([self.kept, recent], axis=1)[:, -most:]
        return recent

    def posterior(self) -> Posterior:
        target = self.chains[0].target
        return name_draws(self.problem, target, Draws.of(target, self.kept))


def sample(problem: Problem, seed: int, *, max_sweeps: int = MAX_SWEEPS, progress: bool = False) -> Sampled:
    """Run four chains from dispersed starts until they converge or have made `max_sweeps` sweeps each."""
    with _progress_bar(progress) as show:
        run = _Run(problem, start_chains(problem, np.random.default_rng(seed).spawn(CHAINS)), show)
        sweeps, suspects = _FIRST_ROUND, np.empty(0, dtype=np.int64)
        while True:
            recent = run.extend(min(sweeps, max_sweeps - run.sweeps))
            posterior = run.posterior()
            keys, draws = reported(problem, posterior)
            short, suspects, diagnostics = _assess(keys, draws, suspects, run.sweeps >= max_sweeps)
            if diagnostics is not None:
                return Sampled(posterior, diagnostics, run.sweeps, run.thin)
            run.tuner.learn(recent, run.kept)
            sweeps = int(run.kept.shape[1] * run.thin * np.clip(0.7 * short - 0.5, *_GROWTH))


def _assess(
    keys: list[Key], draws: Floats, suspects: np.ndarray, last: bool
) -> tuple[float, np.ndarray, pd.DataFrame | None]:
    """The worst shortfall, the quantities to watch, and the full diagnostics if the run is over.

    Diagnosing everything can cost as much as a round of sampling, so the likeliest failures go first.
    """
    slowest = np.argsort(-slowness(draws.transpose(1, 2, 0)))
    for chosen in (np.union1d(suspects, slowest[:_SUSPECTS]), slowest[_SUSPECTS : 4 * _SUSPECTS], slowest):
        if last and chosen is not slowest:
            continue
        chosen = np.sort(chosen)
        if len(chosen):
            table = diagnose([keys[index] for index in chosen], draws[chosen])
            short = shortfall(table).to_numpy()
            if short.max() > 1 and not last:
                return float(short.max()), chosen[np.argsort(-short)[:_SUSPECTS]], None
    return 1.0, suspects, table


@contextmanager
def _progress_bar(visible: bool) -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    columns = TextColumn("Sampling"), BarColumn(), MofNCompleteColumn(), TextColumn("sweeps"), TimeElapsedColumn()
    hidden = not (visible and console.is_terminal)
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("")
        yield lambda done, goal: bar.update(task, completed=done, total=goal)
