"""The nine parameters of DBERM: Tables 1 and A.1 of Cheung, Neisewander & Sanabria (2012)."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, log

import numpy as np
from numpy.typing import NDArray

from dberm_pymc.arguments import as_number
from dberm_pymc.errors import InputError, listing

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]

FLOOR = -15.0
SIGMA_BOUNDS = (1e-10, 1e5)


@dataclass(frozen=True)
class Parameter:
    """One parameter.

    Attributes
    ----------
    ceiling
        Upper bound of its logarithm; the lower one is `FLOOR`. For c it is the longest session.
    typical, spread
        The weak prior: the group median is lognormal about `typical`, with `spread` as its log SD.
    negligible
        Below ``negligible[0] * session_length ** negligible[1]`` no session can tell it from zero.
    decay_of
        For a decay rate, the level whose half-life it sets.
    """

    name: str
    symbol: str
    unit: str
    meaning: str
    ceiling: float
    typical: float
    spread: float
    negligible: tuple[float, int]
    decay_of: str = ""

    def log_bounds(self, session_length: float) -> tuple[float, float]:
        """Table A.1's bounds on the logarithm."""
        return FLOOR, log(session_length) if self.ceiling == inf else self.ceiling

    def log_negligible(self, session_length: float) -> float:
        """The logarithm beneath which the likelihood is as good as flat."""
        factor, power = self.negligible
        return log(factor * max(session_length, 1.0) ** power)


PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter("delta", "δ", "s", "refractory period", 15.0, 0.12, 1.0, (1e-3, 0)),
        Parameter("L0", "L₀", "responses", "baseline bout length", 15.0, 1.5, 1.5, (0.01, 0)),
        Parameter("w0", "w₀", "1/s", "baseline within-bout rate", 15.0, 1.5, 1.5, (0.1, -1)),
        Parameter("b0", "b₀", "1/s", "baseline bout-initiation rate", 15.0, 0.1, 2.0, (0.1, -1)),
        Parameter("gamma", "γ", "1/s", "decay of bout length", 0.0, 2e-4, 1.5, (0.05, -1), "L0"),
        Parameter("alpha", "α", "1/s", "decay of within-bout rate", 0.0, 2e-4, 1.5, (0.05, -1), "w0"),
        Parameter("beta", "β", "1/s", "decay of bout initiation", 0.0, 1e-3, 1.5, (0.05, -1), "b0"),
        Parameter("c", "c", "s", "time before the decline", inf, 600.0, 1.5, (0.01, 1)),
        Parameter("omega", "Ω", "1/s", "asymptotic rate", 15.0, 0.005, 2.0, (0.1, -1)),
    )
}
NAMES = tuple(PARAMETERS)
COUNT = len(NAMES)
DELTA, L0, W0, B0, GAMMA, ALPHA, BETA, C, OMEGA = range(COUNT)
HALF_LIVES = {f"half_life_{p.decay_of}": p.name for p in PARAMETERS.values() if p.decay_of}

# Pairs (smaller, larger) that Eq. 4 keeps in order.
ORDERED = ((OMEGA, B0), (B0, W0), (ALPHA, BETA))


def check_names(names: Mapping[str, object]) -> None:
    """Refuse keys that are not parameters."""
    if not isinstance(names, Mapping):
        raise InputError(f"Give the parameters as a mapping by name, not as a {type(names).__name__}.")
    if unknown := [name for name in names if name not in PARAMETERS]:
        raise InputError(f"{listing(unknown)}: not a parameter. The parameters are {listing(NAMES)}.")


def as_vector(params: Mapping[str, float]) -> Floats:
    """The nine values in the kernel's order; a name left out is 0."""
    check_names(params)
    vector = np.array([as_number(params.get(name, 0.0), name, least=0) for name in NAMES])
    if vector[B0] == 0 or (vector[L0] > 0 and vector[W0] == 0):
        raise InputError("b0 must be above 0, and so must w0 unless L0 is 0.")
    return vector
