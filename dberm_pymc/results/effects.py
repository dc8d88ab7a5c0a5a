"""The table of effects: ratios of medians, with their intervals and verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.design import Contrast, contrasts
from dberm_pymc.design.effects import EFFECT_COLUMNS, Verdict, effects_table, silent_in, with_absences
from dberm_pymc.design.subsets import measure_contrasts
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior
from dberm_pymc.results.measured import Measured
from dberm_pymc.results.tables import DIAGNOSTICS, TOO_FEW, UNCONVERGED, finite_exp, shared_notes
from dberm_pymc.results.verdicts import CellMeans, Standard
from dberm_pymc.sampler.convergence import diagnose, shortfall


@dataclass(frozen=True, eq=False)
class Judge:
    """Gives an effect a verdict if the draws are `trusted`, and both it and the means that it compares converged.

    Attributes
    ----------
    named
        The contrasts that the user asked for.
    """

    problem: Problem
    standard: Standard
    named: Sequence[str]
    trusted: bool

    @property
    def caveat(self) -> str:
        """What a row that has no verdict to withhold must say."""
        return "" if self.trusted else UNCONVERGED

    def effects(self, posterior: Posterior, diagnostics: pd.DataFrame, measures: Sequence[Measured]) -> pd.DataFrame:
        """The effects on every parameter and measure."""
        checked = diagnostics.set_index(["variable", "label"])[DIAGNOSTICS]
        rows = [row for name in self.problem.variant.pooled for row in self._on_parameter(name, posterior, checked)]
        rows += [row for measured in measures for row in self.on_measure(measured)]
        columns = [*EFFECT_COLUMNS, *DIAGNOSTICS, "p_direction", "rests_on_prior", "factors"]
        if self.standard.margin is None:
            return effects_table(rows, columns)
        return effects_table(rows, [*columns, "equivalent"]).astype({"equivalent": "boolean"})

    def _on_parameter(self, name: str, posterior: Posterior, checked: pd.DataFrame) -> Iterator[dict[str, Any]]:
        design = self.problem.design
        means = CellMeans.of(self.problem, posterior, name, self.standard)
        of_cells = shortfall(checked.loc[f"mu_{name}"]).loc[list(design.cells)].to_numpy()
        as_posed = tuple(self.named) == self.problem.named
        for contrast in self.problem.contrasts[name] if as_posed else contrasts(design, name, self.named):
            key = (f"ratio_{name}", contrast.term)
            own = checked.loc[[key]] if key in checked.index else diagnose([key], (means.mu @ contrast.cells)[None])
            converged = self._converged(contrast, shortfall(own).max(), of_cells)
            verdict = means.verdict(contrast) if converged else Verdict(None, [])
            notes = shared_notes(self.problem, name, converged) + verdict.notes
            row = self._row(means, contrast, Verdict(verdict.credible, notes), converged)
            yield with_absences(row, silent_in(design, contrast)) | own[DIAGNOSTICS].iloc[0].to_dict()

    def on_measure(self, measured: Measured) -> Iterator[dict[str, Any]]:
        """The rows of one measure or source. One that needs no model does not depend on the chains."""
        means = CellMeans.unbounded(measured.design, measured.name, measured.mu, self.standard)
        silent = self._silent_by_cell(measured)
        found = measure_contrasts(measured.design, self.named)
        for contrast, (converged, check) in zip(found, self._convergence(measured, found), strict=True):
            known = measured.known[contrast.involved].all()
            if not converged:
                verdict = Verdict(None, [UNCONVERGED])
            elif not known:
                verdict = Verdict(None, [TOO_FEW])
            else:
                verdict = means.verdict(contrast)
            row = self._row(means, contrast, verdict, judged=converged and known) | check
            absent = int(silent[contrast.involved].sum())
            yield with_absences(row, absent) if measured.modelled else row | {"non_responders": absent}

    def _convergence(self, measured: Measured, found: Sequence[Contrast]) -> list[tuple[bool, dict[str, float]]]:
        """For each contrast, whether it may be judged, and its diagnostics."""
        if not (measured.modelled and found):
            return [(True, {})] * len(found)
        ratios = np.array([measured.mu @ contrast.cells for contrast in found])
        own = diagnose([(measured.name, contrast.term) for contrast in found], ratios)
        of_cells = shortfall(measured.diagnostics).to_numpy()
        passes = [self._converged(*pair, of_cells) for pair in zip(found, shortfall(own), strict=True)]
        return list(zip(passes, own[DIAGNOSTICS].to_dict("records"), strict=True))

    def _converged(self, contrast: Contrast, own: float, of_cells: np.ndarray) -> bool:
        """Whether a contrast may be judged, from its own shortfall and those of all the cell means."""
        return bool(self.trusted and own <= 1 and (of_cells[contrast.involved] <= 1).all())

    def _silent_by_cell(self, measured: Measured) -> np.ndarray:
        design = self.problem.design
        counts = np.bincount(design.cell, ~np.asarray(design.responded))
        return pd.Series(counts, design.cells)[list(measured.design.cells)].to_numpy()

    def _row(self, means: CellMeans, contrast: Contrast, verdict: Verdict, judged: bool) -> dict[str, Any]:
        draws = means.mu @ contrast.cells
        lower, ratio, upper = finite_exp(np.quantile(draws, self.standard.quantiles))
        above = float(np.mean(draws > 0))
        row = {
            "term": contrast.term,
            "parameter": means.name,
            "ratio": ratio,
            "lower": lower,
            "upper": upper,
            "credible": verdict.credible,
            "note": "; ".join(verdict.notes),
            "p_direction": max(above, 1 - above) if judged else np.nan,
            "rests_on_prior": bool(means.bounded_cells(contrast)),
            "factors": " x ".join(contrast.factors),
        }
        if self.standard.margin is not None and judged:
            row["equivalent"] = self.standard.equivalent(draws)
        return row
