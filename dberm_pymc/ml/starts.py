"""Starting points in the box, one family for each kind of mode that the likelihood has."""

from itertools import product

import numpy as np

from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.ml.space import Space
from dberm_pymc.parameters import (
    ALPHA,
    B0,
    BETA,
    CEILING,
    COUNT,
    DELTA,
    GAMMA,
    L0,
    OMEGA,
    PAPERS,
    SHAPE,
    TAIL,
    W0,
    C,
    Floats,
)

# The coordinates that one restart replaces together.
PARTS = np.array(
    [
        np.isin(np.arange(COUNT), part)
        for part in (
            [DELTA, L0, W0],
            [DELTA, L0, W0, GAMMA, ALPHA],
            [L0, GAMMA],
            [BETA, C, OMEGA, ALPHA],
            [BETA, C, OMEGA, ALPHA, GAMMA],
            [B0, BETA, OMEGA, ALPHA],
            [GAMMA, C, L0],
            range(len(PAPERS)),
        )
    ]
)


def gaps(spans: Intervals) -> Floats:
    """For each response, a time shortly before it: far enough for the fastest decay to be complete."""
    return spans.start - np.minimum(np.diff(spans.start, prepend=0.0), 6.0)


def changepoints(spans: Intervals, length: float) -> Floats:
    """Candidates for c: spread over the responses and over the session, and around the last responses."""
    times = np.append(0.0, spans.start)
    spread = times[np.linspace(0, len(times) - 1, 10).astype(int)]
    late = np.append(gaps(spans)[-6:], times[-5:-1])
    even = np.linspace(0, times[-1], 8)
    return np.unique(np.concatenate([spread, late, even])) / length


def steps(spans: Intervals, length: float) -> Floats:
    """Candidates for c where the drop is abrupt: evenly over the responses, and closer together at both ends."""
    shares = np.array([0.01, 0.04, *np.linspace(0.1, 0.9, 9), 0.96, 0.99])
    return np.unique(np.append(0.0, gaps(spans))[np.ceil(shares * len(spans)).astype(int)]) / length


def _along(point: Floats, grid: Floats) -> Floats:
    points = np.tile(point, (len(grid), 1))
    points[:, C] = grid
    return points


def gradual(space: Space, point: Floats, grid: Floats) -> Floats:
    """`point` with each c of the grid, and rates that give the same total decay by the last response."""
    points = _along(point, grid)
    stretch = (grid[-1] - point[C]).clip(0.01) / (grid[-1] - grid).clip(1 / space.length)
    for p in (GAMMA, BETA):
        points[:, p] = np.log1p(np.expm1(max(point[p], 0.3)) * stretch)
    return points.clip(space.lower, space.upper)


def abrupt(space: Space, point: Floats, grid: Floats) -> list[Floats]:
    """For each way in which responding can drop at once, `point` with that drop at each c of the grid."""
    families = []
    drop = {BETA: space.upper[BETA], OMEGA: 0.88 * space.upper[OMEGA]}
    for change in ({**drop, ALPHA: 0.1}, {**drop, ALPHA: 1.0}, {GAMMA: space.upper[GAMMA]}):
        if all(space.upper[p] > 0 for p in change if p != ALPHA or change[p] == 1):
            points = _along(point, grid)
            points[:, list(change)] = list(change.values())
            families.append(points.clip(space.lower, space.upper))
    return families


def lopsided(space: Space, point: Floats) -> Floats:
    """Points at which nearly all IRTs have the session's typical rate, and a few are far longer or far shorter."""
    points = np.tile(point, (4, 1))
    gaps, typical = np.array([1.0, 2.5, 2.5, 5.0]), point[B0] + 0.3
    points[:, L0], points[:, B0] = [4, 6.5, -3, -5], typical - gaps * [1, 1, 0, 0]
    points[:, W0] = CEILING * gaps / (CEILING - points[:, B0])
    return points.clip(space.lower, space.upper)


def swapped(space: Space, point: Floats) -> Floats:
    """Points at which one bout fills the early session, and ends as L decays."""
    points = []
    for size, end in product((4.0, CEILING), (0.03, 0.15, 0.4, 0.7, 0.9)):
        z = point.copy()
        z[[L0, W0, ALPHA, GAMMA]] = size, 0.02, 0.2, np.log1p(size / (end * max(1 - z[C], 0.01)))
        z[BETA] += 0.4
        points.append(z)
    return np.clip(points, space.lower, space.upper)


def scattered(space: Space, centre: Floats, grid: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Points over the box, with most values of each coordinate near where animals usually lie."""
    z, size = np.tile(centre, (count, 1)), len(PAPERS)
    z[:, :size] = space.lower[:size] + (space.upper - space.lower)[:size] * rng.random((count, size))
    usual, rates = rng.random((count, size)) < 0.6, [GAMMA, BETA]
    z[:, DELTA] = 1 - 10 ** rng.uniform(-3, 0, count)
    z[:, L0] = np.where(usual[:, L0], rng.normal(-0.5, 2, count), z[:, L0].clip(-4))
    z[:, W0] = np.where(usual[:, W0], centre[W0] * rng.uniform(0.1, 1.8, count), z[:, W0])
    z[:, B0] = centre[B0] + rng.normal(0.3, 1, count)
    z[:, rates] *= np.where(usual[:, rates], 0.5, 1.5)
    z[:, C] = np.where(usual[:, C], rng.choice(grid, count), z[:, C] * grid[-1])
    return z.clip(space.lower, space.upper)


def widened(space: Space, points: Floats) -> Floats:
    """Each point with a slight and a marked tail and shape. A rhythm takes over part of the refractory period."""
    slight, marked = points.copy(), points.copy()
    slight[:, TAIL] = np.maximum(points[:, TAIL], 0.15 / space.spans[TAIL])
    slight[:, SHAPE] = np.maximum(points[:, SHAPE], 0.1 / space.spans[SHAPE])
    marked[:, TAIL] = 0.5 / space.spans[TAIL]
    marked[:, SHAPE] = 1.5 / space.spans[SHAPE]
    if space.upper[SHAPE] > 0:
        slight[:, DELTA] *= 0.9
        marked[:, DELTA] *= 0.5
    return np.vstack([slight, marked]).clip(space.lower, space.upper)
