"""A CSV file, a worksheet or a DataFrame as rows of cells beneath a header."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path

import clevercsv
import numpy as np
import pandas as pd
import python_calamine

from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import PathLike, unescape
from dberm_pymc.readers.text import read_utf8

MAX_FILE_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TOP_ROWS = 60


@dataclass(frozen=True, eq=False)
class Sheet:
    """Delimited text. Rows are counted from 0, empty ones included."""

    source: str
    content: bytes
    delimiter: str
    notes: Sequence[str] = ()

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

    def body(self, header: int, numeric: int | None = None) -> pd.DataFrame:
        """The rows beneath the header by line number, as categories of text; `numeric` as numbers if it can be."""
        width = max(map(len, self.top[header:]))
        # The header is parsed with the rest, for pandas turns categories that are all digits, such as 007, to numbers.
        blanks = {
            column: ["", *[self.top[header][column]] * (column == numeric)]
            for column in range(width)
            if column < len(self.top[header])
        }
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
        table.index = pd.RangeIndex(header + 1, header + 1 + len(table))
        return self._tidied(table.iloc[1:].copy(deep=False), self.top[header], numeric)

    def _tidied(self, table: pd.DataFrame, headers: list[str], numeric: int | None) -> pd.DataFrame:
        """Without empty rows and repeats of the header, and with no value to the right of the header."""
        for position, column in table.items():
            if position != numeric or not pd.api.types.is_numeric_dtype(column):
                table[position] = labels(column)
        drop = np.ones(len(table), dtype=bool)
        for header, (_, column) in zip_longest(headers, table.items()):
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
    places, distinct = (
        (column.array.codes, column.cat.categories) if column.dtype == "category" else pd.factorize(column)
    )
    codes, names = pd.factorize(pd.Series([unescape(_cell(value).strip()) or None for value in distinct], dtype=object))
    if not np.array_equal(codes, np.arange(len(codes))):
        places = np.append(codes, -1)[places]
    return pd.Series(pd.Categorical.from_codes(places, names, validate=False), column.index)


def _cell(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def checked(path: PathLike) -> Path:
    """A file that exists and is within the limit on size."""
    file = Path(path)
    if not file.is_file():
        raise InputError(f"{path}: there is no such file.")
    size, limit = file.stat().st_size, MAX_WORKBOOK_BYTES if file.suffix.lower() in WORKBOOKS else MAX_FILE_BYTES
    if not 0 < size <= limit and file.suffix.lower() != ".nwb":
        raise InputError(
            f"{path} is empty." if not size else f"{path} has {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB."
        )
    return file


def text_sheet(content: bytes, source: str) -> Sheet:
    """Delimited text, with the separator that its last opening lines use."""
    lines = [
        line for line in content[:200_000].decode(errors="ignore").splitlines()[:_TOP_ROWS] if re.search(r"\w", line)
    ]
    dialect = clevercsv.Sniffer().sniff("\n".join(lines[-12:]).replace("\0", ""), delimiters=",;\t|") if lines else None
    return Sheet(source, content, (dialect and dialect.delimiter) or "\t")


def open_sheet(table: PathLike | pd.DataFrame, name: str | None, holds_table: Callable[[Sheet], object]) -> Sheet:
    """A table from anywhere. Of a workbook, the sheet with this `name`, or else the only one that `holds_table`."""
    if isinstance(table, pd.DataFrame):
        frame = table.reset_index() if any(table.index.names) else table
        text = pd.DataFrame(
            {i: c if c.dtype.kind == "f" and (c % 1 > 0).any() else labels(c) for i, (_, c) in enumerate(frame.items())}
        )
        return Sheet("the DataFrame", text.to_csv(index=False, header=list(map(str, frame))).encode(), ",")
    path = checked(table)
    if path.suffix.lower() not in WORKBOOKS:
        return text_sheet(read_utf8(path), str(table))
    sheets = _worksheets(path)
    chosen = [title for title, sheet in sheets.items() if (title == name if name else holds_table(sheet))]
    if len(sheets) == 1 and not name:
        return next(iter(sheets.values()))
    if len(chosen) != 1:
        raise InputError(f"{path} has the sheets {listing(sheets) or '(all empty)'}. Choose one with --sheet.")
    others = listing(title for title in sheets if title != chosen[0])
    sheet = sheets[chosen[0]]
    return Sheet(sheet.source, sheet.content, ",", [f"{path}: the sheets {others} were not read."] if others else [])


def _worksheets(path: Path) -> dict[str, Sheet]:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            cells = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
                for title in book.sheet_names
            }
    except python_calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    sheets = {}
    for title, rows in cells.items():
        if rows:
            text = io.StringIO()
            csv.writer(text).writerows([_cell(value).strip() for value in row] for row in rows)
            sheets[title] = Sheet(f"{path}, sheet {title}", text.getvalue().encode(), ",")
    return sheets
