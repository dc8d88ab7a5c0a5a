"""Maximum-likelihood fits of every session."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_list
from dberm_pymc.data import Data, Session
from dberm_pymc.design import Formula, build_design
from dberm_pymc.fitted import Fitted
from dberm_pymc.likelihood.intervals import Intervals, prepare
from dberm_pymc.ml.profile import profile_interval
from dberm_pymc.ml.search import Search
from dberm_pymc.ml.space import make_space
from dberm_pymc.ml.strays import count_strays
from dberm_pymc.ml.two_stage import two_stage
from dberm_pymc.parameters import DELTA, FLOOR, NAMES, ORDERED, PAPERS, PARAMETERS, STRAY, W0, C, Floats
from dberm_pymc.readers.reading import as_data
from dberm_pymc.threads import parallel_map
from dberm_pymc.variants import Variant, parse_variant

# Fewer intervals than this for each free parameter are flagged as too few.
INTERVALS_PER_PARAMETER = 3


@dataclass(frozen=True, eq=False, repr=False)
class MLFit(Fitted):
    """Each responding session's best parameters under one variant, and their log-likelihoods."""

    data: Data
    variant: Variant
    resolution: float
    thetas: Floats
    log_likelihoods: Floats

    @property
    def estimates(self) -> Floats:
        """One vector of the parameters for each responding session."""
        return self.thetas

    @property
    def k(self) -> int:
        """The number of free parameters, over all responding sessions.

        A session with strays has two more: their share, and how many of its IRTs delta passes.
        """
        return len(self.variant.pooled) * len(self.thetas) + 2 * int(np.count_nonzero(self.thetas[:, STRAY]))

    @property
    def n(self) -> int:
        """The number of intervals, censored ones included."""
        return sum(len(Intervals.of(session)) for session in self.data.responding)

    @property
    def log_likelihood(self) -> float:
        """The sum over the sessions."""
        return float(self.log_likelihoods.sum())

    @property
    def table(self) -> pd.DataFrame:
        """One row a session, as in ``ml.csv``. `note` flags estimates on a bound, and too few intervals."""
        fitted = dict(zip(self.data.responding, zip(self.thetas, self.log_likelihoods, strict=True), strict=True))
        rows = []
        for session in self.data.sessions:
            theta, value = fitted.get(session, (np.full(len(NAMES), np.nan), np.nan))
            note = "; ".join(self._notes(session, theta)) if session in fitted else "no responses"
            values = dict(zip(NAMES, theta, strict=True))
            papers = {name: values.pop(name) for name in PAPERS}
            row = {**session.key, "variant": self.variant.name, **papers, "log_likelihood": value, "note": note}
            rows.append(row | values)
        return pd.DataFrame(rows)

    def intervals(self) -> pd.DataFrame:
        """95% profile-likelihood intervals, in the shape of ``subjects.csv``."""

        def profile(index: int) -> list[dict[str, object]]:
            session, theta = self.data.responding[index], self.thetas[index]
            spans = Intervals.of(session)
            strays = count_strays(spans, self.resolution, self.data.longest) if theta[STRAY] else 0
            space = make_space(spans, self.variant, self.resolution, self.data.longest, strays)
            wanted = map(NAMES.index, self.variant.pooled)
            ends = {p: profile_interval(space, theta, self.log_likelihoods[index], p) for p in wanted}
            return [
                {**session.key, "parameter": NAMES[p], "estimate": theta[p]}
                | {"lower": min(lower, theta[p]), "upper": max(upper, theta[p])}
                for p, (lower, upper) in ends.items()
            ]

        return pd.DataFrame([row for rows in parallel_map(profile, range(len(self.thetas))) for row in rows])

    def two_stage(
        self, *, formula: Formula = None, reference: str | None = None, contrasts: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Effects from t tests or ANOVA on the log estimates, floored at exp(-15), as in ``two_stage.csv``."""
        design = build_design(self.data, self.variant.pooled, formula, reference)
        return two_stage(design, self.thetas, self.variant.pooled, as_list(contrasts))

    def _notes(self, session: Session, theta: Floats) -> list[str]:
        spans, free, notes = Intervals.of(session), list(map(NAMES.index, self.variant.pooled)), []
        if len(spans) < INTERVALS_PER_PARAMETER * len(free):
            notes.append(f"too few intervals ({len(spans)}) for {len(free)} parameters")
        for p in free:
            ceiling = np.exp(PARAMETERS[NAMES[p]].log_bounds(max(self.data.longest, 1.0))[1])
            spike = p == W0 and theta[p] * self.resolution > 10
            if theta[p] <= 1.01 * np.exp(FLOOR):
                notes.append(f"{NAMES[p]} is 0")
            elif theta[p] >= 0.99 * ceiling or spike:
                notes.append(f"{NAMES[p]} is {'faster than the clock' if spike else 'on its upper bound'}")
        pairs = [(a, b) for a, b in ORDERED if a in free and b in free and theta[a] >= 0.999 * theta[b] > 0]
        notes += [f"{NAMES[a]} is on its bound, {NAMES[b]}" for a, b in pairs]
        if C in free and theta[C] >= session.times[max(len(session.times) - 2, 0)]:
            notes.append("c lies at the last response, so the decay rests on one interval")
        if DELTA in free and not len(spans.irts):
            notes.append("no IRT bounds delta")
        return notes

    def __repr__(self) -> str:
        return f"Maximum-likelihood fit of {self.variant}\n{self.table.to_string(index=False, float_format='%.3g')}"

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


class Searches:
    """The searches of all a study's sessions, from which fits can be asked for one phase after another."""

    def __init__(self, data: Data, variants: Sequence[Variant], resolution: float | None) -> None:
        """`variants` are those to be fitted first. They settle whether the data suit, and whether strays count."""
        intervals, self.resolution = prepare(data, max(variants, key=lambda variant: variant.decays), resolution)
        self.data, self.allows_strays = data, all(variant.allows_strays for variant in variants)
        self.searches = parallel_map(self._begin, intervals)

    def _begin(self, spans: Intervals) -> Search:
        looks = self.allows_strays and self.resolution > 0
        strays = count_strays(spans, self.resolution, self.data.longest) if looks else 0
        return Search(spans, self.resolution, self.data.longest, strays)

    def fit(self, variants: Sequence[Variant]) -> dict[str, MLFit]:
        """Fit variants on all cores."""
        longest_first = sorted(self.searches, key=lambda search: -len(search.spans))
        parallel_map(lambda search: list(map(search.optimum, variants)), longest_first)
        return {variant.name: self._gathered(variant) for variant in variants}

    def _gathered(self, variant: Variant) -> MLFit:
        thetas, values = zip(*(search.optimum(variant) for search in self.searches), strict=True)
        fitted = variant.on_clock(self.resolution) if self.allows_strays else variant.without_strays()
        return MLFit(self.data, fitted, self.resolution, np.array(thetas), np.array(values))


def fit_ml(data: Data, variant: str | Variant = "full", *, resolution: float | None = None) -> MLFit:
    """Maximise each session's likelihood within the parameters' bounds, on all cores.

    Parameters
    ----------
    variant
        Which parameters are free, such as ``"c=0"`` or ``"c=0,+tail"``.
    resolution
        The clock's tick in seconds: read off the data by default, and 0 for the paper's own equations.

    Examples
    --------
    >>> dberm.fit_ml(data, "c=0").table
    """
    parsed = parse_variant(variant)
    return Searches(as_data(data), [parsed], resolution).fit([parsed])[parsed.name]
