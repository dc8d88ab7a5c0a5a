"""Bytes to text."""

from pathlib import Path

import chardet

from dberm_pymc.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def read_text(path: Path) -> str:
    """A text file's content, whichever of the encodings of Windows and spreadsheets it was saved in."""
    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS, no_match_encoding=None)
    if found["encoding"] is None:
        raise InputError(f"{path} is not text, a workbook or an NWB file.")
    return content.decode(found["encoding"], errors="replace")
