"""Processor instructions that Numba does not offer. None of them checks array bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 8
"""How many values `copy_block` and `fill_block` write."""
LANES = 64
"""How many values `lanes_between` compares."""


def address_in(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _repeated(builder: Any, value: Any, times: int) -> Any:
    vector = builder.insert_element(ir.Constant(ir.VectorType(value.type, times), None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(cgutils.int32_t, times), None))


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Starts loading `array[index]` into the cache without waiting for it. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(address_in(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading = cgutils.int32_t(0)
        in_all_caches = cgutils.int32_t(3)
        as_data = cgutils.int32_t(1)
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, for_reading, in_all_caches, as_data],
        )

    return types.void(array, types.int64), generate


@intrinsic
def copy_block(typing_context: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """`target[at : at + BLOCK] = source[start : start + BLOCK]` as one vector move."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source_address = address_in(context, builder, source, *arguments[:2])
        target_address = address_in(context, builder, target, *arguments[2:])
        cgutils.raw_memcpy(builder, target_address, source_address, cgutils.intp_t(BLOCK), source.dtype.bitwidth // 8)

    return types.void(source, types.int64, target, types.int64), generate


@intrinsic
def fill_block(typing_context: Any, target: Any, at: Any, value: Any) -> Any:
    """`target[at : at + BLOCK] = value` as one vector move."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        block = _repeated(builder, arguments[2], BLOCK)
        address = address_in(context, builder, target, *arguments[:2])
        builder.store(block, builder.bitcast(address, block.type.as_pointer()), align=1)

    return types.void(target, types.int64, target.dtype), generate


@intrinsic
def lanes_between(typing_context: Any, values: Any, start: Any, low: Any, high: Any) -> Any:
    """Bit i says whether `low <= values[start + i] < high`, for the first LANES values of i."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(values.dtype), LANES)
        address = builder.bitcast(address_in(context, builder, values, *arguments[:2]), vector.as_pointer())
        lanes = builder.load(address, align=1)
        lows, highs = (_repeated(builder, limit, LANES) for limit in arguments[2:])
        inside = builder.and_(builder.fcmp_ordered(">=", lanes, lows), builder.fcmp_ordered("<", lanes, highs))
        return builder.bitcast(inside, ir.IntType(LANES))

    return types.int64(values, types.int64, values.dtype, values.dtype), generate


@intrinsic
def count_above(typing_context: Any, values: Any, start: Any, limit: Any) -> Any:
    """How many of the integers `values[start : start + BLOCK]` are greater than the limit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = _repeated(builder, arguments[2], BLOCK)
        address = builder.bitcast(address_in(context, builder, values, *arguments[:2]), limits.type.as_pointer())
        above = builder.bitcast(builder.icmp_signed(">", builder.load(address, align=1), limits), ir.IntType(BLOCK))
        return builder.ctpop(builder.zext(above, ir.IntType(64)))

    return types.int64(values, types.int64, values.dtype), generate


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda context, builder, _, arguments: builder.cttz(*arguments, cgutils.true_bit)


@intrinsic
def fetch_add(typing_context: Any, counter: Any, amount: Any) -> Any:
    """Atomically adds to `counter[0]`, and returns its value from before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_in(context, builder, counter, arguments[0], cgutils.intp_t(0))
        return builder.atomic_rmw("add", address, arguments[1], "seq_cst")

    return counter.dtype(counter, counter.dtype), generate
