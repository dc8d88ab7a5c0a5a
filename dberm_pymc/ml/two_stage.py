"""Section 6.1: treat each session's estimates as data, and compare them on the log scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr, stdtrit

from dberm_pymc.design import Contrast, Design, contrasts
from dberm_pymc.design.effects import (
    EFFECT_COLUMNS,
    RESTS_ON_ABSENCE,
    Verdict,
    absence_note,
    effects_table,
    shift_from_absence,
)
from dberm_pymc.parameters import FLOOR, NAMES, Floats


def two_stage(design: Design, estimates: Floats, session_length: float, named: Sequence[str] = ()) -> pd.DataFrame:
    """Ratios with 95% t intervals, in the shape of the Bayesian table.

    For independent groups these are Student's t test or the contrasts of a one-way ANOVA, whose F test is
    `p_anova`. Repeated sessions get standard errors clustered by subject: for two conditions, the paired t test.
    """
    rows = []
    for name in design.formulas:
        logs = np.log(np.maximum(estimates[:, NAMES.index(name)], np.exp(FLOOR)))
        regression = _Regression(design, name, logs)
        for contrast in contrasts(design, name, named):
            rows.append(regression.row(contrast, session_length))
    return effects_table(rows, [*EFFECT_COLUMNS, "p_value", "p_anova"])


def _clusters(design: Design) -> np.ndarray:
    """The units that are independent of each other: the coarsest batches, or else the subjects."""
    units = [np.asarray(term.unit) for term in design.random_effects.values()]
    return min(units, key=np.max, default=np.arange(sum(design.responded)))


class _Regression:
    def __init__(self, design: Design, name: str, logs: Floats) -> None:
        self.design, self.name, self.logs = design, name, logs
        basis = design.basis(name)
        rows = basis[design.modelled(design.cell)]
        self.hat = basis @ np.linalg.pinv(rows)
        self.cell_means = self.hat @ logs
        self.errors = logs - self.cell_means[design.modelled(design.cell)]
        self.cluster = _clusters(design)
        means = pd.DataFrame(rows).groupby(self.cluster).transform("mean").to_numpy()
        self.freedom = self.cluster.max() + 1 - (rows.shape[1] - np.linalg.matrix_rank(rows - means, tol=1e-9))
        self.sd = float(np.sqrt(self.errors @ self.errors / max(len(logs) - rows.shape[1], 1)))

    def row(self, contrast: Contrast, session_length: float) -> dict[str, Any]:
        weights = contrast.cells @ self.hat
        estimate, error = float(weights @ self.logs), self._standard_error(weights)
        reach = error * stdtrit(self.freedom, 0.975)
        shifts = shift_from_absence(self.design, contrast, self.name, self.cell_means, self.sd, session_length)
        verdict = _verdict(estimate, reach, shifts)
        if floored := int((self.logs[np.abs(weights) > 1e-9] <= FLOOR + 1e-9).sum()):
            verdict.notes.append(f"{floored} estimates of 0 are counted as exp(-15)")
        count, absent = absence_note(self.design, contrast)
        ratio, lower, upper = np.exp(estimate + np.array([0, -reach, reach]).clip(-600, 600))
        row = {"term": contrast.term, "parameter": self.name, "ratio": ratio, "lower": lower, "upper": upper}
        return row | {
            "credible": verdict.credible,
            "note": "; ".join(verdict.notes + absent),
            "non_responders": count,
            "p_value": 2 * stdtr(self.freedom, -abs(estimate) / error),
            "p_anova": self._anova() if self.design.independent_groups and not np.isnan(error) else np.nan,
        }

    def _standard_error(self, weights: Floats) -> float:
        error = self.sd * float(np.linalg.norm(weights))
        if self.design.random_effects:
            sums = np.bincount(self.cluster, weights * self.errors)
            error = float(np.sqrt(sums @ sums * len(sums) / max(self.freedom, 1)))
        return error if self.freedom > 0 and error > 1e-12 else np.nan

    def _anova(self) -> float:
        between = len(self.cell_means) - 1
        explained = len(self.logs) * np.var(self.logs - self.errors)
        return float(fdtrc(between, self.freedom, explained / between / self.sd**2))


def _verdict(estimate: float, reach: float, shifts: Sequence[float]) -> Verdict:
    if np.isnan(reach):
        return Verdict(None, ["the estimates do not vary, or are too few"])
    sides = {np.sign(estimate + shift) * (abs(estimate + shift) > reach) for shift in (0, *shifts)}
    return Verdict(None, [RESTS_ON_ABSENCE]) if len(sides) > 1 else Verdict(bool(abs(estimate) > reach), [])
