"""What the graphs that draw from our distributions share."""

from collections.abc import Sequence
from typing import Any

import pytensor.tensor as pt
from pymc.distributions.shape_utils import implicit_size_from_params, rv_size_is_none
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor.random.utils import normalize_size_param


def symbolic_inputs(inputs: Sequence[Any], size: Any, rng: Any) -> tuple[list[Any], Any, Any]:
    """Scalar parameters as tensors, the size that is given or that they imply, and the generator."""
    tensors = [pt.as_tensor(value) for value in inputs]
    size = normalize_size_param(size)
    if rv_size_is_none(size):
        size = implicit_size_from_params(*tensors, ndims_params=[0] * len(tensors))
    return tensors, size, normalize_rng_param(rng)
