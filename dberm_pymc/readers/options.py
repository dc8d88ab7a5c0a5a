"""How to read: the keyword arguments of `read`, which are also the command line's flags."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_list, as_number, as_path, as_text, as_whole
from dberm_pymc.conditions import Condition, parse_conditions
from dberm_pymc.errors import InputError, listing

PACKINGS = ("time.code", "code+time", "ticks+code")

type Code = str | float


def _texts(values: Any, name: str) -> tuple[str, ...]:
    return tuple(as_text(value, name) for value in as_list(values))


def _responses(values: Any, name: str) -> tuple[str, ...]:
    if isinstance(values, Mapping):
        return tuple(f"{label}={code}" for label, codes in values.items() for code in _texts(codes, name))
    return _texts(values, name)


def _seconds_or_name(value: Any, name: str) -> Code:
    return code_key(as_text(value, name), fold=False)


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _table(value: Any, name: str) -> Path | pd.DataFrame:
    if isinstance(value, pd.Series):
        value = value.to_dict()
    if isinstance(value, Mapping):
        return _mapping_as_table(value, name)
    return value if isinstance(value, pd.DataFrame) else as_path(value, name)


def _mapping_as_table(mapping: Mapping[Any, Any], name: str) -> pd.DataFrame:
    """From each subject's group, each subject's columns, or each column's values."""
    if all(isinstance(value, Mapping) for value in mapping.values()):
        return pd.DataFrame([{"subject": subject, **columns} for subject, columns in mapping.items()], dtype=object)
    if not any(map(pd.api.types.is_list_like, mapping.values())):
        return pd.DataFrame({"subject": list(mapping), "group": list(mapping.values())}, dtype=object)
    lists = {key: as_list(values) for key, values in mapping.items()}
    if len(set(map(len, lists.values()))) > 1:
        raise InputError(f"The columns of {name} differ in length. Or map each subject to its group.")
    return pd.DataFrame(lists, dtype=object)


def _window(values: Any, name: str) -> tuple[float, ...]:
    ends = tuple(as_number(value, name, least=0) for value in as_list(values))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError("--window takes a start and a later end, in seconds from the start of the session.")
    return ends


def _unit(value: Any, name: str) -> float:
    seconds = as_number(value, name)
    if seconds <= 0:
        raise InputError(f"{name} must be above 0.")
    return seconds


def _packing(value: Any, _: str) -> str:
    if value not in PACKINGS:
        raise InputError(f"'{value}' is not a packing. Give one of {listing(PACKINGS)}.")
    return str(value)


def _option(default: Any, convert: Callable[[Any, str], Any]) -> Any:
    return field(default=default, metadata={"convert": convert})


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """Reading options. `read` documents them."""

    subjects: Path | pd.DataFrame | None = _option(None, _table)
    session_length: float | str | None = _option(None, _seconds_or_name)
    length_unit: float | None = _option(None, _unit)
    origin: float | str | None = _option(None, _seconds_or_name)
    times: str | None = _option(None, as_text)
    codes: str | None = _option(None, as_text)
    response: tuple[str, ...] = _option((), _responses)
    reinforcer: tuple[str, ...] = _option((), _texts)
    reinforcers: Path | pd.DataFrame | None = _option(None, _table)
    unit: float | None = _option(None, _unit)
    trust_unit: bool = _option(False, _flag)
    relative: bool = _option(False, _flag)
    packing: str | None = _option(None, _packing)
    base: int = _option(10_000, partial(as_whole, least=2))
    start_code: str | None = _option(None, as_text)
    end_code: str | None = _option(None, as_text)
    subject_column: str | None = _option(None, as_text)
    group_column: str | None = _option(None, as_text)
    session_column: str | None = _option(None, as_text)
    sheet: str | None = _option(None, as_text)
    window: tuple[float, ...] | None = _option(None, _window)
    debounce: float = _option(0.0, partial(as_number, least=0))
    exclude: tuple[str, ...] = _option((), _texts)
    where: tuple[Condition, ...] = _option((), lambda given, _: parse_conditions(given))

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """Check the arguments. A repeatable option may be one value, and None stands for the default."""
        converters = {option.name: option.metadata["convert"] for option in fields(cls)}
        if unknown := [name for name in given if name not in converters]:
            raise InputError(f"{listing(unknown)}: not a reading option. The options are {listing(converters, 30)}.")
        values = {
            name: converters[name](value, "--" + name.replace("_", "-"))
            for name, value in given.items()
            if value is not None
        }
        return cls(**values)

    def __post_init__(self) -> None:
        if self.origin is not None and self.start_code is not None:
            raise InputError("--origin and --start-code both set time zero. Give one of them.")
        if self.length_unit and isinstance(self.session_length, float):
            raise InputError(
                "--length-unit is for a variable or a column. Give a number of --session-length in seconds."
            )

    @property
    def length_name(self) -> str | None:
        """The variable or column that holds the session length, if it was given by name."""
        return _name_unless(self.session_length, "last")

    @property
    def origin_name(self) -> str | None:
        """The variable or column that holds time zero, if it was given by name."""
        return _name_unless(self.origin, "first")

    @property
    def open_ended(self) -> bool:
        """Whether each session ends at its last response."""
        return isinstance(self.session_length, str) and self.length_name is None

    @property
    def from_first(self) -> bool:
        """Whether time counts from each session's first event."""
        return isinstance(self.origin, str) and self.origin_name is None

    @property
    def responses(self) -> dict[str, list[str]]:
        """The codes of each response that is kept apart. Responses that are not named are one, under the name ''."""
        if not self.response or not all("=" in text for text in self.response):
            return {"": list(self.response)}
        named: dict[str, list[str]] = {}
        for text in self.response:
            name, _, code = text.partition("=")
            named.setdefault(name.strip(), []).append(code)
        return named

    @property
    def response_codes(self) -> list[str]:
        """The codes of all the responses."""
        return [code for codes in self.responses.values() for code in codes]

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults, as values that JSON can hold."""
        result: dict[str, Any] = {}
        for option in fields(self):
            value = getattr(self, option.name)
            if isinstance(value, pd.DataFrame):
                result[option.name] = "<DataFrame>"
            elif value != option.default:
                result[option.name] = _for_json(value)
        return result


def _name_unless(value: float | str | None, keyword: str) -> str | None:
    return value if isinstance(value, str) and value.lower() != keyword else None


def _for_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_for_json, value))
    return value if isinstance(value, int | float) else str(value)


def code_key(code: Code, fold: bool = True) -> Code:
    """A code as it is compared: ``.1`` equals ``.100``, and ``Left`` equals ``left``."""
    try:
        return round(float(code), 6)
    except ValueError:
        return str(code).strip().casefold() if fold else str(code).strip()
