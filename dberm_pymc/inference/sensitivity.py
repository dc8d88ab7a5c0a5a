"""Whether the findings hold under other priors, under neighbouring variants, and without single animals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from dberm_pymc.data import Data
from dberm_pymc.design.regression import Regression
from dberm_pymc.design.subsets import MEASURE, measure_contrasts
from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.priors import Choice, resolve
from dberm_pymc.hierarchy.problem import Problem, check_size, pose
from dberm_pymc.hierarchy.variables import as_tree
from dberm_pymc.parameters import PAPERS
from dberm_pymc.progress import progress_bar
from dberm_pymc.results.fit import Fit, as_fit
from dberm_pymc.sampler.sampling import MAX_SWEEPS, sample
from dberm_pymc.variants import VARIANTS, Variant

_KEY = ["term", "parameter"]
_COLUMNS = ["ratio", "lower", "upper", "credible"]
# For each finding, so many of the animals that support it most are left out, one at a time.
_ANIMALS = 2
# They are also left out together, if they are at most this share of the animals.
_FEW = 0.05


def sensitivity(fit: Fit, *, progress: bool = True) -> pd.DataFrame:
    """Each effect under flat and under weak priors, and what each credible one rests on.

    `shift` is the move of the log ratio from flat to weak, in half-widths of the flat interval. If any effect is
    credible, the data are also fitted under the neighbouring variants, and without each of the animals that support
    it most. `rests_on` names the changes that undo it, and `not_judged` those under which it has no verdict.

    Parameters
    ----------
    fit
        The result of `fit`, or a saved one. Each change costs a whole fit.
    progress
        Whether to show a progress bar.

    Examples
    --------
    >>> dberm.sensitivity(fit).query("rests_on != ''")
    """
    fit = as_fit(fit)
    if fit.record.extended:
        raise InputError("An extended model's priors are its own: refit it with others to compare them.")
    problem, own = fit.problem, fit.effects().set_index(_KEY)
    check_size(problem, [name for name in problem.bases if name in PAPERS])
    findings = own[own["credible"].fillna(False)]

    changes: dict[str, Problem | None] = {
        f"{kind} priors": replace(problem, priors=resolve(kind, fit.variant.free, problem.everyone.longest))
        for kind in ("flat", "weak")
        if fit.record.options.get("priors") != kind
    }
    modelled = [(term, name) for term, name in findings.index if _of_every_responder(fit, name)]
    if modelled:
        changes |= {f"the variant {other}": _reposed(fit, fit.data, other) for other in neighbours(fit)}
    left_out = {
        f"leaving out {' and '.join(some)}": set(some)
        for term, name in modelled
        for some in _to_leave_out(fit, term, name)
    }
    for change, subjects in left_out.items():
        rest = Data(tuple(session for session in fit.data.sessions if session.subject not in subjects))
        changes[change] = _reposed(fit, rest, fit.variant)

    refits = {}
    with progress_bar("Refitting", "fits", len(changes), visible=progress) as bar:
        for change, other in changes.items():
            refits[change] = _effects(fit, other) if other else own.assign(credible=pd.NA)
            bar.update()
    return _table(own, refits, left_out)


def neighbours(fit: Fit) -> list[Variant]:
    """AICc's choice, the variants that differ only in c or in omega, and the variant without tail and shape."""
    variant, core = fit.variant, fit.variant.core
    cores = [
        other
        for other in VARIANTS.values()
        if other.tied == core.tied and set(other.free) ^ set(core.free) in ({"c"}, {"omega"})
    ]
    found = [other.widened(variant.extensions) for other in cores] + [core]
    if fit.selection:
        found.insert(0, fit.selection.variant)
    distinct = {other.name: other for other in found if other.name != variant.name}
    return [other if variant.allows_strays else other.without_strays() for other in distinct.values()]


def _of_every_responder(fit: Fit, name: str) -> bool:
    """Whether the model gives each responding session a value of this parameter or measure."""
    measured = fit.measurer.measures.get(name)
    if measured is None:
        return name in fit.problem.bases
    return measured.modelled and len(measured.sessions) == len(fit.problem.intervals)


def _to_leave_out(fit: Fit, term: str, name: str) -> list[tuple[str, ...]]:
    supporters = sorted(_supporters(fit, term, name))
    singly: list[tuple[str, ...]] = [(subject,) for subject in supporters]
    animals = len({session.subject for session in fit.data.responding})
    return [*singly, tuple(supporters)] if len(supporters) <= _FEW * animals else singly


def _supporters(fit: Fit, term: str, name: str) -> Iterator[str]:
    """The animals without which a regression on the sessions' estimates gives an effect the least support."""
    problem, design = fit.problem, fit.problem.design
    if measured := fit.measurer.measures.get(name):
        design, draws, mu = measured.design, measured.logs, measured.mu
        basis, candidates = design.basis(MEASURE), measure_contrasts(design, problem.named)
    else:
        draws, mu = fit.posterior[f"log_{name}"], fit.posterior[f"mu_{name}"]
        basis, candidates = problem.bases[name], problem.contrasts[name]
    assert draws is not None
    contrast = next(contrast for contrast in candidates if contrast.term == term)
    logs = np.median(draws, axis=(0, 1))
    cell = design.modelled(design.cell)
    subjects = np.array([session.subject for session in problem.everyone.responding])
    sign = np.sign(np.median(mu @ contrast.cells))
    support = {}
    for subject in dict.fromkeys(session.subject for session in fit.data.responding):
        kept = subjects != subject
        regression = Regression(basis, cell[kept], pd.factorize(subjects[kept])[0], logs[kept])
        estimate, error = regression.estimate(contrast)
        support[subject] = sign * estimate / error
    yield from pd.Series(support).nsmallest(_ANIMALS).index


def _reposed(fit: Fit, data: Data, variant: Variant) -> Problem | None:
    """The fit's options with other data or another variant; None if they then define no posterior."""
    problem, options = fit.problem, fit.record.options
    priors: dict[str, Choice] = {"default": "weak" if options.get("priors") == "weak" else "flat", **problem.priors}
    formulas = {name: text for name, text in problem.design.formulas.items() if name in variant.free}
    try:
        return pose(
            data,
            variant,
            resolution=fit.resolution,
            priors=priors,
            formula={"default": formulas["b0"], **formulas},
            reference=options.get("reference"),
            contrasts=problem.named,
            earlier=problem.earlier,
        )
    except InputError:
        return None


def _effects(fit: Fit, problem: Problem) -> pd.DataFrame:
    limit = fit.record.options.get("max_sweeps", MAX_SWEEPS)
    run = sample(problem, fit.record.seed, max_sweeps=limit, level=fit.standard.level)
    return Fit(problem, as_tree(problem, run.posterior), run.diagnostics, fit.record).effects().set_index(_KEY)


def _table(own: pd.DataFrame, refits: dict[str, pd.DataFrame], left_out: dict[str, set[str]]) -> pd.DataFrame:
    by_prior = [refits.get(f"{kind} priors", own)[_COLUMNS].add_suffix(f"_{kind}") for kind in ("flat", "weak")]
    table = pd.concat(by_prior, axis=1)
    moved, width = table["ratio_weak"] / table["ratio_flat"], table["upper_flat"] / table["lower_flat"]
    table["shift"] = 2 * np.log(moved.astype(float)) / np.log(width.astype(float))
    table["rests_on"] = table["not_judged"] = ""

    for key in own.index[own["credible"].fillna(False)]:
        # A variant that lacks the parameter says nothing about it.
        rows = {change: refit.loc[key] for change, refit in refits.items() if key in refit.index}
        unjudged = [change for change, row in rows.items() if pd.isna(row["credible"])]
        undoing = [
            change
            for change, row in rows.items()
            if change not in unjudged and not (row["credible"] and (row["ratio"] > 1) == (own.loc[key, "ratio"] > 1))
        ]
        # A pair goes without saying if one of the two is enough.
        enough = [left_out[change] for change in undoing if change in left_out]
        undoing = [change for change in undoing if not any(some < left_out.get(change, set()) for some in enough)]
        table.loc[key, ["rests_on", "not_judged"]] = "; ".join(undoing), "; ".join(unjudged)
    return table.reset_index()
