"""A table's columns of times, starts and lengths, in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError
from dberm_pymc.parameters import Floats
from dberm_pymc.readers.events import to_seconds
from dberm_pymc.readers.headers import Column
from dberm_pymc.readers.numbers import is_clock, numbers, since
from dberm_pymc.readers.options import Options
from dberm_pymc.readers.rows import Runs


@dataclass(frozen=True, eq=False)
class Times:
    """A column of times in ticks of `unit` seconds, and each row's time zero in seconds where the table sets one."""

    values: Floats
    unit: float
    relative: bool
    origins: Floats | None = None
    from_first: bool = False

    def of_session(
        self, rows: np.ndarray, lines: np.ndarray, counted: np.ndarray, source: str
    ) -> tuple[Floats, float | None]:
        """The seconds on a session's rows, NaN where there is no event; and its time zero."""
        values = self.values[rows]
        # A list of IRTs often leaves the first response's cell empty; that response then stands at 0.
        if self.relative and len(values) > 1 and np.isnan(values[0]):
            values[0] = 0.0
        missing = np.isnan(values) & (counted[rows] | self.relative)
        if len(values) > 1 and missing.any():
            raise InputError(
                f"{source}, line {lines[rows[missing.argmax()]]}: the time is missing. Only a session without "
                "responses may have an empty time, on its one row."
            )
        seconds = to_seconds(values, self.unit, self.relative)
        if self.from_first:
            return seconds, float(np.fmin.reduce(seconds))
        if self.origins is None or np.isnan(seconds).all():
            return seconds, None
        origin = float(self.origins[rows[0]])
        if np.isnan(origin):
            raise InputError(f"{source}, line {lines[rows[0]]}: the session's start is missing.")
        return seconds, origin


def read_times(
    cells: Mapping[str, pd.Series],
    roles: Mapping[str, Column],
    runs: Runs,
    counted: np.ndarray,
    options: Options,
    source: str,
) -> Times:
    """The times of a table's rows. Those of rows that are not `counted` are parsed only if others depend on them."""
    column, stamps = roles["time"], cells["time"]
    relative = options.relative or column.relative
    if not (relative or options.from_first or counted.all()):
        stamps = stamps.where(counted)
    starts = cells.get("start") if options.origin is None or options.origin_name else None

    if is_clock(stamps):
        if options.from_first and not relative:
            starts = stamps.iloc[runs.by_row(runs.first_rows)].set_axis(stamps.index)
        seconds = numbers(stamps, source) if starts is None else since(stamps, starts.ffill(), source)
        return Times(seconds, 1.0, relative, None if starts is None else np.zeros(len(seconds)))

    if options.unit and column.unit and options.unit != column.unit and not options.trust_unit:
        raise InputError(
            f"{source}: the header gives a unit of {column.unit:g} s, not {options.unit:g}. Drop --unit, "
            "or add --trust-unit."
        )
    unit = options.unit or column.unit or 1.0
    values = numbers(stamps, source)
    if starts is None or not (options.origin_name or (_are_numbers(starts) and not relative)):
        return Times(values, unit, relative, from_first=options.from_first)
    origins = _origins(starts, runs, source) * (roles["start"].unit or unit)
    if not options.origin_name and (early := values * unit < origins).any():
        raise InputError(
            f"{source}, line {stamps.index[early.argmax()]}: the time lies before the session's start, "
            f"{origins[early.argmax()]:g} s. If times already count from the start, give --origin 0."
        )
    return Times(values, unit, relative, origins)


def _are_numbers(column: pd.Series) -> bool:
    texts = pd.Series(column.dropna().unique(), dtype=str)
    return len(texts) > 0 and bool(texts.str.fullmatch(r"\d[\d,' ]*\.?[\d,]*").all())


def _origins(starts: pd.Series, runs: Runs, source: str) -> Floats:
    """Each row's session's start."""
    values, other = runs.constant(np.nan_to_num(numbers(starts, source), nan=-1))
    if other is not None:
        raise InputError(
            f"{source}, line {starts.index[other]}: the start differs from this subject's other rows. If a new session "
            "starts here, add a session column. If times already count from the session's start, give --origin 0."
        )
    return runs.by_row(np.where(values < 0, np.nan, values))


def lengths_in_seconds(cells: pd.Series, column: Column, options: Options, source: str) -> Floats:
    """A column of session lengths, in seconds unless its header or --length-unit names another unit."""
    if is_clock(cells):
        return numbers(cells, source)
    if options.length_unit and column.unit and options.length_unit != column.unit:
        raise InputError(f"{source}: the lengths' header gives a unit of {column.unit:g} s. Drop --length-unit.")
    return numbers(cells, source) * (options.length_unit or column.unit or 1.0)


def session_lengths(
    cells: pd.Series | None, column: Column | None, runs: Runs, options: Options, source: str
) -> list[float | None]:
    """Each session's length in seconds, where a column gives it."""
    if cells is None or column is None:
        return [None] * len(runs.firsts)
    codes, other = runs.constant(cells.array.codes)
    if other is None:  # The usual case, in which only each session's one text needs parsing.
        own = pd.Series(pd.Categorical.from_codes(codes, dtype=cells.dtype), cells.index[runs.first_rows])
        lengths = np.nan_to_num(lengths_in_seconds(own, column, options, source), nan=-1)
    else:
        lengths, other = runs.constant(np.nan_to_num(lengths_in_seconds(cells, column, options, source), nan=-1))
    if other is not None:
        raise InputError(
            f"{source}, line {cells.index[other]}: the session length differs from this subject's other rows. "
            "If a new session starts here, add a session column."
        )
    return [None if length == -1 else float(length) for length in lengths]
