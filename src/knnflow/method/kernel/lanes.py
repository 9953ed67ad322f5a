"""A fixed-width vector of floats for Numba, held in SIMD registers.

A loop over an array stores its running sums after every step. `Lanes` keeps them in registers,
on whatever vector unit the processor has. Lanes take `+`, `-` and `*` with lanes or a
number on the right. `<` and `<=` give an integer with one bit per lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Emitter = Callable[..., Any]
_typed_intrinsic: Callable[[Emitter], Emitter] = intrinsic
_literal_intrinsic: Callable[[Emitter], Emitter] = intrinsic(prefer_literal=True)


class Lanes(types.Type):  # type: ignore[misc]
    """The Numba type of `width` numbers of one `dtype`."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


def _model(manager: Any, lanes: Lanes) -> Any:
    element = manager.lookup(lanes.dtype).get_value_type()
    return models.PrimitiveModel(manager, lanes, ir.VectorType(element, lanes.width))


register_model(Lanes)(_model)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, lanes: Lanes) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), context.get_value_type(lanes).as_pointer())


def _spread(context: Any, builder: Any, value: Any, value_type: Any, lanes: Lanes) -> Any:
    if isinstance(value_type, Lanes):
        return value
    empty = context.get_value_type(lanes)(None)
    number = context.cast(builder, value, value_type, lanes.dtype)
    first = builder.insert_element(empty, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, lanes.width)(None))


def _call(builder: Any, name: str, lanes: Lanes, *arguments: Any) -> Any:
    signature = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    full_name = f"llvm.{name}.v{lanes.width}f{lanes.dtype.bitwidth}"
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, arguments)


@_literal_intrinsic
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    """Read `width` numbers from flat position `at` of a C-ordered array."""
    lanes = Lanes(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], lanes), align=1)

    return lanes(array, types.intp, width), emit


@_typed_intrinsic
def store(_: Any, array: Any, at: Any, lanes: Lanes) -> Any:
    """Write lanes to flat position `at` of a C-ordered array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], lanes)
        builder.store(values[2], address, align=1)

    return types.none(array, types.intp, lanes), emit


@_literal_intrinsic
def filled(_: Any, number: Any, width: Any) -> Any:
    """Repeat one number in `width` lanes."""
    lanes = Lanes(number, width.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], number, lanes)

    return lanes(number, width), emit


@_typed_intrinsic
def total(_: Any, lanes: Lanes) -> Any:
    """Add up the lanes pairwise, in the same order on every processor."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector, width = values[0], lanes.width
        while width := width // 2:
            positions = ir.VectorType(cgutils.int32_t, width)
            halves = [positions(list(range(start, start + width))) for start in (0, width)]
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, h) for h in halves))
        return builder.extract_element(vector, cgutils.int32_t(0))

    return lanes.dtype(lanes), emit


@_typed_intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """Count the lanes that a comparison marked."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@_typed_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Find the first lane that a comparison marked."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), emit


def _binary(emit_operation: Emitter, result: Any = None) -> Emitter:
    def operation(_: Any, lanes: Lanes, other: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            right = _spread(context, builder, values[1], other, lanes)
            return emit_operation(builder, lanes, values[0], right)

        return (result or lanes)(lanes, other), emit

    return _typed_intrinsic(operation)


def _comparison(relation: str) -> Emitter:
    def emit(builder: Any, lanes: Lanes, left: Any, right: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(relation, left, right), ir.IntType(lanes.width))
        return builder.zext(bits, ir.IntType(64))

    return _binary(emit, types.int64)


def _define(symbol: Any, operation: Emitter) -> None:
    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: operation(left, right)) if isinstance(left, Lanes) else None

    overload(symbol, strict=False, jit_options={"forceinline": True, "_nrt": False})(choose)


# lesser(a, b): the lane-wise minimum, which is b where a is NaN.
lesser = _binary(lambda ir_, _, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), a, b))
# plus_magnitude(a, b): a + |b|.
plus_magnitude = _binary(lambda ir_, lanes, a, b: ir_.fadd(a, _call(ir_, "fabs", lanes, b)))
# plus_square(a, b): a + b * b, fused where the processor can, so its last bit is not portable.
plus_square = _binary(lambda ir_, lanes, a, b: _call(ir_, "fmuladd", lanes, b, b, a))

_define(operator.add, _binary(lambda ir_, _, a, b: ir_.fadd(a, b)))
_define(operator.sub, _binary(lambda ir_, _, a, b: ir_.fsub(a, b)))
_define(operator.mul, _binary(lambda ir_, _, a, b: ir_.fmul(a, b)))
_define(operator.lt, _comparison("<"))
_define(operator.le, _comparison("<="))
