"""Writing files so that a failure loses nothing and a label never runs as a formula."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from dberm_pymc.arguments import as_path

type PathLike = str | os.PathLike[str]

# Leading apostrophes are matched too, so that `unescape` undoes `escape` for every label.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape(label: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{label}" if _FORMULA.match(label) else label


def unescape(label: str) -> str:
    """Undo `escape`."""
    return label[1:] if label.startswith("'") and _FORMULA.match(label) else label


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only once it is written whole."""
    target = as_path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table at full precision, with its labels escaped and its truth values in lower case."""
    safe = table.copy()
    for name, column in table.items():
        if pd.api.types.is_bool_dtype(column):
            safe[name] = column.map({True: "true", False: "false"})
        elif not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.map({label: escape(str(label)) for label in column.dropna().unique()})
    with atomic(path) as temporary:
        safe.rename(columns=escape).to_csv(temporary, index=False)
