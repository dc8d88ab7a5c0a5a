"""Section 6.1: treat each session's estimates as data, and compare them on the log scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from dberm_pymc.design import Contrast, Design, contrasts
from dberm_pymc.design.effects import EFFECT_COLUMNS, effects_table, silent_in, with_absences
from dberm_pymc.design.regression import Regression
from dberm_pymc.parameters import FLOOR, NAMES, Floats


def two_stage(
    design: Design, estimates: Floats, names: Sequence[str], named: Sequence[str] = (), level: float = 0.95
) -> pd.DataFrame:
    """Ratios of the parameters in `names` with t intervals, in the shape of the Bayesian table.

    For independent groups these are Student's t test or the contrasts of a one-way ANOVA, whose F test is
    `p_anova`. Repeated sessions get standard errors clustered by subject: for two conditions, the paired t test.
    """
    rows = []
    for name in names:
        logs = np.log(np.maximum(estimates[:, NAMES.index(name)], np.exp(FLOOR)))
        regression = Regression(design.basis(name), design.modelled(design.cell), _clusters(design), logs)
        for contrast in contrasts(design, name, named):
            rows.append({"term": contrast.term, "parameter": name} | _test(design, regression, contrast, level))
    return effects_table(rows, [*EFFECT_COLUMNS, "p_value", "p_anova"])


def _clusters(design: Design) -> np.ndarray:
    """The units that are independent of each other: the coarsest batches, or else the subjects."""
    units = [np.asarray(term.unit) for term in design.random_effects.values()]
    return min(units, key=np.max, default=np.arange(sum(design.responded)))


def _test(design: Design, regression: Regression, contrast: Contrast, level: float) -> dict[str, Any]:
    estimate, error = regression.estimate(contrast)
    reach = error * stdtrit(regression.freedom, (1 + level) / 2)
    known = not np.isnan(reach)
    notes = [] if known else ["the estimates do not vary, or are too few"]
    involved = np.abs(regression.weights(contrast)) > 1e-9
    if floored := int((regression.values[involved] <= FLOOR + 1e-9).sum()):
        notes.append(f"{floored} estimates of 0 are counted as exp(-15)")
    ratio, lower, upper = np.exp(estimate + np.array([0, -reach, reach]).clip(-600, 600))
    row = {
        "ratio": ratio,
        "lower": lower,
        "upper": upper,
        "credible": bool(abs(estimate) > reach) if known else None,
        "note": "; ".join(notes),
        "p_value": 2 * stdtr(regression.freedom, -abs(estimate) / error),
        "p_anova": regression.anova() if design.independent_groups and known else np.nan,
    }
    return with_absences(row, silent_in(design, contrast))
