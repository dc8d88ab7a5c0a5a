"""Which parameters are free: the models of the paper's Tables 2 and 3, and the simpler ones beneath them."""

from dataclasses import dataclass
from itertools import product

from dberm_pymc.errors import InputError
from dberm_pymc.parameters import ALPHA, BETA, GAMMA, NAMES, PARAMETERS, Floats

TIE = "gamma=alpha=beta"
_OPTIONAL = ("c", "gamma", "alpha", "omega")
_SPELLINGS = {parameter.symbol.lower(): name for name, parameter in PARAMETERS.items() if name in (*_OPTIONAL, "beta")}


@dataclass(frozen=True)
class Variant:
    """A subset of the parameters. The others are 0, except that with `tied`, gamma and alpha equal beta."""

    name: str
    free: tuple[str, ...]
    tied: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def indices(self) -> list[int]:
        """Where the free parameters stand among the nine."""
        return [NAMES.index(name) for name in self.free]

    @property
    def decays(self) -> bool:
        """Whether responding may decline within a session."""
        return "beta" in self.free

    def contains(self, other: "Variant") -> bool:
        """Whether `other` is a special case of this variant."""
        if self.tied:
            return set(other.free) <= set(self.free) and (other.tied or not other.decays)
        return set(other.free) | ({"gamma", "alpha"} if other.tied else set()) <= set(self.free)

    def tie(self, values: Floats) -> Floats:
        """Copy beta to gamma and alpha, in place along the last axis, if they are tied."""
        if self.tied:
            values[..., GAMMA] = values[..., ALPHA] = values[..., BETA]
        return values


def _decaying(zero: set[str], tied: bool) -> Variant:
    parts = [f"{name}=0" for name in _OPTIONAL if name in zero] + [TIE] * tied
    fixed = zero | ({"gamma", "alpha"} if tied else set())
    return Variant(",".join(parts) or "full", tuple(name for name in NAMES if name not in fixed), tied)


_STEADY = (
    Variant("poisson", ("b0",)),
    Variant("biexponential", ("L0", "w0", "b0")),
    Variant("berm", ("delta", "L0", "w0", "b0")),
)
_DECAYING = [
    _decaying({*outer, *inner}, tied)
    for outer, (inner, tied) in product(
        [("c", "omega"), ("c",), ("omega",), ()],
        [(("gamma", "alpha"), False), ((), True), (("gamma",), False), (("alpha",), False), ((), False)],
    )
]
# Every variant stands after all those that it contains.
VARIANTS = {variant.name: variant for variant in sorted([*_STEADY, *_DECAYING], key=lambda v: len(v.free))}


def parse_variant(text: str | Variant) -> Variant:
    """Read a variant as the paper's tables write it, such as ``"gamma=0,omega=0"`` or ``"c, Ω = 0"``."""
    if isinstance(text, Variant):
        return text
    spelled = "".join(_SPELLINGS.get(letter, letter) for letter in "".join(str(text).lower().split()))
    if spelled in VARIANTS:
        return VARIANTS[spelled]
    parts = spelled.split(",")
    others = [part for part in parts if sorted(part.split("=")) != sorted(TIE.split("="))]
    zero = {name for part in others for name in part.removesuffix("=0").split("=")}
    tied = len(others) < len(parts)
    complete = not others or others[-1].endswith("=0")
    if not complete or not zero <= set(_OPTIONAL) or (tied and zero & {"gamma", "alpha"}):
        raise InputError(
            f"'{text}' is not a variant. Give full, berm, biexponential or poisson, or join with commas any of "
            f"c=0, omega=0, and either gamma=0 and alpha=0 or {TIE}."
        )
    return _decaying(zero, tied)
