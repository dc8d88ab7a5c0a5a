"""A design as plain values, so that a saved fit restores it without evaluating a formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from dberm_pymc.parameters import Floats, Ints

type Term = Sequence[str]


@dataclass(frozen=True, eq=False)
class Design:
    """The cells of a study, and where each session lies.

    Attributes
    ----------
    formulas, terms
        For each free parameter, its formula and that formula's terms, each a list of variables.
    levels
        The levels of each factor, the reference first. A variable without levels is numeric.
    values
        For each variable, its value in each cell: the index of a level, or a number.
    cells
        A label for each distinct combination of the variables.
    cell, subject, condition, responded
        For each session of the data. A condition is a subject under one repeated treatment; where no
        treatment is repeated, it is the subject.
    all_pairs
        Whether to compare every pair of levels, not only each with the reference.
    """

    formulas: Mapping[str, str]
    terms: Mapping[str, Sequence[Term]]
    levels: Mapping[str, Sequence[str]]
    values: Mapping[str, Sequence[float]]
    cells: Sequence[str]
    cell: Sequence[int]
    subject: Sequence[int]
    condition: Sequence[int]
    responded: Sequence[bool]
    all_pairs: bool

    def modelled(self, column: Sequence[int]) -> Ints:
        """The entries of a per-session attribute for the sessions that have a likelihood."""
        return np.asarray(column, dtype=np.int64)[np.asarray(self.responded)]

    @cached_property
    def random_effects(self) -> dict[str, Ints]:
        """For ``subject`` and ``condition``, if the model has them, each modelled session's unit, counted from 0."""
        effects, count = {}, 0
        for name, column in (("subject", self.subject), ("condition", self.condition)):
            units, index = np.unique(self.modelled(column), return_inverse=True)
            if count < len(units) < len(index):
                effects[name], count = index, len(units)
        return effects

    @cached_property
    def independent_groups(self) -> bool:
        """Whether this is the paper's design, in which each group has a sigma of its own."""
        plain = all([list(term) for term in terms] == [["group"]] for terms in self.terms.values())
        return plain and "group" in self.levels and not self.random_effects

    @property
    def strata(self) -> Ints:
        """Which residual sigma each modelled session has."""
        return self.modelled(self.cell) * self.independent_groups

    def coding(self, variable: str) -> Floats:
        """A variable over the cells: an indicator column for each level, or its standardised value."""
        values = np.asarray(self.values[variable])
        if variable in self.levels:
            return np.eye(len(self.levels[variable]))[values.astype(int)]
        return (values / self.scale(variable))[:, None]

    def scale(self, variable: str) -> float:
        """What `coding` divides a numeric variable by."""
        return float(np.abs(self.values[variable]).max()) or 1.0

    def matrix(self, terms: Sequence[Term]) -> Floats:
        """The intercept and every column of every term, over the cells. Columns may be redundant."""
        one = np.ones((len(self.cells), 1))
        return np.hstack([reduce(_row_products, map(self.coding, term), one) for term in [(), *terms]])

    def basis(self, parameter: str) -> Floats:
        """Independent columns that span a parameter's cell means; the identity if every cell is free."""
        vectors, sizes, _ = np.linalg.svd(self.matrix(self.terms[parameter]), full_matrices=False)
        rank = int((sizes > 1e-9 * sizes[0]).sum())
        if rank == len(self.cells):
            return np.eye(rank)
        return vectors[:, :rank] / np.abs(vectors[:, :rank]).max(axis=0)


def _row_products(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
