"""Short runs under priors that force every cell into a regime that chains seldom visit on their own.

A chain that strays into a mode which the mixtures have never seen stays there for long. The scouts' draws show those
modes to the mixtures beforehand. They teach nothing else, and are never reported.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.starts import Centres
from dberm_pymc.parameters import ALPHA, BETA, COUNT, DELTA, GAMMA, NAMES, PARAMETERS, C
from dberm_pymc.sampler.chain import Chain, advance_all
from dberm_pymc.sampler.layout import with_priors
from dberm_pymc.sampler.start import starting_state
from dberm_pymc.sampler.tuning import Scouted

_SETTLING, _DRAWS = 22, 44
# The log SD about a level that a mean is held at, and about one that stands for a whole plateau.
_SPREAD, _PLATEAU_SPREAD = 0.5, 1.5
# Sessions share a cliff only if their delays are alike.
_MOST_DELAY_SD = 0.5
_DISPERSION = 0.02
# In place of a level: too small to tell from zero.
_NOTHING = 0.0


class _Regime(NamedTuple):
    """What a scout is sent to."""

    levels: dict[str, float]  # the medians that it is held near
    teaches: tuple[int, ...]  # the first parameters of the sets that learn from it
    stops: bool = False  # whether each session starts with its delay just after its last response


def _regimes(length: float) -> list[_Regime]:
    cliff = 300 / length
    return [
        _Regime({"c": 0.5 * length, "beta": cliff, "omega": _NOTHING}, (C,), stops=True),
        _Regime({"c": 0.6 * length}, (C,)),
        _Regime({"c": 0.1 * length, "beta": cliff}, (C,)),
        _Regime({"c": 0.03 * length, "beta": cliff}, (C,)),
        _Regime({"omega": _NOTHING, "delta": _NOTHING}, (BETA, ALPHA, DELTA)),
        _Regime({"beta": 60 / length, "alpha": 0.5 / length}, (BETA, ALPHA)),
        _Regime({"gamma": 2 / length, "alpha": _NOTHING}, (GAMMA, ALPHA)),
    ]


def _scout_of(problem: Problem, chain: Chain, regime: _Regime, length: float) -> Chain:
    """A chain that starts in a regime, and is held there. Its SDs may not grow, or its subjects would just leave."""
    logs, priors = chain.state.values[:, :COUNT].copy(), dict(problem.priors)
    for name in set(regime.levels) & set(problem.bases):
        p, prior = NAMES.index(name), priors[name]
        if regime.levels[name] == _NOTHING:
            centre, spread = PARAMETERS[name].log_negligible(length) - _PLATEAU_SPREAD, _PLATEAU_SPREAD
        else:
            centre, spread = np.log(regime.levels[name]), _SPREAD
        lowest = prior.sigma_bounds[0]
        highest = max(_MOST_DELAY_SD if p == C else chain.state.sd[:, p].max(), 2 * lowest)
        priors[name] = replace(prior, centre=prior.possible_mean(centre), spread=spread, sigma_bounds=(lowest, highest))
        logs[:, p] = centre
    if regime.stops:
        logs[:, C] = np.log([spans.start.max(initial=1.0) + 0.01 * length for spans in problem.intervals])

    held, rng = replace(problem, priors=priors), chain.rng.spawn(1)[0]
    target = with_priors(chain.target, held)
    state = starting_state(held, target, Centres(logs, np.full_like(logs, _DISPERSION)), rng)
    return Chain(target, state, chain.schedule._replace(tally=chain.schedule.tally.copy()), rng)


def scout(problem: Problem, chains: Sequence[Chain]) -> list[Scouted]:
    """Run a scout for each regime whose first parameter the variant has."""
    if not problem.variant.decays:
        return []
    length = max(problem.everyone.longest, 1.0)
    regimes = [regime for regime in _regimes(length) if next(iter(regime.levels)) in problem.bases]
    scouts = [_scout_of(problem, chain, regime, length) for chain, regime in zip(cycle(chains), regimes)]
    draws = advance_all(scouts, _SETTLING + _DRAWS, 1, 0.0, lambda _: None)
    return [Scouted(regime.teaches, own[_SETTLING:]) for regime, own in zip(regimes, draws, strict=True)]
