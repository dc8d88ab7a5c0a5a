"""Draw sessions and cohorts from the model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dberm_pymc.arguments import as_number, as_text, as_whole, is_path
from dberm_pymc.data import MAX_SECONDS, Data, Session, check_size
from dberm_pymc.errors import InputError, listing
from dberm_pymc.likelihood.compiling import compiled, inlined, inner
from dberm_pymc.likelihood.components import exponential, lomax, strays, weibull
from dberm_pymc.likelihood.kernel import spread
from dberm_pymc.likelihood.lanes import only, splat
from dberm_pymc.likelihood.mixture import curves
from dberm_pymc.parameters import (
    B0,
    COUNT,
    DELTA,
    NAMES,
    ORDER_IN_WORDS,
    PAPERS,
    PARAMETERS,
    SHAPE,
    STRAY,
    TAIL,
    Floats,
    as_vector,
    check_names,
    in_order,
    tie,
)
from dberm_pymc.readers.populations import read_population
from dberm_pymc.ticks import DECIMALS

type Seed = int | np.random.Generator | np.random.SeedSequence | None
type Values = Mapping[str, float]

MAX_SIMULATED = 1_000_000

# Group medians of the paper's Tables 4 and 5, and a log SD for each that is roughly what its interval implies.
_STUDIES = {
    "strain": {
        "WKY": {"delta": (0.12, 0.2), "L0": (2.9, 0.35), "w0": (2.9, 0.55), "b0": (0.23, 0.5), "gamma": (6.3e-4, 0.8)}
        | {"alpha": (5.3e-4, 1.2), "beta": (2.2e-3, 0.75), "omega": (0.028, 0.4)},
        "SHR": {"delta": (0.11, 0.02), "L0": (0.96, 1.1), "w0": (4.1, 0.95), "b0": (0.72, 0.4), "gamma": (3.3e-5, 1.2)}
        | {"alpha": (2.3e-4, 1.2), "beta": (1.4e-3, 0.6), "omega": (0.033, 1.2)},
    },
    "dose": {
        "low": {"delta": (0.10, 0.5), "L0": (1.1, 0.9), "w0": (0.60, 0.85), "b0": (0.038, 0.75)}
        | {"alpha": (1.4e-4, 1.2), "beta": (6.5e-4, 0.6), "c": (1100.0, 0.65)},
        "high": {"delta": (0.11, 1.2), "L0": (1.0, 1.2), "w0": (0.31, 1.2), "b0": (0.013, 1.2)}
        | {"alpha": (5.9e-4, 1.2), "beta": (2.4e-3, 1.2), "c": (2100.0, 0.45)},
    },
}
# Subjects a group and session length in seconds.
STUDY_SIZES = {"strain": (6, 3900.0), "dose": (10, 3600.0)}


def paper_study(name: str) -> tuple[dict[str, Values], dict[str, Values]]:
    """Group medians and log SDs like those of the paper's ``"strain"`` or ``"dose"`` study."""
    if name not in _STUDIES:
        raise InputError(f"'{name}' is not one of the paper's studies: {listing(_STUDIES)}.")
    groups = _STUDIES[name].items()
    return (
        {group: {key: median for key, (median, _) in values.items()} for group, values in groups},
        {group: {key: sigma for key, (_, sigma) in values.items()} for group, values in groups},
    )


@inlined
def _lag(theta: Floats, within: bool, rate: float, share: float) -> float:
    """The quantile of an IRT's excess over delta, within a bout or between two."""
    if within and theta[SHAPE] > 0:
        return weibull.quantile(rate, theta[SHAPE], share)
    if not within and theta[TAIL] > 0:
        return lomax.quantile(rate, theta[TAIL], share)
    return exponential.quantile(rate, share)


@compiled
def unit_quantile(theta: Floats, within: bool, share: float) -> float:
    """A component's quantile as a multiple of its mean."""
    return _lag(theta, within, 1.0, share)


@inner
def _irt(theta: Floats, start: float, choice: float, share: float) -> float:
    """Eq. 2 from two uniform numbers: one picks the component, and the other its quantile."""
    if choice < theta[STRAY]:
        return strays.quantile(share)
    now = curves(spread(theta, 0), splat(start))
    within = (choice - theta[STRAY]) / (1 - theta[STRAY]) < only(now.length / (1.0 + now.length))
    return theta[DELTA] + _lag(theta, within, only(now.w if within else now.b), share)


@compiled
def irts_from_uniforms(rows: Floats) -> Floats:
    """One IRT for each row of the parameters, a start time and two uniform numbers."""
    irts = np.empty(len(rows))
    for index in range(len(rows)):
        row = rows[index]
        irts[index] = _irt(row, row[COUNT], row[COUNT + 1], row[COUNT + 2])
    return irts


@compiled
def _draw_times(theta: Floats, time: float, length: float, rng: np.random.Generator) -> Floats:
    times = [0.0 for _ in range(0)]
    while time <= length and len(times) < MAX_SIMULATED:
        times.append(time)
        time += _irt(theta, time, rng.random(), rng.random())
    return np.array(times)


@compiled
def count_responses(thetas: Floats, first: float, length: float, edges: Floats, rng: np.random.Generator) -> Floats:
    """For each row of `thetas`, the responses in each bin of a session whose first response is at `first`."""
    counts = np.zeros((len(thetas), len(edges) - 1))
    for row in range(len(thetas)):
        time, reached = first, 0
        for _ in range(MAX_SIMULATED):
            if time > min(length, edges[-1]):
                break
            while reached < len(edges) - 1 and time >= edges[reached]:
                reached += 1
            if reached > 0:
                counts[row, reached - 1] += 1
            time += _irt(thetas[row], time, rng.random(), rng.random())
    return counts


def on_clock(times: Floats, resolution: float) -> Floats:
    """Time stamps as a clock with this tick records them."""
    return (np.floor(times / resolution + 1e-7) * resolution).round(DECIMALS) if resolution else times


def draw_session(
    theta: Floats, length: float, rng: np.random.Generator, *, first: float | None = None, resolution: float = 0.0
) -> Floats:
    """Response times from the stamp `first` on, or else from a first pause at rate b0."""
    begin = rng.exponential(1 / theta[B0]) if first is None else min(first + rng.random() * resolution, length)
    times = _draw_times(np.array(theta), float(begin), float(length), rng)
    if len(times) == MAX_SIMULATED:
        raise InputError(f"These parameters give over {MAX_SIMULATED:,} responses a session. Rates are per second.")
    return on_clock(times, resolution)


def draw_subject(medians: Floats, sigmas: Floats, rng: np.random.Generator, longest_c: float = np.inf) -> Floats:
    """Lognormal parameters, redrawn until they keep Eq. 4's order and, if they vary, their upper bounds."""
    ceiling = np.exp([parameter.log_bounds(longest_c)[1] for parameter in PARAMETERS.values()])
    # A cohort of the paper's model draws nothing for the further parameters, so its seed means what it always has.
    size = COUNT if medians[len(PAPERS) :].any() else len(PAPERS)
    for _ in range(10_000):
        theta = medians.copy()
        theta[:size] *= np.exp(sigmas[:size] * rng.standard_normal(size))
        if in_order(theta) and np.all((theta <= ceiling) | (sigmas == 0)):
            return theta
    raise InputError(f"The values must keep to their bounds, and to {ORDER_IN_WORDS}.")


def simulate(
    params: str | Values | Mapping[str, Values] = "strain",
    *,
    sigma: float | Values | Mapping[str, Values] | None = None,
    subjects: int | None = None,
    session_length: float | None = None,
    resolution: float = 0.0,
    tied: bool = False,
    seed: Seed = None,
) -> Data:
    """Simulate a session or a cohort.

    Parameters
    ----------
    params
        Values by parameter name (a name left out is 0); or such values, as medians, for each group; or
        ``"strain"`` or ``"dose"`` for a cohort like one of the paper's; or a table such as ``groups.csv``.
        A value beside the groups holds for each that has none of its own.
    sigma
        The SD of the log parameters between subjects: one number, one for each parameter, or such values for
        each group. By default, subjects of your own groups do not differ.
    subjects, session_length
        Subjects in each group (1, or 8 for a table), and seconds (3600). The paper's studies default to their own.
    resolution
        The tick of the clock that records the responses, in seconds.
    tied
        Set each subject's gamma and alpha to its beta.

    Returns
    -------
    Data
        Each subject's generating values are in `true_values(data)`.

    Examples
    --------
    >>> rat = {"delta": 0.12, "L0": 2, "w0": 2.5, "b0": 0.08, "beta": 1e-3}
    >>> dberm.simulate({"saline": rat, "drug": rat | {"b0": 0.03}}, sigma=0.25, subjects=8, seed=1)
    """
    count, length, longest_c = 1, 3600.0, np.inf
    if isinstance(params, str) and params in STUDY_SIZES:
        count, length = STUDY_SIZES[params]
        longest_c = length
    elif is_path(params) or isinstance(params, pd.DataFrame):
        params, implied = read_population(params)
        count, sigma = 8, implied if sigma is None else sigma
    count = count if subjects is None else as_whole(subjects, "subjects", least=1)
    length = length if session_length is None else as_number(session_length, "session_length")
    resolution = as_number(resolution, "resolution", least=0)
    if not resolution < length <= MAX_SECONDS:
        raise InputError(f"The session length must be above the resolution, and at most {MAX_SECONDS:g} s.")
    if not isinstance(seed, np.random.Generator | np.random.SeedSequence | None):
        seed = as_whole(seed, "seed")
    rng, sessions, truth, responses = np.random.default_rng(seed), [], {}, 0
    for group, (medians, sigmas) in population(params, sigma).items():
        for number in range(1, count + 1):
            subject, theta = f"{group}-{number:02}", draw_subject(medians, sigmas, rng, longest_c)
            if tied:
                tie(theta)
            times = draw_session(theta, length, rng, resolution=resolution)
            sessions.append(Session(subject, times, float(length), columns={"group": group}))
            truth[subject], responses = theta.tolist(), responses + len(times)
            check_size(len(sessions), responses)
    return Data(tuple(sessions), {"simulated": truth}, ("These data are simulated.",))


def true_values(data: Data) -> pd.DataFrame:
    """The parameters that generated each subject of simulated data.

    Parameters
    ----------
    data
        The result of `simulate`.

    Examples
    --------
    >>> dberm.true_values(dberm.simulate("dose", seed=1))
    """
    if "simulated" not in getattr(data, "reading", {}):
        raise InputError("Only the result of dberm.simulate has true values.")
    truth = pd.DataFrame.from_dict(dict(data.reading["simulated"]), orient="index")
    truth.columns = NAMES[: truth.shape[1]]
    return truth[[name for name in truth if name in PAPERS or truth[name].any()]]


def population(
    params: str | Values | Mapping[str, Values], sigma: float | Values | Mapping[str, Values] | None
) -> dict[str, tuple[Floats, Floats]]:
    """Each group's vectors of medians and log SDs, from the forms that `simulate` takes."""
    if isinstance(params, str):
        params, implied = paper_study(params)
        sigma = implied if sigma is None else sigma
    groups = _by_group(params, None)
    if not isinstance(sigma, Mapping):
        sigma = dict.fromkeys(NAMES, 0.0 if sigma is None else sigma)
    sigmas = _by_group(sigma, list(groups))
    result = {}
    for group, medians in groups.items():
        check_names(sigmas[group])
        spreads = [as_number(sigmas[group].get(name, 0.0), f"The sigma of {name}", least=0) for name in NAMES]
        result[group] = as_vector(medians), np.array(spreads)
    return result


def _by_group(values: Mapping[str, Any], groups: Sequence[str] | None) -> dict[str, Values]:
    """Each group's own values, over those that stand beside the groups."""
    if not isinstance(values, Mapping):
        raise InputError(f"Give values by parameter name, not a {type(values).__name__}.")
    own = {as_text(group, "A group"): inner for group, inner in values.items() if isinstance(inner, Mapping)}
    shared = {name: value for name, value in values.items() if not isinstance(value, Mapping)}
    if groups and (unknown := [group for group in own if group not in groups]):
        raise InputError(f"sigma has a group {listing(unknown)}, but the groups are {listing(groups)}.")
    return {group: {**shared, **own.get(group, {})} for group in groups or own or ["all"]}
