"""Section 5 and Appendix C: choose a variant by AICc, in the paper's two phases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_list
from dberm_pymc.data import Data
from dberm_pymc.errors import InputError
from dberm_pymc.ml.fitting import MLFit, fit_variants
from dberm_pymc.readers.reading import as_data
from dberm_pymc.variants import TIE, VARIANTS, Variant, parse_variant

PHASE_1 = ("full", "c=0", "omega=0", "c=0,omega=0")
PHASE_2 = ("", "gamma=0", "alpha=0", "gamma=0,alpha=0", TIE)
BASELINES = {
    "berm": "the data show bouts, but no decline within the session",
    "biexponential": "the data show bouts, but no decline within the session and no refractory period",
    "poisson": "the data show no bouts and no decline within the session",
}


def aicc(log_likelihood: float, k: int, n: int) -> float:
    """Eq. A.3: -2 log ML + 2 k + 2 k (k + 1) / (n - k - 1). Infinite where n - k - 1 <= 0."""
    return -2 * log_likelihood + 2 * k + 2 * k * (k + 1) / (n - k - 1) if n - k - 1 > 0 else inf


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """Variants ranked by AICc.

    Attributes
    ----------
    table
        As ``selection.csv``. Delta and weight compare the rows of phase 1 with each other, and all later rows
        with each other.
    best
        The name of the winner.
    fits
        The maximum-likelihood fit of every variant in the table.
    """

    table: pd.DataFrame
    best: str
    fits: Mapping[str, MLFit]

    @property
    def summary(self) -> str:
        """The outcome in plain words."""
        last = self.table[self.table["phase"] != "1"]
        sentences = [f"AICc selects {self.best}" + (f": {BASELINES[self.best]}." if self.best in BASELINES else ".")]
        if close := [name for name in last["variant"][last["delta"] <= 4] if name != self.best]:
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
    BERM, the bi-exponential and the Poisson process compete with phase 2.

    Parameters
    ----------
    variants
        Rank these instead. Sessions that end at their last response are ranked on the three baselines alone.
    resolution
        The clock's tick in seconds: read off the data by default, and 0 for the paper's own equations.
    """
    data = as_data(data)
    named = [] if variants is None else as_list(variants)
    if not named and any(session.open_ended for session in data.sessions):
        named = list(BASELINES)
    wanted = list(dict.fromkeys(map(parse_variant, named))) if named else list(VARIANTS.values())
    fits = fit_variants(data, wanted, resolution)
    n = next(iter(fits.values())).n

    def rows(phase: str, names: Iterable[str]) -> list[tuple[str, str, int, int, float]]:
        return [(phase, name, fits[name].k, n, fits[name].log_likelihood) for name in names]

    if named:
        tables = [rank(rows("named", fits))]
    else:
        first = rank(rows("1", PHASE_1))
        base = _winner(first).replace("full", "")
        second = [parse_variant(",".join(filter(None, (base, extra))) or "full").name for extra in PHASE_2]
        tables = [first, rank(rows("2", second) + rows("baseline", BASELINES))]
    if np.isinf(tables[-1]["aicc"]).all():
        raise InputError(f"AICc needs more intervals than parameters, and these data have only {n}. Name a --variant.")
    table = pd.concat(tables, ignore_index=True)
    return Selection(table, _winner(tables[-1]), {name: fits[name] for name in table["variant"]})


def _winner(table: pd.DataFrame) -> str:
    return str(table.sort_values(["aicc", "k"], kind="stable")["variant"].iloc[0])
