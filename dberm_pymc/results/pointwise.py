"""Each interval's log-likelihood under each draw, a session at a time, for leave-one-out cross-validation.

Leaving out a session's shortest IRT lets delta grow to the second shortest. No draw of the full posterior lies
there, so importance sampling cannot see it. For that interval, delta is therefore integrated out by quadrature:
its entry is p(shortest | the session's other intervals and other parameters), for which the weights are valid.
A shortest IRT that another equals needs none of this, as its twin keeps delta down. Nor is it done for
an extended model, in which the user's own terms may bear on delta.
"""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior, expected_logs, session_draws
from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.components import strays
from dberm_pymc.likelihood.intervals import Intervals, as_table
from dberm_pymc.parameters import DELTA, SHAPE, STRAY, Floats
from dberm_pymc.threads import parallel_map

LOO_DRAWS = 2000
# Values in one block of draws by intervals, which bounds the memory.
_BLOCK = 4_000_000
# A last interval shorter than delta has probability 1 under every draw, and ArviZ refuses weights that tie.
_TIE_BREAK = 1e-8
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
# The quadrature reaches this many prior SDs from the prior mean, and this many nats down the likelihood.
_REACH, _DEPTH = 7.0, 16.0


def thinned(idata: xr.DataTree, draws: int) -> xr.Dataset:
    """About `draws` evenly spaced draws of the posterior, or all that it has."""
    posterior = idata["posterior"].to_dataset()
    return posterior.isel(draw=slice(None, None, max(1, posterior.sizes["chain"] * posterior.sizes["draw"] // draws)))


def log_likelihood_blocks(problem: Problem, posterior: Posterior, integrate: bool = True) -> Iterator[Floats]:
    """Blocks of the shape (chain, draw, interval) that together hold every interval, in the order of the data."""
    for s, spans in enumerate(problem.own_intervals):
        draws = session_draws(problem, posterior, s)
        thetas = draws.reshape(-1, draws.shape[-1])
        shortest, entry = -1, np.empty(0)
        if integrate and "delta" in problem.variant.free:
            shortest = _binding_irt(spans, np.median(thetas[:, DELTA]), problem.resolution)
        if shortest >= 0:
            mean, sd = (values.ravel() for values in expected_logs(problem, posterior, "delta", s))
            entry = _without_delta(problem, spans, shortest, thetas, mean, sd)
        size = max(_BLOCK // len(thetas), 1)
        for first in range(0, len(spans), size):
            part = slice(first, first + size)
            table = as_table(spans.start[part], spans.duration[part], spans.censored[part])
            block = kernel.log_densities(thetas, table, problem.resolution)[:, : len(spans.start[part])]
            if first <= shortest < first + size:
                block[:, shortest - first] = entry
            block += np.linspace(0, _TIE_BREAK, len(block))[:, None]
            yield block.reshape(*draws.shape[:2], -1)


def _binding_irt(spans: Intervals, delta: float, resolution: float) -> int:
    """The index of the shortest IRT that is no stray at this delta; -1 if there is none, or another equals it."""
    lengths = np.where(spans.censored | (spans.duration + resolution < delta), np.inf, spans.duration)
    alone = np.isfinite(lengths).any() and np.sum(lengths == lengths.min()) == 1
    return int(lengths.argmin()) if alone else -1


def _without_delta(
    problem: Problem, spans: Intervals, left_out: int, thetas: Floats, mean: Floats, sd: Floats
) -> Floats:
    """The log of the ratio of two integrals over log delta, of its group density times each of two likelihoods."""
    rest = spans.subset(np.arange(len(spans)) != left_out)
    shortest = spans.duration[left_out]
    limits = np.array([shortest, rest.irts[rest.irts > shortest].min(initial=np.inf)]) + problem.resolution
    # Where the shortest IRT could be a stray, delta can pass it with the IRT left in, too.
    passable = "stray" in problem.variant.free and limits[0] < strays.REACH + 2 * problem.resolution
    parts = [(spans, limits if passable else limits[:1]), (rest, limits[1:])]

    def integral(part: tuple[Intervals, Floats]) -> Floats:
        nodes, weights = _quadrature(problem, *part, np.median(thetas, axis=0), mean, sd)
        grid, values = thetas[np.nonzero(weights)[0]], np.full(nodes.shape, -np.inf)
        grid[:, DELTA] = np.exp(nodes[weights != 0])
        values[weights != 0] = kernel.totals(grid, part[0].table, problem.resolution) + np.log(weights[weights != 0])
        return np.logaddexp.reduce(values - 0.5 * ((nodes - mean[:, None]) / sd[:, None]) ** 2, axis=1)

    whole, without = parallel_map(integral, parts)
    return whole - without


def _quadrature(
    problem: Problem, spans: Intervals, limits: Floats, theta: Floats, mean: Floats, sd: Floats
) -> tuple[Floats, Floats]:
    """Nodes and weights in log delta for each draw, in pieces that follow the group density and the likelihood.

    The likelihood falls away over the two ticks before each of the `limits`.
    """
    r, (floor, ceiling) = problem.resolution, problem.priors["delta"].bounds
    theta[[DELTA, SHAPE, STRAY]] = 0
    # Until then it climbs with delta, at about this rate at most.
    rate = max(kernel.evaluate(theta, spans.table, r, True)[DELTA].sum(), 1e-9)
    limits = np.minimum(limits, np.exp(ceiling))
    ends = np.sort([0.0, limits[0] - 2 * r - _DEPTH / rate, *(limits - 2 * r), *limits])
    cuts = np.log(np.maximum(ends, np.exp(floor)))
    first_fall = np.log(max(limits[0] - 2 * r, np.exp(floor)))
    low = np.maximum(np.minimum(mean, first_fall) - _REACH * sd, floor)
    edges = np.clip(cuts, low[:, None], np.maximum(mean + _REACH * sd, low)[:, None])
    edges = np.sort(np.column_stack([edges, np.clip(mean, edges[:, 0], edges[:, -1])]), axis=1)
    half = np.diff(edges, axis=1)[..., None] / 2
    nodes = edges[:, :-1, None] + half * (1 + _NODES)
    weights = half * _WEIGHTS
    return nodes.reshape(len(mean), -1), weights.reshape(len(mean), -1)


def with_log_likelihood(problem: Problem, idata: xr.DataTree, draws: int, integrate: bool) -> xr.DataTree:
    """A thinned copy of `idata` with a ``log_likelihood`` group."""
    posterior = thinned(idata, draws)
    arrays = {str(name): values.to_numpy() for name, values in posterior.items()}
    values = np.concatenate(list(log_likelihood_blocks(problem, arrays, integrate)), axis=2)
    coords = {name: posterior[name] for name in ("chain", "draw")}
    log_likelihood = xr.Dataset({"irt": (("chain", "draw", "interval"), values)}, coords)
    observed = idata["observed_data"].to_dataset().isel(interval=slice(values.shape[2]))
    return xr.DataTree.from_dict({"posterior": posterior, "log_likelihood": log_likelihood, "observed_data": observed})
