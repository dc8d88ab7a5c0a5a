"""Where any sampler should start, from rough summaries of each session."""

from typing import NamedTuple

import numpy as np

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.ml.rough import rough_estimate
from dberm_pymc.ml.search import Search
from dberm_pymc.ml.strays import count_strays
from dberm_pymc.parameters import ALPHA, BETA, DELTA, GAMMA, NAMES, ORDERED, STRAY, Floats
from dberm_pymc.threads import parallel_map
from dberm_pymc.variants import parse_variant

_LONG = 200
_FURTHEST = 7.0
# The share of the rough decay rates that leaves an optimum without decay nearly one.
_SLIGHT = 0.03


class Centres(NamedTuple):
    """For each session and parameter: a log value to start around, and its share of the usual dispersion."""

    logs: Floats
    shares: Floats


def starting_centres(problem: Problem, polished: bool = True) -> Centres:
    """Rough estimates, except where a chain could not find its own way from them.

    Long sessions that are steady or have a rhythm have local modes, in which the components play other roles. These lie
    dozens of nats beneath the best, and no move leaves them. If `polished`, such sessions start around their
    maximum-likelihood estimates without decay, several standard errors off.
    """
    length, tick, variant = problem.everyone.longest, problem.resolution, problem.variant
    has_roles = "shape" in variant.free or not variant.decays
    steady = parse_variant("berm").widened(variant.extensions) if variant.decays else variant

    def centre(s: int) -> tuple[Floats, Floats]:
        spans = problem.intervals[s]
        strays = count_strays(spans, tick, length) if "stray" in variant.free else 0
        theta = rough_estimate(spans, tick, length, strays)
        shares = np.ones_like(theta)
        if polished and has_roles and len(spans) >= _LONG:
            pooled = list(map(NAMES.index, steady.pooled))
            optimum = Search(spans, tick, length, strays).optimum(steady).theta
            theta[[GAMMA, ALPHA, BETA]] *= _SLIGHT
            theta[pooled] = optimum[pooled].clip(*np.exp([-_FURTHEST, _FURTHEST]))
            shares[[*pooled, STRAY]] = 5 / np.sqrt(len(spans))
            shares[DELTA] **= 2
        return np.log(theta), shares

    logs, shares = zip(*parallel_map(centre, range(len(problem.intervals))), strict=True)
    return Centres(np.array(logs), np.array(shares))


def within_bounds(problem: Problem, logs: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """Move log values a random way inside their bounds, and into Eq. 4's order. Those of fixed parameters become 0."""
    lower, upper = np.zeros_like(logs), np.zeros_like(logs)
    for name in problem.variant.free:
        lower[:, NAMES.index(name)] = problem.priors[name].bounds[0]
        upper[:, NAMES.index(name)] = problem.upper_bounds(name)
    pairs = [pair for pair in ORDERED if set(pair) <= set(problem.variant.indices)]
    for smaller, larger in pairs:
        lower[:, larger] = np.maximum(lower[:, larger], lower[:, smaller])

    def clipped(values: Floats, low: Floats, high: Floats, share: Floats) -> Floats:
        margin = np.minimum(high - low, share) * rng.uniform(0.05, 0.4, values.shape)
        return np.clip(values, low + margin, high - margin)

    logs = clipped(logs, lower, upper, shares)
    for smaller, larger in reversed(pairs):
        ceiling = np.minimum(upper[:, smaller], logs[:, larger])
        logs[:, smaller] = clipped(logs[:, smaller], lower[:, smaller], ceiling, shares[:, smaller])
    return logs
