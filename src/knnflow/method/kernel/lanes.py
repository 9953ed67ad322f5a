"""A fixed-width vector of numbers for Numba, held in SIMD registers.

A loop over an array stores its running sums after every step. `Lanes` keeps them in registers,
on whatever vector unit the processor has. Each function here writes a few LLVM instructions.
Loads and stores are checked against their array's size under NUMBA_BOUNDSCHECK=1, as indexing is.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from knnflow.method.kernel.compiler import REGISTER_LANES, inlined

LAST_PLACE = 127  # the largest int8

Emitter = Callable[..., Any]
_intrinsic: Callable[[Emitter], Emitter] = intrinsic(prefer_literal=True)


class Lanes(types.Type):  # type: ignore[misc]
    """The Numba type of `width` numbers of one `dtype`."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


def _model(manager: Any, lanes: Lanes) -> Any:
    element = manager.lookup(lanes.dtype).get_value_type()
    return models.PrimitiveModel(manager, lanes, ir.VectorType(element, lanes.width))


register_model(Lanes)(_model)


def _code(write: Emitter) -> Emitter:
    return lambda context, builder, signature, operands: write(builder, *operands)


def _address(context: Any, builder: Any, array_type: Any, operands: Any, lanes: Lanes) -> Any:
    array, at, _ = operands
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for position in (at, builder.add(at, at.type(lanes.width - 1))):
            cgutils.do_boundscheck(context, builder, position, fields.nitems)
    first = builder.gep(fields.data, [at])
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _pick(builder: Any, left: Any, right: Any, positions: list[int]) -> Any:
    return builder.shuffle_vector(
        left, right, ir.VectorType(cgutils.int32_t, len(positions))(positions)
    )


def _repeat(builder: Any, number: Any, width: int) -> Any:
    first = builder.insert_element(
        ir.VectorType(number.type, width)(None), number, cgutils.int32_t(0)
    )
    return _pick(builder, first, first, [0] * width)


def _halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    return [_pick(builder, vector, vector, list(range(at, at + half))) for at in (0, half)]


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), vectors
    )


def _lesser(builder: Any, left: Any, right: Any) -> Any:
    # As integers, these floats keep their order, NaN comes last, and more ports can compare them.
    bits = ir.VectorType(cgutils.int32_t, left.type.count)
    least = _call(builder, "umin", builder.bitcast(left, bits), builder.bitcast(right, bits))
    return builder.bitcast(least, left.type)


def _folded(builder: Any, vector: Any, width: int) -> Any:
    while vector.type.count > width:
        vector = _lesser(builder, *_halves(builder, vector))
    return vector


@_intrinsic
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    """Read `width` numbers from flat position `at` of a C-ordered array."""
    lanes = Lanes(array.dtype, width.literal_value)

    def write(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        return builder.load(_address(context, builder, array, operands, lanes), align=1)

    return lanes(array, types.intp, width), write


@_intrinsic
def store(_: Any, array: Any, at: Any, lanes: Lanes) -> Any:
    """Write lanes to flat position `at` of a C-ordered array."""

    def write(context: Any, builder: Any, _: Any, operands: Any) -> None:
        address = _address(context, builder, array, operands, lanes)
        builder.store(operands[2], address, align=1)

    return types.none(array, types.intp, lanes), write


@_intrinsic
def filled(_: Any, number: Any, width: Any) -> Any:
    """Repeat one number in `width` lanes."""
    lanes = Lanes(number, width.literal_value)
    return lanes(number, width), _code(lambda b, value, _: _repeat(b, value, lanes.width))


@_intrinsic
def plus(_: Any, left: Lanes, right: Lanes) -> Any:
    """Add lane by lane."""
    name = "fadd" if isinstance(left.dtype, types.Float) else "add"
    return left(left, right), _code(lambda builder, *vectors: getattr(builder, name)(*vectors))


@_intrinsic
def as_bytes(_: Any, lanes: Lanes) -> Any:
    """Cap counts and narrow them to int8, of which a register holds four times as many."""

    def write(builder: Any, counts: Any) -> Any:
        capped = _call(builder, "umin", counts, counts.type([LAST_PLACE] * lanes.width))
        return builder.trunc(capped, ir.VectorType(cgutils.int8_t, lanes.width))

    return Lanes(types.int8, lanes.width)(lanes), _code(write)


@_intrinsic
def lesser(_: Any, left: Lanes, right: Lanes) -> Any:
    """Take the lane-wise minimum of float32 that is not negative."""
    return left(left, right), _code(_lesser)


@_intrinsic
def fold_least(_: Any, lanes: Lanes, width: Any) -> Any:
    """Fold such lanes down to `width`: lane i takes the least of lanes i, i + width and so on."""
    folded = Lanes(lanes.dtype, width.literal_value)
    return folded(lanes, width), _code(lambda b, vector, _: _folded(b, vector, folded.width))


@_intrinsic
def clamped(_: Any, number: Any, low: Lanes, high: Lanes) -> Any:
    """Give, for each lane, the float from `low` to `high` that is nearest to `number`."""

    def write(builder: Any, value: Any, lows: Any, highs: Any) -> Any:
        nearest = _repeat(builder, value, low.width)
        for comparison, ends in ((">", lows), ("<", highs)):
            nearest = builder.select(builder.fcmp_ordered(comparison, nearest, ends), nearest, ends)
        return nearest

    return low(low.dtype, low, high), _code(write)


def _plus_gap(add_term: Emitter) -> Emitter:
    def write(builder: Any, sums: Any, values: Any, number: Any) -> Any:
        if sums.type.count <= REGISTER_LANES:
            gap = builder.fsub(_repeat(builder, number, sums.type.count), values)
            return add_term(builder, sums, gap)
        # A register at a time, or LLVM subtracts everywhere first and runs out of registers.
        halves = zip(_halves(builder, sums), _halves(builder, values), strict=True)
        low, high = (write(builder, *pair, number) for pair in halves)
        return _pick(builder, low, high, list(range(sums.type.count)))

    return _intrinsic(
        lambda _, sums, values, number: (sums(sums, values, sums.dtype), _code(write))
    )


# sums + (values - number)**2, and sums + |values - number|.
plus_squared_gap = _plus_gap(lambda b, sums, gap: _call(b, "fmuladd", gap, gap, sums))
plus_absolute_gap = _plus_gap(lambda b, sums, gap: b.fadd(sums, _call(b, "fabs", gap)))


def _plus_one_where(comparison: str) -> Emitter:
    def write(builder: Any, counts: Any, values: Any, number: Any) -> Any:
        holds = builder.fcmp_ordered(
            comparison, values, _repeat(builder, number, values.type.count)
        )
        return builder.sub(counts, builder.sext(holds, counts.type))

    return _intrinsic(
        lambda _, counts, values, number: (counts(counts, values, values.dtype), _code(write))
    )


# Integer counts + (values > number), and counts + (values >= number).
plus_one_where_above, plus_one_where_at_least = _plus_one_where(">"), _plus_one_where(">=")


@_intrinsic
def least_where_reached(_: Any, values: Lanes, counts: Lanes, number: Any) -> Any:
    """Give the least of the floats whose count is at least `number`, or else infinity."""

    def write(builder: Any, floats: Any, integers: Any, level: Any) -> Any:
        reached = builder.icmp_signed(">=", integers, _repeat(builder, level, values.width))
        floats = builder.select(reached, floats, floats.type([float("inf")] * values.width))
        return builder.extract_element(_folded(builder, floats, 1), cgutils.int32_t(0))

    return values.dtype(values, counts, counts.dtype), _code(write)


@_intrinsic
def at_most(_: Any, lanes: Lanes, number: Any) -> Any:
    """Give an integer with one bit set for each lane that does not exceed `number`."""

    def write(builder: Any, vector: Any, level: Any) -> Any:
        is_float = isinstance(lanes.dtype, types.Float)
        compare = builder.fcmp_ordered if is_float else builder.icmp_signed
        within = compare("<=", vector, _repeat(builder, level, lanes.width))
        return builder.zext(builder.bitcast(within, ir.IntType(lanes.width)), ir.IntType(64))

    return types.int64(lanes, lanes.dtype), _code(write)


@_intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """Count the bits that are set."""
    return types.int64(types.int64), _code(lambda builder, value: builder.ctpop(value))


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Find the lowest bit that is set, or 64 if none is."""
    return types.int64(types.int64), _code(lambda b, value: b.cttz(value, cgutils.false_bit))


@inlined
def first_bits(n: int) -> int:
    """Give an integer with its lowest `n` bits set, or all 64."""
    return -1 if n >= 64 else (1 << n) - 1
