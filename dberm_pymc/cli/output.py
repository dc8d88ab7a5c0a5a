"""The one way in which commands write.

Files are made in a hidden folder and moved into place whole. No input is ever a target. What a file replaces is
kept in ``earlier/N``. A results folder serves one run at a time, and only our own files are moved out of it.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from dberm_pymc import written
from dberm_pymc.cli.terminal import say
from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import write_csv

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Output:
    """A folder that is being written to.

    Attributes
    ----------
    staging
        Where to make files, under the names that they will have.
    replaces
        Patterns of our earlier files that the first `publish` moves aside, so that old and new results never mix.
    named
        Whether the user named the files, and so means to replace whatever has those names.
    data
        The names of files of responses, which are read when their folder is.
    """

    folder: Path
    staging: Path
    replaces: Sequence[str]
    named: bool = False
    data: Sequence[str] = ()

    def tables(self, tables: Mapping[str, "pd.DataFrame"]) -> None:
        """Make a CSV file of each table's name."""
        for name, table in tables.items():
            write_csv(table, self.staging / f"{name}.csv")

    def publish(self) -> None:
        """Move the files that have been made into place."""
        made = sorted(path.relative_to(self.staging).as_posix() for path in self.staging.rglob("*") if path.is_file())
        with FileLock(self.folder / written.HOUSEKEEPING / "record.lock"):
            record = written.read_record(self.folder)
            old = {name for name in written.unchanged(self.folder) if _matches(name, [*self.replaces, *made])}
            if self.named:
                old |= {name for name in made if (self.folder / name).exists()}
            self._set_aside(sorted(old))
            record = {name: entry for name, entry in record.items() if (self.folder / name).exists()}
            for name in made:
                target = _free_name(self.folder / name)
                target.parent.mkdir(exist_ok=True)
                entry = written.Entry(written.digest(self.staging / name), name in self.data)
                record[target.relative_to(self.folder).as_posix()] = entry
                shutil.move(self.staging / name, target)
            written.write_record(self.folder, record)
        self.replaces = ()

    def _set_aside(self, names: Sequence[str]) -> None:
        if not names:
            return
        numbered = (self.folder / written.EARLIER / str(number) for number in count(1))
        aside = next(path for path in numbered if not path.exists())
        for name in names:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / name, aside / name)
        say(f"The earlier {listing(names, 3)} can now be found in {aside}.")


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or ("*" in pattern and fnmatch(name, pattern)) for pattern in patterns)


def _free_name(path: Path) -> Path:
    """The path, unless a file of the user's has appeared there."""
    others = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
    return next(other for other in others if not other.exists()) if path.exists() else path


@contextmanager
def results_folder(folder: Path, names: Sequence[str], inputs: Iterable[object]) -> Iterator[Output]:
    """Claim a folder for files with these names or patterns, before any long work."""
    folder = folder.expanduser()
    with ExitStack() as stack:
        ours = written.unchanged(folder)
        _check_inputs([folder / name for name in (*names, *ours) if _matches(name, names)], inputs)
        if foreign := [name for name in names if (folder / name).exists() and name not in ours]:
            raise InputError(
                f"{folder} holds {listing(foreign)}, which dberm did not write or which has been edited since, "
                "and a result has the same name. Move it, or choose another --out."
            )
        staging = stack.enter_context(_staging(folder))
        try:
            stack.enter_context(FileLock(folder / written.HOUSEKEEPING / "busy.lock", blocking=False))
        except Timeout:
            raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another --out.") from None
        yield Output(folder, staging, names)


@contextmanager
def named_files(paths: Sequence[Path], inputs: Iterable[object], *, data: bool = False) -> Iterator[Output]:
    """Claim files in one folder, and publish them at the end. With `data`, the first holds responses."""
    paths, inputs = [path.expanduser() for path in paths], list(inputs)
    _check_inputs(paths, inputs)
    if folders := [path for path in paths if path.is_dir()]:
        raise InputError(f"{folders[0]} is a folder. Give --out the name of a file.")
    folder = paths[0].parent
    # Beside the files that it was made from, a table would count every session twice.
    copy = any(
        path.resolve().is_relative_to(folder.resolve()) for path in inputs if isinstance(path, Path) and path.exists()
    )
    with _staging(folder) as staging:
        output = Output(folder, staging, (), named=True, data=[paths[0].name] if data and not copy else [])
        yield output
        output.publish()


def _check_inputs(targets: Iterable[Path], inputs: Iterable[object]) -> None:
    files = [path.expanduser() for path in inputs if isinstance(path, Path) and path.expanduser().is_file()]
    for target in targets:
        if target.exists() and any(map(target.samefile, files)):
            raise InputError(f"{target} is one of the inputs. Choose another --out.")


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    try:
        (folder / written.HOUSEKEEPING).mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(dir=folder / written.HOUSEKEEPING)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written to as a folder ({error.strerror}). Choose another --out."
        ) from None
    with staging as name:
        yield Path(name)
