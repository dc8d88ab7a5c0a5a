"""One posterior, stated once: the sweep and the PyMC model are both built from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dberm_pymc.arguments import as_list
from dberm_pymc.data import Data, Session
from dberm_pymc.design import Contrast, Design, Formula, build_design, contrasts
from dberm_pymc.design.random import FEWEST_DEGREES, spanned
from dberm_pymc.errors import InputError, listing
from dberm_pymc.hierarchy.priors import Choice, Hyperprior, resolve
from dberm_pymc.likelihood.intervals import Intervals, prepare
from dberm_pymc.parameters import PAPERS, Floats
from dberm_pymc.variants import Variant, parse_variant

SMALLEST_GROUP = FEWEST_DEGREES + 1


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
        """For each parameter with a group distribution, the columns that span its cell means."""
        return {name: self.design.basis(name) for name in self.variant.pooled}

    @cached_property
    def contrasts(self) -> dict[str, list[Contrast]]:
        """For each free parameter, the design's effects and the contrasts that the user named."""
        formulas = {text: name for name, text in self.design.formulas.items()}
        found = {text: contrasts(self.design, name, self.named) for text, name in formulas.items()}
        return {name: found[text] for name, text in self.design.formulas.items()}

    @property
    def papers_priors(self) -> list[Hyperprior]:
        """The priors of the paper's own parameters."""
        return [prior for name, prior in self.priors.items() if name in PAPERS]

    def sigma_names(self, name: str) -> list[str]:
        """The posterior's names for a parameter's SDs: the residual one, then one for each random term."""
        return [f"sigma_{name}", *(f"sigma_{term}_{name}" for term in self.design.effects_on(name))]

    def upper_bounds(self, name: str) -> Floats:
        """The largest log value that each responding session may have."""
        ceiling = np.full(len(self.intervals), self.priors[name].bounds[1])
        if name != "delta":
            return ceiling
        limits = [spans.delta_limit(self.resolution, "stray" in self.variant.free) for spans in self.intervals]
        return np.minimum(np.log(limits), ceiling)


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
    everyone = _joined(data, earlier)
    intervals, tick = prepare(everyone, parse_variant(variant), resolution)
    parsed = parse_variant(variant).on_clock(tick)
    design = build_design(everyone, parsed.pooled, formula, reference)
    resolved = resolve(priors, parsed.free, everyone.longest)
    problem = Problem(data, parsed, tick, design, resolved, intervals, tuple(as_list(contrasts)), earlier)
    _ = problem.contrasts  # A contrast that cannot be estimated is refused before sampling.
    check_size(problem, [name for name in parsed.pooled if resolved[name].flat_sigma])
    if "delta" in resolved and np.any(problem.upper_bounds("delta") <= resolved["delta"].bounds[0]):
        raise InputError("The prior's lower bound for delta is longer than the shortest IRT. Lower it.")
    return problem


def check_size(problem: Problem, names: Iterable[str]) -> None:
    """Refuse a design too small to inform flat priors on these parameters' sigmas."""
    for name in {problem.design.formulas[name]: name for name in names}.values():
        _check_size(problem.design, name, problem.bases[name])


def _check_size(design: Design, name: str, basis: Floats) -> None:
    cell = design.modelled(design.cell)
    advice = "Add subjects, or use weak priors (--priors weak)."
    if design.own_sigmas(name):
        sizes = zip(design.cells, np.bincount(cell), strict=True)
        if small := [f"'{group}' has {size}" for group, size in sizes if size < SMALLEST_GROUP]:
            raise InputError(
                f"Flat priors need {SMALLEST_GROUP} responding subjects in each group, but {listing(small)}. {advice}"
            )
        return

    # Each sigma needs degrees of freedom at its own level, beyond those of the coarser levels.
    terms = sorted((design.random_effects[term] for term in design.effects_on(name)), key=lambda term: term.of_subject)
    ranks = [spanned(design, basis[cell], terms[:end]) for end in range(len(terms) + 1)]
    levels = [f"levels of {term.column}" if term.column else term.description for term in terms]
    for level, degrees in zip([*levels, "sessions"], np.diff([*ranks, len(cell)]), strict=True):
        if degrees < FEWEST_DEGREES:
            raise InputError(f"There are too few {level} for this formula under flat priors. {advice}")
