"""When an interval may be read as a finding."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import ndtri

from dberm_pymc.arguments import as_number
from dberm_pymc.design import Contrast, Design
from dberm_pymc.design.effects import Verdict
from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior
from dberm_pymc.parameters import PARAMETERS, Floats
from dberm_pymc.sampler.convergence import LEVEL, too_close_to_call

TOO_CLOSE = "a limit lies too near 1 to call"
# An end of an interval is at a bound when the gap is under this share of its distance from the median.
# A flat posterior gives 0.05.
_NEAR = 0.1
# For each further cell that sinks together with another, the draws' weights fall by this much a unit of depth.
_TAPER = 0.5
# The widest window of log ratios over which a posterior's height is measured.
_WINDOW = 0.5


@dataclass(frozen=True)
class Standard:
    """What effects are judged by.

    Attributes
    ----------
    level
        The probability of each central interval.
    margin
        A ratio between 1 / margin and margin counts as equivalent to 1.
    """

    level: float = LEVEL
    margin: float | None = None

    @classmethod
    def checked(cls, level: float, margin: float | None) -> "Standard":
        """A standard from a user's values. A margin of 0.8 means the same as one of 1.25."""
        level = as_number(level, "The level")
        if not 0.5 <= level <= 0.99:
            raise InputError(f"The level is a probability from 0.5 to 0.99, such as 0.9, not {level:g}.")
        if margin is None:
            return cls(level)
        margin = as_number(margin, "The margin")
        if margin <= 0 or margin == 1:
            raise InputError(f"The margin is a ratio above 0 other than 1, such as 1.25, not {margin:g}.")
        return cls(level, max(margin, 1 / margin))

    @property
    def tail(self) -> float:
        """The probability beyond each limit."""
        return (1 - self.level) / 2

    @property
    def quantiles(self) -> tuple[float, float, float]:
        """Of the lower limit, the median and the upper limit."""
        return self.tail, 0.5, 1 - self.tail

    def interval(self, logs: Floats, weights: Floats | None = None) -> Floats:
        """The lower limit, the median and the upper limit; widened to hold the interval under any `weights` too."""
        lower, median, upper = np.quantile(logs, self.quantiles)
        if weights is not None:
            low, _, high = np.quantile(logs, self.quantiles, weights=weights, method="inverted_cdf")
            lower, upper = min(lower, low), max(upper, high)
        return np.array([lower, median, upper])

    def side(self, log_ratios: Floats) -> int:
        """1 or -1 if the interval lies wholly above or below a ratio of 1, and 0 if it includes it."""
        lower, _, upper = np.quantile(log_ratios, self.quantiles)
        return int(lower > 0) - int(upper < 0)

    def equivalent(self, log_ratios: Floats) -> bool | None:
        """Whether the interval lies within the margin; None if a limit is too near it to call."""
        assert self.margin is not None
        reach = np.log(self.margin)
        lower, _, upper = np.quantile(log_ratios, self.quantiles)
        close_below, close_above = (too_close_to_call(log_ratios, end, self.level) for end in (-reach, reach))
        if (lower < -reach and not close_below) or (upper > reach and not close_above):
            return False
        return None if close_below or close_above else True


@dataclass(frozen=True, eq=False)
class CellMeans:
    """Draws of one parameter's or measure's cell means, and which of their intervals the prior shapes.

    Attributes
    ----------
    mu
        Of the shape (chain, draw, cell).
    plateau
        Beneath this the data cannot tell the parameter from zero, so the prior alone spreads it there.
    at_floor, at_ceiling
        For each cell, whether that end of its interval is the prior's.
    """

    design: Design
    name: str
    standard: Standard
    mu: Floats
    plateau: float
    at_floor: np.ndarray
    at_ceiling: np.ndarray

    @classmethod
    def of(cls, problem: Problem, posterior: Posterior, name: str, standard: Standard) -> "CellMeans":
        """The cell means of the named parameter."""
        mu = posterior[f"mu_{name}"]
        floor, ceiling = problem.priors[name].mu_bounds
        lower, median, upper = np.quantile(mu, Standard().quantiles, axis=(0, 1))
        plateau = PARAMETERS[name].log_negligible(problem.everyone.longest)
        at_floor = (lower < plateau) | (lower - floor < _NEAR * (median - lower))
        at_ceiling = ceiling - upper < _NEAR * (upper - median)
        return cls(problem.design, name, standard, mu, plateau, at_floor, at_ceiling)

    @classmethod
    def unbounded(cls, design: Design, name: str, mu: Floats, standard: Standard) -> "CellMeans":
        """The cell means of a measure, which has no bounds of its own."""
        never = np.zeros(len(design.cells), dtype=bool)
        return cls(design, name, standard, mu, -np.inf, never, never)

    def unsunk_weights(self, cells: np.ndarray) -> Floats | None:
        """Weights of the draws under which the prior of these cells' mean is flat in the parameter itself.

        A prior that is flat in the logarithm has most of its mass near zero. Where the data leave that open, it drags
        the upper limit down too, by as much as its floor is deep. Above twice that limit the weights stay level, or
        a few far draws would decide. None if no cell reaches the floor.
        """
        if not self.at_floor[cells].any():
            return None
        logs = self.mu[..., cells].mean(axis=-1)
        return np.exp(np.minimum(logs - np.quantile(logs, 1 - self.standard.tail), np.log(2)))

    def bounded_cells(self, contrast: Contrast) -> list[str]:
        """The cells of a contrast whose intervals the prior shapes."""
        return list(compress(self.design.cells, contrast.involved & (self.at_floor | self.at_ceiling)))

    def verdict(self, contrast: Contrast) -> Verdict:
        """Credible if the interval excludes 1, unless that rests on the prior or on Monte Carlo error."""
        draws = self.mu @ contrast.cells
        sign = self.standard.side(draws)
        bounded = self.bounded_cells(contrast)
        notes = [f"the interval describes the prior ({'; '.join(bounded[:3])})"] if bounded else []
        if bounded and sign != 0 and not self._survives_prior(contrast, sign):
            return Verdict(None, notes)
        if too_close_to_call(draws, 0.0, self.standard.level):
            return Verdict(None, [*notes, TOO_CLOSE])
        if sign == 0:
            return Verdict(False, notes)
        return Verdict(True, [f"{note}, but the direction does not" for note in notes])

    def _survives_prior(self, contrast: Contrast, sign: int) -> bool:
        """Whether wider bounds would only enlarge the effect, and it stays without the prior's volume.

        A prior that is flat in the logarithm has most of its mass near zero, so a cell that the data say little
        about sinks there, and seems far lower than the rest. But the posterior's height owes nothing to that mass.
        So from a ratio of 1 on, it must lie as far beneath its peak as a normal density does at the interval's limits.
        Several cells have more ways to sink the deeper they go, and those draws are weighted down.
        """
        push = sign * contrast.cells
        wider_bounds_shrink_it = (self.at_ceiling & (push < -1e-9)) | (self.at_floor & (push > 1e-9))
        if wider_bounds_shrink_it.any():
            return False
        sunk = self.at_floor & (push < -1e-9)
        if not sunk.any():
            return True

        effect = (self.mu @ push).ravel()
        depth = np.maximum(effect, 0) / -push[sunk].sum()
        weights = np.exp(-_TAPER * (sunk.sum() - 1) * (depth - depth.min()))
        window = np.rint(effect / min(_WINDOW, effect.std() / 2)).astype(int)
        heights = np.bincount(window - window.min(), weights)
        without_effect = np.bincount(-window[window <= 0], weights[window <= 0], minlength=1)
        return bool(without_effect.max() < heights.max() * np.exp(-(ndtri(self.standard.tail) ** 2) / 2))
