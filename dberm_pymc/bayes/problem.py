"""One posterior, stated once: the sweep and the PyMC model are both built from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dberm_pymc.arguments import as_list
from dberm_pymc.bayes.priors import Choice, Hyperprior, resolve
from dberm_pymc.data import Data, Session
from dberm_pymc.design import Contrast, Design, Formula, build_design, contrasts
from dberm_pymc.errors import InputError, listing
from dberm_pymc.likelihood.intervals import Intervals, prepare
from dberm_pymc.parameters import Floats
from dberm_pymc.variants import Variant, parse_variant

SMALLEST_GROUP = 3


@dataclass(frozen=True, eq=False)
class Problem:
    """The data, variant, resolution, design and priors that define a posterior.

    `earlier` holds the sessions of a fit that serves as the prior. In `design` and `intervals` they follow the data's.
    """

    data: Data
    variant: Variant
    resolution: float
    design: Design
    priors: Mapping[str, Hyperprior]
    intervals: list[Intervals]
    named: tuple[str, ...] = ()
    earlier: tuple[Session, ...] = ()

    @cached_property
    def everyone(self) -> Data:
        """All the sessions in the model."""
        return _joined(self.data, self.earlier)

    @property
    def own_intervals(self) -> list[Intervals]:
        """The intervals of the data's responding sessions."""
        return self.intervals[: len(self.data.responding)]

    @cached_property
    def bases(self) -> dict[str, Floats]:
        """For each free parameter, the columns that span its cell means."""
        return {name: self.design.basis(name) for name in self.variant.free}

    @cached_property
    def contrasts(self) -> dict[str, list[Contrast]]:
        """For each free parameter, the design's effects and the contrasts that the user named."""
        formulas = {text: name for name, text in self.design.formulas.items()}
        found = {text: contrasts(self.design, name, self.named) for text, name in formulas.items()}
        return {name: found[text] for name, text in self.design.formulas.items()}

    @property
    def sigma_names(self) -> list[str]:
        """Prefixes of the posterior's SDs: the residual one, then one for each random effect."""
        return ["sigma", *(f"sigma_{level}" for level in self.design.random_effects)]

    def upper_bounds(self, name: str) -> Floats:
        """The largest log value that each responding session may have."""
        limits = [spans.delta_limit(self.resolution) if name == "delta" else np.inf for spans in self.intervals]
        return np.minimum(np.log(limits), self.priors[name].bounds[1])


def _joined(data: Data, earlier: tuple[Session, ...]) -> Data:
    return Data(data.sessions + earlier) if earlier else data


def pose(
    data: Data,
    variant: str | Variant,
    *,
    resolution: float | None = None,
    priors: str | Mapping[str, Choice] = "flat",
    formula: Formula = None,
    reference: str | None = None,
    contrasts: Sequence[str] = (),
    earlier: tuple[Session, ...] = (),
) -> Problem:
    """Check that the options define a posterior that the data can inform."""
    parsed = parse_variant(variant)
    everyone = _joined(data, earlier)
    intervals, tick = prepare(everyone, parsed, resolution)
    design = build_design(everyone, parsed.free, formula, reference)
    resolved = resolve(priors, parsed.free, everyone.longest)
    problem = Problem(data, parsed, tick, design, resolved, intervals, tuple(as_list(contrasts)), earlier)
    _ = problem.contrasts  # A contrast that cannot be estimated is refused before sampling.
    check_size(design, [basis for name, basis in problem.bases.items() if resolved[name].flat_sigma])
    if "delta" in resolved and np.any(problem.upper_bounds("delta") <= resolved["delta"].bounds[0]):
        raise InputError("The prior's lower bound for delta is longer than the shortest IRT. Lower it.")
    return problem


def check_size(design: Design, bases: Iterable[Floats]) -> None:
    """Refuse a design too small to inform a flat sigma, for parameters with these bases."""
    for basis in bases:
        _check_size(design, basis)


def _check_size(design: Design, basis: Floats) -> None:
    cell = design.modelled(design.cell)
    advice = "Add subjects, or use weak priors (--priors weak)."
    if design.independent_groups:
        sizes = zip(design.cells, np.bincount(cell), strict=True)
        if small := [f"'{group}' has {size}" for group, size in sizes if size < SMALLEST_GROUP]:
            raise InputError(
                f"Flat priors need {SMALLEST_GROUP} responding subjects in each group, but {listing(small)}. {advice}"
            )
        return
    # Each sigma needs two degrees of freedom at its own level, as a group of three has.
    rows, explained = basis[cell], np.linalg.matrix_rank(basis)
    for level, unit in {**design.random_effects, "session": np.arange(len(cell))}.items():
        means = np.zeros((unit.max() + 1, rows.shape[1]))
        np.add.at(means, unit, rows / np.bincount(unit)[unit, None])
        spanned = len(means) + np.linalg.matrix_rank(rows - means[unit], tol=1e-9)
        if spanned - explained < SMALLEST_GROUP - 1:
            raise InputError(f"There are too few {level}s for this formula under flat priors. {advice}")
        explained = spanned
