"""From data to a converged hierarchical fit."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from dberm_pymc.arguments import as_list, as_number, as_text, as_whole, is_path
from dberm_pymc.data import Data
from dberm_pymc.design import Formula
from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import as_tree, with_ratios
from dberm_pymc.inference.posing import Priors, as_priors, pose_with
from dberm_pymc.ml.selection import Selection, select
from dberm_pymc.parameters import EXTENSIONS
from dberm_pymc.readers.reading import as_data
from dberm_pymc.results.fit import Fit
from dberm_pymc.results.record import Record
from dberm_pymc.results.verdicts import Standard
from dberm_pymc.sampler.convergence import LEVEL
from dberm_pymc.sampler.sampling import MAX_SWEEPS, sample
from dberm_pymc.variants import PAPER, Variant, parse_variant

if TYPE_CHECKING:
    import pymc as pm


def fit(
    data: Data,
    variant: str | Variant | Selection | None = None,
    *,
    seed: int | None = None,
    resolution: float | None = None,
    priors: Priors = "flat",
    formula: Formula = None,
    reference: str | None = None,
    contrasts: Sequence[str] = (),
    level: float = LEVEL,
    margin: float | None = None,
    sampler: str | None = None,
    model: "pm.Model | None" = None,
    max_sweeps: int = MAX_SWEEPS,
    progress: bool = True,
) -> Fit:
    """Sample the hierarchical model of Eq. A.8 until it has converged.

    Parameters
    ----------
    variant
        Which parameters are free, such as ``"c=0"``, or a `Selection`. By default AICc decides whether
        responding declines and whether to add tail and shape, and every parameter of a decline is sampled.
        ``"paper"`` keeps to the paper's two phases and its model, with no tail, shape or strays.
    seed
        Fixes the result. Without one, a seed is drawn and recorded.
    resolution
        The clock's tick in seconds: read off the data by default, and 0 for the paper's own equations.
    priors
        ``"flat"``, ``"weak"``, an earlier `Fit` or its file, a TOML file, or a mapping from parameters (and
        ``"default"``) to those words or to a `Prior`.
    formula
        A linear model for the log parameters, such as ``"group * sex"``, or a mapping from parameters (and
        ``"default"``) to formulas. The default is ``"group"``.
    reference, contrasts
        The level that the others are divided by, and further ratios such as ``"high / low"``.
    level, margin
        The probability of every interval, and a ratio such as 1.25 within which an effect counts as equivalent.
    sampler
        ``"sweep"``, the default, or ``"nutpie"`` as a cross-check.
    model
        A model from `build_model` that you have extended. It brings its own options, and nutpie samples it.
    max_sweeps
        Where to give up, in sweeps a chain. The fit then has ``converged == False``, and withholds the verdicts
        that depend on what failed.

    Examples
    --------
    >>> fit = dberm.fit(data, seed=1)
    >>> dberm.fit(data, "c=0", priors="weak", level=0.9, seed=1)
    """
    seed = secrets.randbelow(2**31) if seed is None else as_whole(seed, "The seed")
    max_sweeps = as_whole(max_sweeps, "max_sweeps", least=1)
    sampler = _checked_sampler(sampler, model)
    standard = Standard.checked(level, margin)
    data = as_data(data)
    options = _plain_options(resolution, formula, reference, contrasts)
    recorded_priors = str(priors) if is_path(priors) else None
    priors = as_priors(priors)
    if model is None:
        check_options(data, variant, priors=priors, **options)
    if variant in (None, PAPER) and model is None:
        variant = select(data, variant, resolution=options["resolution"])
    selection = variant if isinstance(variant, Selection) else None
    chosen = variant.wide_enough if isinstance(variant, Selection) else variant
    if model is None:
        assert chosen is not None
        problem = pose_with(data, chosen, priors=priors, **options)
    else:
        problem = _problem_in(model, data, chosen, priors != "flat" or any(options.values()) or resolution == 0)
    if selection and any(ml.data is not data or ml.resolution != problem.resolution for ml in selection.fits.values()):
        raise InputError("That selection was made on other data or at another resolution. Pass its .best instead.")
    options |= {"priors": recorded_priors, "max_sweeps": max_sweeps} | asdict(standard)
    if sampler == "sweep":
        run = sample(problem, seed, max_sweeps=max_sweeps, level=standard.level, progress=progress)
        idata, diagnostics = as_tree(problem, run.posterior), run.diagnostics
        record = Record(sampler, seed, run.sweeps, run.thin, options=options)
    else:
        from dberm_pymc.inference.nuts import sample_nuts

        idata, diagnostics, record = sample_nuts(problem, model, seed, max_sweeps, progress)
        record = replace(record, options=options)
    ml_fits = dict(selection.fits) if selection else {}
    return Fit(problem, with_ratios(problem, idata), diagnostics, record, selection, ml_fits)


def build_model(
    data: Data,
    variant: str | Variant = "full",
    *,
    resolution: float | None = None,
    priors: Priors = "flat",
    formula: Formula = None,
    reference: str | None = None,
    contrasts: Sequence[str] = (),
) -> "pm.Model":
    """The hierarchical model: to inspect, to give to ``pm.sample``, or to extend and pass to ``fit(model=)``.

    The options are those of `fit`. For each free parameter the model has ``mu_b0`` and ``sigma_b0``, the individual
    ``log_b0``, and ``b0`` in natural units. The observed variable ``irt`` holds every interval.

    Examples
    --------
    >>> model = dberm.build_model(data, "c=0", priors="weak")
    """
    from dberm_pymc.model.building import model_of

    options = _plain_options(resolution, formula, reference, contrasts)
    return model_of(pose_with(data, variant, priors=priors, **options))


def _problem_in(model: "pm.Model", data: Data, variant: str | Variant | None, has_options: bool) -> Problem:
    from dberm_pymc.model.building import problem_of

    problem = problem_of(model)
    if problem.data is not data or (variant and parse_variant(variant).name != problem.variant.name) or has_options:
        raise InputError(
            "With model=, pass the data that it was built from, and give all other options to build_model."
        )
    return problem


def check_options(
    data: Data,
    variant: str | Variant | Selection | None,
    *,
    sampler: str | None = None,
    level: float = LEVEL,
    margin: float | None = None,
    **options: Any,
) -> None:
    """Refuse, before selection or sampling, the options that no variant could be fitted under."""
    _checked_sampler(sampler, None)
    Standard.checked(level, margin)
    if isinstance(variant, Selection):
        variant = variant.wide_enough
    if variant in (None, PAPER):
        steady = any(session.open_ended for session in data.sessions)
        variant = parse_variant("berm" if steady else "full").widened(EXTENSIONS)
    pose_with(data, variant, **options)


def _plain_options(resolution: Any, formula: Any, reference: Any, contrasts: Any) -> dict[str, Any]:
    """The options as values that a saved fit can hold."""
    return {
        "resolution": None if resolution is None else as_number(resolution, "The resolution", least=0),
        "formula": dict(formula) if isinstance(formula, Mapping) else formula,
        "reference": None if reference is None else as_text(reference, "The reference"),
        "contrasts": [] if contrasts is None else [as_text(text, "A contrast") for text in as_list(contrasts)],
    }


def _checked_sampler(sampler: str | None, model: object) -> str:
    if sampler is None:
        return "sweep" if model is None else "nutpie"
    if sampler not in ("sweep", "nutpie"):
        raise InputError(f"'{sampler}' is not a sampler. Give sweep or nutpie.")
    if sampler == "sweep" and model is not None:
        raise InputError("The sweep knows only build_model's own model. Leave out sampler=, and nutpie samples yours.")
    return sampler
