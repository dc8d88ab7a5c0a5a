"""A table of group medians and SDs, from which to simulate or plan a study."""

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import PathLike
from dberm_pymc.labels import plain
from dberm_pymc.measures import MEASURES
from dberm_pymc.parameters import HALF_LIVES, NAMES
from dberm_pymc.readers.numbers import numbers
from dberm_pymc.readers.sheets import Sheet, open_sheet

type ByGroup = dict[str, dict[str, float]]


def _header(sheet: Sheet) -> int | None:
    return sheet.header_row(lambda row: {"parameter", "median"} <= set(map(plain, row)))


def read_population(table: PathLike | pd.DataFrame) -> tuple[ByGroup, ByGroup]:
    """Medians and log SDs from ``group, parameter, median`` and ``sigma`` or ``multiplicative_sd``."""
    sheet = open_sheet(table, None, lambda sheet: _header(sheet) is not None)
    header = _header(sheet)
    names = [] if header is None else list(map(plain, sheet.top[header]))
    if header is None or not {"sigma", "multiplicativesd"} & set(names):
        raise InputError(f"{sheet.source} needs the columns parameter, median, and sigma or multiplicative_sd.")
    cells = dict(zip(names, (column for _, column in sheet.body(header).items()), strict=True))
    given = numbers(cells["sigma" if "sigma" in cells else "multiplicativesd"], sheet.source)
    spreads = given if "sigma" in cells else np.log(np.where(given >= 1, given, np.nan))
    groups = cells["group"].ffill() if "group" in cells else ["all"] * len(given)
    spelled = {name.lower(): name for name in NAMES}
    medians: ByGroup = {}
    sigmas: ByGroup = {}
    rows = zip(cells["parameter"].items(), groups, numbers(cells["median"], sheet.source), spreads, strict=True)
    for (line, parameter), group, median, sigma in rows:
        if parameter in HALF_LIVES or parameter in MEASURES:
            continue
        name = spelled.get(str(parameter).lower())
        if name is None or not (median >= 0 and sigma >= 0) or name in medians.get(group, {}):
            raise InputError(
                f"{sheet.source}, line {line}: give each of {listing(NAMES)} at most once a group, with a median "
                "and a sigma from 0 up (or a multiplicative SD from 1 up)."
            )
        medians.setdefault(group, {})[name], sigmas.setdefault(group, {})[name] = float(median), float(sigma)
    if not medians:
        raise InputError(f"{sheet.source} has a header, but no rows.")
    return medians, sigmas
