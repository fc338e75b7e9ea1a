"""Float32 vectors for Numba kernels, and the transposition and matrix product built on them.

A frame's transforms are hundreds of products small enough to stay in the first-level cache,
where BLAS spends as long on packing and dispatch as on arithmetic. LLVM maps the vectors to
whatever the processor has.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast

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


def kernel[Function: Callable[..., Any]](function: Function, **more: Any) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, fastmath=True, error_model="numpy", **more)(function)
    # Where neither the package nor the user's home can be written, every run compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def lean[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no arrays, and so can skip counting references to its arguments."""
    return kernel(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that is pasted into its callers, so that constant arguments stay constant."""
    return kernel(function, inline="always")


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


class Emitter:
    """Writes the vector instructions of an intrinsic. Arrays are taken as flat, and unchecked."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self._context, self._builder = context, builder
        self._kinds, self._arguments = signature.args, arguments
        self.add, self.sub, self.mul = (
            partial(emit, flags=["fast"]) for emit in (builder.fadd, builder.fsub, builder.fmul)
        )

    def place(self, argument: int, *offsets: Any) -> Any:
        """A pointer into the array that is this argument, at the sum of the offsets."""
        view = self._context.make_array(self._kinds[argument])
        pointer = view(self._context, self._builder, self._arguments[argument]).data
        for offset in offsets:
            pointer = cgutils.gep_inbounds(self._builder, pointer, offset)
        return pointer

    def load(self, place: Any) -> Any:
        values = self._builder.load(self._whole(place), align=2)
        return values if values.type == _LLVM_VECTOR else self._builder.sitofp(values, _LLVM_VECTOR)

    def store(self, place: Any, vector: Any) -> None:
        self._builder.store(vector, self._whole(place), align=4)

    def shuffle(self, first: Any, second: Any, order: list[int]) -> Any:
        mask = ir.VectorType(ir.IntType(32), LANES)(order)
        return self._builder.shuffle_vector(first, second, mask)

    def splat(self, value: Any) -> Any:
        first = self._builder.insert_element(_LLVM_VECTOR(None), value, ir.IntType(32)(0))
        return self.shuffle(first, first, [0] * LANES)

    def constant(self, value: float) -> Any:
        return _LLVM_VECTOR([value] * LANES)

    def product(self, a: Any, b: Any) -> list[Any]:
        """Of two complex (re, im) pairs."""
        re = self.sub(self.mul(a[0], b[0]), self.mul(a[1], b[1]))
        return [re, self.add(self.mul(a[0], b[1]), self.mul(a[1], b[0]))]

    def _whole(self, place: Any) -> Any:
        return self._builder.bitcast(place, ir.VectorType(place.type.pointee, LANES).as_pointer())


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1])
    return cgutils.get_item_pointer(context, builder, kind, array, index)


def _load(_: Any, array: Any, index: Any) -> Any:
    """load(array, (i, j)): LANES float32 or int16 values from array[i, j] on, unchecked."""

    def build(*call: Any) -> Any:
        return Emitter(*call).load(_address(*call))

    return _VECTOR(array, containers.UniTuple(types.intp, len(index))), build


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """store(array, (i, j), vector): the reverse of load."""

    def build(*call: Any) -> None:
        Emitter(*call).store(_address(*call), call[-1][2])

    return types.void(array, containers.UniTuple(types.intp, len(index)), vector), build


def _splat(_: Any, value: Any) -> Any:
    """splat(value): the value in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return Emitter(context, builder, signature, arguments).splat(arguments[0])

    return _VECTOR(types.float32), build


def _exchange(_: Any, vector: Any, bits: Any) -> Any:
    """exchange(vector, bits): lane i takes the value of lane i ^ bits, for constant bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = [lane ^ bits.literal_value for lane in range(LANES)]
        emit = Emitter(context, builder, signature, arguments)
        return emit.shuffle(arguments[0], arguments[0], order)

    return _VECTOR(vector, bits), build


def _maximum(_: Any, a: Any, b: Any) -> Any:
    """maximum(a, b): the larger in each lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _VECTOR(a, b), build


def _transpose(
    _: Any, source: Any, a: Any, starts: Any, i: Any, out: Any, b: Any, ends: Any, j: Any, gain: Any
) -> Any:
    """out.flat[b + ends[j + n] + m] = source.flat[a + starts[i + m] + n] * gain[j + n].

    For all n and m below LANES. `gain` may be None.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)

        def row(array: int, n: int) -> Any:
            offset = builder.load(emit.place(array + 2, arguments[array + 3], n))
            return emit.place(array, arguments[array + 1], offset)

        rows = [emit.load(row(0, n)) for n in range(LANES)]
        # Single values within groups of four, then whole groups: the cheapest shuffles there are.
        for unit, count in ((1, 4), (4, LANES // 4)):
            lanes = np.arange(2 * LANES).reshape(2, -1, count // 2, 2, unit)
            orders = lanes.transpose(3, 1, 0, 2, 4).reshape(2, LANES).tolist()
            pairs = np.arange(LANES).reshape(-1, count // 2, 2, unit).swapaxes(2, 3)
            for _ in range(count.bit_length() - 1):
                rows = [
                    emit.shuffle(rows[first], rows[second], order)
                    for group in pairs
                    for order in orders
                    for first, second in group.reshape(-1, 2)
                ]
        for n, vector in enumerate(rows):
            if gain != types.none:
                vector = emit.mul(vector, emit.splat(builder.load(emit.place(8, arguments[7], n))))
            emit.store(row(4, n), vector)

    index = types.intp
    return types.void(source, index, starts, index, out, index, ends, index, gain), build


def _define(symbol: Any, instruction: str) -> None:
    def lanewise(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["fast"])

        return _VECTOR(left, right), build

    apply = intrinsic(lanewise)
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR else None)


load, store, splat = intrinsic(_load), intrinsic(_store), intrinsic(_splat)
maximum, transpose = intrinsic(_maximum), intrinsic(_transpose)
exchange = intrinsic(prefer_literal=True)(_exchange)


@kernel
def spread(array: Floats, index: int) -> Any:
    """array[i] in every lane. Unlike plain indexing, it spends nothing on negative indices."""
    return splat(array[np.uintp(index)])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@lean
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
