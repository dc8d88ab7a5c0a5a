"""Tables with one column a subject.

Either the header holds the subjects' names, or the first column labels the rows: ``Subject``, any descriptive rows
such as ``Group``, and then numbered rows such as ``Active 1``, ``Active 2``.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import is_spreadsheet_error, plain
from dberm_pymc.readers.events import Events, Raw, to_seconds
from dberm_pymc.readers.headers import find
from dberm_pymc.readers.numbers import MISSING, is_clock, looks_numeric, numbers
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.sheets import Sheet
from dberm_pymc.readers.stamps import lengths_in_seconds

_NUMBERED = re.compile(r"(.*?)[\s_#]*(\d*)")
_LABEL_ROWS = "Add a first column that labels the rows (Subject, Group, 1, 2, ...), or give the groups in --subjects."
_COUNTERS = ("", "n", "no", "index", "response", "responsenumber", "press", "number", "row", "unnamed0")


def _is_missing(cell: str) -> bool:
    return cell.lower() in MISSING or is_spreadsheet_error(cell)


def _numeric(row: list[str]) -> bool:
    """Whether at least half of the filled cells are numbers; a mistyped one is refused later, by its line."""
    filled = [cell for cell in row if cell]
    return 2 * sum(looks_numeric(cell) or _is_missing(cell) for cell in filled) >= len(filled)


def wide_header(sheet: Sheet) -> int | None:
    """The row of the subjects' names."""
    rows = [(number, row) for number, row in enumerate(sheet.top) if any(row)]
    for number, row in rows:
        filled = [cell for cell in row if cell]
        if len(filled) > 1 and find(filled[:1], "subject") and not any(find(row, role) for role in ("time", "group")):
            return number
    for (number, row), (_, below) in pairwise(rows):
        if _numeric(below) and sum(map(bool, row)) >= sum(map(bool, below)):
            return None if any(looks_numeric(cell) and not cell.isdigit() for cell in row) else number
    return None


def read_wide(sheet: Sheet, header: int, options: Options) -> Iterator[Raw]:
    """One session for each named column."""
    names, body, facts, kinds = _layout(sheet, header, options)
    if facts.empty and not options.relative:
        _check_stamps(names, body, sheet.source)
    if facts.empty and options.subjects is None:
        _check_group_rows(sheet, header, names)
    if facts.empty:
        _check_numbered_groups(body[names.index], sheet.source)
    worded = [position for position in names.index if _only_words(body[position].dropna())]
    if worded and len(worded) >= len(names) - 1:
        raise InputError(f"{sheet.source} has no column of times that is recognised. Name it with --times.")
    notes = [f"{sheet.source}: the column '{names[p]}' holds no times, and is not read." for p in worded]
    for position, name in names.drop(worded).items():
        if name is None:
            raise InputError(f"{sheet.source}: column {position + 1} has values, but no subject on line {header + 1}.")
        described = {str(label): value for label, value in facts[position].dropna().items()}
        groups = [value for label, value in described.items() if plain(label) == "group" and value != "0"]
        label = next((value for key, value in described.items() if find([key], "session")), "")
        place = f"{sheet.source}, column {name}"
        decode = partial(_events, body[position], kinds, facts[position], place, options)
        yield Raw(
            name, label, sheet.source, decode, {"group": groups[0]} if groups else {}, notes=[*sheet.notes, *notes]
        )


def _only_words(cells: pd.Series) -> bool:
    return len(cells) > 0 and not cells.str.match(r"(?i)\W*\d|n/?an?$|#").any()


def _layout(sheet: Sheet, header: int, options: Options) -> tuple[pd.Series, pd.DataFrame, pd.DataFrame, pd.Series]:
    """The subjects' names, the rows of times, the descriptive rows, and the series that each row of times is of."""
    rows = sheet.rows()
    width = max(map(len, rows))
    cells = [[cell or None for cell in row] + [None] * (width - len(row)) for row in rows]
    table = pd.DataFrame(cells, index=range(1, len(rows) + 1), dtype=object)
    table = table.dropna(how="all").dropna(how="all", axis=1)
    names, body = table.loc[header + 1], table.loc[header + 2 :]
    facts, kinds = pd.DataFrame(columns=table.columns), pd.Series("", body.index)
    if find([names.iloc[0] or ""], "subject"):
        facts, kinds = _split_rows(table.drop(header + 1), header, sheet.source)
        names, body = names.iloc[1:], table.loc[kinds.index]
    elif plain(names.iloc[0] or "") in _COUNTERS and _counts_rows(body.iloc[:, 0]):
        names = names.iloc[1:]
    elif names.dropna().str.isdigit().all() and options.subjects is None:
        raise InputError(
            f"{sheet.source}, line {header + 1}: the header holds only numbers. If they name subjects, "
            "list them with --subjects."
        )
    return names, body, facts, kinds


def _check_group_rows(sheet: Sheet, header: int, names: pd.Series) -> None:
    """Refuse a second row of labels, such as the groups above or below the subjects: it would be lost."""
    above = next((row for row in reversed(sheet.top[:header]) if any(row)), [])
    labels = [above[position] for position in names.index if position < len(above)]
    filled = [place for place, label in enumerate(labels) if label]
    full = len(filled) == len(names) > 2
    heads_stretches = len(filled) > 1 and filled[0] == 0 and min(np.diff([*filled, len(names)])) > 1
    if len({labels[place] for place in filled}) > 1 and (full or heads_stretches):
        raise InputError(
            f"{sheet.source}: there are two rows of labels down to line {header + 1}, perhaps groups and subjects. "
            f"{_LABEL_ROWS}"
        )


def _check_numbered_groups(body: pd.DataFrame, source: str) -> None:
    """Refuse a first row such as 1, 1, 2, 2 above times that have decimals."""
    if len(body) < 2 or len(body.columns) < 4 or body.iloc[0].isna().any():
        return
    first, second = body.iloc[0], body.iloc[1].dropna()
    codes = first.str.fullmatch(r"\d{1,2}").all() and 1 < first.nunique() <= len(first) / 2
    if codes and second.str.contains(r"[.,]\d").mean() > 0.5:
        raise InputError(f"{source}, line {body.index[0]}: {listing(first)} look like groups, not times. {_LABEL_ROWS}")


def _check_stamps(names: pd.Series, body: pd.DataFrame, source: str) -> None:
    """A column that repeats a few values labels the rows: the table is a tidy one with unknown headers."""
    for position, name in names.items():
        values = body[position].dropna()
        if find([name or ""], "subject") or find([name or ""], "group"):
            raise InputError(f"{source} has no column of times that is recognised. Name it with --times.")
        values = values[values.str.contains("[1-9]") & values.str.match(r"\d")]
        if len(values) >= 4 and values.nunique() <= len(values) / 4:
            raise InputError(
                f"{source}: no header is recognised, and '{name}' does not hold one subject's time stamps. "
                "Name the columns with --times and --subject-column; for IRTs, give --relative."
            )


def _counts_rows(column: pd.Series) -> bool:
    return any(column.tolist() == [str(n + first) for n in range(len(column))] for first in (0, 1))


def _split_rows(table: pd.DataFrame, header: int, source: str) -> tuple[pd.DataFrame, pd.Series]:
    """The descriptive rows by label, and for each row of times the name of its series."""
    labels = table.iloc[:, 0].fillna("")
    parts = labels.str.extract(f"^{_NUMBERED.pattern}$")
    timed = ((parts[1] != "") | (labels == "")) & (table.index > header + 1)
    for _, series in parts[timed & (labels != "")].groupby(0):
        if not _counts_rows(series[1]):
            raise InputError(
                f"{source}: no column of times is recognised, "
                f"and the rows from line {series.index[0]} are not numbered "
                "as in a table with one column a subject. Name the column of times with --times."
            )
    if not timed.any():
        raise InputError(f"{source}: no times are recognised among {listing(labels)}. Name their column with --times.")
    return table[~timed].set_axis(labels[~timed]), parts[0][timed]


def _events(cells: pd.Series, kinds: pd.Series, facts: pd.Series, source: str, options: Options) -> Events:
    unit = 1.0 if is_clock(cells) else options.unit or 1.0
    # Excel's charts skip #N/A, so people pad columns with it.
    unused = (cells.isna() | (cells == "#N/A"))[::-1].cummin()[::-1]
    cells = cells if unused.all() else cells.mask(unused)
    values, parts = pd.Series(numbers(cells, source), cells.index), []
    for _, series in values.groupby(kinds, sort=False):
        kept = series.iloc[: len(np.trim_zeros(series.fillna(0).to_numpy(), "b"))]
        if kept.isna().any():
            raise InputError(f"{source}, line {kept.isna().idxmax()}: the time is missing, though later ones follow.")
        parts.append(pd.Series(to_seconds(kept.to_numpy(), unit, options.relative), kept.index))
    times = pd.concat(parts)
    labels = [str(label) for label in facts.index]
    column, length = find(labels, "length"), None
    if column and facts.iloc[column.position] is not None:
        length = float(lengths_in_seconds(facts.iloc[[column.position]], column, options, source)[0])
    codes = pd.Categorical(kinds[times.index], kinds.unique()) if options.response or kinds.nunique() > 1 else None
    return Events(times.to_numpy(), codes, length, places=times.index.to_numpy(), place_name="line")
