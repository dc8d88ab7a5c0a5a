"""What people pass from Python, as the plain values that the package works with."""

import os
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from dberm_pymc.errors import InputError


def as_number(value: Any, name: str, *, least: float = -np.inf) -> float:
    """A finite number from `least` up. A single-precision one keeps the digits that it prints with."""
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    number = float(str(value)) if isinstance(value, np.floating) else float(value)
    if number < least:
        raise InputError(f"{name} must be {least:g} or more, not {number:g}.")
    return number


def as_whole(value: Any, name: str, *, least: int = 0) -> int:
    """A whole number from `least` up."""
    if as_number(value, name, least=least) % 1:
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


def as_text(value: Any, name: str) -> str:
    """A label or a name. The number 1 stands for the label ``1``."""
    if isinstance(value, str | bool | np.bool_):
        return str(value)
    if not isinstance(value, Real):
        raise InputError(f"{name} must be text or a number, not a {type(value).__name__}.")
    return repr(as_number(value, name)).removesuffix(".0")


def as_list(value: Any) -> list[Any]:
    """The items of a collection, or a list of one value."""
    if isinstance(value, str | bytes | os.PathLike) or not np.iterable(value):
        return [value]
    return list(value)


def is_path(value: Any) -> bool:
    """Whether a value could name a file."""
    return isinstance(value, str | os.PathLike)


def as_path(value: Any, name: str = "The path") -> Path:
    """A path, with ``~`` as the home folder."""
    if not is_path(value):
        raise InputError(f"{name} must be a file's name, not a {type(value).__name__}.")
    return Path(os.path.expanduser(value))  # noqa: PTH111  Path.expanduser raises for a name such as ~$book.xlsx.
