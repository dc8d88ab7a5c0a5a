"""The random effects that a design calls for: of subjects, of their responses to what varies within them, and of
any batches that the formula names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dberm_pymc.design.formulas import column_of
from dberm_pymc.design.layout import Design, RandomTerm
from dberm_pymc.labels import plain
from dberm_pymc.parameters import Floats

# An SD needs this many degrees of freedom at its own level, as a group of three has.
FEWEST_DEGREES = 2


def with_random_terms(design: Design, batches: Mapping[str, pd.Series]) -> Design:
    """Add each subject's own level, its own response to each term that the data can identify, and the batches."""
    subject = design.modelled(design.subject)
    terms: dict[str, RandomTerm] = {}
    if len(np.unique(subject)) < len(subject):
        terms["subject"] = _term(subject[:, None], np.ones(len(subject)), "subjects")
        terms |= _responses(design, terms["subject"])
    for column, labels in batches.items():
        units = design.modelled(pd.factorize(labels)[0])
        is_free = column.isidentifier() and column not in ("group", "session", "condition")
        name = column if is_free else f"batch_{plain(column)}"
        terms[name] = replace(_term(units[:, None], np.ones(len(units)), column), of_subject=False, column=column)
    return replace(design, random_effects=terms)


def _term(keys: np.ndarray, weight: Floats, description: str) -> RandomTerm:
    return RandomTerm(np.unique(keys, axis=0, return_inverse=True)[1].tolist(), weight.tolist(), description)


def _responses(design: Design, level: RandomTerm) -> dict[str, RandomTerm]:
    """A term that leaves the sessions no variation of their own cannot be told from the residual, and is left to it."""
    fixed = design.fixed_columns
    kept: dict[tuple[str, ...], RandomTerm] = {}
    before = spanned(design, fixed, [level])
    for variables in _within_parts(design):
        candidate = _response(design, variables)
        after = spanned(design, fixed, [level, *kept.values(), candidate])
        if min(after - before, len(fixed) - after) >= FEWEST_DEGREES:
            kept[variables], before = candidate, after

    names = {variables: "_".join(plain(column_of(variable)) for variable in variables) for variables in kept}
    if len(kept) == 1 and all(variable in design.levels for variable in next(iter(kept))):
        return {"condition": next(iter(kept.values()))}
    return {f"subject_by_{names[variables]}": term for variables, term in kept.items()}


def _within_parts(design: Design) -> list[tuple[str, ...]]:
    """Of each term, the variables that vary within subjects; the simplest first."""
    parts = (
        tuple(variable for variable in term if variable in design.within_subjects)
        for terms in design.terms.values()
        for term in terms
    )
    distinct = {frozenset(part): part for part in parts if part}
    return sorted(distinct.values(), key=len)


def _response(design: Design, variables: Sequence[str]) -> RandomTerm:
    """An effect for each subject and level of the factors, which the numeric variables multiply."""
    cell = design.modelled(design.cell)
    keys, weight = [design.modelled(design.subject)], np.ones(len(cell))
    for variable in variables:
        values = np.asarray(design.values[variable])[cell]
        if variable in design.levels:
            keys.append(values.astype(np.int64))
        else:
            weight *= (values - values.mean()) / values.std()
    return _term(np.column_stack(keys), weight, f"subjects by {' by '.join(map(column_of, variables))}")


def spanned(design: Design, fixed: Floats, terms: Sequence[RandomTerm]) -> int:
    """The rank of the fixed columns and the terms' effects together, over the modelled sessions."""
    shared = [_columns(term, np.arange(len(fixed))) for term in terms if not term.of_subject]
    rest = np.hstack([fixed, *shared])
    nested = [term for term in terms if term.of_subject]
    rank = 0
    if nested:
        subject = design.modelled(design.subject)
        for rows in pd.RangeIndex(len(subject)).groupby(subject).values():
            own = np.hstack([_columns(term, np.asarray(rows)) for term in nested])
            solution, _, own_rank, _ = np.linalg.lstsq(own, rest[rows], rcond=1e-9)
            rest[rows] -= own @ solution
            rank += int(own_rank)
    return rank + int(np.linalg.matrix_rank(rest, tol=1e-7))


def _columns(term: RandomTerm, rows: np.ndarray) -> Floats:
    units = np.array([term.unit[row] for row in rows])
    weights = np.array([term.weight[row] for row in rows])
    return (units[:, None] == np.unique(units)) * weights[:, None]
