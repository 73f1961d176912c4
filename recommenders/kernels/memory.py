"""Two processor instructions that Numba has no word for. Neither checks bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 16
"""How many values `copy_block` moves."""


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Starts loading `array[index]` into the cache without waiting for it. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        read, keep, data = cgutils.int32_t(0), cgutils.int32_t(3), cgutils.int32_t(1)
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, read, keep, data]
        )

    return types.void(array, types.int64), generate


@intrinsic
def copy_block(typing_context: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """`target[at : at + BLOCK] = source[start : start + BLOCK]` as one vector move."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        from_, to = (
            _address(context, builder, source, *arguments[:2]),
            _address(context, builder, target, *arguments[2:]),
        )
        cgutils.raw_memcpy(builder, to, from_, cgutils.intp_t(BLOCK), source.dtype.bitwidth // 8)

    return types.void(source, types.int64, target, types.int64), generate
