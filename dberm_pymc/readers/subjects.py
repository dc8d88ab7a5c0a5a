"""The subjects table: groups and other columns, by subject or by subject and session."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import PathLike
from dberm_pymc.readers.events import Raw
from dberm_pymc.readers.headers import find, plain, roles
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.sheets import Sheet, open_sheet
from dberm_pymc.readers.tidy import lengths_in_seconds, one_spelling

# A subject and a session, in lower case.
type _Key = tuple[str, str]


class _Row(NamedTuple):
    subject: str
    columns: dict[str, str]
    length: float | None


def _header(sheet: Sheet, options: Options) -> int | None:
    def names_subject(row: list[str]) -> object:
        return sum(map(bool, row)) > 1 and (find(row, "subject") or plain(options.subject_column) in map(plain, row))

    found = sheet.header_row(names_subject)
    return sheet.header_row(lambda row: find(row, "subject")) if found is None else found


def _rows(
    table: PathLike | pd.DataFrame, options: Options, needs_group: bool, notes: list[str]
) -> tuple[str, dict[_Key, _Row]]:
    """The table's name, and its rows."""
    sheet = open_sheet(table, None, lambda sheet: _header(sheet, options) is not None)
    if (header := _header(sheet, options)) is None:
        raise InputError(f"{sheet.source} has no column 'subject', which a subjects table needs.")
    headers, body = sheet.top[header], sheet.body(header)
    named_subject = options.subject_column if plain(options.subject_column) in map(plain, headers) else None
    named_group = options.group_column if needs_group or plain(options.group_column) in map(plain, headers) else None
    columns = roles(headers, {"subject": named_subject, "group": named_group}, sheet.source)
    if "session" in columns and not plain(headers[columns["session"].position]).startswith("session"):
        del columns["session"]
    keys = {columns[role].position for role in ("subject", "session", "length") if role in columns}
    cells = {name: body[i] for i, name in enumerate(headers) if name and i not in keys and plain(name) != "group"}
    cells |= {role: body[columns[role].position] for role in ("subject", "session", "group") if role in columns}
    frame = pd.DataFrame({name: one_spelling(cells[name], notes) for name in cells}).astype(object).fillna("")
    length = columns.get("length")
    lengths = lengths_in_seconds(body[length.position], length, sheet.source) if length else np.full(len(body), np.nan)
    rows: dict[_Key, _Row] = {}
    for line, row, seconds in zip(frame.index, frame.to_dict("records"), lengths, strict=True):
        subject, session = row.pop("subject"), row.pop("session", "")
        entry = _Row(subject, row, None if np.isnan(seconds) else float(seconds))
        if not subject or rows.setdefault((subject.casefold(), session.casefold()), entry) != entry:
            problem = f"{subject} is listed again, with other values" if subject else "the subject is missing"
            raise InputError(f"{sheet.source}, line {line}: {problem}.")
    notes += sheet.notes
    return sheet.source, rows


def describe(raws: Sequence[Raw], options: Options, notes: list[str]) -> list[tuple[Raw, float | None]]:
    """The sessions in the table's order, with its columns, and any session length that it gives."""
    if options.subjects is None:
        return [(raw, None) for raw in raws]
    from_tables = all(raw.began is None and "group" in raw.columns for raw in raws)
    source, rows = _rows(options.subjects, options, not from_tables, notes)
    keys = _match(raws, rows, options.exclude, source, notes)
    place = {key: number for number, key in enumerate(rows)}
    ordered = [(raw, rows[keys[raw]]) for raw in sorted(raws, key=lambda raw: place[keys[raw]])]
    if moved := [raw.name for raw, row in ordered if raw.began is None and _regrouped(raw, row)]:
        notes.append(f"{source} gives {listing(moved)} another group than the data do; the table's is used.")
    return [(replace(raw, columns=raw.columns | row.columns), row.length) for raw, row in ordered]


def _regrouped(raw: Raw, row: _Row) -> bool:
    own = raw.columns.get("group")
    return bool(own) and row.columns.get("group", own) != own


def _match(
    raws: Sequence[Raw], rows: Mapping[_Key, _Row], exclude: Sequence[str], source: str, notes: list[str]
) -> dict[Raw, _Key]:
    """Each session's row: the one for its label, for its date, or for its subject as a whole."""
    keys = {}
    for raw in raws:
        wanted = [(raw.subject.casefold(), session) for session in (raw.label.casefold(), raw.label.split(" ")[0], "")]
        if found := [key for key in wanted if key in rows]:
            keys[raw] = found[0]
    used, excluded = set(keys.values()), {name.casefold().partition("@")[0] for name in exclude}
    spare = [row.subject for key, row in rows.items() if key not in used and row.subject.casefold() not in excluded]
    unused, by_session = listing(dict.fromkeys(spare), 30), any(session for _, session in rows)
    if unlisted := dict.fromkeys(raw.name if by_session else raw.subject for raw in raws if raw not in keys):
        others = f" It lists {unused}, which the data lack." if unused else ""
        raise InputError(f"{source} has no row for {listing(unlisted, 30)}.{others} Add them, or --exclude them.")
    if unused:
        notes.append(f"{source} lists {unused}, for which there are no data. They are not counted as non-responders.")
    return keys
