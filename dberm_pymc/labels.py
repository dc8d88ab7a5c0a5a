"""When two labels, as people type them, are the same."""

import re
import unicodedata
from decimal import Decimal

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z_/0]+[!?]|GETTING_DATA)|Err:\d+", re.I)


def folded(label: str) -> str:
    """A label without its case, Unicode's alternative spellings, or a final period."""
    return unicodedata.normalize("NFKC", label).strip().casefold().rstrip(".\0")


def label_key(label: str) -> str:
    """`folded`, and with one spelling for each number: ``01`` and ``1.0`` are ``1``."""
    text = folded(label)
    if _NUMBER.fullmatch(text):
        return format(Decimal(text).normalize(), "f")
    return text


def plain(header: object) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(header).casefold())


def is_spreadsheet_error(cell: str) -> bool:
    """Whether a cell holds what a failed formula leaves, such as ``#REF!``."""
    return bool(_SPREADSHEET_ERROR.fullmatch(cell))
