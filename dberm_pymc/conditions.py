"""The conditions of ``--where``: which values of a column to keep."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from dberm_pymc.arguments import as_list, as_text
from dberm_pymc.errors import InputError, listing
from dberm_pymc.labels import label_key, plain


@dataclass(frozen=True)
class Condition:
    """``column=values``, or ``column!=values`` if `negated`. Commas part the values, unless a label holds them."""

    column: str
    values: str
    negated: bool = False

    def __str__(self) -> str:
        sign = "!=" if self.negated else "="
        return f"{self.column}{sign}{self.values}"

    def is_about(self, column: str) -> bool:
        """Whether it tests the column of this name."""
        return plain(column) == plain(self.column)

    def value_in(self, columns: Mapping[str, str]) -> str | None:
        """The value that it tests among a session's columns; None if there is no such column."""
        return next((value for name, value in columns.items() if self.is_about(name)), None)

    @cached_property
    def _spans(self) -> dict[str, set[int]]:
        """Each run of the comma-parted pieces as a label, with the pieces that it takes up."""
        pieces = self.values.split(",")
        spans: dict[str, set[int]] = {}
        for first in range(len(pieces)):
            for last in range(first + 1, min(first + 4, len(pieces)) + 1):
                label = label_key(",".join(pieces[first:last]))
                spans.setdefault(label, set()).update(range(first, last))
        return spans

    def keeps(self, value: str) -> bool:
        """Whether a row or a session with this value stays."""
        return (label_key(value) in self._spans) != self.negated

    def check_values(self, found: Iterable[str]) -> None:
        """Refuse a value that occurs nowhere: a typing error would keep or drop the wrong sessions."""
        labels = list(dict.fromkeys(found))
        used = set[int]().union(*(self._spans.get(label_key(label), ()) for label in labels))
        unknown = [piece.strip() for place, piece in enumerate(self.values.split(",")) if place not in used]
        if unknown:
            shown = listing((label or "(empty)" for label in labels), 30)
            raise InputError(f"--where {self}: {self.column} is never '{listing(unknown)}'. Its values are {shown}.")


def parse_conditions(given: Any) -> tuple[Condition, ...]:
    """Conditions from texts such as ``"sex=f"`` and ``"box!=3,4"``, or from a mapping of columns to kept values."""
    if isinstance(given, Mapping):
        return tuple(Condition(as_text(column, "A column"), _joined(values)) for column, values in given.items())
    return tuple(map(_parse, as_list(given)))


def _joined(values: Any) -> str:
    labels = [f"{value:%Y-%m-%d}" if isinstance(value, date) else value for value in as_list(values)]
    return ",".join(as_text(label, "A value to keep") for label in labels)


def _parse(text: Any) -> Condition:
    column, sign, values = str(text).partition("=")
    name = column.removesuffix("!").strip()
    if not (isinstance(text, str) and sign and name):
        raise InputError(f"--where {text}: write it as COLUMN=A,B or COLUMN!=A.")
    return Condition(name, values.removeprefix("=").strip(), negated=column.endswith("!"))


def unknown_column(condition: Condition, columns: Iterable[str]) -> InputError:
    """The error for a condition on a column that nothing has."""
    known = listing(dict.fromkeys(columns), 40)
    return InputError(f"--where {condition}: there is no column '{condition.column}'. There are {known}.")
