"""Simulation-based calibration: the rank of each true value among its posterior draws must be uniform."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from dberm_pymc.data import Data, Session
from dberm_pymc.hierarchy.prior_draws import draw_unconstrained
from dberm_pymc.hierarchy.priors import Prior
from dberm_pymc.hierarchy.problem import Problem, pose
from dberm_pymc.parameters import Floats
from dberm_pymc.sampler.convergence import reported, shortfall
from dberm_pymc.sampler.sampling import sample
from dberm_pymc.simulation import draw_session
from dberm_pymc.studies.runner import Setting

RANK_DRAWS, BINS = 99, 20
SESSION_LENGTH = 900.0

# Flat, like the default. The bounds yield animals that could exist, and reach values that no session can tell from 0.
_MEDIANS = {
    "delta": (0.02, 0.4),
    "L0": (0.3, 6.0),
    "w0": (0.6, 6.0),
    "b0": (0.02, 0.2),
    "gamma": (1e-5, 3e-3),
    "alpha": (1e-5, 1e-3),
    "beta": (5e-4, 8e-3),
    "c": (2.0, 500.0),
    "omega": (5e-5, 0.015),
}
PRIORS = {name: Prior(median_bounds=bounds, sigma_bounds=(0.02, 1.0)) for name, bounds in _MEDIANS.items()}
PRIORS["stray"] = Prior(median=0.02, spread=1.0)

SETTINGS: dict[str, Setting] = {
    "steady": {"variant": "berm", "resolution": 0.0, "design": "groups"},
    "full, with strays": {"variant": "full", "resolution": 0.01, "design": "groups"},
    "a clock of 1 s": {"variant": "c=0,gamma=0,alpha=0", "resolution": 1.0, "design": "groups"},
    "tail, shape and strays": {"variant": "berm,+tail,+shape", "resolution": 0.01, "design": "groups"},
    "repeated conditions": {"variant": "c=0,gamma=0,alpha=0,omega=0", "resolution": 0.01, "design": "conditions"},
    "random slopes": {"variant": "berm", "resolution": 0.01, "design": "days", "formula": "day"},
}
# Each session's subject, label and columns.
_DESIGNS = {
    "groups": [(f"{number}{group}", "", {"group": group}) for group in "AB" for number in range(3)],
    "conditions": [
        (str(number), f"{group}{day}", {"group": group}) for group in "AB" for number in range(3) for day in "01"
    ],
    "days": [(str(number), day, {"day": day}) for number in range(4) for day in "123"],
}


def posed(setting: Setting, data: Data) -> Problem:
    return pose(
        data, setting["variant"], formula=setting.get("formula"), resolution=setting["resolution"], priors=PRIORS
    )


def template(setting: Setting, length: float = SESSION_LENGTH) -> Problem:
    """The setting's problem, in which each session has one response, at 0 s."""
    design = _DESIGNS[setting["design"]]
    return posed(setting, Data(tuple(Session(name, np.zeros(1), length, *rest) for name, *rest in design)))


def draw_cohort(problem, rng):
    """An exact draw. The densities are not renormalised, so one impossible session rejects its whole cohort."""
    while True:
        draws = draw_unconstrained(problem, 200, rng)
        if len(whole := np.flatnonzero(draws.possible.all(axis=1))):
            return {name: values[whole[0]] for name, values in draws.variables.items()}, draws.thetas[whole[0]]


def draw_jointly(empty: Problem, rng: np.random.Generator) -> tuple[dict[str, Floats], Data]:
    """Parameters from the prior, and sessions from them. The first response is given, as the likelihood assumes."""
    truth, thetas = draw_cohort(empty, rng)
    sessions = [
        replace(session, times=draw_session(theta, session.length, rng, first=0.0, resolution=empty.resolution))
        for session, theta in zip(empty.data.sessions, thetas, strict=True)
    ]
    return truth, Data(tuple(sessions))


def ranks(setting: Setting, rng: np.random.Generator) -> dict[str, Any]:
    """One replicate: the ranks of every mean, SD and effect, and of the first session's values."""
    truth, data = draw_jointly(template(setting), rng)
    problem = posed(setting, data)
    run = sample(problem, int(rng.integers(2**31)))
    keys, draws = reported(problem, run.posterior)
    values = reported(problem, {name: value[None, None] for name, value in truth.items()})[1][:, 0]
    draws = draws.reshape(len(keys), -1)
    below = (draws[:, np.linspace(0, draws.shape[1] - 1, RANK_DRAWS).astype(int)] < values).sum(axis=1)
    first = next(label for variable, label in keys if variable.startswith("log_"))
    return {
        "converged": bool(shortfall(run.diagnostics).max() <= 1),
        "ranks": {
            f"{variable}[{label}]": int(rank)
            for (variable, label), rank in zip(keys, below, strict=True)
            if label == first or not variable.startswith("log_")
        },
    }


def _extremity(counts: np.ndarray) -> Floats:
    """The smallest two-sided binomial tail along the ECDF of binned ranks (Säilynoja, Bürkner & Vehtari, 2022)."""
    total, below = int(counts.sum(axis=-1).flat[0]), counts.cumsum(axis=-1)[..., :-1]
    cdf = bdtr(np.arange(total + 1)[:, None], total, np.arange(1, BINS) / BINS)
    tails = np.minimum(cdf, 1 - np.vstack([np.zeros(BINS - 1), cdf[:-1]]))
    return tails[below, np.arange(BINS - 1)].min(axis=-1)


def uniformity(results: Mapping[str, Sequence[Mapping[str, Any]]], simulations: int = 400_000) -> pd.DataFrame:
    """For each setting, whether every quantity's ECDF stays inside a 95% band simultaneous over the whole study.

    `p_adjusted` is the least uniform quantity's p-value times the number of quantities in all settings.
    Unconverged replicates are counted, and their ranks are kept.
    """
    tables = {name: pd.DataFrame([row["ranks"] for row in rows if "ranks" in row]) for name, rows in results.items()}
    quantities, rows = sum(table.shape[1] for table in tables.values()), []
    for name, table in tables.items():
        null = np.sort(_extremity(np.random.default_rng(0).multinomial(len(table), [1 / BINS] * BINS, simulations)))
        counts = np.array(
            [np.bincount(column * BINS // (RANK_DRAWS + 1), minlength=BINS) for column in table.to_numpy().T]
        )
        p = (1 + np.searchsorted(null, _extremity(counts), side="right")) / (1 + simulations)
        rows.append(
            {"setting": name, "replicates": len(results[name]), "failed": len(results[name]) - len(table)}
            | {"unconverged": sum(row.get("converged") is False for row in results[name])}
            | {"quantities": table.shape[1], "least_uniform": table.columns[p.argmin()]}
            | {"p_adjusted": min(1.0, p.min() * quantities), "uniform": bool(p.min() * quantities > 0.05)}
        )
    return pd.DataFrame(rows)
