"""The rows of the group table: the cells, or marginal means where the formula only adjusts for some variable."""

from typing import NamedTuple

import numpy as np

from dberm_pymc.design.contrasts import weights_of_mean
from dberm_pymc.design.layout import Design, cell_label
from dberm_pymc.parameters import Floats, Ints


class Margins(NamedTuple):
    """The distinct combinations of the variables of interest.

    Attributes
    ----------
    of_cell
        Which of the `labels` each cell falls under.
    """

    labels: list[str]
    of_cell: Ints


def nuisances(design: Design) -> list[str]:
    """The covariates, and the factors of over two levels, that the formula merely adds to its first factor.

    A variable that varies within subjects, or takes part in an interaction, is of interest.
    """
    first = next(iter(design.levels), None)
    if first is None:
        return []
    interacting = {variable for terms in design.terms.values() for term in terms if len(term) > 1 for variable in term}
    two_levels = [variable for variable, levels in design.levels.items() if len(levels) <= 2]
    of_interest = {first, *interacting, *two_levels, *design.within_subjects}
    return [variable for variable in design.values if variable not in of_interest]


def margins(design: Design) -> Margins:
    """The cells themselves, unless the design has nuisance variables."""
    averaged = nuisances(design)
    if not averaged:
        return Margins(list(design.cells), np.arange(len(design.cells)))
    kept = [variable for variable in design.values if variable not in averaged]
    values = np.column_stack([design.values[variable] for variable in kept])
    distinct, of_cell = np.unique(values, axis=0, return_inverse=True)
    return Margins([cell_label(dict(zip(kept, row, strict=True)), design.levels) for row in distinct], of_cell)


def margin_weights(design: Design, parameter: str) -> Floats:
    """Weights of the shape (cell, margin) that turn a parameter's cell means into its marginal means."""
    averaged = nuisances(design)
    if not averaged:
        return np.eye(len(design.cells))
    kept = [variable for variable in design.values if variable not in averaged]
    examples = np.unique(margins(design).of_cell, return_index=True)[1]
    return np.column_stack([weights_of_mean(design, parameter, cell, kept) for cell in examples])
