"""Processor instructions that Numba does not offer. None of them checks array bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 16
"""How many values `copy_block` moves."""
LANES = 64
"""How many values `lanes_between` compares."""


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Starts loading `array[index]` into the cache without waiting for it. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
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
        source_address = _address(context, builder, source, *arguments[:2])
        target_address = _address(context, builder, target, *arguments[2:])
        cgutils.raw_memcpy(builder, target_address, source_address, cgutils.intp_t(BLOCK), source.dtype.bitwidth // 8)

    return types.void(source, types.int64, target, types.int64), generate


@intrinsic
def lanes_between(typing_context: Any, values: Any, start: Any, low: Any, high: Any) -> Any:
    """Bit i says whether `low <= values[start + i] < high`, for the first LANES values of i."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(values.dtype), LANES)
        address = builder.bitcast(_address(context, builder, values, *arguments[:2]), vector.as_pointer())
        lanes = builder.load(address, align=1)
        first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)
        lows, highs = (
            builder.shuffle_vector(builder.insert_element(lanes, limit, cgutils.int32_t(0)), lanes, first_lane)
            for limit in arguments[2:]
        )
        inside = builder.and_(builder.fcmp_ordered(">=", lanes, lows), builder.fcmp_ordered("<", lanes, highs))
        return builder.bitcast(inside, ir.IntType(LANES))

    return types.int64(values, types.int64, values.dtype, values.dtype), generate


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda context, builder, _, arguments: builder.cttz(*arguments, cgutils.true_bit)


@intrinsic
def fetch_add(typing_context: Any, counter: Any, amount: Any) -> Any:
    """Atomically adds to `counter[0]`, and returns its value from before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, counter, arguments[0], cgutils.intp_t(0))
        return builder.atomic_rmw("add", address, arguments[1], "seq_cst")

    return counter.dtype(counter, counter.dtype), generate
