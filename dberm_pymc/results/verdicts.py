"""When an interval may be read as a finding."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from dberm_pymc.hierarchy.variables import Posterior, total_sd
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.design import Contrast
from dberm_pymc.design.effects import RESTS_ON_ABSENCE, Verdict, shift_from_absence
from dberm_pymc.parameters import PARAMETERS, Floats

LEVELS = (0.025, 0.5, 0.975)
# An end of an interval is at a bound when the gap is under this share of its distance from the median.
# A flat posterior gives 0.05.
_NEAR = 0.1


@dataclass(frozen=True, eq=False)
class CellMeans:
    """Pooled draws of one parameter's cell means, and which of their intervals the prior's bounds shape."""

    problem: Problem
    name: str
    mu: Floats
    sd: Floats
    plateau: float
    at_floor: np.ndarray
    at_ceiling: np.ndarray

    @classmethod
    def of(cls, problem: Problem, posterior: Posterior, name: str) -> "CellMeans":
        """Beneath `plateau` the data cannot tell the parameter from zero, so a flat prior alone spreads it there."""
        prior, mu = problem.priors[name], posterior[f"mu_{name}"].reshape(-1, len(problem.design.cells))
        lower, median, upper = np.quantile(mu, LEVELS, axis=0)
        plateau = PARAMETERS[name].log_negligible(problem.everyone.longest) if prior.centre is None else -np.inf
        at_floor = (lower < plateau) | (lower - prior.mu_bounds[0] < _NEAR * (median - lower))
        at_ceiling = prior.mu_bounds[1] - upper < _NEAR * (upper - median)
        sd = np.median(total_sd(problem, posterior, name), axis=(0, 1))
        return cls(problem, name, mu, sd, plateau, at_floor, at_ceiling)

    def bound_notes(self, cell: int, inverted: bool = False) -> list[str]:
        """What to say of a cell's row; `inverted` for a half-life."""
        low, high = ("upper", "lower") if inverted else ("lower", "upper")
        notes = [
            f"cannot be told from {'no decay' if inverted else 'zero'}: the {low} limit describes the prior's bound",
            f"the {high} limit describes the prior's bound",
        ]
        return list(compress(notes, (self.at_floor[cell], self.at_ceiling[cell])))

    def verdict(self, contrast: Contrast) -> Verdict:
        """Credible if the 95% interval excludes 1, unless the answer rests on a bound or on the non-responders."""
        draws, design = self.mu @ contrast.cells, self.problem.design
        sign = _side(draws)
        involved = np.abs(contrast.cells) > 1e-9
        bounded = list(compress(design.cells, involved & (self.at_floor | self.at_ceiling)))
        notes = [f"the interval describes the prior's bound ({'; '.join(bounded[:3])})"] if bounded else []
        if bounded and not self._survives_bounds(contrast, sign):
            return Verdict(None, notes)
        means = np.median(self.mu, axis=0)
        shifts = shift_from_absence(design, contrast, self.name, means, self.sd, self.problem.everyone.longest)
        if any(_side(draws + shift) != sign for shift in shifts):
            return Verdict(None, [*notes, RESTS_ON_ABSENCE])
        return Verdict(sign != 0, [f"{note}, but the direction does not" for note in notes])

    def _survives_bounds(self, contrast: Contrast, sign: int) -> bool:
        """Whether wider bounds would only enlarge the effect, and it stays with the plateau cut away."""
        push = sign * contrast.cells
        if sign == 0 or (self.at_floor & (push > 1e-9)).any() or (self.at_ceiling & (push < -1e-9)).any():
            return False
        cells = self.at_floor & (push < -1e-9)
        # The posterior under a raised floor. A cell that lies wholly on the plateau keeps its top tenth.
        floors = np.minimum(self.plateau, np.quantile(self.mu, 0.9, axis=0))
        kept = self.mu[(self.mu[:, cells] > floors[cells]).all(axis=1)]
        return len(kept) >= 40 and _side(kept @ contrast.cells) == sign


def _side(draws: Floats) -> int:
    lower, _, upper = np.quantile(draws, LEVELS)
    return int(lower > 0) - int(upper < 0)
