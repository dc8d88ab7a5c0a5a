"""The one table of parameters. Variants, bounds, constraints and ties everywhere else derive from it.

The first nine are those of Tables 1 and A.1 of Cheung, Neisewander & Sanabria (2012). The last three widen that
model, and each gives it back at 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum
from math import log

import numpy as np
from numpy.typing import NDArray

from dberm_pymc.arguments import as_number
from dberm_pymc.errors import InputError, listing

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]

# The lower bound of every logarithm, and the upper bound of those that Table A.1 leaves wide.
FLOOR, CEILING = -15.0, 15.0
SIGMA_BOUNDS = (1e-10, 1e5)
# The value at which a parameter drops out of the model. A variant holds there all that it does not estimate.
OFF = 0.0


class Scale(IntEnum):
    """The coordinate in which maximum likelihood searches a parameter."""

    LINEAR = 0
    LOG = 1
    DECAY = 2  # linear while slow and logarithmic once fast
    SHARE = 3  # likewise, as a share of the parameter that bounds it


class Pooling(Enum):
    """What a session's value is drawn from in the hierarchical model."""

    DESIGN = "a distribution whose mean follows the formula"
    STUDY = "one distribution for the whole study, unless it is given a formula"
    NONE = "its prior alone"


@dataclass(frozen=True)
class Parameter:
    """One parameter.

    Attributes
    ----------
    typical, spread
        The weak prior: the median is lognormal about `typical`, with `spread` as its log SD.
    negligible
        Below ``negligible[0] * session_length ** negligible[1]`` no session can tell it from zero.
    ceiling
        The upper bound of its logarithm; None for the longest session.
    at_most, at_least
        The parameter that bounds it in Eq. 4.
    tied_to
        The parameter that it equals in the variants that tie the decay rates.
    decay_of
        For a decay rate, the level whose half-life it sets.
    needs
        A parameter without which it has no meaning.
    optional
        Whether a variant switches it off on its own, as in ``c=0``.
    """

    name: str
    symbol: str
    unit: str
    meaning: str
    scale: Scale
    typical: float
    spread: float
    negligible: tuple[float, int]
    ceiling: float | None = CEILING
    at_most: str = ""
    at_least: str = ""
    tied_to: str = ""
    decay_of: str = ""
    needs: str = ""
    optional: bool = False
    pooling: Pooling = Pooling.DESIGN

    def log_bounds(self, session_length: float) -> tuple[float, float]:
        """The bounds on the logarithm."""
        return FLOOR, log(session_length) if self.ceiling is None else self.ceiling

    def log_negligible(self, session_length: float) -> float:
        """The logarithm beneath which the likelihood is as good as flat."""
        factor, power = self.negligible
        return log(factor * max(session_length, 1.0) ** power)


_SLOW_RATE, _SLOW_DECAY = (0.1, -1), (0.05, -1)

# fmt: off
_TABLE = (
    Parameter("delta", "δ", "s", "refractory period", Scale.LINEAR, 0.12, 1.0, (1e-3, 0)),
    Parameter("L0", "L₀", "responses", "baseline bout length", Scale.LOG, 1.5, 1.5, (0.01, 0)),
    Parameter("w0", "w₀", "1/s", "baseline within-bout rate", Scale.LOG, 1.5, 1.5, _SLOW_RATE, at_least="b0"),
    Parameter("b0", "b₀", "1/s", "baseline bout-initiation rate", Scale.LOG, 0.1, 2.0, _SLOW_RATE),
    Parameter("gamma", "γ", "1/s", "decay of bout length", Scale.DECAY, 2e-4, 1.5, _SLOW_DECAY, 0.0,
              decay_of="L0", tied_to="beta", needs="beta", optional=True),
    Parameter("alpha", "α", "1/s", "decay of within-bout rate", Scale.DECAY, 2e-4, 1.5, _SLOW_DECAY, 0.0,
              decay_of="w0", at_most="beta", tied_to="beta", needs="beta", optional=True),
    Parameter("beta", "β", "1/s", "decay of bout initiation", Scale.DECAY, 1e-3, 1.5, _SLOW_DECAY, 0.0,
              decay_of="b0"),
    Parameter("c", "c", "s", "time before the decline", Scale.LINEAR, 600.0, 1.5, (0.01, 1), None,
              needs="beta", optional=True),
    Parameter("omega", "Ω", "1/s", "asymptotic rate", Scale.SHARE, 0.005, 2.0, _SLOW_RATE,
              at_most="b0", needs="beta", optional=True),
    # Near a tail of 1 the mean pause, and so b, rests on pauses longer than any session.
    Parameter("tail", "h", "", "heaviness of the pauses' tail", Scale.LINEAR, 0.3, 1.0, (0.01, 0), log(0.8),
              pooling=Pooling.STUDY),
    Parameter("shape", "s", "", "rhythm within bouts", Scale.LINEAR, 0.5, 1.5, (0.01, 0), log(9.0),
              needs="w0", pooling=Pooling.STUDY),
    Parameter("stray", "ε", "", "share of stray IRTs", Scale.LINEAR, 1e-3, 2.0, (1e-4, 0), log(0.25),
              needs="delta", pooling=Pooling.NONE),
)
# fmt: on

PARAMETERS = {parameter.name: parameter for parameter in _TABLE}
NAMES = tuple(PARAMETERS)
COUNT = len(NAMES)
DELTA, L0, W0, B0, GAMMA, ALPHA, BETA, C, OMEGA, TAIL, SHAPE, STRAY = range(COUNT)

PAPERS = tuple(p.name for p in _TABLE if p.pooling is Pooling.DESIGN)
EXTENSIONS = tuple(p.name for p in _TABLE if p.pooling is Pooling.STUDY)
HALF_LIVES = {f"half_life_{p.decay_of}": p.name for p in _TABLE if p.decay_of}

# Each parameter after any that bounds it or that it is tied to.
BUILD_ORDER = tuple(p.name for p in sorted(_TABLE, key=lambda p: bool(p.at_most or p.at_least or p.tied_to)))
# Pairs of indices (smaller, larger), each before any pair that bounds its larger one from above.
ORDERED = (
    *((index, NAMES.index(p.at_most)) for index, p in enumerate(_TABLE) if p.at_most and not p.decay_of),
    *((NAMES.index(p.at_least), index) for index, p in enumerate(_TABLE) if p.at_least),
    *((index, NAMES.index(p.at_most)) for index, p in enumerate(_TABLE) if p.at_most and p.decay_of),
)
ORDER_IN_WORDS = ", ".join(f"{NAMES[smaller]} <= {NAMES[larger]}" for smaller, larger in ORDERED)
# Pairs of indices (follower, leader).
TIES = tuple((index, NAMES.index(p.tied_to)) for index, p in enumerate(_TABLE) if p.tied_to)


def tie(values: Floats) -> Floats:
    """Give each follower its leader's value, in place along the last axis."""
    for follower, leader in TIES:
        values[..., follower] = values[..., leader]
    return values


def in_order(thetas: Floats) -> np.ndarray:
    """Whether each parameter vector keeps Eq. 4's order. A larger parameter that is off binds nothing."""
    kept = [(thetas[..., small] <= thetas[..., large]) | (thetas[..., large] == OFF) for small, large in ORDERED]
    return np.all(kept, axis=0)


def check_names(names: Mapping[str, object]) -> None:
    """Refuse keys that are not parameters."""
    if not isinstance(names, Mapping):
        raise InputError(f"Give the parameters as a mapping by name, not as a {type(names).__name__}.")
    if unknown := [name for name in names if name not in PARAMETERS]:
        raise InputError(f"{listing(unknown)}: not a parameter. The parameters are {listing(NAMES)}.")


def as_vector(params: Mapping[str, float]) -> Floats:
    """The values in the kernel's order; a name left out is off."""
    check_names(params)
    vector = np.array([as_number(params.get(name, OFF), name, least=0) for name in NAMES])
    if vector[B0] == 0 or (vector[L0] > 0 and vector[W0] == 0):
        raise InputError("b0 must be above 0, and so must w0 unless L0 is 0.")
    if vector[TAIL] >= 1 or vector[STRAY] >= 1:
        raise InputError("tail and stray must be below 1.")
    return vector
