"""Drive the sweep, round after round, until everything reported has converged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior
from dberm_pymc.parameters import Floats
from dberm_pymc.progress import progress_bar
from dberm_pymc.sampler.chain import STAGES, Chain, advance_all, start_chains, tuner_of
from dberm_pymc.sampler.convergence import Key, diagnose, reported, shortfall
from dberm_pymc.sampler.layout import Draws, name_draws
from dberm_pymc.sampler.tuning import slowness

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

    def __init__(self, problem: Problem, chains: list[Chain], bar: tqdm) -> None:
        self.problem, self.chains, self.tuner, self.bar = problem, chains, tuner_of(chains), bar
        self.sweeps, self.thin = 0, 1
        stages = []
        for count, gain in STAGES:
            stages.append(self.advance(count, gain))
            if len(stages) > 1:
                self.tuner.learn(stages[-1], np.concatenate(stages[1:], axis=1))
        self.kept = stages[-1][:, :0]

    def advance(self, draws: int, gain: float = 0.0) -> Floats:
        self.sweeps += draws * self.thin
        return advance_all(self.chains, draws, self.thin, gain, self.bar.update)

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
    with progress_bar("Sampling until the chains agree", "sweeps", visible=progress) as bar:
        run = _Run(problem, start_chains(problem, np.random.default_rng(seed).spawn(CHAINS)), bar)
        sweeps, suspects = _FIRST_ROUND, np.empty(0, dtype=np.int64)
        while True:
            recent = run.extend(min(sweeps, max_sweeps - run.sweeps))
            posterior = run.posterior()
            keys, draws = reported(problem, posterior)
            short, suspects, diagnostics = _assess(keys, draws, suspects, run.sweeps >= max_sweeps)
            if diagnostics is not None:
                return Sampled(posterior, diagnostics, run.sweeps, run.thin)
            bar.set_postfix_str(f"about {1 / short:.0%} of the way", refresh=False)
            run.tuner.learn(recent, run.kept)
            sweeps = int(run.kept.shape[1] * run.thin * np.clip(0.7 * short - 0.5, *_GROWTH))


def _assess(
    keys: list[Key], draws: Floats, suspects: np.ndarray, last: bool
) -> tuple[float, np.ndarray, pd.DataFrame | None]:
    """The worst shortfall, the quantities to watch, and the full diagnostics if the run is over.

    Diagnosing everything can cost as much as a round of sampling, so the likeliest failures go first.
    """
    order = pd.unique(np.append(suspects, np.argsort(-slowness(draws.transpose(1, 2, 0)))))
    tables = []
    for chosen in filter(len, np.split(order, [2 * _SUSPECTS, 4 * _SUSPECTS])):
        tables.append(diagnose([keys[index] for index in chosen], draws[chosen]).set_index(chosen))
        short = shortfall(tables[-1])
        if short.max() > 1 and not last:
            return float(short.max()), short.nlargest(_SUSPECTS).index.to_numpy(), None
    return 1.0, suspects, pd.concat(tables).sort_index().reset_index(drop=True)
