"""Find the files, and hand each to the reader of its format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from dberm_pymc.data import check_size
from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import PathLike
from dberm_pymc.readers.events import Raw
from dberm_pymc.readers.fed3 import fed3_header, read_fed3
from dberm_pymc.readers.medpc import is_medpc
from dberm_pymc.readers.nwb import read_nwb
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.packing import read_medpc
from dberm_pymc.readers.pycontrol import is_pycontrol, read_pycontrol
from dberm_pymc.readers.sheets import WORKBOOKS, Sheet, checked, open_sheet, text_sheet
from dberm_pymc.readers.text import read_utf8
from dberm_pymc.readers.tidy import read_tidy, tidy_header
from dberm_pymc.readers.wide import read_wide, wide_header

type Source = PathLike | pd.DataFrame

_LITTER = re.compile(r"\.|~\$|thumbs\.db$|desktop\.ini$|__macosx$", re.I)
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e)\b|.*\.(md|pdf|docx?|html|png|jpe?g|svg|mpc|py|ipynb|r|npy|pca|nc|zip)$", re.I
)


def expand(sources: Sequence[Source], options: Options) -> tuple[list[Source], list[str]]:
    """The files in any folders, and a note of those that cannot be data."""
    tables = {
        Path(table).resolve() for table in (options.subjects, options.reinforcers) if isinstance(table, str | Path)
    }
    found: list[Source] = []
    skipped = []
    for source in sources:
        if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
            found.append(source)
            continue
        files = [f for f in Path(source).rglob("*") if not any(map(_LITTER.match, f.relative_to(source).parts))]
        files = sorted((f for f in files if f.is_file() and f.resolve() not in tables), key=_natural)
        skipped += [file for file in files if _NOT_DATA.match(file.name)]
        if not (usable := [file for file in files if not _NOT_DATA.match(file.name)]):
            raise InputError(f"The folder {source} holds no data files.")
        found += usable
        check_size(len(found), 0)
    return found, [f"Not read, as they are not data: {listing(skipped)}."] if skipped else []


def _natural(path: Path) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def rig_text(content: bytes) -> str:
    """Text with every kind of line end as a line feed."""
    return content.decode().replace("\r\n", "\n").replace("\r", "\n")


def head_of(content: bytes) -> str:
    """The opening of a file, by which its format is known."""
    return rig_text(content[:8000].decode(errors="ignore").encode())


def read_source(source: Source, options: Options) -> Iterable[Raw]:
    """The sessions of one file or DataFrame."""

    def holds_table(sheet: Sheet) -> bool:
        return tidy_header(sheet, options) is not None or wide_header(sheet) is not None

    if isinstance(source, pd.DataFrame):
        return _read_table(open_sheet(source, None, holds_table), options, "subject")
    path = checked(source)
    if path.suffix.lower() == ".nwb":
        return read_nwb(path)
    if path.suffix.lower() in WORKBOOKS:
        return _read_table(open_sheet(path, options.sheet, holds_table), options, path.stem)
    content = read_utf8(path)
    if is_medpc(head_of(content)):
        return read_medpc(rig_text(content), str(path), options)
    if is_pycontrol(head_of(content)):
        return read_pycontrol(rig_text(content), str(path))
    return _read_table(text_sheet(content, str(path)), options, path.stem)


def _read_table(sheet: Sheet, options: Options, name: str) -> Iterator[Raw]:
    if (header := fed3_header(sheet)) is not None:
        return read_fed3(sheet, header)
    tidy, wide = tidy_header(sheet, options), None if options.times else wide_header(sheet)
    # A row label such as "Time" beneath the subjects' names does not make a table tidy.
    if tidy is not None and (
        wide is None or tidy <= wide or sum(map(bool, sheet.top[tidy])) > sum(map(bool, sheet.top[wide]))
    ):
        return read_tidy(sheet, tidy, options, name)
    if wide is not None:
        return read_wide(sheet, wide, options)
    first = next((row for row in sheet.top if any(row)), [])
    raise InputError(
        f"{sheet.source} is not a MED-PC, pyControl, FED3 or NWB file, and has no column of times"
        f"{f' called {options.times}' if options.times else ''}. It begins: {listing(cell[:30] for cell in first)}. "
        "Name the column with --times."
    )
