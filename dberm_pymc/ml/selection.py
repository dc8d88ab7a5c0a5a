"""Section 5 and Appendix C: choose a variant by AICc, in the paper's two phases and a third for tail and shape."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_list
from dberm_pymc.data import Data
from dberm_pymc.errors import InputError
from dberm_pymc.ml.fitting import MLFit, Searches
from dberm_pymc.ml.maintained import is_maintained
from dberm_pymc.parameters import EXTENSIONS
from dberm_pymc.readers.reading import as_data
from dberm_pymc.variants import PAPER, TIE, Variant, parse_variant

# Eq. 3: a decline without the delay and the asymptote that Eq. 4 adds for extinction.
_DRIFT = "c=0,omega=0"
PHASE_1 = ("full", "c=0", "omega=0", _DRIFT)
PHASE_2 = ("", "gamma=0", "alpha=0", "gamma=0,alpha=0", TIE)
BASELINES = {
    "berm": "the data show bouts, but no decline within the session",
    "biexponential": "the data show bouts, but no decline within the session and no refractory period",
    "poisson": "the data show no bouts and no decline within the session",
}
_SLIGHTEST = "c=0,gamma=0,alpha=0,omega=0"
# The mean and SD of what a steady session's log-likelihood gains from a decay rate that cannot be negative:
# half of an even mixture of 0 and chi-squared with one degree of freedom.
_CHANCE_GAIN, _CHANCE_SD = 0.25, 5**0.5 / 4
MAINTAINED = (
    "Responding was reinforced and held up to the end, so the delay and the asymptote of extinction (c and omega) were "
    "not considered."
)
_WIDER = {
    "tail": "long pauses are commoner than in the paper's model",
    "shape": "responses within bouts have a rhythm",
}


def aicc(log_likelihood: float, k: int, n: int) -> float:
    """Eq. A.3: -2 log ML + 2 k + 2 k (k + 1) / (n - k - 1). Infinite where n - k - 1 <= 0."""
    freedom = n - k - 1
    if freedom <= 0:
        return inf
    return -2 * log_likelihood + 2 * k + 2 * k * (k + 1) / freedom


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """Variants ranked by AICc.

    Attributes
    ----------
    table
        As ``selection.csv``. Delta and weight compare the rows of one phase. The baselines belong with phase 2.
    best
        The name of the winner.
    fits
        The maximum-likelihood fit of every variant in the table.
    """

    table: pd.DataFrame
    best: str
    fits: Mapping[str, MLFit]

    @property
    def variant(self) -> Variant:
        """The winner, as it was fitted."""
        return self.fits[self.best].variant

    @property
    def wide_enough(self) -> Variant:
        """The variant to sample: the winner, with room for an effect on any of the paper's parameters.

        AICc charges a parameter for every session, which the hierarchy does not. So it drops a parameter that only
        one group needs, and that group's difference would pass to another. The paper's own procedure, and a ranking
        of named variants, keep their winner.
        """
        winner = self.variant
        if "3" not in set(self.table["phase"]):
            return winner
        if winner.decays:
            return parse_variant(_DRIFT if self.maintained else "full").widened(winner.extensions)
        if winner.core.name == "berm" and self._slight_decline():
            return parse_variant(_DRIFT).widened(winner.extensions)
        return winner

    @property
    def maintained(self) -> bool:
        """Whether the sessions were taken for maintained responding, so that phase 1 left out c and omega."""
        return self.table.loc[self.table["phase"] == "1", "variant"].tolist() == [_DRIFT]

    def _slight_decline(self) -> bool:
        """Whether the sessions together show a decline that is too slight to pay AICc's price in each."""
        if _SLIGHTEST not in self.fits:
            return False
        gain = self.fits[_SLIGHTEST].log_likelihood - self.fits["berm"].log_likelihood
        sessions = len(self.fits["berm"].data.responding)
        return gain > _CHANCE_GAIN * sessions + 3 * _CHANCE_SD * sessions**0.5

    @property
    def summary(self) -> str:
        """The outcome in plain words."""
        best, later = parse_variant(self.best), self.table[self.table["phase"] != "1"]
        readings = [BASELINES[best.core.name]] if best.core.name in BASELINES else []
        readings += [_WIDER[name] for name in best.extensions]
        sentences = [f"AICc selects {self.best}" + (f": {'; '.join(readings)}." if readings else ".")]
        if self.maintained:
            sentences.append(MAINTAINED)
        rivals = later[(later["delta"] > 0) & (later["delta"] <= 4)]
        if close := list(dict.fromkeys(rivals["variant"])):
            sentences.append(f"Also supported (delta of 4 or less): {'; '.join(close)}.")
        if undefined := int(np.isinf(self.table["aicc"]).sum()):
            sentences.append(
                f"{undefined} rows have too many parameters for these data (n - k - 1 <= 0) and cannot win."
            )
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"{self.table.to_string(index=False, float_format='%.2f')}\n{self.summary}"

    def _repr_html_(self) -> str:
        return f"{self.table.to_html(index=False, float_format='%.2f')}<p>{self.summary}</p>"


def rank(rows: Iterable[tuple[str, str, int, int, float]]) -> pd.DataFrame:
    """AICc, delta and Akaike weights for rows of phase, variant, k, n and log-likelihood."""
    table = pd.DataFrame(rows, columns=["phase", "variant", "k", "n", "log_likelihood"])
    table["aicc"] = [aicc(*row) for row in zip(table["log_likelihood"], table["k"], table["n"], strict=True)]
    lowest = table["aicc"].min()
    table["delta"] = table["aicc"] - (lowest if lowest < inf else 0)
    support = np.exp(-table["delta"] / 2)
    table["weight"] = support / (support.sum() or 1)
    return table


def select(
    data: Data, variants: Sequence[str | Variant] | str | None = None, *, resolution: float | None = None
) -> Selection:
    """Rank variants by AICc.

    Phase 1 asks whether c and omega are needed. Phase 2 takes its winner and asks the same of gamma and alpha.
    BERM, the bi-exponential and the Poisson process compete with phase 2. Phase 3 takes that winner, and asks
    whether to add tail and shape.

    Parameters
    ----------
    variants
        Rank these instead; or ``"paper"``, for the paper's two phases with no allowance for strays.
        Sessions that end at their last response start from the three baselines alone. Where responding is reinforced
        and holds up to the end, it can only drift, so c and omega are left out unless you name them.
    resolution
        The clock's tick in seconds: read off the data by default, and 0 for the paper's own equations.

    Examples
    --------
    >>> dberm.select(data).table
    """
    data = as_data(data)
    named = [] if variants is None else as_list(variants)
    paper = named == [PAPER]
    if named and not paper:
        wanted = list(dict.fromkeys(map(parse_variant, named)))
        return _selection([_Phase(Searches(data, wanted, resolution), {"named": wanted})])

    baselines = list(map(parse_variant, BASELINES))
    steady = any(session.open_ended for session in data.sessions)
    first = list(map(parse_variant, PHASE_1))
    if steady:
        first = baselines
    elif is_maintained(data) and not paper:
        first = [parse_variant(_DRIFT)]
    searches = Searches(data, [variant.without_strays() for variant in first] if paper else first, resolution)
    phases = [_Phase(searches, {"baseline" if steady else "1": first})]
    if not steady:
        base = phases[0].winner.name.replace("full", "")
        second = [parse_variant(f"{base},{extra}".strip(",") or "full") for extra in PHASE_2]
        phases.append(_Phase(searches, {"2": second, "baseline": baselines}))
    if not paper:
        phases.append(_Phase(searches, {"3": _widenings(phases[-1].winner)}))
    return _selection(phases)


class _Phase:
    """Variants that are ranked together, each under the label of its rows in the table."""

    def __init__(self, searches: Searches, labelled: Mapping[str, Sequence[Variant]]) -> None:
        self.fits = searches.fit([variant for variants in labelled.values() for variant in variants])
        n = next(iter(self.fits.values())).n
        self.table = rank(
            (label, variant.name, self.fits[variant.name].k, n, self.fits[variant.name].log_likelihood)
            for label, variants in labelled.items()
            for variant in variants
        )
        self.winner = parse_variant(self.table.sort_values(["aicc", "k"], kind="stable")["variant"].iloc[0])


def _widenings(variant: Variant) -> list[Variant]:
    possible = [name for name in EXTENSIONS if variant.can_free(name)]
    return [variant.widened(added) for size in range(len(possible) + 1) for added in combinations(possible, size)]


def _selection(phases: Sequence[_Phase]) -> Selection:
    last = phases[-1]
    if np.isinf(last.table["aicc"]).all():
        n = last.table["n"].iloc[0]
        raise InputError(f"AICc needs more intervals than parameters, and these data have only {n}. Name a --variant.")
    table = pd.concat([phase.table for phase in phases], ignore_index=True)
    return Selection(table, last.winner.name, {name: fit for phase in phases for name, fit in phase.fits.items()})
