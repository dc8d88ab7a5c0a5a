"""Hand each file to the reader of its format."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from dberm_pymc.data import check_size
from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import label_key
from dberm_pymc.readers.events import Raw
from dberm_pymc.readers.fed3 import fed3_header, read_fed3
from dberm_pymc.readers.folders import Found
from dberm_pymc.readers.headers import find
from dberm_pymc.readers.medpc import is_medpc
from dberm_pymc.readers.numbers import looks_numeric
from dberm_pymc.readers.nwb import read_nwb
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.packing import read_medpc
from dberm_pymc.readers.pycontrol import is_pycontrol, read_pycontrol
from dberm_pymc.readers.sheets import Sheet, checked, is_workbook, open_sheet, text_sheet
from dberm_pymc.readers.text import read_text
from dberm_pymc.readers.tidy import read_tidy, tidy_header
from dberm_pymc.readers.wide import read_wide, wide_header

_HEAD = 8000


def read_all(found: Found, options: Options, notes: list[str]) -> list[Raw]:
    """The sessions of all the sources. A list of the subjects that lies among their files is passed over."""
    raws: list[Raw] = []
    failures = {}
    for source in found.sources:
        try:
            raws += list(read_source(source, options))
        except InputError as error:
            if isinstance(source, pd.DataFrame) or source not in found.in_folders:
                raise
            failures[source] = error
        check_size(len(raws), 0)
    for path, failure in failures.items():
        if not _lists_subjects(path, raws):
            raise failure
        notes.append(f"{path} lists the subjects, and is not read. To use its columns, give it to --subjects.")
    if found.skipped:
        notes.append(f"Not read, as they are not data: {listing(found.skipped)}.")
    notes += dict.fromkeys(note for raw in raws for note in raw.notes)
    return raws


def _lists_subjects(path: Path, raws: list[Raw]) -> bool:
    """Whether a file is a table without times that has one row for each of some of these subjects."""

    def header(sheet: Sheet) -> int | None:
        return sheet.header_row(lambda row: find(row, "subject") and not find(row, "time"))

    subjects = {label_key(raw.subject) for raw in raws}
    with suppress(InputError):
        sheet = open_sheet(path, None, lambda sheet: header(sheet) is not None)
        if (row := header(sheet)) is not None:
            columns = ([label_key(cell) for cell in column.dropna()] for _, column in sheet.body(row).items())
            return any(len(set(keys)) == len(keys) and subjects.intersection(keys) for keys in columns)
    return False


def rig_text(text: str) -> str:
    """Text with every kind of line end as a line feed."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def open_source(source: Path | pd.DataFrame, options: Options) -> Sheet | str | Path:
    """A table; the text of a rig's log; or the path of an NWB file."""

    def holds_table(sheet: Sheet) -> bool:
        return tidy_header(sheet, options) is not None or wide_header(sheet) is not None

    if isinstance(source, pd.DataFrame):
        return open_sheet(source, None, holds_table)
    path = checked(source)
    if path.suffix.lower() == ".nwb":
        return path
    if is_workbook(path):
        return open_sheet(path, options.sheet, holds_table)
    text = read_text(path)
    head = rig_text(text[:_HEAD])
    return rig_text(text) if is_medpc(head) or is_pycontrol(head) else text_sheet(text, str(path))


def read_source(source: Path | pd.DataFrame, options: Options) -> Iterable[Raw]:
    """The sessions of one file or DataFrame."""
    content = open_source(source, options)
    if isinstance(content, Path):
        return read_nwb(content)
    if isinstance(content, Sheet):
        return _read_table(content, options, source.stem if isinstance(source, Path) else "subject")
    if is_medpc(content[:_HEAD]):
        return read_medpc(content, str(source), options)
    return read_pycontrol(content, str(source))


def _read_table(sheet: Sheet, options: Options, name: str) -> Iterator[Raw]:
    if (header := fed3_header(sheet)) is not None:
        return read_fed3(sheet, header, options, name)
    if options.times and options.times.isdigit():
        return read_tidy(*_by_position(sheet, int(options.times) - 1), options, name)
    tidy = tidy_header(sheet, options)
    wide = None if options.times else wide_header(sheet)
    # A row label such as "Time" beneath the subjects' names does not make a table tidy.
    if tidy is not None and (
        wide is None or tidy <= wide or sum(map(bool, sheet.top[tidy])) > sum(map(bool, sheet.top[wide]))
    ):
        return read_tidy(sheet, tidy, options, name)
    if wide is not None:
        return read_wide(sheet, wide, options)
    first = next((row for row in sheet.top if any(row)), [])
    called = f" called {options.times}" if options.times else ""
    raise InputError(
        f"{sheet.source} is not a MED-PC, pyControl, FED3 or NWB file, and has no column of times{called}. "
        f"It begins: {listing(cell[:30] for cell in first)}. Give the column's name or number as --times."
    )


def _by_position(sheet: Sheet, times: int) -> tuple[Sheet, int]:
    """A table whose times are known by their column's number, and its header's row. One is added if it has none."""
    first = sheet.header_row(lambda row: 0 <= times < len(row) and looks_numeric(row[times]))
    if first is None:
        raise InputError(f"{sheet.source} has no times in a column {times + 1}. Columns count from 1.")
    above = [number for number, row in enumerate(sheet.top[:first]) if times < len(row) and row[times]]
    if above and sum(map(bool, sheet.top[above[-1]])) >= sum(map(bool, sheet.top[first])):
        return sheet, above[-1]
    return sheet.with_header(first), first
