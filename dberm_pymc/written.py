"""The record, kept in each output folder, of the files that the commands wrote there."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from dberm_pymc.files import atomic

HOUSEKEEPING = ".dberm"
EARLIER = "earlier"


class Entry(NamedTuple):
    """A file's SHA-256 as it was written, and whether it holds responses to be read when its folder is."""

    digest: str
    is_data: bool


def digest(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_record(folder: Path) -> dict[str, Entry]:
    """The entries by path within the folder. Without a readable record, every file there is the user's."""
    try:
        stored = json.loads((folder / HOUSEKEEPING / "written.json").read_text(encoding="utf-8"))
        entries = {name: Entry(*entry) for name, entry in stored.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
    return {name: entry for name, entry in entries.items() if not Path(name).anchor and ".." not in Path(name).parts}


def write_record(folder: Path, record: dict[str, Entry]) -> None:
    """Replace the record."""
    with atomic(folder / HOUSEKEEPING / "written.json") as temporary:
        temporary.write_text(json.dumps(record, indent=1), encoding="utf-8")


def unchanged(folder: Path) -> dict[str, Entry]:
    """The entries of the files that are still as they were written. An edited file has become the user's."""
    return {
        name: entry
        for name, entry in read_record(folder).items()
        if (folder / name).is_file() and digest(folder / name) == entry.digest
    }
