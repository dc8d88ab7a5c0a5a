"""Each session's log measures, and their parts, draw by draw."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from math import comb
from statistics import median_low

import numpy as np

from dberm_pymc.data import Data, Session
from dberm_pymc.errors import InputError
from dberm_pymc.hierarchy.problem import Problem
from dberm_pymc.hierarchy.variables import Posterior, session_draws
from dberm_pymc.likelihood.averages import MEANS, STARTS, SUBSETS, averages, overall_rate
from dberm_pymc.likelihood.density import trajectories
from dberm_pymc.measures import BASELINE_SOURCES, DECLINE_SOURCES
from dberm_pymc.parameters import COUNT, DELTA, NAMES, PARAMETERS, Floats
from dberm_pymc.threads import parallel_map
from dberm_pymc.variants import Variant

type OwnMeasure = Callable[[Mapping[str, Floats]], Floats]

# The rate at which each curve decays.
DECAYS = {"L": "gamma", "w": "alpha", "b": "beta"}
_DRAWS_FOR_MEDIANS = 50


def stated_span(data: Data) -> tuple[float, float]:
    """The seconds between which measures are taken: those of the median session."""
    first = median_low(session.start for session in data.responding)
    last = median_low(session.length for session in data.responding)
    return first, max(last, first + 1.0)


def decaying(variant: Variant) -> list[str]:
    """Those of L, w and b that the variant lets decline."""
    return [curve for curve, rate in DECAYS.items() if rate in variant.free or variant.tied]


def log_measures(problem: Problem, posterior: Posterior) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The measures and the sources that the variant has, each with the shape (chain, draw, responding session)."""
    span = stated_span(problem.data)
    sessions = range(len(problem.intervals))
    few = {name: values[:, :: -(-values.shape[1] // _DRAWS_FOR_MEDIANS)] for name, values in posterior.items()}
    starts = [_starts(*_averages(problem, few, session, span)) for session in sessions]
    typical = np.median(np.hstack(starts), axis=1)

    shape = posterior["log_b0"].shape
    curves = decaying(problem.variant)
    measures = ["mean_rate", *(f"persistence_{curve}" for curve in reversed(curves))]
    if curves:
        measures.insert(1, "persistence")
    sources = [name for name in BASELINE_SOURCES if name in problem.variant.free]
    sources += [f"decline_{curve}" for curve in curves]
    logs = {name: np.empty(shape) for name in (*measures, *sources)}

    def fill(session: int) -> None:
        found = _of_session(*_averages(problem, posterior, session, span), typical)
        for name, values in logs.items():
            values[..., session] = found[name].reshape(shape[:2])

    parallel_map(fill, sessions)
    return {name: logs[name] for name in measures}, {name: logs[name] for name in sources}


def _averages(problem: Problem, posterior: Posterior, session: int, span: tuple[float, float]) -> tuple[Floats, Floats]:
    """Delta, and a row for each of the kernel's averages."""
    thetas = session_draws(problem, posterior, session).reshape(-1, COUNT)
    return thetas[:, DELTA], averages(thetas, *map(float, span)).T


def _starts(delta: Floats, found: Floats) -> Floats:
    """Rows of delta, L, w and b at the start."""
    return np.vstack([delta, found[STARTS:]])


def _of_session(delta: Floats, found: Floats, typical: Floats) -> dict[str, Floats]:
    log_rates = np.log(found[:SUBSETS])
    mean_length, mean_w, mean_b = found[MEANS:STARTS]
    length, w, b = found[STARTS:]
    logs = {
        "mean_rate": log_rates[-1],
        "persistence": log_rates[-1] - log_rates[0],
        "persistence_L": np.log1p(mean_length) - np.log1p(length),
        "persistence_w": np.log((mean_w + 1e-300) / (w + 1e-300)),
        "persistence_b": np.log(mean_b / b),
    }

    own = _starts(delta, found)
    baselines = []
    for subset in range(2 ** len(own)):
        values = [own[i] if subset >> i & 1 else np.full_like(delta, typical[i]) for i in range(len(own))]
        baselines.append(np.log(overall_rate(*values)))
    logs |= zip(BASELINE_SOURCES, shapley(np.array(baselines)), strict=True)
    logs |= zip(DECLINE_SOURCES, shapley(log_rates), strict=True)
    return logs


def shapley(worth: Floats) -> Floats:
    """Each player's mean gain over all orders of joining, from a row of `worth` for each subset, counted in bits."""
    players = len(worth).bit_length() - 1
    weights = np.zeros((players, len(worth)))
    for player, others in np.ndindex(weights.shape):
        if not others >> player & 1:
            weight = 1 / (players * comb(players - 1, others.bit_count()))
            weights[player, others | 1 << player] += weight
            weights[player, others] -= weight
    return weights @ worth


def successions(data: Data) -> list[tuple[Session, Session]]:
    """Each session with responses that follows another of the same subject, where the data give their order."""
    order = next((name for name in ("ordinal", "day") if all(_is_count(s, name) for s in data.sessions)), None)
    if order is None:
        return []
    runs: dict[tuple[str, str], list[Session]] = {}
    for session in sorted(data.sessions, key=lambda session: int(session.columns[order])):
        runs.setdefault((session.subject, session.columns.get("response", "")), []).append(session)
    return [
        (before, after)
        for run in runs.values()
        for before, after in pairwise(run)
        if len(before.times) and len(after.times) and before.columns[order] != after.columns[order]
    ]


def _is_count(session: Session, column: str) -> bool:
    return session.columns.get(column, "").isdecimal()


def log_recovery(problem: Problem, posterior: Posterior, before: Session, after: Session) -> Floats:
    """b at the start of one session over b at the end of the one before, with the shape (chain, draw).

    A rate that no session could tell from zero counts as the least that it could, or the prior would set the ratio.
    """
    least = np.exp(PARAMETERS["b0"].log_negligible(problem.everyone.longest))
    rates = []
    for session, time in ((before, before.length), (after, after.start)):
        thetas = session_draws(problem, posterior, problem.everyone.responding.index(session))
        rates.append(np.maximum(trajectories(thetas, np.array([time]))[-1, ..., 0], least))
    return np.log(rates[1] / rates[0])


def log_own_measure(problem: Problem, posterior: Posterior, name: str, measure: OwnMeasure) -> Floats:
    """A user's function of the parameters, with the shape (chain, draw, responding session)."""
    if not callable(measure):
        raise InputError(f"The measure '{name}' must be a function, such as lambda p: 1 + p['L0'].")
    logs = np.empty(posterior["log_b0"].shape)
    for session in range(logs.shape[-1]):
        thetas = np.moveaxis(session_draws(problem, posterior, session), -1, 0)
        values = np.asarray(measure(dict(zip(NAMES, thetas, strict=True))), dtype=float)
        if values.shape != logs.shape[:2] or not np.all(np.isfinite(values) & (values > 0)):
            raise InputError(
                f"The measure '{name}' must give a number above 0 for each draw, since groups are compared by ratios. "
                "Its argument maps each parameter to an array of draws, which is 0 if the variant lacks it."
            )
        logs[..., session] = np.log(values)
    return logs
