"""The paper's Tables 4 and 5, and the individual estimates, in seconds and per second."""

from math import log
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.design.margins import margin_weights, margins
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior, total_sd
from dberm_pymc.parameters import HALF_LIVES, PARAMETERS, Floats
from dberm_pymc.results.verdicts import CellMeans, Standard

UNCONVERGED = "the chains did not converge"
DIAGNOSTICS = ["ess_bulk", "ess_tail", "r_hat"]


def shared_notes(problem: Problem, name: str, converged: bool) -> list[str]:
    """What every table says of a parameter."""
    notes = [] if converged else [UNCONVERGED]
    if problem.variant.tied and name == "beta":
        notes.append("gamma and alpha equal beta")
    return notes


def finite_exp(logs: Floats) -> Floats:
    """The exponential, held short of overflow."""
    return np.exp(np.clip(logs, -700, 700))


def groups(
    problem: Problem, posterior: Posterior, diagnostics: pd.DataFrame, converged: bool, standard: Standard
) -> pd.DataFrame:
    """exp(median of mu) with its central interval, for each cell or margin, free parameter and half-life."""
    design = problem.design
    labels, of_cell = margins(design)
    of_session = of_cell[list(design.cell)]
    sessions = np.bincount(of_session)
    absent = sessions - np.bincount(design.modelled(of_session.tolist()), minlength=len(sessions))
    checked = diagnostics.set_index(["variable", "label"])[DIAGNOSTICS]

    rows: dict[int, list[dict[str, Any]]] = {place: [] for place in range(len(labels))}
    for parameter, name in ({name: name for name in problem.variant.pooled} | HALF_LIVES).items():
        if name not in problem.variant.pooled:
            continue
        means = CellMeans.of(problem, posterior, name, standard)
        marginal = means.mu @ margin_weights(design, name)
        spreads = finite_exp(np.quantile(total_sd(problem, posterior, name), standard.quantiles, axis=(0, 1)))
        of_cells = checked.loc[f"mu_{name}"].loc[list(design.cells)].to_numpy()
        for place, label in enumerate(labels):
            cells = of_cell == place
            row = _median(means, marginal[..., place], cells, inverted=parameter != name)
            row["note"] = "; ".join(shared_notes(problem, name, converged) + row["note"])
            worst = [*of_cells[cells, :2].min(axis=0), of_cells[cells, 2].max()]
            lower, spread, upper = spreads[:, cells.argmax()]
            row |= {"group": label, "parameter": parameter, **dict(zip(DIAGNOSTICS, worst, strict=True))}
            row |= {"multiplicative_sd": spread, "multiplicative_sd_lower": lower, "multiplicative_sd_upper": upper}
            rows[place].append(row | {"sessions": sessions[place], "non_responders": absent[place]})
    return pd.DataFrame([row for place in rows.values() for row in place], columns=_GROUP_COLUMNS)


_GROUP_COLUMNS = [
    *("group", "parameter", "median", "lower", "upper", "unit", *DIAGNOSTICS, "note", "exp_mean_mu"),
    *("multiplicative_sd", "multiplicative_sd_lower", "multiplicative_sd_upper", "sessions", "non_responders"),
    *("rests_on_prior", "negligible"),
]


def _median(means: CellMeans, logs: Floats, cells: np.ndarray, inverted: bool) -> dict[str, Any]:
    """One mean's interval, and what it owes to the prior. `inverted` gives a decay rate's half-life."""
    negligible = bool(np.median(logs) < means.plateau)
    if inverted:
        logs = log(log(2)) - logs
    low, high = ("upper", "lower") if inverted else ("lower", "upper")
    notes = []
    if negligible or means.at_floor[cells].any():
        notes.append(f"cannot be told from {'no decay' if inverted else 'zero'}: the {low} limit describes the prior")
    if means.at_ceiling[cells].any():
        notes.append(f"the {high} limit describes the prior's bound")
    lower, median, upper = np.exp(np.quantile(logs, means.standard.quantiles))
    return {
        "median": median,
        "lower": lower,
        "upper": upper,
        "unit": "s" if inverted else PARAMETERS[means.name].unit,
        "note": notes,
        "exp_mean_mu": np.exp(logs.mean()),
        "rests_on_prior": bool(notes),
        "negligible": negligible,
    }


def subjects(problem: Problem, posterior: Posterior, converged: bool, standard: Standard) -> pd.DataFrame:
    """Each session's posterior medians and central intervals; empty for a session without responses."""
    place = {session: index for index, session in enumerate(problem.data.responding)}
    logs = {
        name: np.quantile(posterior[f"log_{name}"], standard.quantiles, axis=(0, 1)) for name in problem.variant.pooled
    }
    rows = []
    for session in problem.data.sessions:
        for name, quantiles in logs.items():
            lower, estimate, upper = np.exp(quantiles[:, place[session]]) if session in place else [np.nan] * 3
            notes = shared_notes(problem, name, converged) if session in place else ["no responses"]
            if lower < np.exp(PARAMETERS[name].log_negligible(problem.data.longest)):
                notes.append("cannot be told from zero")
            row = {"parameter": name, "estimate": estimate, "lower": lower, "upper": upper, "note": "; ".join(notes)}
            rows.append(session.key | row)
    return pd.DataFrame(rows)
