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
# The probability of a central interval, unless the user names another.
LEVEL = 0.95
# With an R-hat above this anywhere, no part of a fit is trusted.
FAR_OFF_R_HAT = 1.05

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


def far_off(diagnostics: pd.DataFrame) -> bool:
    """Whether the chains disagree so much about something that nothing else can be trusted either."""
    return not (diagnostics["r_hat"] <= FAR_OFF_R_HAT).all()


def explain_failure(diagnostics: pd.DataFrame) -> str:
    """Which quantities failed, and what to try."""
    failed = diagnostics[shortfall(diagnostics) > 1].sort_values("r_hat", ascending=False)
    names = [
        f"{row.variable.removeprefix('log_')}[{row.label}] (R-hat {row.r_hat:.3f}, "
        f"ESS {min(row.ess_bulk, row.ess_tail):.0f})"
        for row in failed.itertuples()
    ]
    outcome = "no verdicts are given" if far_off(diagnostics) else "effects that depend on those have no verdict"
    return (
        f"The chains did not converge for {listing(names, 6)}, so {outcome}. Try a variant without "
        "those parameters (--variant), weak priors (--priors weak), or a longer run (--max-sweeps)."
    )


def too_close_to_call(draws: Floats, value: float, level: float) -> bool:
    """Whether a limit of the central interval lies within two Monte Carlo errors of `value`.

    It is judged by the share of the draws, of shape (chain, draw), that lie beyond the value.
    """
    tail, below = (1 - level) / 2, draws < value
    share = min(below.mean(), 1 - below.mean())
    if not tail / 4 < share < 3 * tail:
        return False
    effective = min(array_stats.ess(below.astype(float), method="mean"), below.size)
    return bool(abs(share - tail) < 2 * np.sqrt(tail * (1 - tail) / effective))


def geweke(draws: Floats) -> Floats:
    """Geweke's z between the first tenth and the last half of the chains, which lie along the last two axes.

    The early window is too short to show its own autocorrelation. If the chains are stationary it has that of the
    late one, which therefore gives the variance of both means.
    """
    length = draws.shape[-1]
    early, late = draws[..., : max(length // 10, 4)], draws[..., length // 2 :]
    late_variance = late.var(axis=(-2, -1)) / array_stats.ess(late, method="mean")
    variance = late_variance * (1 + late.shape[-1] / early.shape[-1])
    return (early.mean(axis=(-2, -1)) - late.mean(axis=(-2, -1))) / np.sqrt(variance + 1e-300)
