"""Priors on the group parameters: flat within Table A.1's bounds, weak, or the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from math import exp, inf, log

import numpy as np

from dberm_pymc.arguments import as_list, as_number
from dberm_pymc.errors import InputError
from dberm_pymc.parameters import PAPERS, PARAMETERS, SIGMA_BOUNDS, Floats, Pooling, check_names

WEAK_SIGMA_SCALE = 1.0


@dataclass(frozen=True, kw_only=True)
class Prior:
    """A prior for one parameter. Whatever is left out stays flat within Table A.1's bounds.

    Attributes
    ----------
    median, spread
        Each group's median is lognormal about `median`, in the parameter's unit, with the log SD `spread`.
        For ``stray``, each session's own value is.
    sigma_scale
        Every sigma is half-normal with this scale.
    bounds
        Limits on group medians and individual values, in the parameter's unit.
    median_bounds
        Narrower limits on the group medians alone.
    sigma_bounds
        Limits on every sigma.

    Examples
    --------
    >>> priors = {"default": "weak", "b0": dberm.Prior(median=0.2, spread=0.5)}
    """

    median: float | None = None
    spread: float = 1.0
    sigma_scale: float | None = None
    bounds: Sequence[float] | None = None
    median_bounds: Sequence[float] | None = None
    sigma_bounds: Sequence[float] = SIGMA_BOUNDS

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None and field.name.endswith("bounds"):
                object.__setattr__(self, field.name, tuple(as_number(end, field.name) for end in as_list(value)))
            elif value is not None:
                object.__setattr__(self, field.name, as_number(value, field.name))
        pairs = [pair for pair in (self.bounds, self.median_bounds, self.sigma_bounds) if pair is not None]
        numbers = [number for number in (self.median, self.spread, self.sigma_scale) if number is not None]
        in_order = all(len(pair) == 2 and 0 < pair[0] < pair[1] < inf for pair in pairs)
        positive = all(0 < number < inf for number in numbers)
        if not (in_order and positive):
            raise InputError(f"{self}: every value must be above 0, and bounds must be (lower, upper).")


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """One parameter's prior as the model uses it, on the log scale.

    Attributes
    ----------
    centre, spread
        The cell means are normal about `centre` with the SD `spread`, or flat if it is None.
    sigma_shape
        (a, b) of each sigma's density, sigma^a exp(-b sigma^2).
    """

    description: str
    bounds: Sequence[float]
    mu_bounds: Sequence[float]
    sigma_bounds: Sequence[float]
    centre: float | None = None
    spread: float = 1.0
    sigma_shape: Sequence[float] = (0.0, 0.0)

    @property
    def flat_sigma(self) -> bool:
        """Whether the data alone must bound sigma."""
        return not np.any(self.sigma_shape) and self.sigma_bounds[1] > 100

    @property
    def sigma_scale(self) -> float:
        """The scale of each sigma's half-normal density; infinite if it is flat."""
        return (2 * self.sigma_shape[1]) ** -0.5 if self.sigma_shape[1] else inf

    @property
    def flat(self) -> bool:
        """Whether it is the paper's kind of prior."""
        return self.centre is None and not np.any(self.sigma_shape)

    def possible_mean(self, level: float) -> float:
        """The nearest value to `level` that lies well within the bounds on the means."""
        lowest, highest = self.mu_bounds
        margin = 0.01 * (highest - lowest)
        return float(np.clip(level, lowest + margin, highest - margin))

    def on_basis(self, basis: Floats) -> tuple[Floats, Floats]:
        """The mean and precision of the coefficients of a design's `basis`; both 0 if flat."""
        cells, rank = basis.shape
        if self.centre is None:
            return np.zeros(rank), np.zeros((rank, rank))
        return np.linalg.pinv(basis) @ np.full(cells, self.centre), basis.T @ basis * rank / cells / self.spread**2


type Choice = str | Prior | Hyperprior


def resolve(priors: str | Mapping[str, Choice], free: Sequence[str], session_length: float) -> dict[str, Hyperprior]:
    """A `Hyperprior` for each free parameter, from ``"flat"``, ``"weak"`` or a choice for each by name.

    The default holds for the paper's parameters. The further ones have weak priors unless they are named.
    """
    given: dict[str, Choice] = dict(priors) if isinstance(priors, Mapping) else {"default": priors}
    default = given.pop("default", "flat")
    check_names(given)
    choices = {name: given.get(name, default if name in PAPERS else "weak") for name in free}
    return {name: _resolve_one(choice, name, session_length) for name, choice in choices.items()}


def _resolve_one(choice: Choice, name: str, session_length: float) -> Hyperprior:
    parameter = PARAMETERS[name]
    if isinstance(choice, Hyperprior):
        return choice
    if choice in ("flat", "weak"):
        weak = Prior(median=parameter.typical, spread=parameter.spread, sigma_scale=WEAK_SIGMA_SCALE)
        choice = weak if choice == "weak" else Prior()
    if not isinstance(choice, Prior):
        raise InputError(f"{choice!r} is not a prior. Give 'flat', 'weak', an earlier fit, or a Prior by parameter.")
    bounds = [log(value) for value in choice.bounds] if choice.bounds else parameter.log_bounds(session_length)
    if name not in PAPERS and bounds[1] > parameter.log_bounds(session_length)[1]:
        raise InputError(f"The bounds of {name} may go up to {exp(parameter.log_bounds(session_length)[1]):.3g}.")
    if parameter.pooling is Pooling.NONE:
        if choice.median is None:
            raise InputError(f"{name} has no group distribution, so its prior needs a median.")
        words = f"each session's lognormal about {choice.median:.3g} with log SD {choice.spread:.3g}"
        words += f", up to {exp(bounds[1]):.3g}"
        return Hyperprior(words, bounds, bounds, choice.sigma_bounds, log(choice.median), choice.spread)
    mu_bounds = [log(value) for value in choice.median_bounds] if choice.median_bounds else bounds
    words = f"median between {exp(mu_bounds[0]):.3g} and {exp(mu_bounds[1]):.3g}, "
    prior = Hyperprior("", bounds, mu_bounds, choice.sigma_bounds)
    if choice.median is None:
        words += "flat in its logarithm"
    else:
        words += f"lognormal about {choice.median:.3g} with log SD {choice.spread:.3g}"
        prior = replace(prior, centre=log(choice.median), spread=choice.spread)
    if choice.sigma_scale is None:
        return replace(prior, description=f"{words}; sigma flat up to {choice.sigma_bounds[1]:g}")
    words += f"; sigma half-normal with scale {choice.sigma_scale:.3g}"
    return replace(prior, description=words, sigma_shape=(0.0, 0.5 / choice.sigma_scale**2))
