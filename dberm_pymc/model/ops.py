"""The kernel and the simulator as PyTensor Ops."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_undefined
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from dberm_pymc.likelihood.compiling import source_digest
from dberm_pymc.likelihood.kernel import VALUE, evaluate_columns
from dberm_pymc.parameters import COUNT, DELTA, C
from dberm_pymc.simulation import irts_from_uniforms

# PyTensor's cache does not look at the code that an Op calls, so that code's hash stands in as a version.
_VERSION = int(source_digest(Path(__file__)), 16)


class _NumbaOnly(Op):
    """An Op that other back ends cannot convert. They refuse it by its name, which therefore says what to do."""

    __props__ = ()

    def __str__(self) -> str:
        return f"DBERM's {type(self).__name__} (it runs on the default back end and in nutpie, but not in JAX)"


class LogDensity(_NumbaOnly):
    """From rows of the parameters, start, duration and censoring: each column's log-density and gradient."""

    def make_node(self, columns: Any, resolution: Any) -> Apply:
        inputs = [pt.as_tensor(columns).astype("float64"), pt.as_tensor(resolution).astype("float64")]
        return Apply(self, inputs, [pt.dvector(), pt.dmatrix()])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        rows = evaluate_columns(np.array(inputs[0], order="C"), float(inputs[1]), True)
        outputs[0][0], outputs[1][0] = rows[VALUE].copy(), rows[:COUNT].copy()

    def pullback(self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        if not isinstance(cotangents[1].type, DisconnectedType):
            raise NotImplementedError(
                "DBERM has a gradient but no second derivatives. For a Hessian, take differences of the gradient."
            )
        by = outputs[1] * cotangents[0]
        # The density depends on the start only through start - c, and on the duration through duration - delta.
        by_start, by_duration, by_censoring = -by[C], -by[DELTA], pt.zeros_like(by[C])
        by_columns = pt.concatenate([by, pt.stack([by_start, by_duration, by_censoring])])
        return [by_columns, grad_undefined(self, 1, inputs[1])]


class Irts(_NumbaOnly):
    """From columns of the parameters, a start and two uniform numbers: each row's IRT."""

    def make_node(self, rows: Any) -> Apply:
        return Apply(self, [pt.as_tensor(rows).astype("float64")], [pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = irts_from_uniforms(np.array(inputs[0], order="C"))


@register_funcify_default_op_cache_key(LogDensity)
def _compile_log_density(op: Op, **_: Any) -> tuple[Any, int]:
    @numba_njit
    def log_density(columns: Any, resolution: Any) -> Any:
        rows = evaluate_columns(np.ascontiguousarray(columns), resolution.item(), np.bool_(True))
        return rows[VALUE].copy(), rows[:COUNT].copy()

    return log_density, _VERSION


@register_funcify_default_op_cache_key(Irts)
def _compile_irts(op: Op, **_: Any) -> tuple[Any, int]:
    @numba_njit
    def irts(rows: Any) -> Any:
        return irts_from_uniforms(np.ascontiguousarray(rows))

    return irts, _VERSION
