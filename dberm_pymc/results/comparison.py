"""PSIS-LOO beside AICc, for fits of the same data."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from dberm_pymc.arguments import as_list, is_path
from dberm_pymc.errors import InputError
from dberm_pymc.files import PathLike
from dberm_pymc.ml.selection import aicc
from dberm_pymc.parameters import Floats
from dberm_pymc.results.fit import Fit, as_fit
from dberm_pymc.results.pointwise import LOO_DRAWS, log_likelihood_blocks, thinned

# Above this Pareto k, an interval's estimate is unreliable.
HIGH_K = 0.7
# Weights that all stay within this multiple of their mean have no tail to smooth.
_EVEN = 2.0


def pointwise_loo(fit: Fit, integrate: bool = True) -> tuple[Floats, Floats, Floats]:
    """Each interval's elpd, Pareto k and effective number of parameters. k is NaN where the weights are even."""
    posterior = {str(name): values.to_numpy() for name, values in thinned(fit.idata, LOO_DRAWS).items()}
    blocks = log_likelihood_blocks(fit.problem, posterior, integrate and not fit.record.extended)
    elpd, k, effective = np.hstack([_leave_out(block) for block in blocks])
    return elpd, k, effective


def _leave_out(block: Floats) -> Floats:
    """Plain importance sampling, and ArviZ's smoothing, which costs a hundred times as much, where it can matter."""
    lowest = block.min(axis=(0, 1))
    weights = np.exp(np.maximum(lowest - block, -700))
    mean = weights.mean(axis=(0, 1))
    elpd = lowest - np.log(mean)
    fitted = lowest + np.log((1 / weights).mean(axis=(0, 1)))
    result = np.array([elpd, np.full(len(elpd), np.nan), fitted - elpd])
    if (uneven := mean < 1 / _EVEN).any():
        with np.errstate(all="ignore"):
            result[:, uneven] = array_stats.loo(np.ascontiguousarray(block[..., uneven].transpose(2, 0, 1)))
    return result


def compare(fits: Sequence[Fit | PathLike] | Mapping[str, Fit | PathLike]) -> pd.DataFrame:
    """Rank fits, or their files, by leave-one-out predictive density, with the AICc of their variants beside it.

    The unit left out is the interval, censored ones included. `elpd_diff` is each fit's distance below the best,
    with the standard error `diff_se`; `pareto_k_high` counts the intervals whose estimates are unreliable.

    Parameters
    ----------
    fits
        Converged fits of the same data at one resolution: a list, or a mapping by name.

    Examples
    --------
    >>> dberm.compare({"decline": fit, "steady": dberm.fit(data, "berm", seed=1)})
    """
    if not isinstance(fits, Mapping):
        fits = {str(fit if is_path(fit) else number): fit for number, fit in enumerate(as_list(fits), 1)}
    named = [(name, as_fit(fit)) for name, fit in fits.items()]
    _check_comparable(named)
    points = [pointwise_loo(fit) for _, fit in named]
    best = max((elpd for elpd, _, _ in points), key=np.sum)
    rows = [
        {
            "fit": name,
            "variant": fit.variant.name,
            "elpd": elpd.sum(),
            "se": np.sqrt(len(elpd) * elpd.var()),
            "p_loo": effective.sum(),
            "elpd_diff": (elpd - best).sum(),
            "diff_se": np.sqrt(len(elpd) * (elpd - best).var()),
            "pareto_k_high": int((k > HIGH_K).sum()),
            "pareto_k_above_1": int((k > 1).sum()),
            "aicc": aicc(fit.ml.log_likelihood, fit.ml.k, len(elpd)),
        }
        for (name, fit), (elpd, k, effective) in zip(named, points, strict=True)
    ]
    table = pd.DataFrame(rows).sort_values("elpd", ascending=False, ignore_index=True)
    return table.assign(aicc_delta=table["aicc"] - table["aicc"].min())


def _check_comparable(named: Sequence[tuple[str, Fit]]) -> None:
    if not named:
        raise InputError("compare takes a list of results of dberm.fit.")
    first_name, first = named[0]
    for name, fit in named:
        if not fit.converged:
            raise InputError(f"Fit {name} did not converge, so its LOO would mean nothing. {fit.failure}")
        if fit.resolution != first.resolution:
            raise InputError(
                f"Fits {first_name} and {name} have the resolutions {first.resolution:g} s and {fit.resolution:g} s, "
                "so their densities cannot be compared. Fit both at one resolution."
            )
        mine, theirs = fit.problem.own_intervals, first.problem.own_intervals
        if len(mine) != len(theirs) or not all(
            np.array_equal(a.table, b.table) for a, b in zip(mine, theirs, strict=True)
        ):
            raise InputError(f"Fits {first_name} and {name} are of different data, and cannot be compared.")
