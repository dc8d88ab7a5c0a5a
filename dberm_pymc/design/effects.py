"""What the Bayesian and the two-stage tables of effects share: their shape, and the non-responders."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dberm_pymc.design.contrasts import Contrast
from dberm_pymc.design.layout import Design
from dberm_pymc.parameters import HALF_LIVES

EFFECT_COLUMNS = ["term", "parameter", "ratio", "lower", "upper", "credible", "note", "non_responders"]
AMONG_RESPONDERS = "among responders"


class Verdict(NamedTuple):
    """Whether an effect is credible; None where that cannot be said, with the reasons."""

    credible: bool | None
    notes: list[str]


def silent_in(design: Design, contrast: Contrast) -> int:
    """The number of sessions without responses that a contrast spans."""
    return int((~np.asarray(design.responded) & (contrast.sessions != 0)).sum())


def with_absences(row: dict[str, Any], silent: int) -> dict[str, Any]:
    """A row of effects, saying that it leaves out so many sessions without responses."""
    notes = [row["note"], AMONG_RESPONDERS if silent else ""]
    return row | {"non_responders": silent, "note": "; ".join(filter(None, notes))}


def effects_table(rows: Sequence[dict[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """The rows by term, each decay rate's followed by the reciprocal ratio of its half-lives."""
    halves = [
        row | {"parameter": half_life, "ratio": 1 / row["ratio"], "lower": 1 / row["upper"], "upper": 1 / row["lower"]}
        for half_life, rate in HALF_LIVES.items()
        for row in rows
        if row["parameter"] == rate
    ]
    order = {term: place for place, term in enumerate(dict.fromkeys(row["term"] for row in rows))}
    table = pd.DataFrame(sorted([*rows, *halves], key=lambda row: order[row["term"]]), columns=list(columns))
    return table.astype({"credible": "boolean"})
