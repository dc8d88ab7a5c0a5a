"""The design of a measure, which some sessions may lack."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from dberm_pymc.design.contrasts import Contrast, comparisons, estimable, named_row
from dberm_pymc.design.layout import Design
from dberm_pymc.errors import InputError
from dberm_pymc.parameters import PAPERS, Ints

# The name under which such a design has its terms.
MEASURE = "measure"


def measure_design(design: Design, sessions: Ints) -> Design:
    """The design of these sessions alone, with every term of any of the paper's parameters that varies among them."""
    cells, cell = np.unique(np.asarray(design.cell)[sessions], return_inverse=True)
    levels, values = {}, {}
    for variable, by_cell in design.values.items():
        kept = np.asarray(by_cell)[cells]
        if variable in design.levels:
            present, kept = np.unique(kept.astype(int), return_inverse=True)
            levels[variable] = [design.levels[variable][level] for level in present]
        values[variable] = kept.tolist()

    varying = {variable for variable in values if len(set(values[variable])) > 1}
    terms = {frozenset(term): term for name in PAPERS for term in design.terms.get(name, ())}
    return Design(
        formulas={},
        terms={MEASURE: [term for variables, term in terms.items() if variables <= varying]},
        levels=levels,
        values=values,
        cells=[design.cells[index] for index in cells],
        cell=cell.tolist(),
        subject=np.asarray(design.subject)[sessions].tolist(),
        responded=[True] * len(sessions),
        all_pairs=design.all_pairs,
    )


def measure_contrasts(design: Design, named: Sequence[str]) -> list[Contrast]:
    """Those of the design's effects, and of the named contrasts, that its sessions identify."""
    terms = design.terms[MEASURE]
    rows = comparisons(design, terms)
    for text in named:
        with suppress(InputError):  # It names a level that has no such measure, as the first day has no recovery.
            rows.setdefault(text, named_row(design, terms, text))
    return [contrast for contrast in estimable(design, terms, rows).values() if contrast]
