"""A design as plain values, so that a saved fit restores it without evaluating a formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from dberm_pymc.parameters import PAPERS, Floats, Ints

type Term = Sequence[str]


@dataclass(frozen=True)
class RandomTerm:
    """Effects that are drawn from one normal distribution about 0.

    Attributes
    ----------
    unit, weight
        For each modelled session: which of the effects it has, counted from 0, and what that is multiplied by.
    description
        Whose effects they are, in words.
    of_subject
        Whether each effect belongs to one subject.
    column
        For batches, the column that names them.
    """

    unit: Sequence[int]
    weight: Sequence[float]
    description: str
    of_subject: bool = True
    column: str = ""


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
    cell, subject, responded
        For each session of the data.
    all_pairs
        Whether to compare every pair of levels, not only each with the reference.
    random_effects
        The random terms, by the name that their variables have in the posterior.
    """

    formulas: Mapping[str, str]
    terms: Mapping[str, Sequence[Term]]
    levels: Mapping[str, Sequence[str]]
    values: Mapping[str, Sequence[float]]
    cells: Sequence[str]
    cell: Sequence[int]
    subject: Sequence[int]
    responded: Sequence[bool]
    all_pairs: bool
    random_effects: Mapping[str, RandomTerm] = field(default_factory=dict)

    def modelled(self, column: Sequence[int]) -> Ints:
        """The entries of a per-session attribute for the sessions that have a likelihood."""
        return np.asarray(column, dtype=np.int64)[np.asarray(self.responded)]

    @property
    def repeated(self) -> bool:
        """Whether some subject has several modelled sessions."""
        return "subject" in self.random_effects

    @cached_property
    def within_subjects(self) -> list[str]:
        """The variables that differ between some subject's sessions."""
        subjects = len(set(self.subject))
        return [
            variable
            for variable, values in self.values.items()
            if len({(subject, values[cell]) for subject, cell in zip(self.subject, self.cell, strict=True)}) > subjects
        ]

    def effects_on(self, parameter: str) -> list[str]:
        """The random terms that a parameter has. One that the whole study shares has only the subjects' levels."""
        if parameter in PAPERS or self.terms[parameter]:
            return list(self.random_effects)
        return ["subject"] if self.repeated else []

    @cached_property
    def independent_groups(self) -> bool:
        """Whether this is the paper's design: groups alone, and one session a subject."""
        plain = all(self._by_group_alone(name) for name in self.terms if name in PAPERS)
        return plain and "group" in self.levels and len(self.values) == 1 and not self.random_effects

    def _by_group_alone(self, parameter: str) -> bool:
        return [list(term) for term in self.terms[parameter]] == [["group"]]

    def own_sigmas(self, parameter: str) -> bool:
        """Whether each group has a sigma of its own for this parameter."""
        return self.independent_groups and self._by_group_alone(parameter)

    def strata(self, parameter: str) -> Ints:
        """Which residual sigma each modelled session has."""
        cell = self.modelled(self.cell)
        return cell if self.own_sigmas(parameter) else np.zeros_like(cell)

    @property
    def fixed_columns(self) -> Floats:
        """The columns of all the parameters' terms, over the modelled sessions."""
        terms = {tuple(term): term for terms in self.terms.values() for term in terms}
        return self.matrix(list(terms.values()))[self.modelled(self.cell)]

    def level_in(self, variable: str, cell: int) -> str:
        """A variable's value in a cell, as the cell's label gives it."""
        return cell_label({variable: self.values[variable][cell]}, self.levels)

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
        if rank == 1:
            return np.ones((len(self.cells), 1))
        return vectors[:, :rank] / np.abs(vectors[:, :rank]).max(axis=0)


def cell_label(values: Mapping[str, float], levels: Mapping[str, Sequence[str]]) -> str:
    """The name of one combination of the variables, each given as a number or the index of a level."""
    parts = [levels[name][int(value)] if name in levels else f"{name} {value:.10g}" for name, value in values.items()]
    return ", ".join(parts) or "all"


def _row_products(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
