"""numba types for 128 bytes of floats that move through arithmetic together: 16 doubles or 32 singles.

numba calls the scalar `exp`, and LLVM's loop vectoriser leaves a scalar remainder that dominates short
sessions. With explicit vectors the kernel is ordinary arithmetic, may branch for a whole block, and is
lowered to whatever vector instructions the processor has.

A vector has the precision of the array that it was loaded from, and a number takes that of the vector that it meets.
So one kernel compiles to both.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from dberm_pymc.likelihood.compiling import inlined

type Lanes = Any

WIDTH, SINGLE_WIDTH = 16, 32


class _Vector(types.Type):
    """Numbers of one precision; or, as a mask, the outcomes of comparing them."""

    def __init__(self, dtype: Any, is_mask: bool = False) -> None:
        super().__init__(f"dberm_{'mask' if is_mask else 'lanes'}_{dtype}")
        self.dtype, self.is_mask = dtype, is_mask

    @property
    def is_single(self) -> bool:
        return self.dtype == types.float32

    @property
    def width(self) -> int:
        return SINGLE_WIDTH if self.is_single else WIDTH

    @property
    def floats(self) -> Any:
        return ir.VectorType(ir.FloatType() if self.is_single else ir.DoubleType(), self.width)

    @property
    def integers(self) -> Any:
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.width)

    @property
    def layout(self) -> np.finfo:
        return np.finfo(str(self.dtype))

    def repeated(self, integer: int) -> Any:
        return self.integers([integer] * self.width)

    def bits_of(self, number: float) -> Any:
        return self.repeated(np.array(number, self.layout.dtype).view(f"int{self.dtype.bitwidth}").item())


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        flags = ir.VectorType(ir.IntType(1), kind.width)
        super().__init__(manager, kind, flags if kind.is_mask else kind.floats)


def _widen(context: Any, builder: Any, kind: Any, value: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    scalar = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(vector.floats(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.width)(None))


def _define(symbol: Callable[..., Any], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Give a binary operator a meaning for two vectors of one precision, or for a vector and a number."""

    @type_callable(symbol)
    def resolve(context: Any) -> Callable[..., Any]:
        def result(left: Any, right: Any) -> _Vector | None:
            dtypes = {kind.dtype for kind in (left, right) if isinstance(kind, _Vector)}
            return _Vector(dtypes.pop(), gives_mask) if len(dtypes) == 1 else None

        return result

    @lower_builtin(symbol, _Vector, _Vector)
    @lower_builtin(symbol, _Vector, types.Number)
    @lower_builtin(symbol, types.Number, _Vector)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(signature.args, args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair, signature.return_type) for pair in pairs))


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), gives_mask=True)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), gives_mask=True)
_define(operator.or_, lambda builder, a, b: builder.or_(a, b), gives_mask=True)
_define(operator.and_, lambda builder, a, b: builder.and_(a, b), gives_mask=True)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _Vector(kind.dtype).floats.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """A vector's worth of a contiguous array's values from flat position `index` on, which must all exist."""
    vector = _Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4, typ=vector.floats)

    return (vector(array, types.intp), emit) if array.layout == "C" and isinstance(array.dtype, types.Float) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return (types.void(array, types.intp, _Vector(array.dtype)), emit) if array.layout == "C" else None


@intrinsic
def store_rows(typing: Any, array: Any, index: Any, stride: Any, keep: Any, rows: Any) -> Any:
    """Store a tuple of vectors `stride` apart, with 0 in the lanes where `keep` is false."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for row, values in enumerate(cgutils.unpack_tuple(builder, args[4])):
            position = builder.add(args[1], builder.mul(args[2], args[2].type(row)))
            kept = builder.select(args[3], values, keep.floats(None))
            builder.store(kept, _address(context, builder, array, args[0], position), align=4)

    return (types.void(array, types.intp, types.intp, keep, rows), emit) if array.layout == "C" else None


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One number in every lane, in double precision."""
    vector = _Vector(types.float64)
    return vector(value), lambda context, builder, signature, args: _widen(context, builder, value, args[0], vector)


@intrinsic
def full_like(typing: Any, model: Any, value: Any) -> Any:
    """One number in every lane, in the precision of another vector or of an array."""
    vector = _Vector(model.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _widen(context, builder, value, args[1], vector)

    return vector(model, value), emit


@intrinsic
def by_precision(typing: Any, model: Any, for_double: Any, for_single: Any) -> Any:
    """The one of two constants that suits the precision of a vector or an array."""
    place = 2 if _Vector(model.dtype).is_single else 1
    kinds = (model, types.unliteral(for_double), types.unliteral(for_single))
    return kinds[place](*kinds), lambda context, builder, signature, args: args[place]


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`numpy.where`."""
    vector = _Vector(condition.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if_true = _widen(context, builder, yes, args[1], vector)
        return builder.select(args[0], if_true, _widen(context, builder, no, args[2], vector))

    return vector(condition, yes, no), emit


@intrinsic
def some(typing: Any, condition: Any) -> Any:
    """Whether the condition holds in any lane."""
    packed = ir.IntType(condition.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], packed), packed(0))

    return types.boolean(condition), emit


@intrinsic
def sum_of(typing: Any, values: Any) -> Any:
    """The sum over the lanes."""
    scalar = values.floats.element

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{values.width}f{values.dtype.bitwidth}"
        reduce = cgutils.get_or_insert_function(builder.module, ir.FunctionType(scalar, [scalar, values.floats]), name)
        total = builder.call(reduce, [scalar(-0.0), args[0]], fastmath=["reassoc"])
        return context.cast(builder, total, values.dtype, types.float64)

    return types.float64(values), emit


@intrinsic
def times_power_of_two(typing: Any, values: Any, rounded: Any) -> Any:
    """Multiply by 2^n, where n is the integer in the low bits of `rounded`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        power = builder.shl(builder.bitcast(args[1], values.integers), values.repeated(values.layout.nmant))
        return builder.bitcast(builder.add(builder.bitcast(args[0], values.integers), power), values.floats)

    return values(values, values), emit


@intrinsic
def split(typing: Any, values: Any) -> Any:
    """m in [1, 2) and e such that each positive value is m 2^e."""
    digits, bias = values.layout.nmant, values.layout.maxexp - 1

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], values.integers)
        mantissa = builder.or_(builder.and_(bits, values.repeated(2**digits - 1)), values.bits_of(1.0))
        biased = builder.or_(builder.lshr(bits, values.repeated(digits)), values.bits_of(2.0**digits))
        offset = values.floats([2.0**digits + bias] * values.width)
        power = builder.fsub(builder.bitcast(biased, values.floats), offset)
        return context.make_tuple(builder, signature.return_type, [builder.bitcast(mantissa, values.floats), power])

    return types.UniTuple(values, 2)(values), emit


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule for a tuple of coefficients, the constant first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *lower, total = (_widen(context, builder, types.float64, c, x) for c in cgutils.unpack_tuple(builder, args[1]))
        for coefficient in reversed(lower):
            total = builder.fadd(builder.fmul(total, args[0], flags=["contract"]), coefficient, flags=["contract"])
        return total

    return x(x, coefficients), emit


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


@inlined
def only(values: Lanes) -> float:
    """The value that all the lanes share."""
    return sum_of(values) / by_precision(values, WIDTH, SINGLE_WIDTH)
