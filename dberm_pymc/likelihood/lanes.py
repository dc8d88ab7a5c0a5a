"""A numba type for `WIDTH` float64 values that move through arithmetic together, with exp and log.

numba calls the scalar `exp`, and LLVM's loop vectoriser leaves a scalar remainder that dominates short
sessions. With explicit vectors the kernel is ordinary arithmetic, may branch for a whole block, and is
lowered to whatever vector instructions the processor has.
"""

import operator
from collections.abc import Callable
from math import log as scalar_log
from math import sqrt
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from dberm_pymc.likelihood.compiling import inlined

type Lanes = Any

WIDTH = 16
LN2 = scalar_log(2)

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)
_MANTISSA_BITS = 52


class _Vector(types.Type):
    pass


_lanes, _mask = _Vector("dberm_lanes"), _Vector("dberm_mask")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _lanes else _FLAGS)


def _widen(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _define(symbol: Callable[..., Any], result: _Vector, emit: Callable[..., Any]) -> None:
    """Give a binary operator a meaning for two vectors, or for a vector and a number."""

    @type_callable(symbol)
    def resolve(context: Any) -> Callable[..., Any]:
        return lambda left, right: result if isinstance(left, _Vector) or isinstance(right, _Vector) else None

    @lower_builtin(symbol, _Vector, _Vector)
    @lower_builtin(symbol, _Vector, types.Number)
    @lower_builtin(symbol, types.Number, _Vector)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *(_widen(context, builder, *pair) for pair in zip(signature.args, args, strict=True)))


_define(operator.add, _lanes, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, _lanes, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, _lanes, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, _lanes, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.lt, _mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.gt, _mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.or_, _mask, lambda builder, a, b: builder.or_(a, b))
_define(operator.and_, _mask, lambda builder, a, b: builder.and_(a, b))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The `WIDTH` values of a contiguous array from flat position `index` on, which must all exist."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=8, typ=_FLOATS)

    return (_lanes(array, types.intp), emit) if array.layout == "C" and array.dtype == types.float64 else None


@intrinsic
def store(typing: Any, array: Any, index: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=8)

    return (types.void(array, types.intp, _lanes), emit) if array.layout == "C" else None


@intrinsic
def store_rows(typing: Any, array: Any, index: Any, stride: Any, keep: Any, rows: Any) -> Any:
    """Store a tuple of vectors `stride` apart, with 0 in the lanes where `keep` is false."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for row, values in enumerate(cgutils.unpack_tuple(builder, args[4])):
            position = builder.add(args[1], builder.mul(args[2], args[2].type(row)))
            kept = builder.select(args[3], values, _FLOATS(None))
            builder.store(kept, _address(context, builder, array, args[0], position), align=8)

    return (types.void(array, types.intp, types.intp, _mask, rows), emit) if array.layout == "C" else None


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One number in every lane."""
    return _lanes(value), lambda context, builder, signature, args: _widen(context, builder, value, args[0])


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`numpy.where`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], _widen(context, builder, yes, args[1]), _widen(context, builder, no, args[2]))

    return _lanes(_mask, yes, no), emit


@intrinsic
def some(typing: Any, condition: Any) -> Any:
    """Whether the condition holds in any lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))

    return types.boolean(_mask), emit


@intrinsic
def sum_of(typing: Any, values: Any) -> Any:
    """The sum over the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), _FLOATS])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f64")
        return builder.call(reduce, [ir.DoubleType()(0), args[0]], fastmath=["reassoc"])

    return types.float64(_lanes), emit


def _bits(number: float) -> Any:
    return _BITS([int(np.float64(number).view(np.int64))] * WIDTH)


@intrinsic
def _scale(typing: Any, values: Any, rounded: Any) -> Any:
    """Multiply by 2^n, where n is the integer in the low bits of `rounded`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        power = builder.shl(builder.bitcast(args[1], _BITS), _BITS([_MANTISSA_BITS] * WIDTH))
        return builder.bitcast(builder.add(builder.bitcast(args[0], _BITS), power), _FLOATS)

    return _lanes(_lanes, _lanes), emit


@intrinsic
def split(typing: Any, values: Any) -> Any:
    """m in [1, 2) and e such that each positive value is m 2^e."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _BITS)
        mantissa = builder.or_(builder.and_(bits, _BITS([2**_MANTISSA_BITS - 1] * WIDTH)), _bits(1.0))
        biased = builder.or_(builder.lshr(bits, _BITS([_MANTISSA_BITS] * WIDTH)), _bits(2.0**_MANTISSA_BITS))
        power = builder.fsub(builder.bitcast(biased, _FLOATS), _FLOATS([2.0**_MANTISSA_BITS + 1023] * WIDTH))
        return context.make_tuple(builder, signature.return_type, [builder.bitcast(mantissa, _FLOATS), power])

    return types.UniTuple(_lanes, 2)(_lanes), emit


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule for a tuple of coefficients, the constant first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *lower, total = (_widen(context, builder, types.float64, c) for c in cgutils.unpack_tuple(builder, args[1]))
        for coefficient in reversed(lower):
            total = builder.fadd(builder.fmul(total, args[0], flags=["contract"]), coefficient, flags=["contract"])
        return total

    return _lanes(_lanes, coefficients), emit


@inlined
def maximum(a: Lanes, b: Lanes) -> Lanes:
    """`numpy.maximum`."""
    return where(a > b, a, b)


@inlined
def minimum(a: Lanes, b: Lanes) -> Lanes:
    """`numpy.minimum`."""
    return where(a < b, a, b)


@inlined
def absolute(x: Lanes) -> Lanes:
    """`numpy.abs`."""
    return maximum(x, 0.0 - x)


def _exp_coefficients() -> tuple[float, ...]:
    fitted = np.polynomial.Chebyshev.interpolate(np.exp, 9, domain=[-LN2 / 2, LN2 / 2])
    return (1.0, *map(float, fitted.convert(kind=np.polynomial.Polynomial).coef[1:]))


_EXP = _exp_coefficients()
_ATANH = tuple(2 / (2 * n + 1) for n in range(10))
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS
_ROOT2 = sqrt(2)


@inlined
def exp(x: Lanes) -> Lanes:
    """exp(x) for x < 700, to 1e-13. It stops falling at exp(-300), so that no product turns subnormal and slow."""
    x = maximum(x, -300.0)
    rounded = x * (1 / LN2) + _ROUNDER
    return _scale(polynomial(x - (rounded - _ROUNDER) * LN2, _EXP), rounded)


@inlined
def log(x: Lanes) -> Lanes:
    """log(x) for positive x, to 1e-15."""
    mantissa, power = split(x)
    high = mantissa > _ROOT2
    mantissa = where(high, mantissa * 0.5, mantissa)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return where(high, power + 1.0, power) * LN2 + ratio * polynomial(ratio * ratio, _ATANH)


@inlined
def log1p(x: Lanes) -> Lanes:
    """log(1 + x), accurate for small x: what 1 + x rounds away is added back."""
    lost = x - ((1.0 + x) - 1.0)
    return log(1.0 + x) + where(x < 1.0, lost * (1.0 - x), 0.0)


@inlined
def only(values: Lanes) -> float:
    """The value that all the lanes share."""
    return sum_of(values) / WIDTH
