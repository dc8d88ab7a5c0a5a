"""Drive four chains until everything reported has converged.

The moves are tuned in rounds, until the run has a fair idea of how many sweeps it needs. Then the tuning is frozen,
the draws so far are set aside, and only fresh ones are judged and kept. If those show that the idea was far off, as
when a chain finds a new mode, the moves learn from them too, and a new frozen run follows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior
from dberm_pymc.parameters import Floats
from dberm_pymc.progress import progress_bar
from dberm_pymc.sampler.chain import STAGES, Chain, advance_all, start_chains, tuner_of, work_of_sweep
from dberm_pymc.sampler.convergence import LEVEL, Key, diagnose, reported, shortfall, too_close_to_call
from dberm_pymc.sampler.effort import slowness
from dberm_pymc.sampler.kept import USUALLY_KEPT, Kept, shortened
from dberm_pymc.sampler.layout import Draws, name_draws
from dberm_pymc.sampler.scouts import scout
from dberm_pymc.sampler.start import rescue
from dberm_pymc.threads import parallel_map

CHAINS = 4
MAX_SWEEPS = 100_000

_FEWEST_DRAWS = 16
# A round of tuning has so many sweeps, plus these shares of this spell of tuning and of the run before it.
_SHORTEST_ROUND, _SHARE_OF_SPELL, _SHARE_OF_EARLIER = 160, 0.4, 0.1
_JUDGED_IN_TUNING = 500
# To settle a verdict, a fit may keep this many draws a chain, as long as they hold no more individual values than this.
_MOST_KEPT, _MOST_VALUES = 8000, 3_200_000
# The first draws of tuning are far from the posterior, so this share of the run is forgotten, up to so many sweeps.
_BURN, _MOST_BURNT = 0.2, 400
# A round adds between these shares to a frozen run. Short rounds overshoot less.
_GROWTH = (0.15, 0.5)
# Tuning ends once it has lasted this share of the sweeps that seem needed, or of those allowed.
_TUNING_SHARE, _MOST_TUNING = 0.25, 0.4
# Or this many times their root, for later lessons teach ever less.
_TUNING_ROOTS = 14
# A frozen run is planned to last at most this many times the run before it.
_LONGEST_PLAN = 6
# A frozen run is first judged at this share of its planned length.
_FIRST_LOOK = 0.4
# But not before it has done this many intervals times sweeps, about three seconds of one core, or has all the draws
# that are kept. With only the fewest that converge, a measure's clear ratio can be too close to call.
_CHEAP_WORK = 3_000_000
# A frozen run is given up if it still lacks this many times its planned length, and more than all the sweeps so far.
_FAR_OFF = 2.5
# To settle a verdict, a converged run may go on to this many times its length, or to so many sweeps.
_FOR_VERDICTS, _SWEEPS_FOR_VERDICTS = 2.5, 3000
# But by no more than this many intervals times sweeps, about half a minute of one core. Among a large study's many
# comparisons, some limit always lies near 1.
_MOST_WORK_FOR_VERDICTS = 30_000_000
_SUSPECTS = 8
# The quantities that are judged together. Each takes several copies of its draws.
_AT_ONCE = 200
# How fast slice widths adapt after warm-up.
_TUNING_GAIN = 0.03


@dataclass(frozen=True, eq=False)
class Sampled:
    """The outcome of a run."""

    posterior: Posterior
    diagnostics: pd.DataFrame
    sweeps: int
    thin: int


class _Run:
    """The chains, and how far they have come."""

    def __init__(self, problem: Problem, chains: list[Chain], max_sweeps: int, bar: tqdm) -> None:
        self.problem, self.chains, self.max_sweeps, self.bar = problem, chains, max_sweeps, bar
        self.tuner, self.sweeps = tuner_of(chains), 0
        self.suspects = np.empty(0, dtype=np.int64)

    def advance(self, draws: int, thin: int = 1, gain: float = 0.0) -> Floats:
        self.sweeps += draws * thin
        return advance_all(self.chains, draws, thin, gain, self.bar.update)

    def extend(self, record: Kept, sweeps: float, gain: float = 0.0) -> None:
        """Run on within the limit."""
        allowed = min(int(sweeps), self.max_sweeps - self.sweeps)
        record.make_room(allowed)
        recent = self.advance(max(-(-allowed // record.thin), _FEWEST_DRAWS), record.thin, gain)
        record.draws = np.concatenate([record.draws, recent], axis=1)

    def posterior(self, record: Kept) -> Posterior:
        target = self.chains[0].target
        named = name_draws(self.problem, target, Draws.of(target, record.draws))
        return named | {f"log_{name}": shortened(named[f"log_{name}"]) for name in self.problem.variant.free}

    def warm_up(self) -> Kept:
        """The first stages, in which the slice widths adapt."""
        stages: list[Floats] = []
        for count, gain in STAGES:
            if len(stages) == len(STAGES) - 1:
                self.tuner.add_scouted(scout(self.problem, self.chains))
            stages.append(self.advance(count, gain=gain))
            rescue(self.problem, [chain.state for chain in self.chains], self.chains[0].target)
            if len(stages) > 1:
                self.tuner.learn(stages[-1], np.concatenate(stages[1:], axis=1))
        return Kept(stages[-1])

    def tune(self, history: Kept) -> float:
        """Tune in rounds, and return the sweeps that a frozen run seems to need."""
        began, needed = self.sweeps, np.inf
        while self.sweeps < min(_TUNING_SHARE * needed, _TUNING_ROOTS * needed**0.5, _MOST_TUNING * self.max_sweeps):
            recent = Kept(history.draws[:, :0], most=_JUDGED_IN_TUNING)
            sweeps = _SHORTEST_ROUND + _SHARE_OF_SPELL * (self.sweeps - began) + _SHARE_OF_EARLIER * began
            self.extend(recent, sweeps, _TUNING_GAIN)
            needed = recent.sweeps * self.assess(recent, screen_only=True)[0]
            self.learn(recent, history)
        return min(needed, _LONGEST_PLAN * self.sweeps)

    def learn(self, recent: Kept, history: Kept) -> None:
        """Add draws to the history, and adapt the moves to it."""
        history.add(recent)
        burnt = min(_BURN * self.sweeps, _MOST_BURNT)
        history.draws = history.draws[:, -int((self.sweeps - burnt) / history.thin) :]
        self.tuner.learn(recent.draws, history.draws)

    def assess(self, record: Kept, screen_only: bool = False) -> tuple[float, pd.DataFrame | None]:
        """The worst shortfall; and the full diagnostics, if all have passed or the limit is reached."""
        keys, draws = reported(self.problem, self.posterior(record))
        last = self.sweeps >= self.max_sweeps
        short, self.suspects, diagnostics = _assess(keys, draws, self.suspects, screen_only, last)
        self.bar.set_postfix_str(f"about {min(1 / short, 1):.0%} of the way", refresh=False)
        return short, diagnostics

    def freeze(self, frozen: Kept, planned: float, level: float) -> Sampled | None:
        """Sample under fixed tuning. Returns None if more tuning is called for."""
        cheap = min(USUALLY_KEPT, _CHEAP_WORK / work_of_sweep(self.chains[0].target))
        sweeps, converged_at = max(_FIRST_LOOK * planned, cheap), np.inf
        while True:
            self.extend(frozen, sweeps)
            judged = frozen.thinned()
            if self._undecided(judged, level):  # A ratio that mixes fast is then known better from all the draws.
                judged = frozen
            short, diagnostics = self.assess(judged)
            growth = float(np.clip(0.6 * (short - 1), *_GROWTH))
            if diagnostics is not None:
                converged_at = min(converged_at, frozen.sweeps)
                left = self._longest_for_verdicts(converged_at) - frozen.sweeps
                if self.sweeps >= self.max_sweeps or left <= 0 or not self._undecided(judged, level):
                    return Sampled(self.posterior(judged), diagnostics, self.sweeps, judged.thin)
                growth = min(_GROWTH[1] + 0.1, (left + 1) / frozen.sweeps)
            elif self._better_afresh(frozen.sweeps * (short - 1), planned):
                return None
            sweeps = frozen.sweeps * growth

    def _longest_for_verdicts(self, converged_at: float) -> float:
        """A run that can afford only a few more sweeps would hardly narrow a Monte Carlo error with them."""
        affordable = _MOST_WORK_FOR_VERDICTS / work_of_sweep(self.chains[0].target)
        if affordable < converged_at:
            return converged_at
        wanted = max(_FOR_VERDICTS * converged_at, _SWEEPS_FOR_VERDICTS)
        return min(wanted, converged_at + affordable)

    def _better_afresh(self, remaining: float, planned: float) -> bool:
        """Whether to tune again and start a new frozen run, rather than give this one the sweeps that it lacks."""
        has_room = self.sweeps < _MOST_TUNING * self.max_sweeps
        return has_room and remaining > max(_FAR_OFF * planned, self.sweeps)

    def _undecided(self, record: Kept, level: float) -> bool:
        target = self.chains[0].target
        posterior = name_draws(self.problem, target, Draws.of(target, record.draws))
        return any(
            too_close_to_call(posterior[f"mu_{name}"] @ contrast.cells, 0.0, level)
            for name, contrasts in self.problem.contrasts.items()
            for contrast in contrasts
        )


def sample(
    problem: Problem, seed: int, *, max_sweeps: int = MAX_SWEEPS, level: float = LEVEL, progress: bool = False
) -> Sampled:
    """Run from dispersed starts until the chains converge and the verdicts at `level` are clear, or to `max_sweeps`."""
    with progress_bar("Sampling until the chains agree", "sweeps", visible=progress) as bar:
        run = _Run(problem, start_chains(problem, np.random.default_rng(seed).spawn(CHAINS)), max_sweeps, bar)
        history = run.warm_up()
        while True:
            planned = run.tune(history)
            frozen = Kept(history.draws[:, :0], most=_most_kept(problem))
            if sampled := run.freeze(frozen, planned, level):
                return sampled
            run.learn(frozen.thinned(), history)


def _most_kept(problem: Problem) -> int:
    values = CHAINS * len(problem.intervals) * len(problem.variant.free)
    return int(np.clip(_MOST_VALUES // values, USUALLY_KEPT, _MOST_KEPT))


def _assess(
    keys: list[Key], draws: Floats, suspects: np.ndarray, screen_only: bool, last: bool
) -> tuple[float, np.ndarray, pd.DataFrame | None]:
    """The worst shortfall, the quantities to watch, and the full diagnostics if they were needed.

    Diagnosing everything can cost as much as a round of sampling, so the likeliest failures go first.
    """
    further = range(_AT_ONCE, len(keys), _AT_ONCE)
    slow = parallel_map(lambda part: slowness(part.transpose(1, 2, 0)), np.split(draws, further))
    order = pd.unique(np.append(suspects, np.argsort(-np.concatenate(slow))))
    tables = []
    for chosen in filter(len, np.split(order, [2 * _SUSPECTS, 4 * _SUSPECTS, *further])):
        tables.append(diagnose([keys[index] for index in chosen], draws[chosen]).set_index(chosen))
        short = shortfall(tables[-1])
        if screen_only or (short.max() > 1 and not last):
            return float(short.max()), short.nlargest(_SUSPECTS).index.to_numpy(), None
    diagnostics = pd.concat(tables).sort_index().reset_index(drop=True)
    return float(shortfall(diagnostics).max()), suspects, diagnostics
