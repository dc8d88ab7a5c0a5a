"""The global search for one session: every variant beneath the wanted ones, from the simplest up.

Each variant starts from the optima of those nested in it, so it can never score below them, then profiles c,
and then restarts parts of its best solution. The starts are fixed, so the result needs no seed.
"""

from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from dberm_pymc.likelihood.compiling import compiled
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.likelihood.kernel import totals
from dberm_pymc.ml import starts
from dberm_pymc.ml.climb import Work, ascend, climb, make_work, objective
from dberm_pymc.ml.rough import rough_estimate
from dberm_pymc.ml.space import Space, make_space, to_box, to_parameters
from dberm_pymc.parameters import BETA, COUNT, DELTA, GAMMA, L0, SHAPE, STRAY, C, Floats
from dberm_pymc.variants import VARIANTS, Variant

_ROUGH, _FINE = 1e-2, 1e-6
# A sparse session has more modes and is cheaper to search, so it gets more restarts.
_RESTARTS, _SPARSE_RESTARTS = 24, 16_000
_SCAN = 50


class Optimum(NamedTuple):
    """The best parameters found, and their log-likelihood."""

    theta: Floats
    log_likelihood: float


@dataclass(eq=False)
class Search:
    """One session's optima so far. A later request builds on the earlier ones.

    Attributes
    ----------
    length
        The study's longest session.
    strays
        How many of the shortest IRTs are taken for strays, by the variants that allow any.
    effort
        A multiple of the usual number of restarts.
    """

    spans: Intervals
    resolution: float
    length: float
    strays: int = 0
    effort: int = 1
    found: dict[str, Optimum] = field(default_factory=dict)

    def optimum(self, variant: Variant) -> Optimum:
        """The optimum under a variant, after those of all that it contains."""
        if variant.name not in self.found:
            nested = sorted(map(self.optimum, self._beneath(variant)), key=lambda optimum: -optimum.log_likelihood)
            best = self._search(variant, nested)
            self.found[variant.name] = max([best, *nested[:1]], key=lambda optimum: optimum.log_likelihood)
        return self.found[variant.name]

    def space(self, variant: Variant) -> Space:
        """The box that is searched."""
        return make_space(self.spans, variant.on_clock(self.resolution), self.resolution, self.length, self.strays)

    def _beneath(self, variant: Variant) -> list[Variant]:
        core, extensions = variant.core, variant.extensions
        if not extensions:
            return [other for other in VARIANTS.values() if other != core and core.contains(other)]
        fewer = (subset for size in range(len(extensions)) for subset in combinations(extensions, size))
        return [core.widened(subset) for subset in fewer]

    def _search(self, variant: Variant, nested: list[Optimum]) -> Optimum:
        space = self.space(variant)
        rough = rough_estimate(self.spans, self.resolution, self.length, self.strays if space.upper[STRAY] else 0)
        points = to_box(space, np.array([*(optimum.theta for optimum in nested[:4]), rough]))
        if variant.extensions:
            return _widen(space, self.spans, points)
        rng = np.random.default_rng(list(VARIANTS).index(variant.name))
        return _optimise(space, self.spans, points[:-1], points[-1], self.effort, rng)


def _widen(space: Space, spans: Intervals, points: Floats) -> Optimum:
    """Climb from the narrower optima and the rough guess. A tail smooths away most of the modes in c."""
    work, best = make_work(space), points[0].copy()
    seeds = np.vstack([points, starts.lopsided(space, points[-1])[:2]]) if space.upper[SHAPE] > 0 else points
    value = _keep_best(space, work, starts.widened(space, seeds), best, -1e300)
    if space.upper[C] > 0:
        grid = starts.changepoints(spans, space.length)[::2]
        _keep_best(space, work, _profile_c(space, work, starts.gradual(space, best, grid), 3), best, value)
    climb(space, work, best[None], False, _FINE, -np.inf)
    return _finish(space, work, best)


def _optimise(
    space: Space, spans: Intervals, nested: Floats, centre: Floats, effort: int, rng: np.random.Generator
) -> Optimum:
    work, best = make_work(space), centre.copy()
    value = _keep_best(space, work, np.vstack([nested, centre]), best, -np.inf)
    grid = starts.changepoints(spans, space.length)
    if space.upper[C] > 0:
        value = _keep_best(space, work, _profile_c(space, work, starts.gradual(space, best, grid), 5), best, value)
        for steps in starts.abrupt(space, best, starts.steps(spans, space.length)):
            abrupt = (steps[0] == space.upper) & np.isin(np.arange(COUNT), (GAMMA, BETA))
            climb(space._replace(lower=np.where(abrupt, space.upper, space.lower)), work, steps, True, 0.1, -np.inf)
            value = _keep_best(space, work, _scan_c(space, spans, steps), best, value)
    if space.upper[GAMMA] > 0:
        value = _keep_best(space, work, starts.swapped(space, best), best, value)
    if space.upper[L0] > 0:
        value = _keep_best(space, work, starts.lopsided(space, centre), best, value)
        count = effort * (_RESTARTS + _SPARSE_RESTARTS // (len(spans) + 100)) * (2 if space.upper[C] > 0 else 1)
        value = _restart(space, work, best, value, starts.scattered(space, centre, grid, count, rng), starts.PARTS)
    if space.upper[C] > 0:
        _keep_best(space, work, _scan_c(space, spans, best[None]), best, value)
    climb(space, work, best[None], False, _FINE, -np.inf)
    return _finish(space, work, best)


def _keep_best(space: Space, work: Work, points: Floats, best: Floats, value: float) -> float:
    """Climb from each point, and overwrite `best` with one that ends above `value`."""
    values = climb(space, work, points, False, _ROUGH, value)
    if values.max() > value:
        best[:] = points[values.argmax()]
    return max(value, float(values.max()))


def _profile_c(space: Space, work: Work, points: Floats, keep: int) -> Floats:
    """The best few of the points, after climbing with c held."""
    return points[np.argsort(-climb(space, work, points, True, 5 * _ROUGH, -1e300))[:keep]]


def _scan_c(space: Space, spans: Intervals, points: Floats) -> Floats:
    """Try c in the gaps between the responses around each point's own, and return the best few tries."""
    gaps = np.append(0.0, starts.gaps(spans)) / space.length
    reach = min(len(gaps) // len(points) + 3, _SCAN)
    own = np.searchsorted(gaps, points[:, C])
    near = np.clip(own[:, None] + np.arange(-reach, reach), 0, len(gaps) - 1)
    thetas = np.repeat([to_parameters(space, point) for point in points], 2 * reach, axis=0)
    thetas[:, C] = gaps[near.ravel()] * space.length
    order = np.argsort(-totals(thetas, space.table, space.resolution))
    chosen = order[np.sort(np.unique(near.ravel()[order], return_index=True)[1])[:6]]
    found = points[chosen // (2 * reach)]
    found[:, C] = gaps[near.ravel()[chosen]]
    return found


@compiled
def _restart(space: Space, work: Work, best: Floats, value: float, fresh: Floats, parts: np.ndarray) -> float:
    """Replace one part of `best` after another by fresh values, and keep each climb that ends higher."""
    for row in range(len(fresh)):
        z = fresh[row]
        for i in range(COUNT):
            if not parts[row % len(parts), i]:
                z[i] = best[i]
        reached = ascend(space, work, z, False, _ROUGH, value)
        if reached > value:
            value = reached
            for i in range(COUNT):
                best[i] = z[i]
    return value


def _finish(space: Space, work: Work, z: Floats) -> Optimum:
    """Polish a point with L-BFGS-B, and score it with the kernel."""
    bounds, options = Bounds(space.lower, space.upper), {"maxfun": 12, "maxls": 4}
    result = minimize(
        lambda z: objective(space, work, z), z, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    thetas = np.array([to_parameters(space, point) for point in (z, result.x)])
    values = np.nan_to_num(totals(thetas, space.table, space.resolution), nan=-np.inf)
    return Optimum(thetas[values.argmax()], float(values.max()))


def refit(spans: Intervals, variant: Variant, resolution: float, length: float, start: Floats) -> Floats:
    """The local optimum nearest to `start`. The IRTs that its delta rules out stay strays, if they can be."""
    strays = 0
    if "stray" in variant.free:
        strays = int((spans.could_stray(resolution) & (spans.irts + resolution / 2 < start[DELTA])).sum())
    space = make_space(spans, variant, resolution, length, strays)
    z = to_box(space, start[None])
    z[:, DELTA] = np.minimum(z[:, DELTA], max(1 - 0.5 * resolution / space.spans[DELTA], 0))
    climb(space, make_work(space), z, False, _ROUGH, -np.inf)
    return to_parameters(space, z[0])
