"""Coordinates in which the parameters' order and bounds form a box that includes exact zeros.

Each parameter's coordinate z follows from its row in the table. With T the longest session:

    LINEAR    z span                 span is the parameter's limit
    LOG       exp(z)                 at least another: its log lies z / 15 of the way from the other's to 15
    DECAY     expm1(z) / T           at most another: expm1(z z_other) / T
    SHARE     other expm1(z) / 1000
"""

from typing import NamedTuple

import numpy as np

from dberm_pymc.likelihood.compiling import compiled, inlined, inner
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.parameters import (
    BUILD_ORDER,
    CEILING,
    COUNT,
    DELTA,
    FLOOR,
    NAMES,
    PAPERS,
    PARAMETERS,
    TIES,
    Floats,
    Scale,
)
from dberm_pymc.variants import Variant

_SHARE_RANGE = 1000.0
# The further parameters have no gradient at exactly 0. The variant without them supplies that point.
_NEARLY_OFF = 1e-4
_NONE = -1

_ORDER = np.array([NAMES.index(name) for name in BUILD_ORDER])
_SCALES = np.array([parameter.scale.value for parameter in PARAMETERS.values()])
_OTHERS = np.array([NAMES.index(name) if (name := p.at_most or p.at_least) else _NONE for p in PARAMETERS.values()])


class Space(NamedTuple):
    """One session under one variant.

    Attributes
    ----------
    size
        How many of the parameters, from the first, the search must handle.
    spans
        What each linear coordinate is a share of.
    lower, upper
        The box. A parameter that is off has both at 0.
    """

    table: Floats
    resolution: float
    length: float
    tied: bool
    size: int
    spans: Floats
    lower: Floats
    upper: Floats


def make_space(spans: Intervals, variant: Variant, resolution: float, length: float, strays: int = 0) -> Space:
    """The box for a session whose shortest `strays` IRTs are strays. `length` is the study's longest session."""
    length = max(length, 1.0)
    free = variant.free if strays else variant.pooled
    limits = np.array([length if p.ceiling is None else np.exp(p.ceiling) for p in PARAMETERS.values()])
    binding = np.sort(spans.irts)[strays if "stray" in free else 0 :]
    limits[DELTA] = min(binding.min(initial=np.inf) + resolution, length)
    boxes = {
        Scale.LINEAR: (0.0, 1.0),
        Scale.LOG: (FLOOR, CEILING),
        Scale.DECAY: (0.0, np.log1p(length)),
        Scale.SHARE: (0.0, np.log1p(_SHARE_RANGE)),
    }
    lower, upper = np.zeros(COUNT), np.zeros(COUNT)
    for name in free:
        p, parameter = NAMES.index(name), PARAMETERS[name]
        lower[p], upper[p] = boxes[parameter.scale]
        if parameter.at_least:
            lower[p] = 0.0
        if parameter.at_most and parameter.scale == Scale.DECAY:
            upper[p] = 1.0
        if name not in PAPERS:
            lower[p] = _NEARLY_OFF
    upper[DELTA] *= 1 - 1e-9  # At its limit, delta makes an IRT impossible.
    size = len(PAPERS) if set(free) <= set(PAPERS) else COUNT
    return Space(spans.table, resolution, length, variant.tied, size, limits, lower, upper)


@inlined
def _expand_log(z: Floats, p: int, other: int, theta: Floats, jacobian: Floats) -> None:
    if other == _NONE:
        theta[p] = jacobian[p, p] = np.exp(z[p])
        return
    share = z[p] / CEILING
    theta[p] = np.exp(z[other] + share * (CEILING - z[other]))
    jacobian[p, p] = theta[p] * (1 - z[other] / CEILING)
    jacobian[p, other] = theta[p] * (1 - share)


@inlined
def _expand_decay(z: Floats, p: int, other: int, length: float, theta: Floats, jacobian: Floats) -> None:
    reach = 1.0 if other == _NONE else z[other]
    theta[p] = np.expm1(z[p] * reach) / length
    slope = theta[p] + 1 / length
    jacobian[p, p] = slope * reach
    if other != _NONE:
        jacobian[p, other] = slope * z[p]


@inlined
def _expand_share(z: Floats, p: int, other: int, theta: Floats, jacobian: Floats) -> None:
    theta[p] = theta[other] * min(np.expm1(z[p]) / _SHARE_RANGE, 1.0)
    jacobian[p, p] = theta[p] + theta[other] / _SHARE_RANGE
    jacobian[p, other] = theta[p]


@inner
def expand(space: Space, z: Floats, theta: Floats, jacobian: Floats) -> None:
    """Write the parameters at `z`, and their derivatives as jacobian[parameter, coordinate]."""
    theta[:] = 0.0
    jacobian[:] = 0.0
    for p in _ORDER:
        if space.upper[p] == 0:
            continue
        if _SCALES[p] == Scale.LINEAR.value:
            theta[p] = z[p] * space.spans[p]
            jacobian[p, p] = space.spans[p]
        elif _SCALES[p] == Scale.LOG.value:
            _expand_log(z, p, _OTHERS[p], theta, jacobian)
        elif _SCALES[p] == Scale.DECAY.value:
            _expand_decay(z, p, _OTHERS[p], space.length, theta, jacobian)
        else:
            _expand_share(z, p, _OTHERS[p], theta, jacobian)
    if space.tied:
        for follower, leader in TIES:
            theta[follower] = theta[leader]
            jacobian[follower, leader] = jacobian[leader, leader]


@compiled
def to_parameters(space: Space, z: Floats) -> Floats:
    """The parameters at a point of the box."""
    theta = np.empty(COUNT)
    expand(space, z, theta, np.empty((COUNT, COUNT)))
    return theta


@inlined
def _coordinate(space: Space, theta: Floats, z: Floats, p: int) -> float:
    """That of one parameter, once the one that bounds it has its own."""
    scale, other = _SCALES[p], _OTHERS[p]
    if scale == Scale.LINEAR.value:
        return theta[p] / space.spans[p]
    if scale == Scale.LOG.value and other == _NONE:
        return min(max(np.log(theta[p]), FLOOR), CEILING - 1e-9)
    if scale == Scale.LOG.value:
        return CEILING * (np.log(max(theta[p], theta[other])) - z[other]) / (CEILING - z[other])
    if scale == Scale.DECAY.value:
        reach = 1.0 if other == _NONE else max(z[other], 1e-300)
        return np.log1p(theta[p] * space.length) / reach
    return np.log1p(_SHARE_RANGE * theta[p] / theta[other])


@compiled
def _rows_to_box(space: Space, thetas: Floats) -> Floats:
    z = np.zeros(thetas.shape)
    for row in range(len(z)):
        for p in _ORDER:
            if space.upper[p] > 0:
                z[row, p] = _coordinate(space, thetas[row], z[row], p)
        for p in _ORDER:
            z[row, p] = min(max(z[row, p], space.lower[p]), space.upper[p])
    return z


def to_box(space: Space, thetas: Floats) -> Floats:
    """The nearest points of the box to parameter vectors along the last axis."""
    return _rows_to_box(space, np.array(thetas, order="C").reshape(-1, COUNT)).reshape(thetas.shape)
