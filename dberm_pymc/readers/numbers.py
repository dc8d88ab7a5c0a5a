"""Numbers and clock times as people type them."""

import re
import warnings

import numpy as np
import pandas as pd

from dberm_pymc.errors import InputError
from dberm_pymc.parameters import Floats

MISSING = ("na", "n/a", "nan", "null", "none", "#n/a", "-", ".")
_SURELY_DECIMAL_COMMA = r"\.\d{3},|,(?:\d{1,2}|\d{4,})(?:e.*)?$|^-?(?:0|\d{4,}),"
_SURELY_THOUSANDS_COMMA = r"\.\d*$|,\d{3},"
_CLOCK = r"^(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)\s*([ap]m)?$"


def _distinct(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The distinct texts, indexed by the line on which each first stands, and each cell's place among them."""
    codes, names = pd.factorize(column)
    lines = pd.Series(column.index[codes >= 0]).groupby(codes[codes >= 0]).first().to_numpy()
    text = pd.Series(np.asarray(names, dtype=object), lines, dtype=str).str.lower()
    return text.mask(text.isin(MISSING)), codes


def _refuse(text: pd.Series, bad: pd.Series, source: str, problem: str) -> None:
    if bad.any():
        first = int(np.argmax(bad))
        raise InputError(f"{source}, line {text.index[first]}: '{text.iloc[first]}' {problem}")


def is_clock(column: pd.Series) -> bool:
    """Whether a column holds clock times or dates rather than numbers."""
    return not pd.api.types.is_numeric_dtype(column) and any(":" in str(text) for text in column.dropna().iloc[:1])


def numbers(column: pd.Series, source: str) -> Floats:
    """A column, indexed by line, as numbers; NaN where it is empty. A clock time h:mm:ss gives seconds."""
    if pd.api.types.is_float_dtype(column) or pd.api.types.is_integer_dtype(column):
        return column.to_numpy(float)
    text, codes = _distinct(column)
    values = _clock(text, source) if is_clock(column) else _decimal(text, source)
    _refuse(text, text.notna() & ~np.isfinite(values), source, "is not a number. Correct it, or remove the row.")
    return np.append(values, np.nan)[codes]


def _decimal(text: pd.Series, source: str) -> Floats:
    digits = text.str.replace("[\\s\u00a0\u202f'\u2019]", "", regex=True).str.replace("\u2212", "-")
    commas = digits.str.contains(",")
    if digits.str.contains(_SURELY_DECIMAL_COMMA).any():
        mixed = digits.str.contains(r"\.(?:\d{0,2}|\d{4,})$|^0\.") | (digits.str.contains(r"\.") & ~commas)
        _refuse(text, mixed, source, "has a point where other cells have a decimal comma. Use one of the two.")
        digits = digits.str.replace(".", "").str.replace(",", ".")
    elif commas.any():
        unsure = commas & ~digits.str.contains(_SURELY_THOUSANDS_COMMA).any()
        _refuse(text, unsure, source, "may have a decimal comma or a thousands separator. Write it without the comma.")
        digits = digits.str.replace(",", "")
    return pd.to_numeric(digits, errors="coerce").to_numpy(float, na_value=np.nan)


def _clock(text: pd.Series, source: str) -> Floats:
    parts = text.str.extract(_CLOCK)
    hours, minutes = parts[0].astype(float), parts[1].astype(float)
    seconds = parts[2].str.replace(",", ".").astype(float)
    short = hours.isna() & minutes.notna()
    if not (parts[2].str.contains("[.,]") | (minutes > 23))[short].any():
        _refuse(text, short, source, "may be minutes:seconds or hours:minutes. Write it as h:mm:ss.")
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "pm")).fillna(0)
    _refuse(
        text, text.notna() & minutes.isna(), source, "is not a time as h:mm:ss. Dates need a column 'session start'."
    )
    return (3600 * hours + 60 * minutes + seconds).to_numpy(float)


def moments(column: pd.Series, source: str) -> Floats:
    """Dates with times, in seconds from 1970. Of day-first and month-first, the reading with the shorter span holds."""
    text, codes = _distinct(column)
    readings = []
    for day_first in (False, True):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            parsed = pd.to_datetime(text.str.upper(), format="mixed", dayfirst=day_first, errors="coerce", utc=True)
        readings.append((parsed - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
    best = min(readings, key=lambda seconds: (seconds.isna().sum(), seconds.max() - seconds.min()))
    _refuse(text, text.notna() & best.isna(), source, "is not a date and time.")
    return np.append(best.to_numpy(float), np.nan)[codes]


def since(times: pd.Series, starts: pd.Series, source: str) -> Floats:
    """Seconds from each start to each wall-clock time. Without dates, a session may cross midnight once."""
    both = pd.concat([times.astype(object), starts.astype(object)])
    dated = not re.match(_CLOCK, str(both.dropna().iloc[0]).lower())
    seconds = moments(both, source) if dated else numbers(both, source)
    elapsed = (seconds[: len(times)] - seconds[len(times) :]).round(6)
    return elapsed if dated else elapsed % 86400
