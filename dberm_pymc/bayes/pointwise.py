"""Each interval's log-likelihood under each draw, a session at a time, for leave-one-out cross-validation.

Leaving out a session's shortest IRT lets delta grow to the second shortest. No draw of the full posterior lies
there, so importance sampling cannot see it. For that interval, delta is therefore integrated out by quadrature:
its entry is p(shortest | the session's other intervals and other parameters), for which the weights are valid.
"""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from dberm_pymc.bayes.posterior import Posterior, session_draws
from dberm_pymc.bayes.problem import Problem
from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.intervals import Intervals, as_table
from dberm_pymc.parameters import DELTA, Floats
from dberm_pymc.threads import parallel_map

LOO_DRAWS = 2000
# Values in one block of draws by intervals, which bounds the memory.
_BLOCK = 4_000_000
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
# The quadrature reaches this many prior SDs from the prior mean, and this many nats down the likelihood.
_REACH, _DEPTH = 7.0, 16.0


def thinned(idata: xr.DataTree, draws: int) -> xr.Dataset:
    """About `draws` evenly spaced draws of the posterior, or all that it has."""
    posterior = idata["posterior"].to_dataset()
    return posterior.isel(draw=slice(None, None, max(1, posterior.sizes["chain"] * posterior.sizes["draw"] // draws)))


def log_likelihood_blocks(problem: Problem, posterior: Posterior, integrate: bool = True) -> Iterator[Floats]:
    """Blocks of the shape (chain, draw, interval) that together hold every interval, in the order of the data."""
    for s, spans in enumerate(problem.intervals):
        draws = session_draws(problem, posterior, s)
        thetas, shortest, entry = draws.reshape(-1, draws.shape[-1]), -1, np.empty(0)
        if integrate and "delta" in problem.variant.free and len(spans.irts):
            shortest = int(np.where(spans.censored, np.inf, spans.duration).argmin())
            entry = _without_delta(problem, spans, shortest, thetas, *_delta_prior(problem, posterior, s))
        size = max(_BLOCK // len(thetas), 1)
        for first in range(0, len(spans), size):
            part = slice(first, first + size)
            table = as_table(spans.start[part], spans.duration[part], spans.censored[part])
            block = kernel.log_densities(thetas, table, problem.resolution)[:, : len(spans.start[part])]
            if first <= shortest < first + size:
                block[:, shortest - first] = entry
            yield block.reshape(*draws.shape[:2], -1)


def _delta_prior(problem: Problem, posterior: Posterior, s: int) -> tuple[Floats, Floats]:
    design = problem.design
    cell = design.modelled(design.cell)[s]
    mean, sd = posterior["mu_delta"][..., cell], posterior["sigma_delta"]
    for level, units in design.random_effects.items():
        mean = mean + posterior[f"{level}_delta"][..., units[s]]
    return mean.ravel(), (sd[..., cell] if design.independent_groups else sd).ravel()


def _without_delta(problem: Problem, spans: Intervals, left_out: int, thetas: Floats, mean: Floats, sd: Floats) -> Floats:
    others, r = spans.subset(np.arange(len(spans)) != left_out), problem.resolution
    floor, ceiling = problem.priors["delta"].bounds

    def evidence(part: Intervals) -> Floats:
        """log of the integral over log delta of the likelihood times delta's group density."""
        limit = min(part.delta_limit(r), np.exp(ceiling))
        # The likelihood climbs with delta at about this rate, up to the limit; pieces follow that scale.
        rate = max(kernel.evaluate(np.median(thetas, axis=0) * (np.arange(thetas.shape[1]) != DELTA), part.table, r)[DELTA].sum(), 1e-9)
        cuts = np.log(np.maximum(limit - np.array([np.inf, 2 * r + _DEPTH / rate, 2 * r, 0.0]), np.exp(floor)))
        low = np.maximum(np.minimum(mean, cuts[-2]) - _REACH * sd, floor)
        edges = np.clip(cuts, low[:, None], np.clip(mean + _REACH * sd, low, None)[:, None])
        middle = np.clip(mean, edges[:, 0], edges[:, -1])
        edges = np.sort(np.column_stack([edges, middle]), axis=1)
        half = np.diff(edges, axis=1)[..., None] / 2
        nodes = (edges[:, :-1, None] + half * (1 + _NODES)).reshape(len(thetas), -1)
        weights = (half * _WEIGHTS).reshape(nodes.shape)
        rows, values = np.nonzero(weights)[0], np.full(nodes.shape, -np.inf)
        grid = thetas[rows]
        grid[:, DELTA] = np.exp(nodes[weights != 0])
        values[weights != 0] = kernel.totals(grid, part.table, r)
        return logsumexp(values - 0.5 * ((nodes - mean[:, None]) / sd[:, None]) ** 2, b=weights, axis=1)

    whole, rest = parallel_map(evidence, [spans, others])
    return whole - rest


def with_log_likelihood(problem: Problem, idata: xr.DataTree, draws: int) -> xr.DataTree:
    """A thinned copy of `idata` with a ``log_likelihood`` group."""
    posterior = thinned(idata, draws)
    arrays = {str(name): values.to_numpy() for name, values in posterior.items()}
    values = np.concatenate(list(log_likelihood_blocks(problem, arrays)), axis=2)
    coords = {name: posterior[name] for name in ("chain", "draw")}
    log_likelihood = xr.Dataset({"irt": (("chain", "draw", "interval"), values)}, coords)
    observed = idata["observed_data"].to_dataset()
    return xr.DataTree.from_dict({"posterior": posterior, "log_likelihood": log_likelihood, "observed_data": observed})
