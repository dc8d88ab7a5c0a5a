"""The output folder. Earlier results in it are moved aside, never overwritten or mixed with new ones."""

import tempfile
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from dberm_pymc.cli.terminal import say
from dberm_pymc.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_TABLES = (
    "groups",
    "effects",
    "subjects",
    "selection",
    "ml",
    "two_stage",
    "checks",
    "diagnostics",
    "sessions",
    "bouts",
    "sensitivity",
)
_RESULTS = (*(f"{name}.csv" for name in _TABLES), "fit.nc", "report.html", "figures")


def claim(out: Path, inputs: Iterable[object] = ()) -> None:
    """Make sure, before any long work, that results can be written and would displace no input."""
    places = {(out / name).resolve() for name in _RESULTS}
    if clash := [path for path in inputs if isinstance(path, Path) and path.resolve() in places]:
        raise InputError(f"{clash[0]} is an input, and a result has the same name. Choose another --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"{out} cannot be written to as a folder ({error.strerror}). Choose another --out.") from None


def set_aside(out: Path) -> None:
    """Move whatever has a result's name into the next free ``earlier/N``."""
    if found := [out / name for name in _RESULTS if (out / name).exists()]:
        aside = next(path for number in count(1) if not (path := out / "earlier" / str(number)).exists())
        aside.mkdir(parents=True)
        for path in found:
            path.rename(aside / path.name)
        say(f"The results that were in {out} are now in {aside}.")


def write(out: Path, tables: Mapping[str, "pd.DataFrame"]) -> None:
    """Write each table as a CSV file of its name."""
    from dberm_pymc.files import write_csv

    for name, table in tables.items():
        write_csv(table, out / f"{name}.csv")
