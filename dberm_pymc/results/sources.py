"""Where each group's decline, and each difference between groups, came from."""

import numpy as np
import pandas as pd

from dberm_pymc.design.margins import margin_weights, margins
from dberm_pymc.design.subsets import MEASURE, measure_contrasts
from dberm_pymc.measures import DECLINE_SOURCES
from dberm_pymc.results.effects import Judge
from dberm_pymc.results.measured import Measured, Measurer
from dberm_pymc.results.tables import finite_exp

_COLUMNS = ["term", "source", "ratio", "lower", "upper", "credible", "share", "kind", "note"]
DECLINE, DIFFERENCE = "decline", "difference"


def sources(measurer: Measurer, judge: Judge) -> pd.DataFrame:
    """A group's three rows multiply to its persistence, and a contrast's seven to its ratio of mean rates.

    That holds in every draw, and so only roughly for the medians.
    """
    parts = list(measurer.sources.values())
    declines = _declines([part for part in parts if part.name in DECLINE_SOURCES], judge)
    differences = [row | {"source": part.name, "kind": DIFFERENCE} for part in parts for row in judge.on_measure(part)]
    order = [contrast.term for contrast in measure_contrasts(parts[0].design, judge.named)]
    place = {term: index for index, term in enumerate(order)}
    differences.sort(key=lambda row: place[row["term"]])
    return pd.DataFrame([*declines, *differences], columns=_COLUMNS).astype({"credible": "boolean"})


def _declines(parts: list[Measured], judge: Judge) -> list[dict[str, object]]:
    """A source's `share` is that of its median logarithm in the sum of the group's three."""
    if not parts:
        return []
    design = parts[0].design
    weights = margin_weights(design, MEASURE)
    quantiles = np.array([np.quantile(part.mu @ weights, judge.standard.quantiles, axis=(0, 1)) for part in parts])
    falls = np.maximum(-quantiles[:, 1], 1e-300)
    shares = falls / falls.sum(axis=0)

    rows: list[dict[str, object]] = []
    for place, label in enumerate(margins(design).labels):
        for index, part in enumerate(parts):
            # No session's rate can rise, though a t distribution's tail does.
            lower, ratio, upper = finite_exp(np.minimum(quantiles[index, :, place], 0))
            row = {"term": label, "source": part.name, "ratio": ratio, "lower": lower, "upper": upper}
            rows.append(row | {"share": shares[index, place], "kind": DECLINE, "note": judge.caveat})
    return rows
