"""Draws from mixtures of multivariate t distributions, and their densities: the proposals of `jump` and `leap`.

A component describes a coordinate either as it is, or as a standardised residual about `ProposalWork.means`.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.elementary import exp, log
from dberm_pymc.likelihood.lanes import Lanes, load, splat, store, sum_of, where
from dberm_pymc.parameters import COUNT, Floats, Ints
from dberm_pymc.sampler.target import PADDED

COMPONENTS = 6
DEGREES = 8.0


class Mixtures(NamedTuple):
    """Arrays by mixture and component. Vectors and matrix rows are padded, and 0 for parameters that are left out."""

    size: Ints  # the number of coordinates
    places: Ints  # of its coordinates in a vector
    precision: Floats  # of each coordinate over all the draws, the same for all components
    weight: Floats  # 0 until a mixture is fitted
    log_height: Floats  # log weight less the log determinant of `colour`
    standardised: Floats  # 1 where the coordinate is the standardised residual
    centre: Floats
    colour: Floats  # row i: what unit noise in coordinate i adds
    whiten: Floats  # its inverse


class ProposalWork(NamedTuple):
    """Scratch space."""

    means: Floats  # of the distribution that standardises
    inverse_sds: Floats
    log_heights: Floats  # of the components, with the Jacobians of standardising; -inf in the padding
    distances: Floats  # from each component
    operand: Floats  # a vector about to be multiplied by a component's matrix


def empty_mixtures(count: int) -> Mixtures:
    """Mixtures that propose nothing."""
    size = (count, COMPONENTS)
    return Mixtures(
        size=np.zeros(count, dtype=np.int64),
        places=np.zeros((count, COUNT), dtype=np.int64),
        precision=np.ones((count, COUNT)),
        weight=np.zeros(size),
        log_height=np.zeros(size),
        standardised=np.zeros((*size, PADDED)),
        centre=np.zeros((*size, PADDED)),
        colour=np.zeros((*size, COUNT, PADDED)),
        whiten=np.zeros((*size, COUNT, PADDED)),
    )


def proposal_work() -> ProposalWork:
    """Scratch space for a chain."""
    return ProposalWork(np.zeros(PADDED), np.ones(PADDED), np.full(PADDED, -np.inf), np.zeros(PADDED), np.zeros(PADDED))


@inlined
def _times(matrices: Floats, index: int, vector: Floats, free: Ints) -> Lanes:
    total = splat(0.0)
    for p in free:
        total = total + load(matrices, (index * COUNT + p) * PADDED) * vector[p]
    return total


@inlined
def scores(work: ProposalWork, point: Lanes) -> Lanes:
    """A point's standardised residuals."""
    return (point - load(work.means, 0)) * load(work.inverse_sds, 0)


@inlined
def set_heights(mixtures: Mixtures, work: ProposalWork, mixture: int) -> None:
    """Get ready for one mixture, once the means and SDs are in place."""
    for component in range(COMPONENTS):
        work.log_heights[component] = mixtures.log_height[mixture, component]
    for p in mixtures.places[mixture, : mixtures.size[mixture]]:
        log_jacobian = np.log(work.inverse_sds[p])
        for component in range(COMPONENTS):
            work.log_heights[component] += mixtures.standardised[mixture, component, p] * log_jacobian


@inner
def log_proposal(mixtures: Mixtures, work: ProposalWork, mixture: int, point: Lanes) -> float:
    """The log density of proposing a point, up to a constant."""
    free = mixtures.places[mixture, : mixtures.size[mixture]]
    standardised = scores(work, point)
    for component in range(COMPONENTS):
        index = mixture * COMPONENTS + component
        described = where(load(mixtures.standardised, index * PADDED) > 0.0, standardised, point)
        store(work.operand, 0, described - load(mixtures.centre, index * PADDED))
        white = _times(mixtures.whiten, index, work.operand, free)
        work.distances[component] = sum_of(white * white)

    power = (DEGREES + mixtures.size[mixture]) / 2
    log_densities = load(work.log_heights, 0) - power * log(1.0 + load(work.distances, 0) * (1 / DEGREES))
    return np.log(sum_of(exp(log_densities)))


@inlined
def propose(mixtures: Mixtures, work: ProposalWork, mixture: int, rng: np.random.Generator) -> Lanes:
    """Draw a point."""
    component, left = 0, rng.random() - mixtures.weight[mixture, 0]
    while left > 0 and component < COMPONENTS - 1:
        component += 1
        left -= mixtures.weight[mixture, component]
    index = mixture * COMPONENTS + component

    # Minus twice the log of a product of uniforms is chi-squared, with two degrees of freedom for each.
    product = 1.0
    for _ in range(int(DEGREES) // 2):
        product *= 1 - rng.random()
    stretch = np.sqrt(DEGREES / (1e-300 - 2 * np.log(product)))
    free = mixtures.places[mixture, : mixtures.size[mixture]]
    for p in free:
        work.operand[p] = stretch * rng.standard_normal()
    drawn = load(mixtures.centre, index * PADDED) + _times(mixtures.colour, index, work.operand, free)
    restored = load(work.means, 0) + drawn / load(work.inverse_sds, 0)
    return where(load(mixtures.standardised, index * PADDED) > 0.0, restored, drawn)
