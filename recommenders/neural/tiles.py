"""The innermost loop of a matrix product: a tile of sums that stays in the processor's registers.

LLVM does not find this shape in plain loops, so it is written in LLVM's own terms. Nothing here checks array bounds.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_FEATURES = (get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES).split(",")
HAS_AVX2 = "+avx2" in _FEATURES
_HAS_VNNI = "+avx512vnni" in _FEATURES and "+avx512bw" in _FEATURES
_LANES = 16 if "+avx512bw" in _FEATURES else 8

TILE_ROWS = 6
TILE_COLUMNS = 2 * _LANES
"""Twelve registers of sums leave four of AVX2's sixteen for the factors."""

_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_WORDS = ir.VectorType(ir.IntType(32), _LANES)
_HALVES = ir.VectorType(ir.IntType(16), 2 * _LANES)
_BYTES = ir.VectorType(ir.IntType(8), 4 * _LANES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


class _FloatSums:
    factors = sums = _FLOATS

    def add_products(self, builder: Any, sums: Any, left: Any, right: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{_LANES}f32", _FLOATS, left, right, sums)

    def total(self, builder: Any, sums: Any) -> Any:
        return sums


class _ByteSums:
    """A word holds four factors: signed bytes on the left, and bytes of 0 to 127 on the right.

    Only a total's low 16 bits are right. Sums that narrow let AVX2 do four times as many products as with floats.
    """

    factors = _WORDS
    sums = _HALVES

    def add_products(self, builder: Any, sums: Any, left: Any, right: Any) -> Any:
        if HAS_AVX2:
            name = "llvm.x86.avx512.pmaddubs.w.512" if _LANES == 16 else "llvm.x86.avx2.pmadd.ub.sw"
            pairs = _call(builder, name, _HALVES, builder.bitcast(right, _BYTES), builder.bitcast(left, _BYTES))
            return builder.add(sums, pairs)
        for shift in (0, 8):
            raised = [builder.shl(builder.bitcast(side, _HALVES), _HALVES(shift)) for side in (left, right)]
            sums = builder.add(sums, builder.mul(*(builder.ashr(side, _HALVES(8)) for side in raised)))
        return sums

    def total(self, builder: Any, sums: Any) -> Any:
        words = builder.bitcast(sums, _WORDS)
        return builder.add(words, builder.lshr(words, _WORDS(16)))


class _VnniByteSums:
    """The same in one instruction, for processors that cannot add beside each multiplication."""

    factors = sums = _WORDS

    def add_products(self, builder: Any, sums: Any, left: Any, right: Any) -> Any:
        return _call(builder, "llvm.x86.avx512.vpdpbusd.512", _WORDS, sums, right, left)

    def total(self, builder: Any, sums: Any) -> Any:
        return sums


class _Matrix:
    """A two-dimensional array in generated code."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        array = context.make_array(array_type)(context, builder, value)
        self._builder = builder
        self._data = array.data
        self._strides = cgutils.unpack_tuple(builder, array.strides)
        self.columns = builder.extract_value(array.shape, 1)

    def address(self, row: Any, column: Any, kind: Any) -> Any:
        builder = self._builder
        offset = builder.add(builder.mul(row, self._strides[0]), builder.mul(column, self._strides[1]))
        start = builder.bitcast(self._data, cgutils.voidptr_t)
        return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())

    def load(self, row: Any, column: Any, vector: Any) -> Any:
        return self._builder.load(self.address(row, column, vector), align=4)

    def broadcast(self, row: Any, column: Any, vector: Any) -> Any:
        builder = self._builder
        value = builder.load(self.address(row, column, vector.element))
        return builder.shuffle_vector(
            builder.insert_element(vector(None), value, cgutils.int32_t(0)), vector(None), _WORDS(None)
        )


def _tile_of(height: int) -> Any:
    @intrinsic
    def multiply(typing_context: Any, left: Any, right: Any, out: Any, row: Any, column: Any) -> Any:
        """Writes the tile of `left @ right` that starts at this row and column into the same place in `out`.

        All three are float32, or int32 as `_ByteSums` describes. Only `left` may have gaps between its columns.
        """
        arithmetic = _FloatSums() if left.dtype == types.float32 else _VnniByteSums() if _HAS_VNNI else _ByteSums()

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            lefts, rights, outs = (_Matrix(context, builder, signature.args[n], arguments[n]) for n in range(3))
            rows = [builder.add(arguments[3], cgutils.intp_t(n)) for n in range(height)]
            columns = [builder.add(arguments[4], cgutils.intp_t(n)) for n in range(0, TILE_COLUMNS, _LANES)]
            sums = [[cgutils.alloca_once_value(builder, arithmetic.sums(None)) for _ in columns] for _ in rows]

            with cgutils.for_range(builder, lefts.columns) as loop:
                vectors = [rights.load(loop.index, column, arithmetic.factors) for column in columns]
                for row, cells in zip(rows, sums, strict=True):
                    factor = lefts.broadcast(row, loop.index, arithmetic.factors)
                    for cell, vector in zip(cells, vectors, strict=True):
                        builder.store(arithmetic.add_products(builder, builder.load(cell), factor, vector), cell)

            for row, cells in zip(rows, sums, strict=True):
                for cell, column in zip(cells, columns, strict=True):
                    total = arithmetic.total(builder, builder.load(cell))
                    builder.store(total, outs.address(row, column, total.type), align=4)

        return types.void(left, right, out, types.int64, types.int64), generate

    return multiply


multiply_tile = _tile_of(TILE_ROWS)
multiply_strip = _tile_of(1)
