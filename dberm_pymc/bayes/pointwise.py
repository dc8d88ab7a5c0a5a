"""Each interval's log-likelihood under each draw, a session at a time, for leave-one-out cross-validation.

Leaving out a session's shortest IRT lets delta grow to the second shortest. No draw of the full posterior lies
there, so importance sampling cannot see it. For that interval, delta is therefore integrated out by quadrature:
its entry is p(shortest | the session's other intervals and other parameters), for which the weights are valid.
A shortest IRT that another equals needs none of this, as its twin keeps delta down.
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
        thetas, shortest, entry = draws.reshape(-1, draws.shape[-1]), -1, np.empty(0)
        if integrate and "delta" in problem.variant.free and np.sum(spans.irts == spans.delta_limit(0.0)) == 1:
            shortest = int(np.where(spans.censored, np.inf, spans.duration).argmin())
            entry = _without_delta(problem, spans, shortest, thetas, *_delta_prior(problem, posterior, s))
        size = max(_BLOCK // len(thetas), 1)
        for first in range(0, len(spans), size):
            part = slice(first, first + size)
            table = as_table(spans.start[part], spans.duration[part], spans.censored[part])
            block = kernel.log_densities(thetas, table, problem.resolution)[:, : len(spans.start[part])]
            if first <= shortest < first + size:
                block[:, shortest - first] = entry
            block += np.linspace(0, _TIE_BREAK, len(block))[:, None]
            yield block.reshape(*draws.shape[:2], -1)


def _delta_prior(problem: Problem, posterior: Posterior, s: int) -> tuple[Floats, Floats]:
    design = problem.design
    cell = design.modelled(design.cell)[s]
    mean, sd = posterior["mu_delta"][..., cell], posterior["sigma_delta"]
    for level, units in design.random_effects.items():
        mean = mean + posterior[f"{level}_delta"][..., units[s]]
    return mean.ravel(), (sd[..., cell] if design.independent_groups else sd).ravel()


def _without_delta(
    problem: Problem, spans: Intervals, left_out: int, thetas: Floats, mean: Floats, sd: Floats
) -> Floats:
    """The log of the ratio of two integrals over log delta, of its group density times each of two likelihoods."""

    def integrand(part: Intervals) -> tuple[Floats, Floats]:
        nodes, weights = _quadrature(problem, part, np.median(thetas, axis=0), mean, sd)
        grid, values = thetas[np.nonzero(weights)[0]], np.full(nodes.shape, -np.inf)
        grid[:, DELTA] = np.exp(nodes[weights != 0])
        values[weights != 0] = kernel.totals(grid, part.table, problem.resolution)
        return values - 0.5 * ((nodes - mean[:, None]) / sd[:, None]) ** 2, weights

    parts = parallel_map(integrand, [spans, spans.subset(np.arange(len(spans)) != left_out)])
    whole, rest = (logsumexp(values, b=weights, axis=1) for values, weights in parts)
    return whole - rest


def _quadrature(problem: Problem, spans: Intervals, theta: Floats, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights in log delta for each draw, in pieces that follow the group density and the likelihood."""
    r, (floor, ceiling) = problem.resolution, problem.priors["delta"].bounds
    theta[DELTA] = 0
    # The likelihood climbs with delta at about this rate, until a tick short of its limit.
    rate = max(kernel.evaluate(theta, spans.table, r)[DELTA].sum(), 1e-9)
    limit = min(spans.delta_limit(r), np.exp(ceiling))
    cuts = np.log(np.maximum(limit - np.array([np.inf, 2 * r + _DEPTH / rate, 2 * r, 0.0]), np.exp(floor)))
    low = np.maximum(np.minimum(mean, cuts[-2]) - _REACH * sd, floor)
    edges = np.clip(cuts, low[:, None], np.maximum(mean + _REACH * sd, low)[:, None])
    edges = np.sort(np.column_stack([edges, np.clip(mean, edges[:, 0], edges[:, -1])]), axis=1)
    half = np.diff(edges, axis=1)[..., None] / 2
    return (edges[:, :-1, None] + half * (1 + _NODES)).reshape(len(mean), -1), (half * _WEIGHTS).reshape(len(mean), -1)


def with_log_likelihood(problem: Problem, idata: xr.DataTree, draws: int) -> xr.DataTree:
    """A thinned copy of `idata` with a ``log_likelihood`` group."""
    posterior = thinned(idata, draws)
    arrays = {str(name): values.to_numpy() for name, values in posterior.items()}
    values = np.concatenate(list(log_likelihood_blocks(problem, arrays)), axis=2)
    coords = {name: posterior[name] for name in ("chain", "draw")}
    log_likelihood = xr.Dataset({"irt": (("chain", "draw", "interval"), values)}, coords)
    observed = idata["observed_data"].to_dataset().isel(interval=slice(values.shape[2]))
    return xr.DataTree.from_dict({"posterior": posterior, "log_likelihood": log_likelihood, "observed_data": observed})
