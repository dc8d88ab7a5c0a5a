"""Draws from mixtures of multivariate t distributions, and their densities: the proposals of `jump` and `leap`.

A component describes a coordinate either as it is, or as a standardised residual under a session's distribution.
That distribution also sets the components' weights: those lead that were learned under a similar one.
The first coordinates may be given: they stay as they are, and the others are regressed on them.
The components lie in the lanes of a vector.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined
from dberm_pymc.likelihood.elementary import log
from dberm_pymc.likelihood.lanes import WIDTH, Lanes, load, minimum, splat, store, sum_of, where
from dberm_pymc.parameters import COUNT, Floats, Ints
from dberm_pymc.sampler.target import PADDED

COMPONENTS = WIDTH
# The last component is a broad one with a fixed weight. It bounds the importance weights where nothing was learned.
FALLBACK, FALLBACK_WEIGHT = COMPONENTS - 1, 0.06
_ONLY_FALLBACK = FALLBACK_WEIGHT * np.eye(COMPONENTS)[FALLBACK]
_MOST_DEGREES = 8


class Mixtures(NamedTuple):
    """Arrays by mixture, then by coordinate where they have one, and last by component."""

    size: Ints  # the number of coordinates
    given: Ints  # how many of those are not drawn
    places: Ints  # of each in a padded vector of parameters
    precision: Floats  # of each parameter over all the draws
    weight: Floats  # before the gate; 0 until a mixture is fitted
    gate_centre: Floats  # of each coordinate's mean and then of its log SD, over a component's draws
    gate_precision: Floats
    standardised: Floats  # 1 where the coordinate is the standardised residual
    centre: Floats
    slopes: Floats  # of each coordinate on the earlier ones
    scale: Floats  # of what those leave
    inverse_scale: Floats


class ProposalWork(NamedTuple):
    """Scratch space."""

    means: Floats  # of the distribution that standardises
    inverse_sds: Floats
    log_sds: Floats
    weights: Floats  # of the components, under that distribution
    heights: Floats  # their weighted densities at their centres
    errors: Floats  # (coordinate, component): a point's distance from the centre


def empty_mixtures(count: int) -> Mixtures:
    """Mixtures that propose nothing."""
    by_coordinate = ("standardised", "centre", "scale", "inverse_scale")
    return Mixtures(
        size=np.zeros(count, dtype=np.int64),
        given=np.zeros(count, dtype=np.int64),
        places=np.zeros((count, COUNT), dtype=np.int64),
        precision=np.ones((count, PADDED)),
        weight=np.zeros((count, COMPONENTS)),
        gate_centre=np.zeros((count, 2 * COUNT, COMPONENTS)),
        gate_precision=np.zeros((count, 2 * COUNT, COMPONENTS)),
        slopes=np.zeros((count, COUNT, COUNT, COMPONENTS)),
        **{name: np.zeros((count, COUNT, COMPONENTS)) for name in by_coordinate},
    )


def proposal_work() -> ProposalWork:
    """Scratch space for a chain."""
    by_parameter = np.zeros(PADDED), np.ones(PADDED), np.zeros(PADDED)
    return ProposalWork(*by_parameter, np.zeros(COMPONENTS), np.zeros(COMPONENTS), np.zeros((COUNT, COMPONENTS)))


@inlined
def row(array: Floats, index: int) -> Lanes:
    """The vector at this index of an array's last axis but one."""
    return load(array, index * COMPONENTS)


@inlined
def drawn(mixtures: Mixtures, mixture: int) -> range:
    """The coordinates that a mixture draws."""
    return range(mixtures.given[mixture], mixtures.size[mixture])


@inlined
def _degrees(size: int) -> int:
    """The degrees of freedom that give the density a whole power."""
    return _MOST_DEGREES - size % 2


@inlined
def _falloff(distance: Lanes, size: int) -> Lanes:
    """A t density over its height, at a squared distance from its centre."""
    base = 1.0 + minimum(distance, 1e15) * (1 / _degrees(size))
    power = base
    for _ in range((_degrees(size) + size) // 2 - 1):
        power = power * base
    return 1.0 / power


@inlined
def standardise(work: ProposalWork, means: Lanes, inverse_sds: Lanes) -> None:
    """Set the distribution under which the mixtures are used."""
    store(work.means, 0, means)
    store(work.inverse_sds, 0, inverse_sds)
    store(work.log_sds, 0, 0.0 - log(inverse_sds))


@inlined
def set_heights(mixtures: Mixtures, work: ProposalWork, mixture: int, weights: Lanes) -> None:
    """Get ready for one mixture's density, with these weights."""
    heights = weights
    for i in drawn(mixtures, mixture):
        standardised = row(mixtures.standardised[mixture], i) > 0.0
        jacobian = where(standardised, work.inverse_sds[mixtures.places[mixture, i]], 1.0)
        heights = heights * jacobian * row(mixtures.inverse_scale[mixture], i)
    store(work.weights, 0, weights)
    store(work.heights, 0, heights)


@inlined
def open_gate(mixtures: Mixtures, work: ProposalWork, mixture: int) -> None:
    """Get ready for one mixture, with the weights that suit the distribution."""
    centre, precision = mixtures.gate_centre[mixture], mixtures.gate_precision[mixture]
    distance = splat(0.0)
    for i in drawn(mixtures, mixture):
        p = mixtures.places[mixture, i]
        of_mean = work.means[p] - row(centre, 2 * i)
        of_sd = work.log_sds[p] - row(centre, 2 * i + 1)
        distance = distance + (of_mean * of_mean * row(precision, 2 * i) + of_sd * of_sd * row(precision, 2 * i + 1))
    weights = row(mixtures.weight, mixture) * _falloff(distance, 2 * len(drawn(mixtures, mixture)))
    weights = weights * ((1 - FALLBACK_WEIGHT) / sum_of(weights)) + load(_ONLY_FALLBACK, 0)
    set_heights(mixtures, work, mixture, weights)


@inlined
def set_errors(mixtures: Mixtures, work: ProposalWork, mixture: int, point: Floats) -> float:
    """Write a point's distance from each centre. Returns the sum of its squared standardised residuals."""
    squares = 0.0
    for i in range(mixtures.size[mixture]):
        p = mixtures.places[mixture, i]
        score = (point[p] - work.means[p]) * work.inverse_sds[p]
        described = where(row(mixtures.standardised[mixture], i) > 0.0, score, point[p])
        store(work.errors, i * COMPONENTS, described - row(mixtures.centre[mixture], i))
        squares += score * score
    return squares


@inlined
def densities(mixtures: Mixtures, work: ProposalWork, mixture: int) -> Lanes:
    """Each component's weighted density at the point whose errors were set, up to a constant."""
    distance = splat(0.0)
    for i in drawn(mixtures, mixture):
        unexplained = row(work.errors, i)
        for j in range(i):
            unexplained = unexplained - row(mixtures.slopes[mixture, i], j) * row(work.errors, j)
        white = unexplained * row(mixtures.inverse_scale[mixture], i)
        distance = distance + white * white
    return load(work.heights, 0) * _falloff(distance, len(drawn(mixtures, mixture)))


@inlined
def log_densities(mixtures: Mixtures, work: ProposalWork, mixture: int, point: Floats) -> tuple[float, float]:
    """Those of a point under the distribution, but for its height, and under the mixture; both up to a constant."""
    squares = set_errors(mixtures, work, mixture, point)
    return -0.5 * squares, np.log(sum_of(densities(mixtures, work, mixture)))


@inlined
def _t_stretch(degrees: int, rng: np.random.Generator) -> float:
    """What turns normal noise into t. Minus twice the log of a uniform is chi-squared with two degrees of freedom."""
    product = 1.0
    for _ in range(degrees // 2):
        product *= 1 - rng.random()
    chi_squared = 1e-300 - 2 * np.log(product)
    if degrees % 2:
        chi_squared += rng.standard_normal() ** 2
    return np.sqrt(degrees / chi_squared)


@inlined
def propose(mixtures: Mixtures, work: ProposalWork, mixture: int, point: Floats, rng: np.random.Generator) -> None:
    """Draw the mixture's coordinates of `point` afresh."""
    k, left = 0, rng.random() - work.weights[0]
    while left > 0 and k < FALLBACK:
        k += 1
        left -= work.weights[k]

    stretch = _t_stretch(_degrees(len(drawn(mixtures, mixture))), rng)
    errors = work.errors[0]
    for i in range(mixtures.given[mixture]):
        errors[i] = point[mixtures.places[mixture, i]] - mixtures.centre[mixture, i, k]
    for i in drawn(mixtures, mixture):
        error = stretch * mixtures.scale[mixture, i, k] * rng.standard_normal()
        for j in range(i):
            error += mixtures.slopes[mixture, i, j, k] * errors[j]
        errors[i] = error
        p = mixtures.places[mixture, i]
        point[p] = mixtures.centre[mixture, i, k] + error
        if mixtures.standardised[mixture, i, k]:
            point[p] = work.means[p] + point[p] / work.inverse_sds[p]
