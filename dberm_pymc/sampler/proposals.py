"""Draws from mixtures of multivariate t distributions, and their densities: the proposals of `jump` and `leap`.

A component describes a coordinate either as it is, or as a standardised residual about `ProposalWork.means`.
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import inlined, inner
from dberm_pymc.likelihood.lanes import Lanes, load, splat, store, sum_of, where
from dberm_pymc.parameters import COUNT, Floats, Ints
from dberm_pymc.sampler.target import PADDED

COMPONENTS = 6
DEGREES = 8.0


class Mixtures(NamedTuple):
    """Arrays by mixture and component. Vectors and matrix rows are padded, and 0 for parameters that are left out."""

    size: Floats  # the number of coordinates; 0 until a mixture is fitted
    weight: Floats
    log_height: Floats  # log weight less the log determinant of `colour`
    standardised: Floats  # 1 where the coordinate is the standardised residual
    centre: Floats
    colour: Floats  # row i: what unit noise in coordinate i adds
    whiten: Floats  # its inverse


class ProposalWork(NamedTuple):
    """Scratch space."""

    means: Floats  # of the distribution that standardises
    inverse_sds: Floats
    log_heights: Floats  # of the components, with the Jacobians of standardising
    operand: Floats  # a vector about to be multiplied by a component's matrix


def empty_mixtures(count: int) -> Mixtures:
    """Mixtures that propose nothing."""
    size = (count, COMPONENTS)
    return Mixtures(
        size=np.zeros(count),
        weight=np.zeros(size),
        log_height=np.zeros(size),
        standardised=np.zeros((*size, PADDED)),
        centre=np.zeros((*size, PADDED)),
        colour=np.zeros((*size, COUNT, PADDED)),
        whiten=np.zeros((*size, COUNT, PADDED)),
    )


def proposal_work() -> ProposalWork:
    """Scratch space for a chain."""
    return ProposalWork(np.zeros(PADDED), np.ones(PADDED), np.zeros(COMPONENTS), np.zeros(PADDED))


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
def set_heights(mixtures: Mixtures, work: ProposalWork, mixture: int, free: Ints) -> None:
    """Get ready for one mixture, once the means and SDs are in place."""
    for component in range(COMPONENTS):
        work.log_heights[component] = mixtures.log_height[mixture, component]
    for p in free:
        log_jacobian = np.log(work.inverse_sds[p])
        for component in range(COMPONENTS):
            work.log_heights[component] += mixtures.standardised[mixture, component, p] * log_jacobian


@inner
def log_proposal(mixtures: Mixtures, work: ProposalWork, mixture: int, point: Lanes, free: Ints) -> float:
    """The log density of proposing a point, up to a constant."""
    density, power = 1e-300, (DEGREES + mixtures.size[mixture]) / 2
    for component in range(COMPONENTS):
        index = mixture * COMPONENTS + component
        coordinates = where(load(mixtures.standardised, index * PADDED) > 0.0, scores(work, point), point)
        store(work.operand, 0, coordinates - load(mixtures.centre, index * PADDED))
        white = _times(mixtures.whiten, index, work.operand, free)
        density += np.exp(work.log_heights[component] - power * np.log(1 + sum_of(white * white) / DEGREES))
    return np.log(density)


@inlined
def propose(mixtures: Mixtures, work: ProposalWork, mixture: int, free: Ints, rng: np.random.Generator) -> Lanes:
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
    for p in free:
        work.operand[p] = stretch * rng.standard_normal()
    drawn = load(mixtures.centre, index * PADDED) + _times(mixtures.colour, index, work.operand, free)
    restored = load(work.means, 0) + drawn / load(work.inverse_sds, 0)
    return where(load(mixtures.standardised, index * PADDED) > 0.0, restored, drawn)
