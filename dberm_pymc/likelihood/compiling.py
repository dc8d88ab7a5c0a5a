"""How the project calls numba: cached on disk, without the interpreter's lock, and never stale."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

_KERNEL = Path(__file__).parent


@cache
def source_digest(folder: Path = _KERNEL) -> str:
    """A hash of the code that a compiled function in `folder` can call: its own folder's and the kernel's."""
    sources = sorted({*folder.glob("*.py"), *_KERNEL.glob("*.py"), _KERNEL.parent / "parameters.py"})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:10]


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls."""
    # numba's cache notices edits to the function's own file only, but files it under the qualified name.
    function.__qualname__ += "_" + source_digest(Path(inspect.getfile(function)).parent)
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
