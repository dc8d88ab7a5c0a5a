"""How a fit was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from platform import python_version
from typing import Any

_LIBRARIES = ("dberm_pymc", "pymc", "pytensor", "arviz", "nutpie", "numba", "numpy", "scipy")


def library_versions() -> dict[str, str]:
    """The versions that a result may depend on."""
    return {"python": python_version()} | {name: version(name) for name in _LIBRARIES}


@dataclass(frozen=True)
class Record:
    """The facts of a run.

    Attributes
    ----------
    sampler
        ``"sweep"`` or ``"nutpie"``.
    sweeps, thin
        Iterations of each chain, warm-up included, and how many lie between two kept draws.
    options
        The arguments of `fit` as given, for the command that repeats it. One that no flag can express is None.
    extended
        Whether the model was the user's own.
    """

    sampler: str
    seed: int
    sweeps: int
    thin: int = 1
    divergences: int = 0
    extended: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=library_versions)
