"""The kernel for NumPy arrays."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from dberm_pymc.arguments import as_number
from dberm_pymc.errors import InputError
from dberm_pymc.likelihood import kernel
from dberm_pymc.likelihood.intervals import as_table
from dberm_pymc.parameters import Floats, as_vector


def outputs(
    theta: Floats, start: ArrayLike, duration: ArrayLike, censored: ArrayLike, resolution: float, gradient: bool = False
) -> Floats:
    """The kernel's rows for intervals that share the vector `theta`. The gradient's are filled only if asked for."""
    table = as_table(start, duration, censored)
    return kernel.evaluate(np.array(theta), table, float(resolution), gradient)[:, : np.size(start)]


def log_survival(theta: Floats, start: Floats, duration: Floats) -> Floats:
    """Eq. A.2: the log of the probability that each interval lasts at least so long."""
    return outputs(theta, start, duration, True, 0.0)[kernel.VALUE]


def log_density(
    start: ArrayLike,
    duration: ArrayLike,
    params: Mapping[str, float],
    censored: ArrayLike = False,
    resolution: float = 0.0,
) -> Floats:
    """The log-density of each interval: Eq. 2, or Eq. A.2 where censored, with L, w and b from Eq. 4.

    Parameters
    ----------
    start, duration
        When each interval begins and how long it lasts, in seconds.
    params
        Values of the parameters by name, in seconds and per second. A name left out is 0.
    censored
        Whether the session, rather than a response, ended the interval.
    resolution
        The clock's tick in seconds. Above 0, the result is the probability of the recorded IRT divided by the tick.

    Examples
    --------
    >>> dberm.log_density([0.0, 0.4], [0.4, 12.0], {"delta": 0.1, "L0": 2, "w0": 3, "b0": 0.1})
    """
    resolution = as_number(resolution, "resolution", least=0)
    try:
        start, duration, censored = np.broadcast_arrays(np.asarray(start, float), np.asarray(duration, float), censored)
    except (ValueError, TypeError) as error:
        raise InputError(f"start, duration and censored must be numbers of matching shapes: {error}") from None
    if not (np.isfinite(start).all() and np.isfinite(duration).all()):
        raise InputError("start and duration must be finite.")
    rows = outputs(as_vector(params), start.ravel(), duration.ravel(), censored.ravel(), resolution)
    return rows[kernel.VALUE].reshape(start.shape).copy()


def trajectories(thetas: Floats, times: Floats) -> Floats:
    """L, w and b of Eq. 4 for parameter vectors along the last axis, with the shape (3, ..., times)."""
    rows = np.array(thetas, order="C", ndmin=2).reshape(-1, thetas.shape[-1])
    values = kernel.trajectories(rows, as_table(times, 0.0, False))[..., : len(times)]
    return values.swapaxes(0, 1).reshape(3, *thetas.shape[:-1], len(times))
