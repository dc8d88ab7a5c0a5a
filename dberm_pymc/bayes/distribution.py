"""DBERM as a PyMC distribution."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import Continuous, SymbolicRandomVariable
from pymc.distributions.shape_utils import implicit_size_from_params, rv_size_is_none
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor.random.basic import uniform
from pytensor.tensor.random.utils import normalize_size_param

from dberm_pymc.bayes.ops import Irts, LogDensity
from dberm_pymc.parameters import B0, COUNT, DELTA, NAMES, check_names

# The nine parameters, then start, censored and resolution.
_INPUTS = COUNT + 3


class DBERMRV(SymbolicRandomVariable):
    """An IRT that begins at a given time."""

    name = "dberm"
    extended_signature = f"[rng],[size],{','.join(['()'] * _INPUTS)}->[rng],()"
    _print_name = ("DBERM", "\\operatorname{DBERM}")

    @classmethod
    def rv_op(cls, *inputs: Any, size: Any = None, rng: Any = None) -> Any:
        """Draw, as a graph."""
        tensors = [pt.as_tensor(value) for value in inputs]
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        if rv_size_is_none(size):
            size = implicit_size_from_params(*tensors, ndims_params=cls.ndims_params)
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
    delta, L0, w0, b0, gamma, alpha, beta, c, omega
        In seconds and per second, by keyword. One left out is 0. They broadcast with `start` and `censored`.
    start
        When each interval begins.
    censored
        Whether the session ended the interval. Random draws are whole IRTs either way.
    resolution
        The clock's tick: one number.

    Examples
    --------
    >>> with pm.Model():
    ...     b0 = pm.LogNormal("b0", -3, 1)
    ...     DBERM("irt", start=start, censored=censored, delta=0.1, L0=2, w0=3, b0=b0, observed=duration)
    """

    rv_type = DBERMRV
    rv_op = DBERMRV.rv_op

    @classmethod
    def dist(cls, *, start: Any = 0.0, censored: Any = False, resolution: Any = 0.0, **kwargs: Any) -> Any:
        """An unnamed variable."""
        check_names({key: None for key in kwargs if key not in ("shape", "size", "rng", "return_next_rng")})
        censored = np.asarray(censored) if isinstance(censored, list | tuple) else censored
        values = [*(kwargs.pop(name, 0.0) for name in NAMES), start, censored * 1.0, resolution]
        return super().dist([pt.as_tensor(value).astype("float64") for value in values], **kwargs)

    def support_point(rv: Any, size: Any, *inputs: Any) -> Any:
        """The mean pause at baseline."""
        return pt.broadcast_to(inputs[DELTA] + 1 / inputs[B0], rv.shape)

    def logp(value: Any, *inputs: Any) -> Any:
        """The log-density."""
        *parameters, start, censored, resolution = inputs
        columns = pt.broadcast_arrays(*parameters, start, value, censored)
        flat, _ = LogDensity()(pt.stack([column.ravel() for column in columns]), resolution.ravel()[0])
        result = flat.reshape(columns[0].shape, ndim=columns[0].ndim)
        return check_parameters(
            result, *(p >= 0 for p in parameters), parameters[B0] > 0, msg="parameters >= 0, b0 > 0"
        )
