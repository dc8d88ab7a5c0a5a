"""Short runs under priors that force every cell into a regime that chains seldom visit on their own.

A chain that strays into a mode which the mixtures have never seen stays there for long. The scouts' draws show those
modes to the mixtures beforehand. They teach nothing else, and are never reported.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from dberm_pymc.hierarchy.priors import Hyperprior
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.parameters import PARAMETERS, Floats
from dberm_pymc.sampler.chain import Chain, advance_all
from dberm_pymc.sampler.layout import make_target
from dberm_pymc.sampler.target import State

_SETTLING, _DRAWS = 22, 42
_SPREAD = 0.5


def _regimes(length: float) -> list[dict[str, float]]:
    """The log medians that each scout is held near."""
    nothing = {name: parameter.log_negligible(length) - 1.5 for name, parameter in PARAMETERS.items()}
    return [
        {"c": np.log(0.7 * length), "gamma": nothing["gamma"]},
        {"c": np.log(0.1 * length)},
        {"omega": nothing["omega"], "delta": nothing["delta"]},
        {"beta": np.log(60 / length), "alpha": np.log(0.5 / length)},
        {"gamma": np.log(2 / length), "alpha": nothing["alpha"]},
    ]


def _held(prior: Hyperprior, centre: float) -> Hyperprior:
    return replace(prior, centre=prior.possible_mean(centre), spread=_SPREAD)


def scout(problem: Problem, chains: Sequence[Chain]) -> Floats:
    """Draws of each scout that the variant has a use for, one after another, from copies of the chains."""
    scouts = []
    for chain, regime in zip(cycle(chains), _regimes(problem.everyone.longest)):
        held = {name: _held(problem.priors[name], regime[name]) for name in regime if name in problem.bases}
        if held and problem.variant.decays:
            target = make_target(replace(problem, priors={**problem.priors, **held}))
            schedule = chain.schedule._replace(tally=chain.schedule.tally.copy())
            scouts.append(Chain(target, State(*map(np.copy, chain.state)), schedule, chain.rng.spawn(1)[0]))
    if not scouts:
        return chains[0].advance(0)
    draws = advance_all(scouts, _SETTLING + _DRAWS, 1, 0.0, lambda _: None)
    return np.concatenate(draws[:, _SETTLING:])
