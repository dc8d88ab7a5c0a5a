"""Tables with one row an event."""

import unicodedata
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from dberm_pymc.data import check_size
from dberm_pymc.errors import InputError, listing
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.events import Events, Raw, to_seconds
from dberm_pymc.readers.headers import Column, find, plain, roles
from dberm_pymc.readers.numbers import is_clock, numbers, since
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.sheets import Sheet


def tidy_header(sheet: Sheet, options: Options) -> int | None:
    """The row that names a column of times: the first that also names the subject, or else the last."""

    def timed(row: list[str]) -> object:
        return plain(options.times) in map(plain, row) if options.times else find(row, "time")

    def complete(row: list[str]) -> object:
        return timed(row) and (find(row, "subject") or plain(options.subject_column) in map(plain, row))

    rows = [number for number, row in enumerate(sheet.top) if timed(row)]
    return next((number for number in rows if complete(sheet.top[number])), rows[-1] if rows else None)


def read_tidy(sheet: Sheet, header: int, options: Options, fallback_subject: str) -> Iterator[Raw]:
    """The sessions of a table. Without a subject column, it holds the one subject `fallback_subject`."""
    headers, source = sheet.top[header], sheet.source
    columns = roles(headers, _named(headers, options), source)
    table = sheet.body(header, columns["time"].position)
    if table.empty:
        raise InputError(f"{source} has a header, but no rows.")
    notes = [*sheet.notes]
    if "subject" not in columns:
        notes.append("A table without a subject column is one subject, named after its file.")
    cells = {role: table[column.position] for role, column in columns.items()}
    cells |= {role: one_spelling(cells[role], notes) for role in ("subject", "group", "session") if role in cells}
    keys = {role: _filled(cells[role], role, source) for role in ("subject", "session") if role in cells}
    order, firsts = _runs(list(keys.values()), len(table))
    check_size(len(firsts), 0)
    described = _described(table, headers, columns, cells, order, firsts, source, notes)
    lengths = _lengths(cells, columns, order, firsts, source)
    values, unit = _times(cells, columns["time"], options, source)
    lines, codes = table.index.to_numpy(), cells["event"].array if "event" in cells else None
    events = partial(_events, source=source, unit=unit, relative=options.relative or columns["time"].relative)
    for number, rows in enumerate(np.split(order, firsts[1:])):
        label = {role: column.iloc[rows[0]] for role, column in keys.items()}
        decode = partial(
            events, values[rows], codes if codes is None else codes[rows], lines[rows], length=lengths[number]
        )
        row = {name: texts[number] for name, texts in described.items()}
        yield Raw(label.get("subject", fallback_subject), label.get("session", ""), source, decode, row, notes=notes)
        notes = []


def _named(headers: list[str], options: Options) -> dict[str, str | None]:
    """The columns that flags name, by role."""
    named = {"subject": options.subject_column, "group": options.group_column, "session": options.session_column}
    if options.subjects is not None and plain(options.group_column) not in map(plain, headers):
        named["group"] = None  # The subjects table must then have it.
    return named | {"time": options.times, "event": options.codes, "length": options.length_name}


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".\0")


def one_spelling(column: pd.Series, notes: list[str]) -> pd.Series:
    """Labels that differ only in case, in Unicode's spelling or by a final period become the first of them."""
    if len(set(map(_folded, column.cat.categories))) == len(column.cat.categories):
        return column
    spelling: dict[str, str] = {}
    merged = {label: spelling.setdefault(_folded(label), label) for label in column.dropna().unique()}
    notes += [f"'{label}' is taken as '{first}'." for label, first in merged.items() if label != first]
    return column.astype(object).map(merged).astype("category")


def _filled(column: pd.Series, role: str, source: str) -> pd.Series:
    """A label typed only on its first row, or in merged cells, holds until the next."""
    blank = column.isna()
    if not blank.any():
        return column
    if role == "session" and blank.all():
        return column.cat.add_categories("").fillna("")
    if blank.iloc[0] or blank.mean() < 0.5:
        raise InputError(f"{source}, line {blank.idxmax()}: the {role} is missing. Fill it in, or remove the row.")
    return column.ffill()


def _runs(keys: list[pd.Series], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the order of their sessions' first appearance, and where in it each session begins."""
    combined = np.zeros(count, dtype=np.int64)
    for key in keys:
        combined = combined * len(key.cat.categories) + key.cat.codes.to_numpy()
    starts = np.append(0, np.flatnonzero(combined[1:] != combined[:-1]) + 1)
    runs = pd.factorize(combined[starts])[0]
    if runs.max() + 1 == len(runs):
        return np.arange(count), starts
    session = np.repeat(runs, np.diff(starts, append=count))
    sizes = np.bincount(session)
    return np.argsort(session, kind="stable"), np.cumsum(sizes) - sizes


def _constant(values: np.ndarray, order: np.ndarray, firsts: np.ndarray) -> tuple[np.ndarray, int | None]:
    """Each session's one value, where negative ones are blank; and the first row that has another."""
    ordered = values[order]
    top = np.maximum.reduceat(ordered, firsts)
    other = (ordered != np.repeat(top, np.diff(firsts, append=len(order)))) & (ordered >= 0)
    return top, int(order[other.argmax()]) if other.any() else None


def _described(
    table: pd.DataFrame,
    headers: list[str],
    columns: Mapping[str, Column],
    cells: Mapping[str, pd.Series],
    order: np.ndarray,
    firsts: np.ndarray,
    source: str,
    notes: list[str],
) -> dict[str, list[str]]:
    """The group, and every further column that is constant within sessions."""
    used = {
        c.position
        for role, c in columns.items()
        if role not in ("group", "session") or plain(headers[c.position]) == role
    }
    extra = {header: table[i] for i, header in enumerate(headers) if header and i not in used}
    if "group" in columns and plain(headers[columns["group"].position]) != "group":
        notes.append(f"{source}: the column '{headers[columns['group'].position]}' gives the groups.")
    described, varying = {}, []
    for name, column in (extra | ({"group": cells["group"]} if "group" in cells else {})).items():
        codes, row = _constant(column.cat.codes.to_numpy(), order, firsts)
        if row is not None and name == "group":
            found = f"this subject is in '{column.iloc[row]}' here and in another group elsewhere"
            hint = (
                "If it served in both, add a session column"
                if "subject" in cells
                else "The table has no subject column"
            )
            raise InputError(f"{source}, line {table.index[row]}: {found}. {hint}.")
        if row is None:
            described[name] = np.append(column.cat.categories.to_numpy(object), "")[codes].tolist()
        else:
            varying.append(name)
    if varying:
        notes.append(
            f"{source}: {listing(varying)} varies within sessions and is not used. To filter on it, give --codes."
        )
    return described


def _lengths(
    cells: Mapping[str, pd.Series], columns: Mapping[str, Column], order: np.ndarray, firsts: np.ndarray, source: str
) -> list[float | None]:
    if "length" not in cells:
        return [None] * len(firsts)
    column = cells["length"]
    codes, row = _constant(column.array.codes, order, firsts)
    if row is None:  # The usual case, in which only each session's one text needs parsing.
        own = pd.Series(pd.Categorical.from_codes(codes, dtype=column.dtype), column.index[order[firsts]])
        lengths = np.nan_to_num(lengths_in_seconds(own, columns["length"], source), nan=-1)
    else:
        lengths, row = _constant(
            np.nan_to_num(lengths_in_seconds(column, columns["length"], source), nan=-1), order, firsts
        )
    if row is not None:
        raise InputError(
            f"{source}, line {cells['length'].index[row]}: the session length differs from this subject's other rows. "
            "If a new session starts here, add a session column."
        )
    return [None if length == -1 else float(length) for length in lengths]


def lengths_in_seconds(cells: pd.Series, column: Column, source: str) -> Floats:
    """A column of session lengths, in seconds unless its header names another unit."""
    return numbers(cells, source) * (1.0 if is_clock(cells) else column.unit or 1.0)


def _times(cells: Mapping[str, pd.Series], column: Column, options: Options, source: str) -> tuple[Floats, float]:
    if is_clock(cells["time"]):
        started = "start" in cells
        return since(cells["time"], cells["start"].ffill(), source) if started else numbers(cells["time"], source), 1.0
    if options.unit and column.unit and options.unit != column.unit and not options.trust_unit:
        raise InputError(
            f"{source}: the header gives a unit of {column.unit:g} s, not {options.unit:g}. Drop --unit, "
            "or add --trust-unit."
        )
    return numbers(cells["time"], source), options.unit or column.unit or 1.0


def _events(
    values: Floats,
    codes: pd.Categorical | None,
    lines: np.ndarray,
    source: str,
    unit: float,
    relative: bool,
    length: float | None,
) -> Events:
    keep = ~np.isnan(values)
    # A list of IRTs often leaves the first response's cell empty; that response then stands at 0.
    if relative and len(values) > 1 and not keep[0]:
        values, keep = np.append(0.0, values[1:]), np.append(True, keep[1:])
    if len(values) > 1 and not keep.all():
        raise InputError(
            f"{source}, line {lines[keep.argmin()]}: the time is missing. Only a session without responses "
            "may have an empty time, on its one row."
        )
    if codes is not None and (keep & codes.isna()).any():
        raise InputError(f"{source}, line {lines[(keep & codes.isna()).argmax()]}: the event is missing.")
    times = to_seconds(values[keep], unit, relative)
    return Events(times, codes if codes is None else codes[keep], length, places=lines[keep], place_name="line")
