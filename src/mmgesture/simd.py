"""Float32 vectors for Numba kernels, and the small matrix product built on them.

A frame's transforms are hundreds of products small enough to stay in the first-level cache,
where BLAS spends as long on packing and dispatch as on arithmetic. LLVM maps the vectors to
whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, registry, types
from numba.core.types import containers
from numba.extending import intrinsic, models, overload, register_model

from mmgesture.arrays import Array, Floats

# Eight accumulators and their operands must fit the register file.
LANES = 16 if "+avx512f" in registry.cpu_target.target_context.codegen().magic_tuple()[2] else 8
TILE = 32  # rows that meet vector code are padded to a multiple of this

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    options = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))


def padded(length: int) -> int:
    return -(-length // TILE) * TILE


def aligned(values: Array) -> Floats:
    """A float32 copy that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(values.size + 16, np.float32)
    copy = buffer[-buffer.ctypes.data % 64 // 4 :][: values.size].reshape(values.shape)
    copy[...] = values
    return copy


class _Vector(types.Type):
    pass


_VECTOR = _Vector("mmgesture.Vector")
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANES)
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    element = context.get_data_type(kind.dtype)
    return builder.bitcast(pointer, ir.VectorType(element, LANES).as_pointer())


def _load(_: Any, array: Any, index: Any) -> Any:
    """load(array, (i, j)): LANES float32 or int16 values from array[i, j] on, unchecked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, signature, arguments), align=2)
        return builder.sitofp(values, _LLVM_VECTOR) if array.dtype == types.int16 else values

    return _VECTOR(array, containers.UniTuple(types.intp, len(index))), build


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """store(array, (i, j), vector): the reverse of load."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, containers.UniTuple(types.intp, len(index)), vector), build


def _splat(_: Any, value: Any) -> Any:
    """splat(value): the value in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_LLVM_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float32), build


def _exchange(_: Any, vector: Any, bits: Any) -> Any:
    """exchange(vector, bits): lane i takes the value of lane i ^ bits, for constant bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = [lane ^ bits.literal_value for lane in range(LANES)]
        mask = ir.VectorType(ir.IntType(32), LANES)(order)
        return builder.shuffle_vector(arguments[0], arguments[0], mask)

    return _VECTOR(vector, bits), build


def _define(symbol: Any, instruction: str) -> None:
    def lanewise(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["fast"])

        return _VECTOR(left, right), build

    apply = intrinsic(lanewise)
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


load, store, splat = intrinsic(_load), intrinsic(_store), intrinsic(_splat)
exchange = intrinsic(prefer_literal=True)(_exchange)


@kernel
def spread(array: Floats, index: int) -> Any:
    """array[i] in every lane. Unlike plain indexing, it spends nothing on negative indices."""
    return splat(array[np.uintp(index)])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@kernel
def matmul(a: Floats, b: Floats, out: Floats) -> None:
    """out = a @ b in float32. b and out are contiguous, and a multiple of TILE wide."""
    last = len(out) - 1
    for left in range(0, b.shape[1], 2 * LANES):
        right = left + LANES
        for i0 in range(0, len(out), 4):
            # A ragged last tile repeats its final row.
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            l0 = l1 = l2 = l3 = r0 = r1 = r2 = r3 = splat(0.0)
            for k in range(len(b)):
                bl, br = load(b, (k, left)), load(b, (k, right))
                a0, a1, a2, a3 = splat(a[i0, k]), splat(a[i1, k]), splat(a[i2, k]), splat(a[i3, k])
                l0, l1, l2, l3 = l0 + a0 * bl, l1 + a1 * bl, l2 + a2 * bl, l3 + a3 * bl
                r0, r1, r2, r3 = r0 + a0 * br, r1 + a1 * br, r2 + a2 * br, r3 + a3 * br
            for i, low, high in ((i0, l0, r0), (i1, l1, r1), (i2, l2, r2), (i3, l3, r3)):
                store(out, (i, left), low)
                store(out, (i, right), high)
