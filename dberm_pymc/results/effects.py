"""The table of effects: ratios of medians, with their intervals and verdicts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.design import Contrast, contrasts
from dberm_pymc.design.effects import EFFECT_COLUMNS, Verdict, absence_note, effects_table
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior
from dberm_pymc.results.responding import who_responded
from dberm_pymc.results.tables import DIAGNOSTICS, finite_exp, shared_notes
from dberm_pymc.results.verdicts import CellMeans, Standard
from dberm_pymc.sampler.convergence import diagnose, far_off, shortfall


def effects(
    problem: Problem,
    posterior: Posterior,
    diagnostics: pd.DataFrame,
    standard: Standard,
    *,
    named: Sequence[str] = (),
    sound: bool = True,
) -> pd.DataFrame:
    """The effects on every parameter, and on responding at all if some session had no response.

    An effect has a verdict if the draws are `sound`, nothing in them is far off, and both the ratio and the cell
    means that it compares have converged.
    """
    trusted = sound and not far_off(diagnostics)
    checked = diagnostics.set_index(["variable", "label"])[DIAGNOSTICS]
    asked = [*problem.named, *named]
    rows = []
    for name in problem.variant.pooled:
        means = CellMeans.of(problem, posterior, name, standard)
        cells_pass = shortfall(checked.loc[f"mu_{name}"]).loc[list(problem.design.cells)].to_numpy() <= 1
        for contrast in contrasts(problem.design, name, asked) if named else problem.contrasts[name]:
            key = (f"ratio_{name}", contrast.term)
            own = checked.loc[[key]] if key in checked.index else diagnose([key], (means.mu @ contrast.cells)[None])
            passes = shortfall(own).max() <= 1 and cells_pass[np.abs(contrast.cells) > 1e-9].all()
            rows.append(_effect(means, contrast, trusted and passes) | own[DIAGNOSTICS].iloc[0].to_dict())
    rows += who_responded(problem, asked, standard)
    columns = [*EFFECT_COLUMNS, *DIAGNOSTICS, "p_direction", "rests_on_prior"]
    if standard.margin is None:
        return effects_table(rows, columns)
    return effects_table(rows, [*columns, "equivalent"]).astype({"equivalent": "boolean"})


def _effect(means: CellMeans, contrast: Contrast, converged: bool) -> dict[str, Any]:
    draws = means.mu @ contrast.cells
    lower, ratio, upper = finite_exp(np.quantile(draws, means.standard.quantiles))
    verdict = means.verdict(contrast) if converged else Verdict(None, [])
    count, absent = absence_note(means.problem.design, contrast)
    notes = shared_notes(means.problem, means.name, converged) + verdict.notes + absent
    above = float(np.mean(draws > 0))
    row = {
        "term": contrast.term,
        "parameter": means.name,
        "ratio": ratio,
        "lower": lower,
        "upper": upper,
        "credible": verdict.credible,
        "note": "; ".join(notes),
        "non_responders": count,
        "p_direction": max(above, 1 - above) if converged else np.nan,
        "rests_on_prior": bool(means.bounded_cells(contrast)),
    }
    if means.standard.margin is not None and converged:
        row["equivalent"] = means.standard.equivalent(draws)
    return row
