"""Bytes to text."""

from codecs import BOM_UTF8
from pathlib import Path

from charset_normalizer import from_bytes

from dberm_pymc.errors import InputError


def read_utf8(path: Path) -> bytes:
    """A text file's content as UTF-8, whichever of the encodings of Windows and spreadsheets it was saved in."""
    found = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if found is None:
        raise InputError(f"{path} is not text, a workbook or an NWB file.")
    return bytes(found.raw if found.encoding == "utf_8" else found.output()).removeprefix(BOM_UTF8)
