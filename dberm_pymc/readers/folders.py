"""Find the files that paths, patterns and folders stand for."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dberm_pymc import written
from dberm_pymc.arguments import as_list, as_path
from dberm_pymc.data import check_size
from dberm_pymc.errors import InputError
from dberm_pymc.readers.options import Options

_LITTER = re.compile(r"\.|~\$|thumbs\.db$|desktop\.ini$|__macosx$", re.I)
_DOCUMENTS = "md pdf doc docx pptx html png jpg jpeg svg zip mp4 avi mov"
_PROGRAMS_AND_SETTINGS = "mpc mac py ipynb r m npy pca nc json jsonl ini cfg toml yaml yml xml"
_NOT_DATA = {f".{suffix}" for suffix in f"{_DOCUMENTS} {_PROGRAMS_AND_SETTINGS}".split()}
_NOTICE = re.compile(r"(readme|licen[cs]e)\b", re.I)


@dataclass
class Found:
    """What to read; which of that was merely found in a folder; and what was passed over there."""

    sources: list[Path | pd.DataFrame] = field(default_factory=list)
    in_folders: set[Path] = field(default_factory=set)
    skipped: list[Path] = field(default_factory=list)


def flattened(sources: Sequence[Any]) -> list[Path | pd.DataFrame]:
    """Paths and DataFrames, from any mixture of them and of collections of them."""
    items = [one for source in sources for one in ([source] if isinstance(source, pd.DataFrame) else as_list(source))]
    if not items:
        raise InputError("Give at least one file, folder or DataFrame to read.")
    return [one if isinstance(one, pd.DataFrame) else as_path(one, "What is read") for one in items]


def find_files(sources: Sequence[Path | pd.DataFrame], options: Options) -> Found:
    """The files of data. Folders are searched recursively."""
    tables = {table.resolve() for table in (options.subjects, options.reinforcers) if isinstance(table, Path)}
    found = Found()
    for source in sources:
        if isinstance(source, pd.DataFrame):
            found.sources.append(source)
            continue
        matches = _matching(source)
        for path in matches:
            if path.is_dir():
                _search(path, tables, found)
            elif path == source or path.resolve() not in tables:
                found.sources.append(path)
        check_size(len(found.sources), 0)
    return found


def _matching(path: Path) -> list[Path]:
    """What a pattern such as ``day*/rat?.txt`` matches. Windows leaves that to the program."""
    if path.exists() or not glob.has_magic(str(path)):
        return [path]
    matches = sorted(map(Path, glob.glob(str(path), recursive=True)), key=_natural)  # noqa: PTH207
    if not matches:
        raise InputError(f"{path}: no file matches.")
    return matches


def _search(folder: Path, tables: set[Path], found: Found) -> None:
    usable: list[Path] = []
    results: set[Path] = set()
    for place, subfolders, names in folder.walk():
        record = written.read_record(place)
        results |= {place / name for name, entry in record.items() if not entry.is_data}
        subfolders[:] = [name for name in subfolders if not _LITTER.match(name)]
        if written.EARLIER in subfolders and record:
            subfolders.remove(written.EARLIER)
        if {"ml.csv", "sessions.csv"} <= set(names) and place != folder and not record:
            found.skipped.append(place)  # Results that were copied without their hidden record.
            subfolders.clear()
            continue
        for file in (place / name for name in names if not _LITTER.match(name)):
            if file in results or file.resolve() in tables:
                continue
            is_data = file.suffix.lower() not in _NOT_DATA and not _NOTICE.match(file.name)
            (usable if is_data else found.skipped).append(file)
    if not usable:
        raise InputError(f"The folder {folder} holds no data files.")
    found.sources += sorted(usable, key=_natural)
    found.in_folders.update(usable)


def _natural(path: Path) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
