"""A CSV file, a worksheet or a DataFrame as rows of cells beneath a header."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path

import clevercsv
import numpy as np
import pandas as pd
import python_calamine

from dberm_pymc.arguments import as_path
from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import PathLike, unescape
from dberm_pymc.readers.text import read_text

MAX_FILE_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
# How a zip archive and a Microsoft compound file begin.
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOP_ROWS = 60


@dataclass(frozen=True, eq=False)
class Sheet:
    """Delimited text. Rows are counted from 0, empty ones included."""

    source: str
    content: bytes
    delimiter: str
    notes: Sequence[str] = ()
    added_lines: int = 0

    @cached_property
    def top(self) -> list[list[str]]:
        """The first rows, in which to look for the header."""
        return self.rows(_TOP_ROWS)

    def rows(self, count: int | None = None) -> list[list[str]]:
        """Rows of trimmed cells."""
        lines = io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8", newline="")
        try:
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
            return [[unescape(cell.strip()) for cell in row] for row in islice(reader, count)]
        except csv.Error as error:
            raise InputError(f"{self.source} cannot be read as a table: {error}.") from None

    def header_row(self, recognise: Callable[[list[str]], object]) -> int | None:
        """The first row that `recognise` accepts."""
        return next((number for number, row in enumerate(self.top) if recognise(row)), None)

    def with_header(self, row: int) -> "Sheet":
        """The sheet with its columns' numbers inserted as a header before this row."""
        lines = self.content.splitlines(keepends=True)
        numbers = (str(column + 1) for column in range(max(map(len, self.top[row:]))))
        lines.insert(row, f"{self.delimiter.join(numbers)}\n".encode())
        return replace(self, content=b"".join(lines), added_lines=1)

    def body(self, header: int, numeric: int | None = None) -> pd.DataFrame:
        """The rows beneath the header by line number, as categories of text; `numeric` as numbers if it can be."""
        width = max(map(len, self.top[header:]))
        # The header is parsed with the rest, for pandas turns categories that are all digits, such as 007, to numbers.
        blanks = {column: [""] for column in range(len(self.top[header]))}
        if numeric is not None and numeric in blanks:
            blanks[numeric].append(self.top[header][numeric])
        try:
            table = pd.read_csv(
                io.BytesIO(self.content),
                sep=self.delimiter,
                skiprows=header,
                names=range(width),
                dtype={column: "category" for column in range(width) if column != numeric},
                keep_default_na=False,
                na_values=blanks,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except (pd.errors.ParserError, ValueError) as error:
            raise InputError(
                f"{self.source} cannot be read as a table: {str(error).split('error: ')[-1].strip()}."
            ) from None
        table.index = pd.RangeIndex(len(table)) + header + 1 - self.added_lines
        return self._tidied(table.iloc[1:].copy(deep=False), self.top[header], numeric)

    def _tidied(self, table: pd.DataFrame, headers: list[str], numeric: int | None) -> pd.DataFrame:
        """Without empty rows and repeats of the header, and with no value to the right of the header."""
        for position, column in table.items():
            if position != numeric or not pd.api.types.is_numeric_dtype(column):
                table[position] = labels(column)
        drop = np.ones(len(table), dtype=bool)
        repeated = [None] * len(headers) if self.added_lines else headers
        for header, (_, column) in zip_longest(repeated, table.items()):
            drop &= (column.isna() | (column == header)).to_numpy() if drop.any() else False
        table = table[~drop] if drop.any() else table
        if table.shape[1] > len(headers) and (beyond := table.iloc[:, len(headers) :].notna().any(axis=1)).any():
            raise InputError(
                f"{self.source}, line {beyond.idxmax()}: there are more cells than the header has. "
                "A number with a decimal comma needs quotes, or semicolons between the cells."
            )
        return table.iloc[:, : len(headers)]


def labels(column: pd.Series) -> pd.Series:
    """A column as categories of trimmed text, missing where it is blank."""
    if column.dtype == "category":
        places, distinct = column.array.codes, column.cat.categories
    else:
        places, distinct = pd.factorize(column)
    codes, names = pd.factorize(pd.Series([unescape(_cell(value).strip()) or None for value in distinct], dtype=object))
    if not np.array_equal(codes, np.arange(len(codes))):
        places = np.append(codes, -1)[places]
    return pd.Series(pd.Categorical.from_codes(places, names, validate=False), column.index)


def _cell(value: object) -> str:
    if isinstance(value, python_calamine.CellError):
        return value.value
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def checked(path: PathLike) -> Path:
    """A file that exists and is within the limit on size."""
    file = as_path(path)
    if not file.is_file():
        raise InputError(f"{path}: there is no such file.")
    size = file.stat().st_size
    if not size:
        raise InputError(f"{path} is empty.")
    limit = MAX_WORKBOOK_BYTES if is_workbook(file) else MAX_FILE_BYTES
    if size > limit and file.suffix.lower() != ".nwb":
        raise InputError(f"{path} has {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB.")
    return file


def is_workbook(path: Path) -> bool:
    """Whether a file is a workbook. Rigs also write text under the name .xls."""
    with path.open("rb") as file:
        return file.read(4) in _WORKBOOK_SIGNATURES


def text_sheet(text: str, source: str) -> Sheet:
    """Delimited text, with the separator of the last opening lines that have any. A ragged table's last have none."""
    lines = [line for line in text[:200_000].splitlines()[:_TOP_ROWS] if re.search(r"\w", line)]
    separators = next((marks for marks in (";\t|", ",") if _shared_by_two(marks, lines)), "")
    while separators and not re.search(f"[{separators}]", lines[-1]):
        lines.pop()
    dialect = clevercsv.Sniffer().sniff("\n".join(lines[-12:]).replace("\0", ""), delimiters=",;\t|") if lines else None
    return Sheet(source, text.encode(), (dialect and dialect.delimiter) or "\t")


def _shared_by_two(marks: str, lines: list[str]) -> bool:
    """Whether the marks stand in a line of numbers and in the line above it, as they do beneath a header."""
    marked = [bool(re.search(f"[{marks}]", line)) for line in lines]
    return any(marked[row - 1] and marked[row] and lines[row][0].isdigit() for row in range(1, len(lines)))


def open_sheet(table: PathLike | pd.DataFrame, name: str | None, holds_table: Callable[[Sheet], object]) -> Sheet:
    """A table from anywhere. Of a workbook, the sheet with this `name`, or else the only one that `holds_table`."""
    if isinstance(table, pd.DataFrame):
        frame = table.reset_index() if any(table.index.names) else table
        text = pd.DataFrame({position: _as_typed(column) for position, (_, column) in enumerate(frame.items())})
        return Sheet("the DataFrame", text.to_csv(index=False, header=list(map(str, frame))).encode(), ",")
    path = checked(table)
    if not is_workbook(path):
        return text_sheet(read_text(path), str(path))
    sheets = _worksheets(path)
    chosen = [title for title, sheet in sheets.items() if (title == name if name else holds_table(sheet))]
    if len(sheets) == 1 and not name:
        return next(iter(sheets.values()))
    if len(chosen) != 1:
        raise InputError(f"{path} has the sheets {listing(sheets) or '(all empty)'}. Choose one with --sheet.")
    others = listing(title for title in sheets if title != chosen[0])
    sheet = sheets[chosen[0]]
    return Sheet(sheet.source, sheet.content, ",", [f"{path}: the sheets {others} were not read."] if others else [])


def _as_typed(column: pd.Series) -> pd.Series:
    """Fractions stay numbers. Anything else becomes labels, so that 3.0 reads 3."""
    has_fractions = column.dtype.kind == "f" and (column % 1 > 0).any()
    return column if has_fractions else labels(column)


def _worksheets(path: Path) -> dict[str, Sheet]:
    try:
        with path.open("rb") as file, python_calamine.CalamineWorkbook.from_filelike(file) as book:
            merges = path.suffix.lower() != ".ods"  # calamine reads no merged cells from those.
            cells = {
                title: _cells(book.get_sheet_by_name(title, load_merged_cells=merges)) for title in book.sheet_names
            }
    except python_calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    sheets = {}
    for title, rows in cells.items():
        if rows:
            text = io.StringIO()
            csv.writer(text).writerows(rows)
            sheets[title] = Sheet(f"{path}, sheet {title}", text.getvalue().encode(), ",")
    return sheets


def _cells(sheet: python_calamine.CalamineSheet) -> list[list[str]]:
    """A worksheet as text. A merged cell holds for all that it covers, except for a title across the columns."""
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_cell(value).strip() for value in row] for row in values]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]) and (left > 0 or right == 0):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    return rows
