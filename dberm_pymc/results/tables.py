"""The paper's Tables 4 and 5, and the individual estimates, in seconds and per second."""

from collections.abc import Sequence
from math import log
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.sampler.convergence import diagnose, shortfall
from dberm_pymc.hierarchy.variables import Posterior, total_sd
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.results.verdicts import LEVELS, CellMeans
from dberm_pymc.design import Contrast, contrasts
from dberm_pymc.design.effects import EFFECT_COLUMNS, Verdict, absence_note, effects_table
from dberm_pymc.parameters import HALF_LIVES, PARAMETERS, Floats

UNCONVERGED = "the chains did not converge"
_DIAGNOSTICS = ["ess_bulk", "ess_tail", "r_hat"]


def _by_key(diagnostics: pd.DataFrame) -> dict[tuple[str, str], dict[str, float]]:
    return diagnostics.set_index(["variable", "label"])[_DIAGNOSTICS].to_dict("index")


def _shared_notes(problem: Problem, name: str, converged: bool) -> list[str]:
    return [UNCONVERGED] * (not converged) + ["gamma and alpha equal beta"] * (problem.variant.tied and name == "beta")


def _exp(logs: Floats) -> Floats:
    return np.exp(np.clip(logs, -700, 700))


def groups(problem: Problem, posterior: Posterior, diagnostics: pd.DataFrame, converged: bool) -> pd.DataFrame:
    """exp(median of mu) with its central 95% interval, for each cell, free parameter and half-life."""
    design, checked, rows = problem.design, _by_key(diagnostics), []
    means = {name: CellMeans.of(problem, posterior, name) for name in problem.variant.pooled}
    sessions = np.bincount(design.cell)
    absent = sessions - np.bincount(design.modelled(design.cell), minlength=len(sessions))
    for parameter, name in ({name: name for name in means} | HALF_LIVES).items():
        if name not in means:
            continue
        inverted = parameter != name
        logs = log(log(2)) - means[name].mu if inverted else means[name].mu
        lower, median, upper = np.exp(np.quantile(logs, LEVELS, axis=0))
        spread = _exp(np.quantile(total_sd(problem, posterior, name), LEVELS, axis=(0, 1)))
        for cell, group in enumerate(design.cells):
            notes = _shared_notes(problem, name, converged) + means[name].bound_notes(cell, inverted)
            row = {"group": group, "parameter": parameter, "median": median[cell], "lower": lower[cell]}
            row |= {"upper": upper[cell], "unit": "s" if inverted else PARAMETERS[name].unit}
            row |= {**checked[f"mu_{name}", group], "note": "; ".join(notes)}
            row |= {"exp_mean_mu": np.exp(logs[:, cell].mean()), "multiplicative_sd": spread[1, cell]}
            row |= {"multiplicative_sd_lower": spread[0, cell], "multiplicative_sd_upper": spread[2, cell]}
            rows.append((cell, row | {"sessions": sessions[cell], "non_responders": absent[cell]}))
    return pd.DataFrame([row for _, row in sorted(rows, key=lambda pair: pair[0])])


def effects(
    problem: Problem, posterior: Posterior, diagnostics: pd.DataFrame, converged: bool, named: Sequence[str] = ()
) -> pd.DataFrame:
    """Ratios of medians with their central 95% intervals and verdicts."""
    checked, rows = _by_key(diagnostics), []
    for name in problem.variant.pooled:
        means = CellMeans.of(problem, posterior, name)
        for contrast in contrasts(problem.design, name, [*problem.named, *named]) if named else problem.contrasts[name]:
            key, settled = (f"ratio_{name}", contrast.term), converged
            if key not in checked:
                late = diagnose([key], (posterior[f"mu_{name}"] @ contrast.cells)[None])
                checked, settled = checked | _by_key(late), converged and shortfall(late).max() <= 1
            rows.append(_effect(means, contrast, settled) | checked[key])
    return effects_table(rows, [*EFFECT_COLUMNS, *_DIAGNOSTICS])


def _effect(means: CellMeans, contrast: Contrast, converged: bool) -> dict[str, Any]:
    lower, ratio, upper = _exp(np.quantile(means.mu @ contrast.cells, LEVELS))
    verdict = means.verdict(contrast) if converged else Verdict(None, [])
    count, absent = absence_note(means.problem.design, contrast)
    notes = _shared_notes(means.problem, means.name, converged) + verdict.notes + absent
    row = {"term": contrast.term, "parameter": means.name, "ratio": ratio, "lower": lower, "upper": upper}
    return row | {"credible": verdict.credible, "note": "; ".join(notes), "non_responders": count}


def subjects(problem: Problem, posterior: Posterior, converged: bool) -> pd.DataFrame:
    """Each session's posterior medians and central 95% intervals; empty for a session without responses."""
    place = {session: index for index, session in enumerate(problem.data.responding)}
    logs = {name: np.quantile(posterior[f"log_{name}"], LEVELS, axis=(0, 1)) for name in problem.variant.pooled}
    rows = []
    for session in problem.data.sessions:
        for name, quantiles in logs.items():
            lower, estimate, upper = np.exp(quantiles[:, place[session]]) if session in place else [np.nan] * 3
            notes = _shared_notes(problem, name, converged) if session in place else ["no responses"]
            plateau = np.exp(PARAMETERS[name].log_negligible(problem.data.longest))
            notes += ["cannot be told from zero"] * bool(lower < plateau)
            row = {"parameter": name, "estimate": estimate, "lower": lower, "upper": upper, "note": "; ".join(notes)}
            rows.append(session.key | row)
    return pd.DataFrame(rows)
