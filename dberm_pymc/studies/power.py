"""How many subjects, for how long, to detect an effect."""

from collections.abc import Sequence
from concurrent.futures import Executor
from importlib.metadata import version
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_list, as_number, as_text, as_whole
from dberm_pymc.data import MAX_SECONDS, Data, Session, check_size
from dberm_pymc.errors import InputError, listing
from dberm_pymc.files import PathLike
from dberm_pymc.hierarchy.problem import SMALLEST_GROUP
from dberm_pymc.inference.fitting import fit
from dberm_pymc.parameters import EXTENSIONS, NAMES, ORDER_IN_WORDS, Floats, as_vector, in_order
from dberm_pymc.readers.populations import read_population
from dberm_pymc.results.fit import Fit, load
from dberm_pymc.simulation import draw_session, draw_subject, population
from dberm_pymc.studies.runner import Setting, proportion, run
from dberm_pymc.variants import VARIANTS, parse_variant

# A ratio is simulated only if at least this share of the control's animals could take it and keep Eq. 4's order.
_FEWEST_ABLE = 0.5
_TRIAL_ANIMALS = 1000


class Baseline(NamedTuple):
    """The control group of a planned study."""

    medians: dict[str, float]
    sigmas: dict[str, float]
    variant: str
    session_length: float | None
    resolution: float


def power(
    source: Fit | pd.DataFrame | PathLike,
    *,
    ratio: float = 2.0,
    parameters: Sequence[str] = (),
    subjects: Sequence[int] = (6, 10, 16),
    session_length: Sequence[float] = (),
    group: str | None = None,
    priors: str = "flat",
    resolution: float | None = None,
    replicates: int = 50,
    seed: int = 0,
    executor: Executor | None = None,
    store: PathLike | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """The probability that two independent groups show a credible effect in the right direction.

    A replicate that fails, does not converge or gives no verdict is counted, and counts as not detected.
    Both groups are drawn from the animals that could take the ratio and keep Eq. 4's order, so that they differ by
    exactly that ratio and in nothing else. A ratio that most animals could not take is refused.

    Parameters
    ----------
    source, group
        A fit, a saved fit, or a table of ``group, parameter, median`` and ``sigma`` (log SD) or
        ``multiplicative_sd``; and which of its groups is the control (the first).
    ratio, parameters
        The treated group's median over the control's, in each of these parameters in turn (all by default).
    subjects, session_length
        The subjects in each group and the seconds to try. The length defaults to the fit's.
    seed, executor, store
        A seed gives the same table on any executor. Replicates kept in the file `store` are not run again.

    Examples
    --------
    >>> dberm.power(fit, parameters=["b0"], ratio=2, subjects=[6, 10])
    """
    base = _baseline(source, None if group is None else as_text(group, "The group"))
    lengths = [as_number(length, "session_length") for length in as_list(session_length)]
    lengths = lengths or [base.session_length or 0.0]
    names = [as_text(name, "A parameter") for name in as_list(parameters)]
    names = names or list(parse_variant(base.variant).core.free)
    sizes = [as_whole(size, "subjects") for size in as_list(subjects)]
    ratio = as_number(ratio, "The ratio")
    _check(base, names, sizes, lengths, ratio, priors)
    common = base._asdict() | {"ratio": ratio, "priors": priors}
    common["release"] = version("dberm_pymc")  # Replicates that another release stored are not reused.
    common["resolution"] = base.resolution if resolution is None else as_number(resolution, "resolution", least=0)
    settings: list[Setting] = [
        common | {"parameter": name, "subjects": size, "session_length": length}
        for name, length, size in product(names, lengths, sizes)
    ]
    refusals = {name: _refusal(base, name, ratio) for name in names}
    if as_list(parameters) and any(refusals.values()):
        raise InputError(next(filter(None, refusals.values())))
    possible = [setting for setting in settings if not refusals[setting["parameter"]]]
    results = iter(run(detect, possible, replicates, seed=seed, executor=executor, store=store, progress=progress))
    rows = []
    for setting in settings:
        if refusal := refusals[setting["parameter"]]:
            rows.append(_row(setting, []) | {"mc_error": np.nan, "note": refusal})
        else:
            rows.append(_row(setting, next(results)))
    return pd.DataFrame(rows)


def _check(base: Baseline, names: list[str], sizes: list[int], lengths: list[Any], ratio: float, priors: str) -> None:
    free = parse_variant(base.variant).core.free
    if absent := [name for name in names if name not in free]:
        raise InputError(f"{listing(absent)}: not among the source's parameters, which are {listing(free)}.")
    if not all(length and length > 0 for length in lengths):
        raise InputError("Give the planned --session-length in seconds.")
    if max(lengths) > MAX_SECONDS:
        raise InputError(f"A session may last up to {MAX_SECONDS:g} s.")
    if not 0 < ratio < np.inf or priors not in ("flat", "weak"):
        raise InputError("The ratio must be above 0, and the priors flat or weak.")
    if min(sizes, default=0) < (SMALLEST_GROUP if priors == "flat" else 1):
        raise InputError(f"Flat priors need {SMALLEST_GROUP} subjects a group, and weak priors one.")


def _baseline(source: Fit | pd.DataFrame | PathLike, group: str | None) -> Baseline:
    if not isinstance(source, Fit | pd.DataFrame) and str(source).endswith(".nc"):
        source = load(source)
    if isinstance(source, Fit) and not source.converged:
        raise InputError("This fit did not converge, so its medians cannot plan a study.")
    medians, sigmas = read_population(source.groups() if isinstance(source, Fit) else source)
    if (group := group or next(iter(medians))) not in medians:
        raise InputError(f"The source has no group '{group}', but {listing(medians)}.")
    as_vector(medians[group])
    if isinstance(source, Fit):
        return Baseline(medians[group], sigmas[group], source.variant.name, source.data.longest, source.resolution)
    given = {name for name in NAMES if medians[group].get(name)}
    variant = next(
        (v.name for v in VARIANTS.values() if set(v.free) == given - {*EXTENSIONS, "stray"} and not v.tied), None
    )
    if variant is None:
        raise InputError(f"No variant has just the parameters {listing(sorted(given))}. See the list of variants.")
    return Baseline(medians[group], sigmas[group], parse_variant(variant).widened(given).name, None, 0.01)


def _pair(setting: Setting, rng: np.random.Generator) -> Floats:
    """One animal's parameters as a control, and as it would be under treatment."""
    ((medians, sigmas),) = population(setting["medians"], setting["sigmas"]).values()
    pair = np.tile(draw_subject(medians, sigmas, rng), (2, 1))
    pair[1, NAMES.index(setting["parameter"])] *= setting["ratio"]
    return parse_variant(setting["variant"]).tie(pair)


def _refusal(base: Baseline, name: str, ratio: float) -> str:
    """Why a ratio cannot be simulated; empty if it can."""
    setting, rng = base._asdict() | {"parameter": name, "ratio": ratio}, np.random.default_rng(0)
    able = np.mean([in_order(_pair(setting, rng)).all() for _ in range(_TRIAL_ANIMALS)])
    if able >= _FEWEST_ABLE:
        return ""
    return (
        f"A ratio of {ratio:g} in {name} would break the model's order ({ORDER_IN_WORDS}) in {1 - able:.0%} of the "
        "animals, so it cannot be simulated. Give a ratio nearer 1."
    )


def cohort(setting: Setting, rng: np.random.Generator) -> Data:
    """A control and a treated group, whose populations differ by the setting's ratio in its parameter alone."""
    sessions, truth, responses = [], {}, 0
    length = setting["session_length"]
    for (place, group), number in product(enumerate(("control", "treated")), range(1, setting["subjects"] + 1)):
        pair = _pair(setting, rng)
        while not in_order(pair).all():
            pair = _pair(setting, rng)
        subject = f"{group}-{number:02}"
        times = draw_session(pair[place], length, rng, resolution=setting["resolution"])
        sessions.append(Session(subject, times, length, columns={"group": group}))
        truth[subject], responses = pair[place].tolist(), responses + len(times)
        check_size(len(sessions), responses)
    return Data(tuple(sessions), {"simulated": truth})


def detect(setting: Setting, rng: np.random.Generator) -> dict[str, Any]:
    """One replicate: simulate a control and a treated group, and fit them."""
    name, data = setting["parameter"], cohort(setting, rng)
    options = {key: setting[key] for key in ("resolution", "priors")}
    fitted = fit(data, setting["variant"], seed=int(rng.integers(2**31)), progress=False, **options)
    effect = fitted.effects().set_index("parameter").loc[name]
    credible = None if pd.isna(effect["credible"]) else bool(effect["credible"])
    right = setting["ratio"] == 1 or (effect["ratio"] > 1) == (setting["ratio"] > 1)
    return {"converged": fitted.converged, "credible": credible, "detected": bool(credible and right)}


def _row(setting: Setting, results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    rate, error = proportion(sum(result.get("detected", False) for result in results), len(results))
    errors = [result["error"] for result in results if "error" in result]
    return {key: setting[key] for key in ("parameter", "ratio", "subjects")} | {
        "session_length_s": setting["session_length"],
        "power": rate,
        "mc_error": error,
        "replicates": len(results),
        "no_verdict": sum(bool(result.get("converged")) and result["credible"] is None for result in results),
        "unconverged": sum(result.get("converged") is False for result in results),
        "failed": len(errors),
        "note": errors[0] if errors else "",
    }
