"""Make a `Design` from the data's columns and a formula."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_text
from dberm_pymc.conditions import parse_conditions
from dberm_pymc.data import Data
from dberm_pymc.design.formulas import batch_labels, column_of, evaluate, split_random, terms_of
from dberm_pymc.design.layout import Design, cell_label
from dberm_pymc.design.random import with_random_terms
from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import label_key, plain
from dberm_pymc.parameters import EXTENSIONS, PAPERS, check_names

type Formula = str | Mapping[str, str] | None

MAX_COLUMNS = 500


def build_design(
    data: Data, free: Sequence[str] | None, formula: Formula = None, reference: str | float | None = None
) -> Design:
    """The design for the `free` parameters, or for all. A term that the data cannot identify is refused by name."""
    formulas = _formulas(formula, free or (*PAPERS, *EXTENSIONS), data)
    table = data.descriptors()
    parsed = {}
    batches: dict[str, pd.Series] = {}
    for text in dict.fromkeys(formulas.values()):
        fixed, groupings = split_random(text)
        parsed[text] = terms_of(fixed)
        batches |= dict(batch_labels(grouping, table) for grouping in groupings)
    used = dict.fromkeys(variable for terms in parsed.values() for term in terms for variable in term)
    _check_pooled(data, [*used, *batches])
    columns = _with_reference({variable: evaluate(variable, table) for variable in used}, reference)
    levels = {name: list(column.cat.categories) for name, column in columns.items() if column.dtype == "category"}
    coded = pd.DataFrame({name: c.cat.codes if name in levels else c for name, c in columns.items()}, table.index)
    distinct, cell = np.unique(coded.to_numpy(float), axis=0, return_inverse=True)
    subject = pd.factorize(table["subject"])[0]
    design = Design(
        formulas=formulas,
        terms={name: parsed[text] for name, text in formulas.items()},
        levels=levels,
        values=dict(zip(columns, distinct.T.tolist(), strict=True)),
        cells=[cell_label(dict(zip(columns, row, strict=True)), levels) for row in distinct],
        cell=cell.tolist(),
        subject=subject.tolist(),
        responded=[len(session.times) > 0 for session in data.sessions],
        all_pairs=reference is None and list(used) == ["group"],
    )
    _check_responders(design)
    for terms in parsed.values():
        _check_identified(design, terms)
    return with_random_terms(design, batches)


def _formulas(formula: Formula, free: Sequence[str], data: Data) -> dict[str, str]:
    given = dict(formula) if isinstance(formula, Mapping) else {"default": formula}
    if not all(isinstance(text, str | None) for text in given.values()):
        raise InputError("A formula is text, such as 'group * sex', or a mapping from parameters to such texts.")
    default = given.pop("default", None) or _default_formula(data)
    check_names(given)
    if fixed := [name for name in given if name not in free]:
        raise InputError(
            f"There is a formula for {listing(fixed)}, but the variant has only {listing(free)}. "
            "Drop that formula, or name a --variant that has the parameter."
        )
    return {name: given.get(name) or (default if name in PAPERS else "1") for name in free}


def _default_formula(data: Data) -> str:
    if len(data.values_of("response")) < 2:
        return "group"
    return "group * response" if len(data.values_of("group")) > 1 else "response"


def _check_pooled(data: Data, variables: Sequence[str]) -> None:
    """Refuse to pool training with extinction, or one lever with another, unless that was asked for."""
    in_formula = {plain(column_of(variable)) for variable in variables}
    asked = [condition for condition in parse_conditions(data.reading.get("where", [])) if not condition.negated]
    for column in ("program", "response"):
        values = data.values_of(column)
        if len(values) > 1 and column not in in_formula and not any(c.is_about(column) for c in asked):
            raise InputError(
                f"The sessions differ in their {column}: {listing(values)}. Choose with --where "
                f'"{column}={values[0]}", or put {column} in the --formula. To pool them, name them all in --where.'
            )


def _with_reference(columns: dict[str, pd.Series], reference: str | float | None) -> dict[str, pd.Series]:
    """Put the reference first in each factor that has it. For ``C(day)``, 3 stands for ``day 3``."""
    if reference is None:
        return columns
    text = as_text(reference, "The reference")
    factors = {name: list(column.cat.categories) for name, column in columns.items() if column.dtype == "category"}
    found = False
    for name, levels in factors.items():
        wanted = {label_key(text), label_key(f"{column_of(name)} {label_key(text)}")}
        others = [level for level in levels if label_key(level) not in wanted]
        first = [level for level in levels if level not in others]
        columns[name] = columns[name].cat.reorder_categories(first + others)
        found |= bool(first)
    if not found:
        known = [level for levels in factors.values() for level in levels]
        raise InputError(f"The reference '{text}' is not among the design's levels: {listing(known, 30)}.")
    return columns


def _check_responders(design: Design) -> None:
    for variable, levels in design.levels.items():
        seen = {int(design.values[variable][cell]) for cell in design.modelled(design.cell)}
        if silent := [level for index, level in enumerate(levels) if index not in seen]:
            raise InputError(
                f"No session of '{listing(silent)}' ({variable}) has a response, so nothing can be estimated for it. "
                "Report that as it is, and --exclude those subjects to fit the rest."
            )


def _check_identified(design: Design, terms: Sequence[Sequence[str]]) -> None:
    """Each term must add as many dimensions among the responding cells as it would in a complete design."""
    if sum(np.prod([len(design.levels.get(name, [0])) for name in term]) for term in terms) > MAX_COLUMNS:
        raise InputError(f"The formula has more than {MAX_COLUMNS} columns. Is a covariate being read as a factor?")
    seen = np.unique(design.modelled(design.cell))
    ranks = [np.linalg.matrix_rank(design.matrix(terms[:end])[seen], rtol=1e-9) for end in range(len(terms) + 1)]
    for term, gain in zip(terms, np.diff(ranks), strict=True):
        needed = np.prod([len(design.levels[name]) - 1 if name in design.levels else 1 for name in term])
        if gain < needed or (needed == 0 and list(term) != ["group"]):
            raise InputError(
                f"The data cannot identify the term '{':'.join(term)}': it does not vary, it is confounded with an "
                "earlier term, or a combination of its levels has no session with responses. "
                "Remove it from the formula."
            )
