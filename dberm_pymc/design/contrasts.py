"""Effects as linear combinations of cell means: main effects, interactions, slopes and named contrasts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from dberm_pymc.design.formulas import column_of
from dberm_pymc.design.layout import Design, Term
from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats

# For one variable: the weight on its columns, and the weight that it gives to terms that lack it.
type _Setting = tuple[Floats, float]


class Row(NamedTuple):
    """A combination of `Design.matrix`'s columns, and the columns of the data that it compares."""

    weights: Floats
    factors: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Contrast:
    """A log ratio, as least-squares weights on the sessions and, summed, on the cells."""

    term: str
    sessions: Floats
    cells: Floats
    factors: tuple[str, ...] = ()

    @property
    def involved(self) -> np.ndarray:
        """Whether each cell counts in it."""
        return np.abs(self.cells) > 1e-9


def contrasts(design: Design, parameter: str, named: Sequence[str] = ()) -> list[Contrast]:
    """The effects on a parameter. Other factors are averaged with equal weights, and covariates held at their mean."""
    terms = design.terms[parameter]
    rows = comparisons(design, terms)
    rows |= {text: named_row(design, terms, text) for text in named if text not in rows}
    found = []
    for label, contrast in estimable(design, terms, rows).items():
        if contrast is None:
            raise InputError(f"The data cannot identify '{label}': a combination that it needs has no responses.")
        found.append(contrast)
    return found


def comparisons(design: Design, terms: Sequence[Term]) -> dict[str, Row]:
    """The rows that the terms call for, by their labels."""
    return {
        label: Row(_row(design, terms, settings), tuple(map(column_of, term)))
        for term in terms
        for label, settings in _comparisons(design, term)
    }


def estimable(design: Design, terms: Sequence[Term], rows: Mapping[str, Row]) -> dict[str, Contrast | None]:
    """Each row that compares anything as a contrast; None if the responding sessions do not identify it."""
    sessions = design.matrix(terms)[list(design.cell)]
    seen = sessions[np.asarray(design.responded)]
    identified = np.linalg.pinv(seen, rtol=1e-9) @ seen
    inverse = np.linalg.pinv(sessions, rtol=1e-9)
    found: dict[str, Contrast | None] = {}
    for label, (row, factors) in rows.items():
        size = np.abs(row).max()
        if not np.allclose(row @ identified, row, atol=1e-7 * size):
            found[label] = None
        elif size > 1e-12:
            weights = row @ inverse
            weights[np.abs(weights) < 1e-10 * np.abs(weights).max()] = 0
            found[label] = Contrast(label, weights, np.bincount(design.cell, weights, len(design.cells)), factors)
    return found


def weights_of_mean(design: Design, parameter: str, cell: int, kept: Sequence[str]) -> Floats:
    """Weights on the cell means for the mean with the `kept` variables as in one cell, and the others averaged."""
    terms = design.terms[parameter]
    row = _row(design, terms, {variable: (design.coding(variable)[cell], 1.0) for variable in kept})
    return row @ np.linalg.pinv(design.matrix(terms), rtol=1e-9)


def _comparisons(design: Design, term: Term) -> Iterator[tuple[str, dict[str, _Setting]]]:
    for steps in product(*(_steps(design, variable) for variable in term)):
        labels = [label for label, _ in steps]
        label = labels[0] if len(labels) == 1 else " x ".join(f"({label})" for label in labels)
        yield label, {variable: (weights, 0.0) for variable, (_, weights) in zip(term, steps, strict=True)}


def _steps(design: Design, variable: str) -> list[tuple[str, Floats]]:
    if variable not in design.levels:
        return [(f"{variable} + 1", np.array([1 / design.scale(variable)]))]
    levels = design.levels[variable]
    unit = np.eye(len(levels))
    pairs = [(low, high) for low, high in combinations(range(len(levels)), 2) if design.all_pairs or low == 0]
    return [(f"{levels[high]} / {levels[low]}", unit[high] - unit[low]) for low, high in pairs]


def _average(design: Design, variable: str) -> _Setting:
    if variable in design.levels:
        return np.full(len(design.levels[variable]), 1 / len(design.levels[variable])), 1.0
    return design.coding(variable)[list(design.cell)].mean(axis=0), 1.0


def _row(design: Design, terms: Sequence[Term], chosen: Mapping[str, _Setting]) -> Floats:
    """The combination of `Design.matrix`'s columns that the chosen settings describe."""
    settings = {variable: chosen.get(variable) or _average(design, variable) for variable in design.values}
    parts = []
    for term in [(), *terms]:
        outside = np.prod([weight for variable, (_, weight) in settings.items() if variable not in term])
        inside: Floats = np.ones(1)
        for variable in term:
            inside = np.outer(inside, settings[variable][0]).ravel()
        parts.append(outside * inside)
    return np.concatenate(parts)


def named_row(design: Design, terms: Sequence[Term], text: str) -> Row:
    """The row of a contrast such as ``"high, male / low, male"``."""
    sides = str(text).split(" / ")
    if len(sides) != 2:
        raise InputError(f"Write the contrast '{text}' as 'A / B', or as 'A, male / B, male' within another factor.")
    above, below = (_row(design, terms, _choose(design, side.strip())) for side in sides)
    return Row(above - below)


def _choose(design: Design, side: str) -> dict[str, _Setting]:
    known = [level for levels in design.levels.values() for level in levels]
    chosen = {}
    for level in [side] if side in known else map(str.strip, side.split(",")):
        if known.count(level) != 1:
            raise InputError(f"'{level}' in a contrast is not one of the design's levels: {listing(known, 30)}.")
        variable, levels = next(item for item in design.levels.items() if level in item[1])
        chosen[variable] = (np.eye(len(levels))[list(levels).index(level)], 1.0)
    return chosen
