"""Numbers and clock times as people type them."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError
from dberm_pymc.labels import is_spreadsheet_error
from dberm_pymc.parameters import Floats

MISSING = ("na", "n/a", "nan", "null", "none", "-", ".")
_SURELY_DECIMAL_COMMA = r"\.\d{3},|,(?:\d{1,2}|\d{4,})(?:e.*)?$|^-?(?:0|\d{4,}),"
_SURELY_THOUSANDS_COMMA = r"\.\d*$|,\d{3},"
_NUMBER = re.compile(r"[-+\u2212]?[\d.,:'\s\u00a0\u202f]*\d(e[-+]?\d+)?", re.I)
_CLOCK = r"^(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)\s*([ap]m)?$"


def _parsed(column: pd.Series, source: str, parse: Callable[[pd.Series], Floats], problem: str) -> Floats:
    """Parse each distinct text once, and refuse the first line whose text gives no number."""
    codes, names = pd.factorize(column.array)
    text = pd.Series(np.asarray(names, dtype=object), dtype=str).str.lower()
    text = text.mask(text.isin(MISSING))
    try:
        failed = text.fillna("").map(is_spreadsheet_error).astype(bool)
        _refuse(failed, "is a spreadsheet's error, so data are missing. Correct it, or --exclude the subject.")
        values = parse(text)
        _refuse(text.notna() & ~np.isfinite(values), problem)
    except _Unreadable as error:
        place, reason = error.args
        raise InputError(
            f"{source}, line {column.index[np.argmax(codes == place)]}: '{names[place]}' {reason}"
        ) from None
    return np.append(values, np.nan)[codes]


class _Unreadable(Exception):
    pass


def _refuse(bad: pd.Series, problem: str) -> None:
    if bad.any():
        raise _Unreadable(int(np.argmax(bad)), problem)


def looks_numeric(cell: str) -> bool:
    """Whether a cell could be a number, a clock time or a date."""
    return bool(_NUMBER.fullmatch(cell) or re.fullmatch(r"[\d/.-]+[ T][\d:.]+( ?[ap]m)?", cell, re.I))


def is_clock(column: pd.Series) -> bool:
    """Whether a column holds clock times or dates rather than numbers."""
    return column.dtype.kind == "O" and ":" in str(next((cell for cell in column.array if not pd.isna(cell)), ""))


def numbers(column: pd.Series, source: str) -> Floats:
    """A column, indexed by line, as numbers; NaN where it is empty. A clock time h:mm:ss gives seconds."""
    if pd.api.types.is_float_dtype(column) or pd.api.types.is_integer_dtype(column):
        return column.to_numpy(float)
    return _parsed(
        column, source, _clock if is_clock(column) else _decimal, "is not a number. Correct it, or remove the row."
    )


def _decimal(text: pd.Series) -> Floats:
    digits = text.str.replace("[\\s\u00a0\u202f'\u2019]", "", regex=True).str.replace("\u2212", "-")
    commas = digits.str.contains(",")
    if digits.str.contains(_SURELY_DECIMAL_COMMA).any():
        mixed = digits.str.contains(r"\.(?:\d{0,2}|\d{4,})$|^0\.") | (digits.str.contains(r"\.") & ~commas)
        _refuse(mixed, "has a point where other cells have a decimal comma. Use one of the two.")
        digits = digits.str.replace(".", "").str.replace(",", ".")
    elif commas.any():
        unsure = commas & ~digits.str.contains(_SURELY_THOUSANDS_COMMA).any()
        _refuse(unsure, "may have a decimal comma or a thousands separator. Write it without the comma.")
        digits = digits.str.replace(",", "")
    return pd.to_numeric(digits, errors="coerce").to_numpy(float, na_value=np.nan)


def _clock(text: pd.Series) -> Floats:
    parts = text.str.extract(_CLOCK)
    hours, minutes = parts[0].astype(float), parts[1].astype(float)
    seconds = parts[2].str.replace(",", ".").astype(float)
    short = hours.isna() & minutes.notna()
    if not (parts[2].str.contains("[.,]") | (minutes > 23))[short].any():
        _refuse(short, "may be minutes:seconds or hours:minutes. Write it as h:mm:ss.")
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "pm")).fillna(0)
    _refuse(
        text.notna() & minutes.isna(),
        "is not a time as h:mm:ss. Dates need a column 'session start', or --origin first.",
    )
    return (3600 * hours + 60 * minutes + seconds).to_numpy(float)


def moments(column: pd.Series, source: str) -> Floats:
    """Dates with times, in seconds from 1970. Of day-first and month-first, the reading with the shorter span holds."""
    return _parsed(column, source, _dates, "is not a date and time.")


def _dates(text: pd.Series) -> Floats:
    readings = []
    year_first = text.str.match(r"\d{4}\D")[text.notna()].all()
    for day_first in (False, not year_first):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            parsed = pd.to_datetime(text.str.upper(), format="mixed", dayfirst=day_first, errors="coerce", utc=True)
        readings.append((parsed - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
    best = min(readings, key=lambda seconds: (seconds.isna().sum(), seconds.max() - seconds.min()))
    return best.to_numpy(float)


def since(times: pd.Series, starts: pd.Series, source: str) -> Floats:
    """Seconds from each start to each wall-clock time. Without dates, a session may cross midnight once."""
    both = pd.concat([times.astype(object), starts.astype(object)])
    dated = not re.match(_CLOCK, str(both.dropna().iloc[0]).lower())
    seconds = moments(both, source) if dated else numbers(both, source)
    elapsed = (seconds[: len(times)] - seconds[len(times) :]).round(6)
    return elapsed if dated else elapsed % 86400
