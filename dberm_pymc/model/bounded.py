"""The densities of Eq. A.8, with the starting points and coordinates that gradient samplers need.

Both belong to the distribution. An `initval` would not do: PyMC cannot copy a model that has one.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous, SymbolicRandomVariable
from pymc.logprob.transforms import Transform
from pytensor.tensor.random.basic import uniform

from dberm_pymc.model.drawing import symbolic_inputs


class BoundedRV(SymbolicRandomVariable):
    """A draw within bounds: normal, or uniform where sigma is infinite."""

    name = "bounded"
    extended_signature = "[rng],[size],(),(),(),(),(),()->[rng],()"
    _print_name = ("Bounded", "\\operatorname{Bounded}")

    @classmethod
    def rv_op(cls, *inputs: Any, size: Any = None, rng: Any = None) -> Any:
        """Draw, as a graph."""
        tensors, size, rng = symbolic_inputs(inputs, size, rng)
        next_rng, share = uniform(size=size, rng=rng, return_next_rng=True)
        mu, sigma, lower, upper, _, _ = tensors
        below, mass = _truncation(mu, sigma, lower, upper)
        normal = pt.clip(mu + sigma * pm.math.probit(below + mass * share), lower, upper)
        draws = pt.switch(pt.isinf(sigma), lower + (upper - lower) * share, normal)
        return cls(inputs=[rng, size, *tensors], outputs=[next_rng, draws])(rng, size, *tensors)


class Bounded(Continuous):
    """A normal density that is 0 outside its bounds and, as in the paper, is not renormalised.

    Parameters
    ----------
    mu, sigma
        With the default sigma, which is infinite, the density is flat.
    lower, upper
        The bounds.
    limit
        A further upper bound that the likelihood sets. Samplers keep beneath it, but draws from the prior need not.
    start
        Where samplers start.
    """

    rv_type = BoundedRV
    rv_op = BoundedRV.rv_op

    @classmethod
    def dist(
        cls,
        mu: Any = 0.0,
        sigma: Any = np.inf,
        *,
        lower: Any,
        upper: Any,
        limit: Any = np.inf,
        start: Any,
        **kwargs: Any,
    ) -> Any:
        """An unnamed variable."""
        inputs = (mu, sigma, lower, upper, limit, start)
        return super().dist([pt.as_tensor(value).astype("float64") for value in inputs], **kwargs)

    def support_point(rv: Any, size: Any, *inputs: Any) -> Any:
        """The start."""
        return pt.broadcast_to(inputs[-1], rv.shape)

    def logp(value: Any, mu: Any, sigma: Any, lower: Any, upper: Any, limit: Any, start: Any) -> Any:
        """The log-density, up to a constant."""
        density = -0.5 * ((value - mu) / sigma) ** 2 - pt.log(pt.switch(pt.isinf(sigma), 1.0, sigma))
        return pt.switch((lower <= value) & (value <= upper), density, -np.inf)


def _truncation(mu: Any, sigma: Any, lower: Any, upper: Any) -> tuple[Any, Any]:
    """The normal mass beneath the bounds, and within them."""
    below = pm.math.invprobit((lower - mu) / sigma)
    return below, pm.math.invprobit((upper - mu) / sigma) - below


def _range(inputs: tuple[Any, ...]) -> tuple[Any, Any, Any, Any]:
    """Of a `Bounded` variable's inputs: mu, sigma, and the range that a sampler may visit."""
    mu, sigma, lower, upper, limit, _ = inputs[-6:]
    return mu, sigma, lower, pt.minimum(upper, limit)


class SoftBounds(Transform):
    """The identity, bent only near the bounds.

    PyMC's logistic would spread bounds 30 log units apart over its whole range, and its jitter with them.
    """

    name, ndim_supp = "soft", 0

    def forward(self, value: Any, *inputs: Any) -> Any:
        _, _, lower, upper = _range(inputs)
        return value + pt.log1mexp(lower - value) - pt.log1mexp(value - upper)

    def backward(self, value: Any, *inputs: Any) -> Any:
        _, _, lower, upper = _range(inputs)
        return pt.clip(value + pt.softplus(lower - value) - pt.softplus(value - upper), lower, upper)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        _, _, lower, upper = _range(inputs)
        return pt.log1mexp(lower - upper) - pt.softplus(lower - value) - pt.softplus(value - upper)


class Quantile(Transform):
    """Non-centring within bounds: a value becomes the normal score of its quantile in its truncated group density.

    It spares NUTS the funnels of the parameters that single sessions say little about.
    """

    name, ndim_supp = "quantile", 0

    def forward(self, value: Any, *inputs: Any) -> Any:
        mu, sigma, lower, upper = _range(inputs)
        below, mass = _truncation(mu, sigma, lower, upper)
        return pm.math.probit(((pm.math.invprobit((value - mu) / sigma) - below) / mass).clip(1e-15, 1 - 1e-15))

    def backward(self, value: Any, *inputs: Any) -> Any:
        mu, sigma, lower, upper = _range(inputs)
        below, mass = _truncation(mu, sigma, lower, upper)
        return pt.clip(mu + sigma * pm.math.probit(below + mass * pm.math.invprobit(value)), lower, upper)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        mu, sigma, lower, upper = _range(inputs)
        _, mass = _truncation(mu, sigma, lower, upper)
        score = (self.backward(value, *inputs) - mu) / sigma
        return pt.log(sigma * mass) + (score**2 - value**2) / 2
