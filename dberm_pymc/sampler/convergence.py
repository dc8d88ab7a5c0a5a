"""Whether the chains agree, for everything that a table reports."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from dberm_pymc.errors import listing
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior, coordinates, dimensions
from dberm_pymc.parameters import Floats

MAX_R_HAT, MIN_ESS = 1.01, 400

# A variable and a label within it, such as ("mu_b0", "SHR") or ("ratio_b0", "SHR / WKY").
type Key = tuple[str, str]


def reported(problem: Problem, posterior: Posterior) -> tuple[list[Key], Floats]:
    """Every group mean, SD, effect and individual value, with draws of the shape (quantity, chain, draw)."""
    keys: list[Key] = []
    parts = []
    coords, dims = coordinates(problem), dimensions(problem)
    for name in problem.variant.free:
        above = [f"mu_{name}", *problem.sigma_names(name)] if name in problem.bases else []
        for variable in (*above, f"log_{name}"):
            keys += [(variable, label) for label in (coords[dims[variable][0]] if dims[variable] else [""])]
            parts.append(np.atleast_3d(posterior[variable]).transpose(2, 0, 1))
        for contrast in problem.contrasts.get(name, ()):
            keys.append((f"ratio_{name}", contrast.term))
            parts.append((posterior[f"mu_{name}"] @ contrast.cells)[None])
    return keys, np.concatenate(parts)


def diagnose(keys: Sequence[Key], draws: Floats) -> pd.DataFrame:
    """ArviZ's rank-normalised R-hat and bulk and tail ESS, and Geweke's z, for each quantity."""
    return pd.DataFrame(
        {
            "variable": [variable for variable, _ in keys],
            "label": [label for _, label in keys],
            "ess_bulk": array_stats.ess(draws, method="bulk"),
            "ess_tail": array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
            "r_hat": array_stats.rhat(draws),
            "geweke_z": geweke(draws),
        }
    )


def shortfall(diagnostics: pd.DataFrame) -> pd.Series:
    """For each quantity, about how many times more draws it needs; 1 or less once it has converged."""
    ess = np.minimum(diagnostics["ess_bulk"], diagnostics["ess_tail"])
    return np.maximum(MIN_ESS / ess, (diagnostics["r_hat"] - 1) / (MAX_R_HAT - 1)).fillna(np.inf)


def explain_failure(diagnostics: pd.DataFrame) -> str:
    """Which quantities failed, and what to try."""
    failed = diagnostics[shortfall(diagnostics) > 1].sort_values("r_hat", ascending=False)
    names = [
        f"{row.variable.removeprefix('log_')}[{row.label}] (R-hat {row.r_hat:.3f}, "
        f"ESS {min(row.ess_bulk, row.ess_tail):.0f})"
        for row in failed.itertuples()
    ]
    return (
        f"The chains did not converge for {listing(names, 6)}, so no verdicts are given. Try a variant without "
        "those parameters (--variant), weak priors (--priors weak), or a longer run (--max-sweeps)."
    )


def geweke(draws: Floats) -> Floats:
    """Geweke's z between the first tenth and the last half of the chains, which lie along the last two axes.

    As in the paper, the variances of the means come from overlapping batches of length sqrt(n).
    """
    length = draws.shape[-1]
    early, late = draws[..., : max(length // 10, 4)], draws[..., length // 2 :]
    variance = (_variance_of_mean(early) + _variance_of_mean(late)).sum(axis=-1)
    return (early.mean(axis=-1) - late.mean(axis=-1)).sum(axis=-1) / np.sqrt(variance + 1e-300)


def _variance_of_mean(draws: Floats) -> Floats:
    n = draws.shape[-1]
    batch = int(np.sqrt(n))
    sums = np.insert(np.cumsum(draws - draws.mean(axis=-1, keepdims=True), axis=-1), 0, 0, axis=-1)
    means = (sums[..., batch:] - sums[..., :-batch]) / batch
    return batch * (means**2).sum(axis=-1) / ((n - batch) * (n - batch + 1))
