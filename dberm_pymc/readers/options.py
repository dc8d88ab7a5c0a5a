"""How to read: the keyword arguments of `read`, which are also the command line's flags."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from math import inf
from typing import Any

import pandas as pd

from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import PathLike

PACKINGS = ("time.code", "code+time", "ticks+code")
_REPEATABLE = ("response", "reinforcer", "exclude")

type Code = str | float


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """Reading options. `read` documents them."""

    subjects: PathLike | pd.DataFrame | None = None
    session_length: float | str | None = None
    times: str | None = None
    codes: str | None = None
    response: Sequence[Code] = ()
    reinforcer: Sequence[Code] = ()
    reinforcers: PathLike | pd.DataFrame | None = None
    unit: float | None = None
    trust_unit: bool = False
    relative: bool = False
    packing: str | None = None
    base: int = 10_000
    start_code: Code | None = None
    end_code: Code | None = None
    subject_column: str | None = None
    group_column: str | None = None
    session_column: str | None = None
    sheet: str | None = None
    window: Sequence[float] | None = None
    debounce: float = 0.0
    exclude: Sequence[str] = ()

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        """Check the arguments. A repeatable option may be one value, and None stands for the default."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise InputError(f"{listing(unknown)}: not a reading option. The options are {listing(known, 30)}.")
        values = {name: value for name, value in given.items() if value is not None}
        for name in set(_REPEATABLE) & set(values):
            values[name] = tuple(map(str, values[name] if pd.api.types.is_list_like(values[name]) else [values[name]]))
        if "session_length" in values:
            values["session_length"] = code_key(values["session_length"], fold=False)
        return cls(**values)

    def __post_init__(self) -> None:
        if self.packing not in (None, *PACKINGS):
            raise InputError(f"'{self.packing}' is not a packing. Give one of {listing(PACKINGS)}.")
        if not (0 < (1 if self.unit is None else self.unit) < inf and self.base > 1 and 0 <= self.debounce < inf):
            raise InputError("--unit must be above 0, --base above 1, and --debounce 0 or more.")
        if self.window is not None and not (len(self.window) == 2 and 0 <= self.window[0] < self.window[1] < inf):
            raise InputError("--window takes a start and a later end, in seconds from the start of the session.")

    @property
    def length_name(self) -> str | None:
        """The variable or column that holds the session length, if it was given by name."""
        named = isinstance(self.session_length, str) and self.session_length.lower() != "last"
        return str(self.session_length) if named else None

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults, as values that JSON can hold."""
        result: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, pd.DataFrame):
                result[field.name] = "<DataFrame>"
            elif pd.api.types.is_list_like(value):
                result |= {field.name: [v if isinstance(v, str) else float(v) for v in value]} if len(value) else {}
            elif value != field.default:
                result[field.name] = value if isinstance(value, int | float) else str(value)
        return result


def code_key(code: Code, fold: bool = True) -> Code:
    """A code as it is compared: ``.1`` equals ``.100``, and ``Left`` equals ``left``."""
    try:
        return round(float(code), 6)
    except ValueError:
        return str(code).strip().casefold() if fold else str(code).strip()
