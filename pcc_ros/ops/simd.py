"""Vectors of 16 numbers for numba kernels. LLVM lowers them to AVX-512, AVX2 or NEON, whichever the CPU has.

They take Python's arithmetic, bit and comparison operators; a scalar operand stands for 16 copies of itself.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
Lanes = Any  # a vector inside a kernel

intrinsic: Any = extending.intrinsic  # its own type does not hide the first parameter
_INT = ir.IntType(32)
_ARITHMETIC = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_BITWISE = {
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
    operator.lshift: "shl",
    operator.rshift: "lshr",
}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "=="}


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: _Vector) -> Any:
    if isinstance(given, _Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, vector.dtype), _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, LANES), None))


def _define_operator(function: Any) -> None:
    def infer(left: Any, right: Any) -> _Vector | None:
        vectors = {operand for operand in (left, right) if isinstance(operand, _Vector)}
        if len(vectors) != 1:
            return None
        return _Vector(types.boolean) if function in _COMPARISONS else vectors.pop()

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(given for given in signature.args if isinstance(given, _Vector))
        operands = [_broadcast(context, builder, values[i], signature.args[i], vector) for i in range(2)]
        if function in _COMPARISONS:
            compare = builder.fcmp_ordered if vector.is_float else builder.icmp_unsigned
            return compare(_COMPARISONS[function], *operands)
        return getattr(builder, "f" * vector.is_float + (_ARITHMETIC | _BITWISE)[function])(*operands)

    type_callable(function)(lambda context: infer)
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *operands)(lower)


for _function in (*_ARITHMETIC, *_BITWISE, *_COMPARISONS):
    _define_operator(_function)


def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return a pointer to array[index], a row of 16 numbers."""
    array, index = signature.args[:2]
    is_tuple = isinstance(index, types.BaseTuple)
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True) if is_tuple else [(values[1], index)]
    position = [context.cast(builder, value, given, types.intp) for value, given in parts]
    position.append(context.get_constant(types.intp, 0))
    data = context.make_array(array)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array, data, position)
    return builder.bitcast(pointer, context.get_value_type(_Vector(array.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return array[index], for a contiguous array whose last axis has 16 entries."""
    return _Vector(array.dtype)(array, index), lambda c, b, s, v: b.load(_row(c, b, s, v), align=4)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set array[index], as in `load`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = _broadcast(context, builder, values[2], vector, _Vector(array.dtype))
        builder.store(value, _row(context, builder, signature, values), align=4)

    return types.none(array, index, vector), lower


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """Return 16 copies of a number."""
    return _Vector(scalar)(scalar), lambda c, b, s, v: _broadcast(c, b, v[0], scalar, s.return_type)


@intrinsic
def multiply_add(_: Any, vector: Any, factor: Any, addend: Any) -> Any:
    """Return vector * factor + addend, in one instruction where the CPU has it."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(function, [values[0], _broadcast(context, builder, values[1], factor, vector), values[2]])

    return vector(vector, factor, addend), lower


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Return `chosen` in the lanes of the mask, and `other` in the rest."""
    vector = chosen if isinstance(chosen, _Vector) else other

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            values[0], *[_broadcast(context, builder, values[i], signature.args[i], vector) for i in (1, 2)]
        )

    return vector(mask, chosen, other), lower


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """Return a mask as an integer, with lane 0 in the lowest bit."""
    return types.int64(mask), lambda c, b, s, v: b.zext(b.bitcast(v[0], ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """Return the lowest lane in what `bits` gave, which must not be 0."""
    return lanes(lanes), lambda c, b, s, v: b.cttz(v[0], cgutils.true_bit)


@intrinsic
def truncate(_: Any, vector: Any) -> Any:
    """Return the integer parts of floats that are not negative."""
    return _Vector(types.uint32)(vector), lambda c, b, s, v: b.fptosi(v[0], ir.VectorType(_INT, LANES))


@intrinsic
def pack(_: Any, distances: Any, indices: Any) -> Any:
    """Return 64-bit keys that sort by float32 distance, then by index."""
    keys = _Vector(types.uint64)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        narrow, wide = ir.VectorType(_INT, LANES), context.get_value_type(keys)
        high = builder.zext(builder.bitcast(values[0], narrow), wide)
        low = builder.zext(_broadcast(context, builder, values[1], indices, _Vector(types.uint32)), wide)
        return builder.or_(builder.shl(high, ir.Constant(wide, [32] * LANES)), low)

    return keys(distances, indices), lower


@intrinsic
def distances_of(_: Any, keys: Any) -> Any:
    """Return the distances that `pack` put into keys."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        high = builder.lshr(values[0], ir.Constant(values[0].type, [32] * LANES))
        return builder.bitcast(builder.trunc(high, ir.VectorType(_INT, LANES)), ir.VectorType(ir.FloatType(), LANES))

    return _Vector(types.float32)(keys), lower


@intrinsic
def as_doubles(_: Any, keys: Any) -> Any:
    """Return the same bits as float64. If no distance is negative or NaN, they sort alike, and on AVX2 much faster."""
    return _Vector(types.float64)(keys), lambda c, b, s, v: b.bitcast(v[0], c.get_value_type(s.return_type))


def _extremes(comparison: str) -> tuple[Any, Any]:
    def pick(builder: Any, vector: _Vector, left: Any, right: Any) -> Any:
        compare = builder.fcmp_ordered if vector.is_float else builder.icmp_unsigned
        return builder.select(compare(comparison, left, right), left, right)

    def of_two(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda c, b, s, v: pick(b, left, v[0], _broadcast(c, b, v[1], right, left))

    def of_lanes(_: Any, vector: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = values[0]
            for width in (8, 4, 2, 1):
                halves = (ir.Constant(ir.VectorType(_INT, width), list(range(i, i + width))) for i in (0, width))
                value = pick(builder, vector, *[builder.shuffle_vector(value, value, half) for half in halves])
            return builder.extract_element(value, _INT(0))

        return vector.dtype(vector), lower

    return intrinsic(of_two), intrinsic(of_lanes)


# minimum(a, b) and maximum(a, b) work lane by lane, and give b where a is NaN. The others reduce a vector with no NaN.
minimum, smallest = _extremes("<")
maximum, largest = _extremes(">")
