"""How the project calls numba: cached on disk, without the interpreter's lock, and never stale."""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from dberm_pymc\.?([\w.]*) import (\([^)]*\)|.*)", re.M)


@cache
def _imported(source: Path, package: Path) -> list[Path]:
    """The package's files that a file imports at its top level."""
    files = []
    for module, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        base = package.joinpath(*module.split("."))
        submodules = [base / f"{name}.py" for name in re.findall(r"\w+", names)] if base.is_dir() else []
        files += [file for file in (base.with_suffix(".py"), base / "__init__.py", *submodules) if file.is_file()]
    return files


@cache
def source_digest(source: Path, package: Path = _PACKAGE) -> str:
    """A hash of all the code that a file can reach through its imports, wherever in the package that lies."""
    reached = [source]
    for file in reached:
        reached += [other for other in dict.fromkeys(_imported(file, package)) if other not in reached]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(reached))).hexdigest()[:10]


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls."""
    # numba's cache notices edits to the function's own file only, but files it under the qualified name.
    function.__qualname__ += "_" + source_digest(Path(inspect.getfile(function)))
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache can be written to.
        dispatcher.enable_caching()
    return dispatcher


def inner[F: Callable[..., Any]](function: F, inline: bool = False) -> F:
    """Compile a function that only compiled code calls, and that allocates nothing.

    It keeps no reference counts: threads that share arrays would spend their time contending for them.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(error_model="numpy", forceinline=inline, **options)(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """As `inner`, but merged into its caller, which then drops whatever results it does not use."""
    return inner(function, inline=True)
