"""DBERM as a PyMC distribution."""

from numbers import Real
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import Continuous, SymbolicRandomVariable
from pytensor.tensor.random.basic import uniform

from dberm_pymc.errors import InputError
from dberm_pymc.model.drawing import symbolic_inputs
from dberm_pymc.model.ops import Irts, LogDensity
from dberm_pymc.parameters import B0, COUNT, DELTA, L0, NAMES, OFF, STRAY, TAIL, W0, as_vector, check_names

# The parameters, then start, censored and resolution.
_INPUTS = COUNT + 3
_LONGEST = 1e30
KEYWORDS = {name: "shape_" if name == "shape" else name for name in NAMES}


class DBERMRV(SymbolicRandomVariable):
    """An IRT that begins at a given time."""

    name = "dberm"
    extended_signature = f"[rng],[size],{','.join(['()'] * _INPUTS)}->[rng],()"
    _print_name = ("DBERM", "\\operatorname{DBERM}")

    @classmethod
    def rv_op(cls, *inputs: Any, size: Any = None, rng: Any = None) -> Any:
        """Draw, as a graph."""
        tensors, size, rng = symbolic_inputs(inputs, size, rng)
        next_rng, uniforms = uniform(size=(3, *size), rng=rng, return_next_rng=True)
        *given, _, resolution = tensors
        choice, quantile, phase = uniforms[0], uniforms[1], uniforms[2]
        rows = pt.stack([pt.broadcast_to(value, phase.shape).ravel() for value in (*given, choice, quantile)], axis=1)
        irts = Irts()(rows).reshape(phase.shape, ndim=phase.ndim)
        draws = pt.switch(resolution > 0, pt.floor(irts / resolution + phase) * resolution, irts)
        return cls(inputs=[rng, size, *tensors], outputs=[next_rng, draws])(rng, size, *tensors)


class DBERM(Continuous):
    """The length of an interval in seconds: Eq. 2, or Eq. A.2 where censored, with L, w and b from Eq. 4.

    Parameters
    ----------
    delta, L0, w0, b0, gamma, alpha, beta, c, omega, tail, shape_, stray
        In seconds and per second, by keyword. One left out is 0. They broadcast with `start` and `censored`.
        PyMC keeps the word ``shape`` for a variable's size, so the rhythm within bouts is ``shape_`` here.
    start
        When each interval begins.
    censored
        Whether the session ended the interval. Random draws are whole IRTs either way.
    resolution
        The clock's tick: one number.

    Notes
    -----
    The cumulative distribution, which ``pm.Censored`` and ``pm.Truncated`` use, is Eq. A.2: that of the IRT before
    the clock rounds it. There is a gradient, but there are no second derivatives and no JAX version.

    Examples
    --------
    >>> start, duration, censored = [0.0, 0.4], [0.4, 12.0], [False, True]
    >>> with pm.Model():
    ...     b0 = pm.LogNormal("b0", -3, 1)
    ...     dberm.DBERM("irt", start=start, censored=censored, delta=0.1, L0=2, w0=3, b0=b0, observed=duration)
    """

    rv_type = DBERMRV
    rv_op = DBERMRV.rv_op

    @classmethod
    def dist(cls, *, start: Any = 0.0, censored: Any = False, resolution: Any = 0.0, **kwargs: Any) -> Any:
        """An unnamed variable."""
        given = {name: kwargs.pop(keyword) for name, keyword in KEYWORDS.items() if keyword in kwargs}
        check_names({key: None for key in kwargs if key not in ("shape", "size", "rng", "return_next_rng")})
        # Plain numbers can be checked now. Anything else stands in as a value that is always possible.
        as_vector({name: float(value) if isinstance(value, Real) else 0.5 for name, value in given.items()})
        if pt.as_tensor(resolution).ndim > 0:
            raise InputError("resolution is one number. For two clocks, make a DBERM variable for each.")
        if isinstance(kwargs.get("shape"), float):
            raise InputError("shape is PyMC's word for a variable's size. Give the rhythm within bouts as shape_.")
        censored = np.asarray(censored) if isinstance(censored, list | tuple) else censored
        values = [*(given.get(name, OFF) for name in NAMES), start, censored * 1.0, resolution]
        return super().dist([pt.as_tensor(value).astype("float64") for value in values], **kwargs)

    def support_point(rv: Any, size: Any, *inputs: Any) -> Any:
        """The mean pause at baseline."""
        return pt.broadcast_to(inputs[DELTA] + 1 / inputs[B0], rv.shape)

    def logp(value: Any, *inputs: Any) -> Any:
        """The log-density."""
        *parameters, start, censored, resolution = inputs
        return _log_density(value, parameters, start, censored, resolution)

    def logccdf(value: Any, *inputs: Any) -> Any:
        """The log of the probability of a longer IRT."""
        return _log_survival(value, inputs)

    def logcdf(value: Any, *inputs: Any) -> Any:
        """The log of the probability of an IRT no longer than this."""
        return pt.log1mexp(_log_survival(value, inputs))


def _log_survival(value: Any, inputs: tuple[Any, ...]) -> Any:
    *parameters, start, _, resolution = inputs
    finite = pt.clip(value, 0.0, _LONGEST)
    log_survival = _log_density(finite, parameters, start, pt.ones(()), resolution)
    return pt.switch(value > _LONGEST, -np.inf, pt.minimum(log_survival, 0.0))


def _log_density(value: Any, parameters: list[Any], start: Any, censored: Any, resolution: Any) -> Any:
    columns = pt.broadcast_arrays(*parameters, start, value, censored)
    flat, _ = LogDensity()(pt.stack([column.ravel() for column in columns]), resolution.ravel()[0])
    return check_parameters(
        flat.reshape(columns[0].shape, ndim=columns[0].ndim),
        *(parameter >= 0 for parameter in parameters),
        parameters[B0] > 0,
        (parameters[W0] > 0) | (parameters[L0] <= 0),
        (parameters[TAIL] < 1) & (parameters[STRAY] < 1),
        msg="parameters >= 0, b0 > 0, w0 > 0 unless L0 = 0, tail < 1, stray < 1",
    )
