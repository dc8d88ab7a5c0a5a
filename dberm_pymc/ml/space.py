"""Coordinates in which Eq. 4's constraints and Table A.1's bounds form a box that includes exact zeros.

With T the longest session, and z in the order of the parameters:

    delta = z delta_limit     L0 = exp(z)     b0 = exp(z)     log w0 lies z / 15 of the way from log b0 to 15
    gamma, beta = expm1(z) / T     alpha = expm1(z z_beta) / T     c = z T     omega = b0 expm1(z) / 1000
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import compiled, inner
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import ALPHA, B0, BETA, COUNT, DELTA, FLOOR, GAMMA, L0, OMEGA, W0, C, Floats
from dberm_pymc.variants import Variant

CEILING = -FLOOR
_OMEGA_RANGE = 1000.0


class Space(NamedTuple):
    """One session under one variant. A fixed coordinate has equal bounds."""

    table: Floats
    resolution: float
    length: float
    delta_limit: float
    tied: bool
    lower: Floats
    upper: Floats


def make_space(spans: Intervals, variant: Variant, resolution: float, length: float) -> Space:
    """The box for a session, where `length` is the study's longest session."""
    length = max(length, 1.0)
    lower, upper = np.zeros(COUNT), np.ones(COUNT)
    lower[[L0, B0]], upper[[L0, B0, W0]] = FLOOR, CEILING
    upper[[GAMMA, BETA]], upper[OMEGA] = np.log1p(length), np.log1p(_OMEGA_RANGE)
    upper[DELTA] = 1 - 1e-9
    fixed = [index for index in range(COUNT) if index not in variant.indices]
    lower[fixed] = upper[fixed] = 0
    return Space(
        spans.table, resolution, length, min(spans.delta_limit(resolution), length), variant.tied, lower, upper
    )


@inner
def expand(space: Space, z: Floats, theta: Floats, jacobian: Floats) -> None:
    """Write the parameters at `z`, and their derivatives as jacobian[parameter, coordinate]."""
    jacobian[:] = 0.0
    share = z[W0] / CEILING
    theta[DELTA], jacobian[DELTA, DELTA] = z[DELTA] * space.delta_limit, space.delta_limit
    theta[L0] = jacobian[L0, L0] = np.exp(z[L0]) * (space.upper[L0] > 0)
    theta[B0] = jacobian[B0, B0] = np.exp(z[B0])
    theta[W0] = np.exp(z[B0] + share * (CEILING - z[B0])) * (space.upper[L0] > 0)
    jacobian[W0, W0], jacobian[W0, B0] = theta[W0] * (1 - z[B0] / CEILING), theta[W0] * (1 - share)
    theta[BETA] = np.expm1(z[BETA]) / space.length
    jacobian[BETA, BETA] = theta[BETA] + 1 / space.length
    source, ratio = (BETA, 1.0) if space.tied else (GAMMA, z[ALPHA])
    theta[GAMMA] = np.expm1(z[source]) / space.length
    jacobian[GAMMA, source] = theta[GAMMA] + 1 / space.length
    theta[ALPHA] = np.expm1(ratio * z[BETA]) / space.length
    slope = theta[ALPHA] + 1 / space.length
    jacobian[ALPHA, ALPHA], jacobian[ALPHA, BETA] = slope * z[BETA], slope * ratio
    theta[C], jacobian[C, C] = z[C] * space.length, space.length
    theta[OMEGA] = jacobian[OMEGA, B0] = theta[B0] * min(np.expm1(z[OMEGA]) / _OMEGA_RANGE, 1.0)
    jacobian[OMEGA, OMEGA] = theta[OMEGA] + theta[B0] / _OMEGA_RANGE


@compiled
def to_parameters(space: Space, z: Floats) -> Floats:
    """The nine parameters at a point of the box."""
    theta = np.empty(COUNT)
    expand(space, z, theta, np.empty((COUNT, COUNT)))
    return theta


def to_box(space: Space, thetas: Floats) -> Floats:
    """The nearest points of the box to parameter vectors along the last axis."""
    t = np.moveaxis(thetas, -1, 0)
    z = np.empty_like(t)
    z[DELTA], z[C] = t[DELTA] / space.delta_limit, t[C] / space.length
    z[L0], z[B0] = np.log(np.clip(t[[L0, B0]], np.exp(FLOOR), np.exp(CEILING - 1e-9)))
    z[W0] = CEILING * (np.log(np.maximum(t[W0], t[B0])) - z[B0]) / (CEILING - z[B0])
    z[GAMMA], z[BETA] = np.log1p(t[[GAMMA, BETA]] * space.length)
    z[ALPHA] = np.log1p(t[ALPHA] * space.length) / np.maximum(z[BETA], 1e-300)
    z[OMEGA] = np.log1p(_OMEGA_RANGE * t[OMEGA] / t[B0])
    return np.ascontiguousarray(np.clip(np.moveaxis(z, 0, -1), space.lower, space.upper))
