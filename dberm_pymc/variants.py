"""Which parameters are free: the paper's Tables 2 and 3, the simpler models beneath them, and the wider above."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import product

from dberm_pymc.errors import InputError
from dberm_pymc.parameters import COUNT, EXTENSIONS, NAMES, PAPERS, PARAMETERS, Floats, Pooling, tie

FOLLOWERS = tuple(name for name, parameter in PARAMETERS.items() if parameter.tied_to)
TIE = "=".join([*FOLLOWERS, PARAMETERS[FOLLOWERS[0]].tied_to])
# The word for the paper's own procedure: its two phases of selection, and their winner with nothing added.
PAPER = "paper"
NO_STRAYS = "stray=0"

# The paper's tables name c before the decay rates.
_OPTIONAL = sorted((name for name in PAPERS if PARAMETERS[name].optional), key=lambda name: name != "c")
_SPELLINGS = {p.symbol.lower(): name for name, p in PARAMETERS.items() if p.optional or p.decay_of}


@dataclass(frozen=True)
class Variant:
    """A subset of the parameters. The others are 0.

    Attributes
    ----------
    tied
        Whether gamma and alpha equal beta, rather than 0.
    allows_strays
        Whether `on_clock` frees the share of stray IRTs. That does not change the name.
    """

    name: str
    free: tuple[str, ...]
    tied: bool = False
    allows_strays: bool = True

    def __str__(self) -> str:
        return self.name

    @property
    def indices(self) -> list[int]:
        """Where the free parameters stand in the table."""
        return [NAMES.index(name) for name in self.free]

    @property
    def size(self) -> int:
        """How much of the table it needs: the paper's rows, or all."""
        return len(PAPERS) if set(self.free) <= set(PAPERS) else COUNT

    @property
    def pooled(self) -> tuple[str, ...]:
        """The free parameters that have a group distribution."""
        return tuple(name for name in self.free if PARAMETERS[name].pooling is not Pooling.NONE)

    @property
    def extensions(self) -> tuple[str, ...]:
        """Those of tail and shape that it has."""
        return tuple(name for name in EXTENSIONS if name in self.free)

    @property
    def core(self) -> "Variant":
        """The variant of the paper's that it widens."""
        return VARIANTS[self.name.partition(",+")[0]]

    @property
    def decays(self) -> bool:
        """Whether responding may decline within a session."""
        return any(PARAMETERS[name].decay_of for name in self.free)

    def contains(self, other: "Variant") -> bool:
        """Whether `other` is a special case of this variant."""
        if self.tied and other.decays and not other.tied:
            return False
        needed = set(other.free)
        if other.tied and not self.tied:
            needed.update(FOLLOWERS)
        return needed <= set(self.free)

    def tie(self, values: Floats) -> Floats:
        """Copy beta to gamma and alpha, in place along the last axis, if they are tied."""
        return tie(values) if self.tied else values

    def can_free(self, name: str) -> bool:
        """Whether a further parameter would have a meaning in it."""
        return PARAMETERS[name].needs in ("", *self.free)

    def widened(self, extensions: Collection[str]) -> "Variant":
        """The variant with tail or shape, or both."""
        added = [name for name in EXTENSIONS if name in (*extensions, *self.extensions)]
        if senseless := [name for name in added if not self.can_free(name)]:
            raise InputError(f"+{senseless[0]} needs {PARAMETERS[senseless[0]].needs}, which {self.core} lacks.")
        name = ",".join([self.core.name, *(f"+{extension}" for extension in added)])
        return replace(self._freeing(added), name=name)

    def without_strays(self) -> "Variant":
        """The variant with the paper's rule that no IRT is shorter than delta."""
        return replace(self, free=self.pooled, allows_strays=False)

    def on_clock(self, resolution: float) -> "Variant":
        """The variant as it is fitted at a resolution. On a clock, one with a delta allows for strays."""
        if resolution > 0 and self.allows_strays and self.can_free("stray"):
            return self._freeing(["stray"])
        return replace(self, free=self.pooled)

    def _freeing(self, names: Iterable[str]) -> "Variant":
        free = {*self.free, *names}
        return replace(self, free=tuple(name for name in NAMES if name in free))


def _decaying(zero: set[str], tied: bool) -> Variant:
    parts = [f"{name}=0" for name in _OPTIONAL if name in zero]
    fixed = set(zero)
    if tied:
        parts.append(TIE)
        fixed.update(FOLLOWERS)
    return Variant(",".join(parts) or "full", tuple(name for name in PAPERS if name not in fixed), tied)


_STEADY = (
    Variant("poisson", ("b0",)),
    Variant("biexponential", ("L0", "w0", "b0")),
    Variant("berm", ("delta", "L0", "w0", "b0")),
)
_DECAYING = [
    _decaying({*outer, *inner}, tied)
    for outer, (inner, tied) in product(
        [("c", "omega"), ("c",), ("omega",), ()],
        [(FOLLOWERS, False), ((), True), *(([name], False) for name in FOLLOWERS), ((), False)],
    )
]
# The paper's variants. Each stands after all those that it contains.
VARIANTS = {variant.name: variant for variant in sorted([*_STEADY, *_DECAYING], key=lambda v: len(v.free))}


def parse_variant(text: str | Variant) -> Variant:
    """Read a variant as the paper's tables write it, such as ``"c, Ω = 0"``, with any ``+tail`` or ``+shape``."""
    if isinstance(text, Variant):
        return text
    spelled = "".join(_SPELLINGS.get(letter, letter) for letter in "".join(str(text).lower().split()))
    parts = [part for part in spelled.replace("+", ",+").split(",") if part]
    extensions = [name for name in EXTENSIONS if f"+{name}" in parts]
    rest = [part for part in parts if part.removeprefix("+") not in extensions and part != NO_STRAYS]
    core = _parse_core(rest) if parts else None
    if core is None:
        raise InputError(
            f"'{text}' is not a variant. Give full, berm, biexponential or poisson, or join with commas any of "
            f"c=0, omega=0, and either gamma=0 and alpha=0 or {TIE}. Add +tail or +shape to widen it."
        )
    variant = core.widened(extensions)
    return variant.without_strays() if NO_STRAYS in parts else variant


def _parse_core(parts: list[str]) -> Variant | None:
    if ",".join(parts) in VARIANTS:
        return VARIANTS[",".join(parts)]
    others = [part for part in parts if sorted(part.split("=")) != sorted(TIE.split("="))]
    zero = {name for part in others for name in part.removesuffix("=0").split("=")}
    tied = len(others) < len(parts)
    complete = not others or others[-1].endswith("=0")
    if not complete or not zero <= set(_OPTIONAL) or (tied and zero.intersection(FOLLOWERS)):
        return None
    return _decaying(zero, tied)
