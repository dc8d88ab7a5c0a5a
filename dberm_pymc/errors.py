"""The one exception that users are meant to see."""

from collections.abc import Iterable, Mapping
from typing import Any


class InputError(ValueError):
    """Input that cannot be analysed. The message says where, what was found and what to do."""


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Name up to `limit` items in a message, and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def tally(counts: Mapping[Any, int], limit: int = 12) -> str:
    """A `listing` of items, each with its count in brackets."""
    return listing((f"{name} ({count})" for name, count in counts.items()), limit)
