"""L, w, b and the overall rate over the session, for the animals of each group."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dberm_pymc.errors import InputError
from dberm_pymc.fitted import Fitted
from dberm_pymc.likelihood.averages import overall_rate
from dberm_pymc.likelihood.density import trajectories
from dberm_pymc.parameters import DELTA, Floats
from dberm_pymc.results.session_measures import stated_span
from dberm_pymc.results.verdicts import Standard

CURVES = {"L": "responses", "w": "1/s", "b": "1/s", "rate": "1/s"}
_DRAWS, _POINTS, _MOST_POINTS = 400, 61, 10_000


def curves(fit: Fitted, times: ArrayLike | None, standard: Standard, seed: int) -> pd.DataFrame:
    """At each time, the median over a group's sessions of their own curves.

    The curve of the median parameters would not do: those of an animal that does not exist, it can make half the
    responses that the real ones made. Each draw takes the subjects with replacement, so that the interval allows for
    which animals happened to be studied.
    """
    times = _checked(times, *stated_span(fit.data))
    rng = np.random.default_rng(seed)
    shown = list(CURVES) if "L0" in fit.variant.free else ["b", "rate"]
    tables = []
    for label, sessions in fit.members.items():
        values = np.array([_of_session(fit, session, times) for session in sessions])
        subject = pd.factorize(np.array([fit.data.responding[session].subject for session in sessions]))[0]
        quantiles = np.quantile(_resampled_medians(values, subject, rng), standard.quantiles, axis=0)
        for name in shown:
            lower, median, upper = quantiles[:, list(CURVES).index(name)]
            columns = {"time_s": times, "median": median, "lower": lower, "upper": upper, "unit": CURVES[name]}
            tables.append(pd.DataFrame({"group": label, "curve": name, **columns}))
    return pd.concat(tables, ignore_index=True)


def _checked(times: ArrayLike | None, first: float, last: float) -> Floats:
    if times is None:
        return first + (last - first) * np.linspace(0, 1, _POINTS) ** 2
    given = pd.to_numeric(pd.Series(np.ravel(times)), errors="coerce").to_numpy(float)
    if not (0 < len(given) <= _MOST_POINTS and np.all(np.isfinite(given) & (given >= 0))):
        raise InputError(f"Give from 1 to {_MOST_POINTS:,} times, in seconds from the session's start.")
    return given


def _of_session(fit: Fitted, session: int, times: Floats) -> Floats:
    """Of the shape (draw, curve, time)."""
    thetas = fit.parameter_draws(_DRAWS, session)
    length, w, b = trajectories(thetas, times)
    return np.stack([length, w, b, overall_rate(thetas[:, DELTA, None], length, w, b)], axis=1)


def _resampled_medians(values: Floats, subject: np.ndarray, rng: np.random.Generator) -> Floats:
    subjects = subject.max() + 1
    counts = rng.multinomial(subjects, np.full(subjects, 1 / subjects), size=values.shape[1])[:, subject]
    return np.array([np.median(values[:, draw].repeat(times, axis=0), axis=0) for draw, times in enumerate(counts)])
