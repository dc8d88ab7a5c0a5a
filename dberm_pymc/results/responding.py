"""Who responded, and how much: the comparisons that need no model of bouts, and so include the silent sessions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from dberm_pymc.design import Contrast, Design, contrasts
from dberm_pymc.design.effects import absence_note
from dberm_pymc.design.formulas import batch_labels
from dberm_pymc.design.regression import Regression
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.parameters import Floats
from dberm_pymc.results.verdicts import Standard

_DRAWS = 20_000
# The shares' draws are independent, so a fixed stream makes them a function of the counts alone.
_STREAM = 0


def who_responded(problem: Problem, named: Sequence[str], standard: Standard) -> list[dict[str, Any]]:
    """Rows for the table of effects, under the formula of b0; none if every session has a response."""
    design = problem.design
    if all(design.responded):
        return []
    log_shares = np.log(_shares(design))
    # Half a response keeps the logarithm of a silent session finite.
    log_rates = np.log([(len(session.times) + 0.5) / session.length for session in problem.everyone.sessions])
    regression = Regression(design.basis("b0"), np.asarray(design.cell), _clusters(problem), log_rates)
    rows = []
    for contrast in contrasts(design, "b0", named):
        draws = log_shares @ contrast.cells
        limits, above = np.quantile(draws, standard.quantiles), float(np.mean(draws > 0))
        rows.append(_row(design, contrast, "responders", limits, above, standard))

        estimate, error = regression.estimate(contrast)
        limits = estimate + error * stdtrit(regression.freedom, standard.quantiles)
        rows.append(_row(design, contrast, "responses", limits, stdtr(regression.freedom, estimate / error), standard))
    return rows


def _shares(design: Design) -> Floats:
    """Draws of each cell's share of responding sessions, under Jeffreys' prior. Each subject counts once in a cell."""
    sessions = pd.DataFrame({"cell": design.cell, "subject": design.subject, "responded": design.responded})
    by_cell = sessions.groupby(["cell", "subject"])["responded"].mean().groupby("cell")
    responders, subjects = by_cell.sum().to_numpy(), by_cell.size().to_numpy()
    return np.random.default_rng(_STREAM).beta(responders + 0.5, subjects - responders + 0.5, (_DRAWS, len(subjects)))


def _clusters(problem: Problem) -> np.ndarray:
    """The units that are independent of each other: the coarsest batches, or else the subjects."""
    table = problem.everyone.descriptors()
    columns = [term.column for term in problem.design.random_effects.values() if term.column]
    batches = [pd.factorize(batch_labels(column, table)[1])[0] for column in columns]
    return min([np.asarray(problem.design.subject), *batches], key=np.max)


def _row(
    design: Design, contrast: Contrast, measure: str, limits: Floats, above: float, standard: Standard
) -> dict[str, Any]:
    lower, ratio, upper = np.exp(limits)
    known = bool(np.isfinite(limits).all())
    row = {
        "term": contrast.term,
        "parameter": measure,
        "ratio": ratio,
        "lower": lower,
        "upper": upper,
        "credible": bool(lower > 1 or upper < 1) if known else None,
        "note": "" if known else "the sessions do not vary, or are too few",
        "non_responders": absence_note(design, contrast)[0],
        "p_direction": max(above, 1 - above),
        "rests_on_prior": False,
    }
    if standard.margin is not None and known:
        row["equivalent"] = bool(1 / standard.margin <= lower and upper <= standard.margin)
    return row
