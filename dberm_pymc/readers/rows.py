"""The rows of a table by session, and those among them that ``--where`` keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from dberm_pymc.conditions import Condition
from dberm_pymc.readers.sheets import labels


@dataclass(frozen=True, eq=False)
class Runs:
    """The rows in the order of their sessions' first appearance, and where in that order each session begins."""

    order: np.ndarray
    firsts: np.ndarray

    @classmethod
    def of(cls, keys: Sequence[pd.Series], count: int) -> "Runs":
        """The sessions that these categorical columns tell apart."""
        combined = np.zeros(count, dtype=np.int64)
        for key in keys:
            combined = combined * len(key.cat.categories) + key.cat.codes.to_numpy()
        starts = np.append(0, np.flatnonzero(combined[1:] != combined[:-1]) + 1)
        runs = pd.factorize(combined[starts])[0]
        if runs.max() + 1 == len(runs):
            return cls(np.arange(count), starts)
        session = np.repeat(runs, np.diff(starts, append=count))
        sizes = np.bincount(session)
        return cls(np.argsort(session, kind="stable"), np.cumsum(sizes) - sizes)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of rows of each session."""
        return np.diff(self.firsts, append=len(self.order))

    @property
    def first_rows(self) -> np.ndarray:
        """Each session's first row."""
        return self.order[self.firsts]

    def split(self) -> list[np.ndarray]:
        """Each session's rows."""
        return np.split(self.order, self.firsts[1:])

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Each session's value on all its rows."""
        spread = np.empty(len(self.order), dtype=values.dtype)
        spread[self.order] = np.repeat(values, self.sizes)
        return spread

    def constant(self, values: np.ndarray) -> tuple[np.ndarray, int | None]:
        """Each session's one value, where negative ones are blank; and the first row that has another."""
        ordered = values[self.order]
        top = np.maximum.reduceat(ordered, self.firsts)
        other = (ordered != np.repeat(top, self.sizes)) & (ordered >= 0)
        return top, int(self.order[other.argmax()]) if other.any() else None


class Scope(IntEnum):
    """What a column tells apart, judged by how it varies within sessions."""

    SESSIONS = 0  # It never does.
    BLOCKS = 1  # Each value has one stretch of rows, as phases do.
    EVENTS = 2  # Values come back, as levers do.


@dataclass(frozen=True, eq=False)
class Tested:
    """What the conditions on a table's own columns found there."""

    scopes: dict[Condition, Scope] = field(default_factory=dict)
    values: dict[Condition, list[str]] = field(default_factory=dict)
    rows_left_out: dict[Condition, int] = field(default_factory=dict)


def tested_columns(conditions: Sequence[Condition], headers: Sequence[str]) -> dict[Condition, int]:
    """The position of the column that each condition is about, if the table has it."""
    return {
        condition: position
        for condition in conditions
        for position, header in enumerate(headers)
        if condition.is_about(header)
    }


def passing(condition: Condition, column: pd.Series) -> np.ndarray:
    """Which cells of a column the condition keeps, taking each as it stands."""
    cells = labels(column).array
    return np.array([condition.keeps(value) for value in [*cells.categories, ""]])[cells.codes]


def sift_rows(
    table: pd.DataFrame, positions: Mapping[Condition, int], runs: Runs, events: int | None
) -> tuple[dict[Condition, np.ndarray], Tested]:
    """The rows that each condition keeps. `events` is the position of the column of event codes."""
    kept, tested = {}, Tested()
    remaining = np.ones(len(table), dtype=bool)
    for condition, position in positions.items():
        column, scope = _with_scope(labels(table[position]), runs)
        kept[condition] = passing(condition, column)
        tested.scopes[condition] = Scope.EVENTS if position == events else scope
        tested.values[condition] = column.astype(object).fillna("").unique().tolist()
        tested.rows_left_out[condition] = int((remaining & ~kept[condition]).sum())
        remaining &= kept[condition]
    return kept, tested


def _with_scope(column: pd.Series, runs: Runs) -> tuple[pd.Series, Scope]:
    """A label typed on each session's first row alone is copied to the others."""
    codes = column.array.codes
    top, other = runs.constant(codes)
    if other is None and np.array_equal(top, codes[runs.first_rows]):
        return pd.Series(pd.Categorical.from_codes(runs.by_row(top), dtype=column.dtype)), Scope.SESSIONS
    pairs = pd.DataFrame({"session": np.repeat(np.arange(len(top)), runs.sizes), "code": codes[runs.order]})
    stretches = pairs[pairs.diff().ne(0).any(axis=1)]
    return column, Scope.EVENTS if stretches.duplicated().any() else Scope.BLOCKS
