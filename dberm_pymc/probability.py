"""Small probability tools for behavioural data. For plain Poisson or exponential probabilities, use `scipy.stats`."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isclose, nan, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from dberm_pymc.errors import InputError


@dataclass(frozen=True)
class PoissonRate:
    """A rate with its standard error and 95% intervals, and the counts' variance-to-mean ratio.

    `interval` is the estimate plus and minus 1.96 standard errors; for few events, prefer `exact_interval`.
    `dispersion` is 1 for a Poisson process, and `dispersion_p` is the two-sided chi-squared test of that.
    """

    rate: float
    standard_error: float
    interval: tuple[float, float]
    exact_interval: tuple[float, float]
    dispersion: float
    dispersion_p: float


def poisson_rate(counts: ArrayLike, bin_width: float = 1.0) -> PoissonRate:
    """The maximum-likelihood rate, per unit of `bin_width`, of counts in equal bins.

    Examples
    --------
    >>> dberm.probability.poisson_rate([3, 5, 4], bin_width=60)
    """
    values = np.ravel(np.asarray(counts, dtype=float))
    if not (len(values) and np.all((values >= 0) & (values % 1 == 0)) and bin_width > 0):
        raise InputError("Give at least one count, all whole and not negative, and a bin width above 0.")
    total, exposure, freedom = float(values.sum()), len(values) * bin_width, len(values) - 1
    rate, error = total / exposure, sqrt(total) / exposure
    reach = float(stats.norm.ppf(0.975)) * error
    lower, upper = np.nan_to_num(stats.gamma.ppf([0.025, 0.975], [total, total + 1])) / exposure
    dispersion = float(values.var(ddof=1) / values.mean()) if total and freedom else nan
    below = float(stats.chi2.cdf(dispersion * freedom, freedom))
    interval = max(rate - reach, 0.0), rate + reach
    return PoissonRate(rate, error, interval, (float(lower), float(upper)), dispersion, 2 * min(below, 1 - below))


def bayes_rule(priors: Mapping[str, float], likelihoods: Mapping[str, float]) -> dict[str, float]:
    """P(hypothesis | data), from each hypothesis's prior probability and P(data | hypothesis).

    Examples
    --------
    >>> dberm.probability.bayes_rule({"on": 0.5, "off": 0.5}, {"on": 0.8, "off": 0.1})
    """
    negative = any(not value >= 0 for value in (*priors.values(), *likelihoods.values()))
    if set(priors) != set(likelihoods) or negative or not isclose(sum(priors.values()), 1, abs_tol=0.011):
        raise InputError("Give a prior and a likelihood for the same hypotheses, with priors that sum to 1.")
    evidence = sum(priors[name] * likelihoods[name] for name in priors)
    if evidence == 0:
        raise InputError("The data are impossible under every hypothesis.")
    return {name: priors[name] * likelihoods[name] / evidence for name in priors}


@dataclass(frozen=True)
class Beta:
    """Belief about a probability. ``Beta()`` is uniform.

    Examples
    --------
    >>> dberm.probability.Beta().update(7, 10).interval()
    """

    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        if not (self.a > 0 and self.b > 0):
            raise InputError("Both parameters of a Beta distribution must be above 0.")

    def update(self, successes: int, trials: int) -> "Beta":
        """The posterior after `successes` in `trials`."""
        _check_counts(successes, trials, allow_none=True)
        return Beta(self.a + successes, self.b + trials - successes)

    @property
    def mean(self) -> float:
        """a / (a + b)."""
        return self.a / (self.a + self.b)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The central credible interval."""
        lower, upper = stats.beta.interval(level, self.a, self.b)
        return float(lower), float(upper)


@dataclass(frozen=True)
class Detection:
    """Equal-variance signal detection: sensitivity, bias (negative towards "yes"), and the area under the ROC curve."""

    d_prime: float
    criterion: float
    roc_area: float


def signal_detection(hit_rate: float, false_alarm_rate: float, *, trials: tuple[int, int] | None = None) -> Detection:
    """d' = z(H) - z(F), and c = -(z(H) + z(F)) / 2.

    A rate of 0 or 1 has no finite z. Given the numbers of signal and noise `trials`, it is moved in by half a trial.

    Examples
    --------
    >>> dberm.probability.signal_detection(0.85, 0.2)
    """
    rates = np.array([hit_rate, false_alarm_rate], dtype=float)
    if not np.all((rates >= 0) & (rates <= 1)) or (trials is not None and min(trials) < 1):
        raise InputError("Rates lie from 0 to 1, and there must be at least one trial of each kind.")
    if trials is not None:
        rates = rates + np.select([rates == 0, rates == 1], [0.5, -0.5]) / np.array(trials)
    elif np.isin(rates, (0, 1)).any():
        raise InputError("A rate of 0 or 1 makes d' infinite. Give trials=(signal trials, noise trials).")
    hit, false_alarm = map(float, stats.norm.ppf(rates))
    return Detection(hit - false_alarm, -(hit + false_alarm) / 2, float(stats.norm.cdf((hit - false_alarm) / sqrt(2))))


@dataclass(frozen=True)
class Contingency:
    """P(reinforcer | response), P(reinforcer | no response), and the first less the second."""

    given_response: float
    given_no_response: float
    difference: float


def contingency(reinforced: int, responses: int, free: int, no_responses: int) -> Contingency:
    """From `reinforced` of the intervals with a response, and `free` reinforcers in those without one.

    Examples
    --------
    >>> dberm.probability.contingency(8, 10, 2, 10)
    """
    _check_counts(reinforced, responses)
    _check_counts(free, no_responses)
    return Contingency(reinforced / responses, free / no_responses, reinforced / responses - free / no_responses)


def control_limits(rate: float, sigmas: float = 3.0) -> tuple[float, float]:
    """A Poisson control chart's limits for an expected count: rate plus and minus sigmas x sqrt(rate), from 0 up.

    Examples
    --------
    >>> dberm.probability.control_limits(25)
    """
    if not (rate >= 0 and sigmas > 0):
        raise InputError("The rate must be 0 or more, and sigmas above 0.")
    return max(rate - sigmas * sqrt(rate), 0.0), rate + sigmas * sqrt(rate)


def _check_counts(part: int, whole: int, allow_none: bool = False) -> None:
    if not (0 <= part <= whole and (whole > 0 or allow_none)):
        raise InputError(f"{part} out of {whole} is not a possible count.")
