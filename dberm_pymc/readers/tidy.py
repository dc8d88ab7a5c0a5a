"""Tables with one row an event."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.conditions import Condition
from dberm_pymc.data import check_size
from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import plain
from dberm_pymc.parameters import Floats
from dberm_pymc.readers import stamps
from dberm_pymc.readers.events import FEW_VALUES, Events, Raw
from dberm_pymc.readers.headers import Column, find, roles
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.rows import Runs, Scope, Tested, passing, sift_rows, tested_columns
from dberm_pymc.readers.sheets import Sheet
from dberm_pymc.readers.spelling import one_spelling

_KEYS = ("subject", "session")


def tidy_header(sheet: Sheet, options: Options) -> int | None:
    """The row that names a column of times: the first that also names the subject, or else the last."""

    def timed(row: list[str]) -> object:
        return plain(options.times) in map(plain, row) if options.times else find(row, "time")

    def complete(row: list[str]) -> object:
        return timed(row) and (find(row, "subject") or plain(options.subject_column) in map(plain, row))

    rows = [number for number, row in enumerate(sheet.top) if timed(row)]
    return next((number for number in rows if complete(sheet.top[number])), rows[-1] if rows else None)


@dataclass(frozen=True, eq=False)
class _Table:
    """Rows by line number, with their columns' roles. `counted` is false for other events that --where passes over."""

    source: str
    headers: list[str]
    roles: Mapping[str, Column]
    rows: pd.DataFrame
    counted: np.ndarray

    @cached_property
    def cells(self) -> dict[str, pd.Series]:
        return {role: self.rows[column.position] for role, column in self.roles.items()}

    @cached_property
    def runs(self) -> Runs:
        return Runs.of([self.cells[role] for role in _KEYS if role in self.cells], len(self.rows))

    @cached_property
    def further(self) -> dict[str, pd.Series]:
        """The columns that describe. One that gives the group or session under another name also stays as itself."""
        used = {
            column.position
            for role, column in self.roles.items()
            if role not in ("group", "session") or plain(self.headers[column.position]) == role
        }
        columns = {name: self.rows[i] for i, name in enumerate(self.headers) if name and i not in used}
        return columns | ({"group": self.cells["group"]} if "group" in self.cells else {})

    def only(self, keep: np.ndarray) -> "_Table":
        return replace(self, rows=self.rows[keep], counted=self.counted[keep])

    def label(self, role: str, row: int, otherwise: str) -> str:
        return str(self.cells[role].iloc[row]) if role in self.cells else otherwise


def read_tidy(sheet: Sheet, header: int, options: Options, file_name: str) -> Iterator[Raw]:
    """The sessions of a table. Without a subject column it holds one subject, named above the header or by the file."""
    notes = [*sheet.notes]
    table = _open(sheet, header, options, notes)
    check_size(len(table.runs.firsts), 0)
    subject = _subject_above(sheet, header)
    if "subject" not in table.roles and not subject:
        notes.append("A table without a subject column is one subject, named after its file.")

    positions = tested_columns(options.where, table.headers)
    event_column = table.roles["event"].position if "event" in table.roles else None
    kept, tested = sift_rows(table.rows, positions, table.runs, event_column)
    present, counted = table.counted.copy(), table.counted.copy()
    for condition, scope in tested.scopes.items():
        counted &= kept[condition]
        if scope != Scope.EVENTS:
            present &= kept[condition]

    session = partial(_session, subject=subject or file_name, tested=tested, notes=notes, headers=table.headers)
    if present.any():
        chosen = replace(table, counted=counted).only(present) if positions else table
        yield from (session(chosen, **parts) for parts in _sessions(chosen, options))
    if not present.all():
        yield from (session(table, **parts) for parts in _emptied(table, present, kept, options))


def _session(table: _Table, row: int, subject: str, tested: Tested, **parts: Any) -> Raw:
    names = table.label("subject", row, subject), table.label("session", row, "")
    return Raw(*names, table.source, tested=tested, **parts)


def _open(sheet: Sheet, header: int, options: Options, notes: list[str]) -> _Table:
    """The rows, with a subject and a session on each."""
    headers, source = sheet.top[header], sheet.source
    columns = roles(headers, _named(headers, options), source)
    rows = sheet.body(header, columns["time"].position)
    if rows.empty:
        raise InputError(f"{source} has a header, but no rows.")
    keys = {role: columns[role].position for role in _KEYS if role in columns}
    for condition, position in tested_columns(options.where, headers).items():
        rows = _without_unlabelled(
            rows, list(keys.values()), rows[position].notna() & ~passing(condition, rows[position])
        )
    for role, position in keys.items():
        rows[position] = _filled(one_spelling(rows[position], notes, role), role, source)
    if "group" in columns:
        rows[columns["group"].position] = one_spelling(rows[columns["group"].position], notes, "group")

    table = _Table(source, headers, columns, rows, np.ones(len(rows), dtype=bool))
    if "group" not in columns or plain(name := headers[columns["group"].position]) == "group":
        return table
    if options.group_column is None and table.runs.constant(table.cells["group"].array.codes)[1] is not None:
        # A "Group_ID" or a "condition" that changes within a session is a state of the schedule.
        return replace(table, roles={role: column for role, column in columns.items() if role != "group"})
    notes.append(f"{source}: the column '{name}' gives the groups.")
    return table


def _named(headers: list[str], options: Options) -> dict[str, str | None]:
    """The columns that flags name, by role. One that is not here may be in the subjects table."""
    named = {"subject": options.subject_column, "group": options.group_column, "start": options.origin_name}
    named["length"] = options.length_name
    if options.subjects is not None:
        named = {role: name for role, name in named.items() if plain(name) in map(plain, headers)}
        if options.subject_column and not find(headers, "subject"):
            named["subject"] = options.subject_column
    return named | {"session": options.session_column, "time": options.times, "event": options.codes}


def _subject_above(sheet: Sheet, header: int) -> str:
    """The subject in a line such as ``Animal ID,K1`` above the header."""
    lines = ([cell for cell in row if cell] for row in sheet.top[:header])
    return next((cells[1] for cells in lines if len(cells) == 2 and find(cells[:1], "subject")), "")


def _without_unlabelled(rows: pd.DataFrame, keys: list[int], unwanted: pd.Series) -> pd.DataFrame:
    """A row that --where leaves out needs no labels, unless the table's labels are typed on first rows only."""
    for position in keys:
        blank = rows[position].isna()
        if blank.mean() < 0.5:
            rows = rows[~(blank & unwanted[rows.index])]
    return rows


def _filled(column: pd.Series, role: str, source: str) -> pd.Series:
    """A label typed only on its first row holds until the next."""
    blank = column.isna()
    if not blank.any():
        return column
    if role == "session" and blank.all():
        return column.cat.add_categories("").fillna("")
    if blank.iloc[0] or blank.mean() < 0.5:
        raise InputError(f"{source}, line {blank.idxmax()}: the {role} is missing. Fill it in, or remove the row.")
    return column.ffill()


def _sessions(table: _Table, options: Options) -> Iterator[dict[str, Any]]:
    """The parts of each session that has rows left."""
    described, varying = _described(table)
    lengths = stamps.session_lengths(
        table.cells.get("length"), table.roles.get("length"), table.runs, options, table.source
    )
    times = stamps.read_times(table.cells, table.roles, table.runs, table.counted, options, table.source)
    asked = [condition for condition in options.where if not condition.negated]
    marks = {
        name: column.array
        for name, column in varying.items()
        if _few_values(column) and not any(condition.is_about(name) for condition in asked)
    }
    for number, rows in enumerate(table.runs.split()):
        columns = {name: texts[number] for name, texts in described.items()}
        decode = partial(_events, table, rows, times, lengths[number], marks, varying)
        yield {"row": rows[0], "decode": decode, "columns": columns}


def _emptied(
    table: _Table, present: np.ndarray, kept: Mapping[Condition, np.ndarray], options: Options
) -> Iterator[dict[str, Any]]:
    """The parts of each session that has no rows left. Only the whole study shows whether it is a non-responder."""

    def decode(rows: np.ndarray) -> Events:
        own = table.only(np.isin(np.arange(len(present)), rows))
        (length,) = stamps.session_lengths(
            own.cells.get("length"), own.roles.get("length"), own.runs, options, own.source
        )
        return Events(np.empty(0), pd.Categorical([]) if "event" in own.cells else None, length)

    for rows in table.runs.split():
        if not present[rows].any():
            failed = [condition for condition in kept if not kept[condition][rows].any()] or list(kept)
            cells = {name: column.iloc[rows[0]] for name, column in table.further.items()}
            columns = {
                name: cell
                for name, cell in cells.items()
                if not pd.isna(cell) and not any(condition.is_about(name) for condition in kept)
            }
            yield {"row": rows[0], "decode": partial(decode, rows), "columns": columns, "emptied_by": tuple(failed)}


def _described(table: _Table) -> tuple[dict[str, list[str]], dict[str, pd.Series]]:
    """Each session's value in the columns that are constant within sessions; and the other columns."""
    described, varying = {}, {}
    for name, column in table.further.items():
        codes, row = table.runs.constant(column.array.codes)
        if row is not None and name == "group":
            hint = "If it served in both, add a session column"
            raise InputError(
                f"{table.source}, line {column.index[row]}: this subject is in '{column.iloc[row]}' here and in "
                f"another group elsewhere. {hint if 'subject' in table.cells else 'The table has no subject column'}."
            )
        if row is not None:
            varying[name] = column
        elif name != "group" and _flags_last_rows(column, table.runs):
            varying[name] = column.cat.add_categories("").fillna("")
        else:
            described[name] = np.append(column.cat.categories.to_numpy(object), "")[codes].tolist()
    return described, varying


def _flags_last_rows(column: pd.Series, runs: Runs) -> bool:
    """Whether a column is filled on the last row of each session and nowhere else, as a cut-off flag is."""
    if column.count() != len(runs.firsts) or runs.sizes.max() == 1:
        return False
    return bool(column.iloc[runs.order[runs.firsts + runs.sizes - 1]].notna().all())


def _few_values(column: pd.Series) -> bool:
    """Whether a column sorts the rows into kinds, rather than counting or measuring them."""
    values = pd.Series(column.dropna().unique(), dtype=str)
    if pd.to_numeric(values.str.replace(",", "."), errors="coerce").isna().any():
        return len(values) <= FEW_VALUES and len(values) < max(column.count(), 3)
    return len(values) <= min(FEW_VALUES, column.count() / 3)


def _events(
    table: _Table,
    rows: np.ndarray,
    times: stamps.Times,
    length: float | None,
    marks: Mapping[str, pd.Categorical],
    varying: Mapping[str, pd.Series],
) -> Events:
    lines = table.rows.index.to_numpy()
    seconds, origin = times.of_session(rows, lines, table.counted, table.source)
    real = table.counted[rows] & ~np.isnan(seconds)
    seconds, rows = seconds[real], rows[real]
    codes = table.cells["event"].array[rows] if "event" in table.cells else None
    if codes is not None and codes.isna().any():
        raise InputError(f"{table.source}, line {lines[rows[codes.isna().argmax()]]}: the event is missing.")
    return Events(
        seconds,
        codes,
        length,
        places=lines[rows],
        place_name="line",
        origin=origin,
        marks={name: values[rows] for name, values in marks.items()},
        doubt=_binned(seconds, {name: column.iloc[rows] for name, column in varying.items()}),
    )


def _binned(seconds: Floats, varying: Mapping[str, pd.Series]) -> str:
    """Evenly spaced rows with counts beside them are bins."""
    steps = np.diff(np.unique(seconds)) if varying else np.empty(0)
    if len(steps) < 5 or np.mean(np.abs(steps / np.median(steps) - 1) < 0.05) < 0.9:
        return ""
    counts = [name for name, column in varying.items() if _holds_counts(column)]
    if not counts:
        return ""
    return (
        f"the rows are {np.median(steps):g} s apart, with counts in {listing(counts, 4)}, so they are bins and not "
        "responses. Bouts can be found only in the time of each response: export those."
    )


def _holds_counts(column: pd.Series) -> bool:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    numbers_rows = np.all(np.diff(values) == 1)
    return bool(np.all(values % 1 == 0) and not numbers_rows)
