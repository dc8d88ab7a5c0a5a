"""The paper's Tables 4 and 5 with the measures, and the individual estimates, in seconds and per second."""

from collections.abc import Iterator, Sequence
from math import log
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.design import Design
from dberm_pymc.design.margins import margin_weights, margins
from dberm_pymc.design.subsets import MEASURE
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior, total_sd
from dberm_pymc.measures import MEASURES
from dberm_pymc.parameters import HALF_LIVES, PARAMETERS, Floats
from dberm_pymc.results.measured import Measured
from dberm_pymc.results.session_measures import DECAYS
from dberm_pymc.results.verdicts import CellMeans, Standard

UNCONVERGED = "the chains did not converge"
TOO_FEW = "too few subjects to show how they differ"
DIAGNOSTICS = ["ess_bulk", "ess_tail", "r_hat"]
_GROUP_COLUMNS = [
    *("group", "parameter", "median", "lower", "upper", "unit", *DIAGNOSTICS, "note", "exp_mean_mu"),
    *("multiplicative_sd", "multiplicative_sd_lower", "multiplicative_sd_upper", "sessions", "non_responders"),
    *("rests_on_prior", "negligible"),
]

type Row = dict[str, Any]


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
    problem: Problem,
    posterior: Posterior,
    diagnostics: pd.DataFrame,
    measures: Sequence[Measured],
    converged: bool,
    standard: Standard,
) -> pd.DataFrame:
    """exp(median of mu) with its central interval, for each cell or margin, free parameter, half-life and measure."""
    checked = diagnostics.set_index(["variable", "label"])[DIAGNOSTICS]
    rows = list(_of_parameters(problem, posterior, checked, converged, standard))
    rate_of = {f"persistence_{curve}": rate for curve, rate in DECAYS.items() if rate in problem.variant.pooled}
    for measured in measures:
        rate = CellMeans.of(problem, posterior, rate_of[measured.name], standard) if measured.name in rate_of else None
        rows += _of_measure(measured, rate, converged, standard)

    sizes = _sizes(problem.design)
    order = {label: place for place, label in enumerate(sizes)}
    rows.sort(key=lambda row: order.get(row["group"], len(order)))
    table = [row | {"note": "; ".join(row["note"])} | sizes.get(row["group"], {}) for row in rows]
    return pd.DataFrame(table, columns=_GROUP_COLUMNS)


def _sizes(design: Design) -> dict[str, Row]:
    labels, of_cell = margins(design)
    of_session = of_cell[list(design.cell)]
    sessions = np.bincount(of_session)
    absent = sessions - np.bincount(design.modelled(of_session.tolist()), minlength=len(sessions))
    return {label: {"sessions": sessions[i], "non_responders": absent[i]} for i, label in enumerate(labels)}


def _of_parameters(
    problem: Problem, posterior: Posterior, checked: pd.DataFrame, converged: bool, standard: Standard
) -> Iterator[Row]:
    design = problem.design
    labels, of_cell = margins(design)
    for parameter, name in ({name: name for name in problem.variant.pooled} | HALF_LIVES).items():
        if name not in problem.variant.pooled:
            continue
        means = CellMeans.of(problem, posterior, name, standard)
        marginal = means.mu @ margin_weights(design, name)
        spreads = finite_exp(np.quantile(total_sd(problem, posterior, name), standard.quantiles, axis=(0, 1)))
        of_cells = checked.loc[f"mu_{name}"].loc[list(design.cells)]
        for place, label in enumerate(labels):
            cells = of_cell == place
            row = _median(means, marginal[..., place], cells, means.unsunk_weights(cells), inverted=parameter != name)
            row["note"] = shared_notes(problem, name, converged) + row["note"]
            row["unit"] = PARAMETERS[name].unit if parameter == name else "s"
            lower, spread, upper = spreads[:, cells.argmax()]
            row |= {"multiplicative_sd": spread, "multiplicative_sd_lower": lower, "multiplicative_sd_upper": upper}
            yield row | {"group": label, "parameter": parameter} | _worst(of_cells[cells])


def _of_measure(measured: Measured, rate: CellMeans | None, converged: bool, standard: Standard) -> Iterator[Row]:
    """`rate` is the decay rate that a persistence follows from. When that sinks, the persistence nears 1."""
    labels, of_cell = margins(measured.design)
    means = CellMeans.unbounded(measured.design, measured.name, measured.mu, standard)
    described = MEASURES.get(measured.name)
    marginal = measured.mu @ margin_weights(measured.design, MEASURE)
    if described and described.share:
        marginal = np.minimum(marginal, 0)
    for place, label in enumerate(labels):
        cells = of_cell == place
        weights = None
        if rate:
            weights = rate.unsunk_weights(np.isin(rate.design.cells, np.array(measured.design.cells)[cells]))
        row = _median(means, marginal[..., place], cells, weights, inverted=False)
        if rate and weights is not None:
            row["rests_on_prior"] = True
            row["note"].append(f"{rate.name} cannot be told from zero: the upper limit describes the prior")
        row |= {"group": label, "parameter": measured.name, "unit": described.unit if described else ""}
        if measured.modelled:
            row |= _worst(measured.diagnostics[cells])
        if measured.modelled and not converged:
            row["note"].append(UNCONVERGED)
        if not measured.known[cells].all():
            row["note"].append(TOO_FEW)
        yield row


def _worst(checked: pd.DataFrame) -> Row:
    ess_bulk, ess_tail, r_hat = checked[DIAGNOSTICS].to_numpy().T
    return {"ess_bulk": ess_bulk.min(), "ess_tail": ess_tail.min(), "r_hat": r_hat.max()}


def _median(means: CellMeans, logs: Floats, cells: np.ndarray, weights: Floats | None, inverted: bool) -> Row:
    """One mean's interval, and what it owes to the prior. `inverted` gives a decay rate's half-life."""
    negligible = bool(np.median(logs) < means.plateau)
    low, high, nothing = "lower", "upper", "zero"
    if inverted:
        logs = log(log(2)) - logs
        low, high, nothing = "upper", "lower", "no decay"
    notes = []
    if negligible or means.at_floor[cells].any():
        notes.append(f"cannot be told from {nothing}: the {low} limit describes the prior")
    if means.at_ceiling[cells].any():
        notes.append(f"the {high} limit describes the prior's bound")
    lower, median, upper = finite_exp(means.standard.interval(logs, weights))
    return {
        "median": median,
        "lower": lower,
        "upper": upper,
        "note": notes,
        "exp_mean_mu": np.exp(logs.mean().clip(-700, 700)),
        "rests_on_prior": bool(notes),
        "negligible": negligible,
    }


def subjects(
    problem: Problem, posterior: Posterior, measures: Sequence[Measured], converged: bool, standard: Standard
) -> pd.DataFrame:
    """Each session's posterior medians and central intervals; empty for a session without responses."""
    responding = np.flatnonzero(problem.design.responded)
    draws = {name: (responding, posterior[f"log_{name}"]) for name in problem.variant.pooled}
    draws |= {one.name: (one.sessions, one.logs) for one in measures if one.modelled and one.logs is not None}
    limits = {}
    for name, (sessions, logs) in draws.items():
        quantiles = finite_exp(np.quantile(logs, standard.quantiles, axis=(0, 1)))
        limits[name] = dict(zip(sessions, quantiles.T, strict=True))

    rows: list[Row] = []
    for index, session in enumerate(problem.data.sessions):
        for name, by_session in limits.items():
            if not len(session.times):
                rows.append(session.key | {"parameter": name, "note": "no responses"})
            elif index in by_session:
                rows.append(session.key | _individual(problem, name, by_session[index], converged))
        rows.append({**session.key, "parameter": "responses", "estimate": len(session.times), "note": ""})
    columns = ["subject", "session", "group", "parameter", "estimate", "lower", "upper", "note"]
    return pd.DataFrame(rows, columns=columns)


def _individual(problem: Problem, name: str, quantiles: Floats, converged: bool) -> Row:
    lower, estimate, upper = quantiles
    notes = shared_notes(problem, name, converged)
    if name in PARAMETERS and lower < np.exp(PARAMETERS[name].log_negligible(problem.data.longest)):
        notes.append("cannot be told from zero")
    return {"parameter": name, "estimate": estimate, "lower": lower, "upper": upper, "note": "; ".join(notes)}
