"""Judge each session's statistics against those of sessions simulated from its fit and refitted."""

from dataclasses import dataclass, replace
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_whole
from dberm_pymc.checks.counts import median_counts
from dberm_pymc.checks.statistics import Statistics, bin_edges, measure
from dberm_pymc.data import Session
from dberm_pymc.errors import InputError
from dberm_pymc.fitted import Fitted
from dberm_pymc.likelihood.intervals import Intervals
from dberm_pymc.ml.search import refit
from dberm_pymc.parameters import Floats
from dberm_pymc.results.fit import as_fit
from dberm_pymc.simulation import draw_session
from dberm_pymc.threads import parallel_map

FEWEST_IRTS = 15
LEVEL = 0.05
# The one check of groups, not of sessions.
COUNTS = "counts"


class Meaning(NamedTuple):
    """What a statistic above and below the simulated ones suggests; `low` is None where only above is misfit."""

    high: str
    low: str | None = None


_MISCOUNTED = "The fit does not predict how much each group responded."
MEANINGS = {
    "distribution": Meaning(
        "The IRTs do not have the model's shape: there may be a third kind of pause, or timed rather than random ones."
    ),
    "dispersion": Meaning(
        "Counts from minute to minute vary more than the model allows: "
        "responding may come in episodes longer than bouts.",
        "Counts from minute to minute are steadier than the model allows: responding may be paced.",
    ),
    "autocorrelation": Meaning(
        "Long IRTs follow long ones, and short follow short: the animal may drift between states that the model lacks.",
        "Long and short IRTs alternate: bouts may have a fixed size, or one press may be recorded twice.",
    ),
    "rate": Meaning("The rate does not follow the fitted course: responding may warm up, stop abruptly or recover."),
    COUNTS: Meaning(_MISCOUNTED, _MISCOUNTED),
}


@dataclass(frozen=True, eq=False, repr=False)
class Checks:
    """The outcome of the model checks.

    Attributes
    ----------
    table
        One row for each session and check: the `statistic`, its simulated median `expected`, and `p_value`.
        About 5% of the rows of a true model fall below 0.05, so a single one means little.
    overall
        One row a check, for all sessions together. `p_adjusted` allows for the numbers of sessions and checks.
    groups
        Each group's `observed` median count of responses, and the `predicted` one with its 95% interval.
    """

    table: pd.DataFrame
    overall: pd.DataFrame
    groups: pd.DataFrame

    @property
    def passed(self) -> bool | None:
        """Whether no check finds misfit; None if no session has enough IRTs to tell."""
        return None if self.overall.empty else not self.overall["misfit"].any()

    @property
    def verdict(self) -> str:
        """Whether the model fits, in a sentence."""
        if self.passed is None:
            return f"The model could not be checked: no session has {FEWEST_IRTS} IRTs."
        checked = self.table["p_value"].notna().sum() // len(Statistics._fields)
        sessions = "1 session" if checked == 1 else f"{checked} sessions"
        outcome = "The checks found no misfit" if self.passed else "The model does not fully describe these data"
        return f"{outcome}, allowing for {sessions} and {len(MEANINGS)} checks."

    @property
    def suggestions(self) -> list[str]:
        """What each check that found misfit suggests."""
        return [row.note for row in self.overall.itertuples() if row.misfit]

    @property
    def headline(self) -> str:
        """The verdict and the suggestions."""
        return " ".join([self.verdict, *self.suggestions])

    def __repr__(self) -> str:
        return self.headline

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.headline)}</p>{self.overall.to_html(index=False, float_format='%.3g')}"


def check(fit: Fitted, *, simulations: int = 199, seed: int = 0) -> Checks:
    """Check either kind of fit: the IRTs' distribution, dispersion, autocorrelation, the rate, and the groups' counts.

    Each session, real or simulated on the same clock, is first refitted from the fit's estimates. Without that,
    real data would look better than simulated ones, for the estimates have been tuned to them.

    Parameters
    ----------
    fit
        The result of `fit` or `fit_ml`, or a saved fit.
    simulations, seed
        How many sessions to simulate for each real one, and what fixes them.

    Examples
    --------
    >>> dberm.check(fit).overall
    """
    fit = fit if isinstance(fit, Fitted) else as_fit(fit)
    simulations, seed = as_whole(simulations, "simulations"), as_whole(seed, "seed")
    if simulations < len(MEANINGS) / LEVEL - 1:
        raise InputError(f"With fewer than {len(MEANINGS) / LEVEL - 1:.0f} simulations, no check could find misfit.")
    jobs = zip(fit.data.responding, fit.estimates, np.random.default_rng(seed).spawn(len(fit.estimates)), strict=True)
    results = parallel_map(lambda job: _simulate(fit, *job, simulations), jobs)
    found = {s: values for s, values in zip(fit.data.responding, results, strict=True) if values is not None}
    rows = [
        {**session.key, "check": name, **_judge(name, found[session][:, i] if session in found else None)}
        for session in fit.data.sessions
        for i, name in enumerate(Statistics._fields)
    ]
    table = pd.DataFrame(rows)
    overall = [
        _overall(name, np.array([v[:, i] for v in found.values()]), table)
        for i, name in enumerate(Statistics._fields)
        if found
    ]
    counts = median_counts(fit, simulations, seed)
    if found:
        overall.append(_overall(COUNTS, np.array(list(counts.values())), table))
    columns = ["check", "sessions_flagged", "p_adjusted", "misfit", "note"]
    groups = [{"group": label, **_count(values)} for label, values in counts.items()]
    return Checks(fit.labelled(table), pd.DataFrame(overall, columns=columns), pd.DataFrame(groups))


def _p_value(name: str, values: Floats) -> float:
    """That of the first value among them all."""
    above, below = (values >= values[0]).mean(), (values <= values[0]).mean()
    if MEANINGS[name].low is None:
        return float(above)
    return float(min(1.0, 2 * above, 2 * below))


def _count(values: Floats) -> dict[str, float]:
    lower, predicted, upper = np.quantile(values[1:], [LEVEL / 2, 0.5, 1 - LEVEL / 2])
    p = _p_value(COUNTS, values)
    return {"observed": values[0], "predicted": predicted, "lower": lower, "upper": upper, "p_value": p}


def _simulate(fit: Fitted, session: Session, theta: Floats, rng: np.random.Generator, count: int) -> Floats | None:
    """Statistics with the real session in the first row; None if it, or what the fit simulates, is too sparse."""
    spans, edges = Intervals.of(session), bin_edges(session.times[0], session.length)
    if len(spans.irts) < FEWEST_IRTS:
        return None
    theta = refit(spans, fit.variant, fit.resolution, fit.data.longest, theta)
    rows = [measure(spans, theta, edges)]
    # Time spent after reinforcers is not modelled, so a simulated session is as much shorter.
    end = session.times[0] + spans.duration.sum() if len(session.reinforcers) else session.length
    edges = bin_edges(session.times[0], end) if end == session.length else np.linspace(edges[0], end, len(edges))
    for _ in range(20 * count):
        times = draw_session(theta, end, rng, first=session.times[0], resolution=fit.resolution)
        if len(times) > FEWEST_IRTS:
            spans = Intervals.of(replace(session, times=times.clip(max=end), length=end, reinforcers=np.empty(0)))
            rows.append(measure(spans, refit(spans, fit.variant, fit.resolution, fit.data.longest, theta), edges))
            if len(rows) > count:
                return np.array(rows)
    return None


def _judge(name: str, values: Floats | None) -> dict[str, object]:
    if values is None:
        return {"statistic": np.nan, "expected": np.nan, "p_value": np.nan, "note": "Too few IRTs to check."}
    p, expected = _p_value(name, values), np.median(values[1:])
    note: str | None = "As the model expects."
    if p <= LEVEL:
        note = MEANINGS[name].high if values[0] > expected else MEANINGS[name].low
    return {"statistic": values[0], "expected": expected, "p_value": p, "note": note}


def _overall(name: str, values: Floats, table: pd.DataFrame) -> dict[str, object]:
    """Rank the real cohort's summed squared z among simulated ones: one gross misfit counts, as do many mild."""
    values = values if name == "autocorrelation" else np.log(values + 1e-12)
    lower, median, upper = np.quantile(values, [0.16, 0.5, 0.84], axis=1, keepdims=True)
    scores = (values - median) / ((upper - lower) / 2 + 1e-12)
    high, low = MEANINGS[name]
    if low is None:
        scores = scores.clip(0)
    totals = (scores**2).sum(axis=0)
    p = min(1.0, len(MEANINGS) * (totals >= totals[0]).mean())
    flagged = int((table["p_value"][table["check"] == name] <= LEVEL).sum())
    note = "No more misfit than chance gives."
    if p <= LEVEL:
        note = high if low is None or (scores[:, 0] ** 3).sum() > 0 else low
    return {"check": name, "sessions_flagged": flagged, "p_adjusted": p, "misfit": p <= LEVEL, "note": note}
