"""An FFT of any length that runs down the rows of a small buffer, a signal in every vector lane.

Factors of 2, 3 and 5 are straight-line butterflies, of at most 8 rows so as to stay in registers.
What is left is a folded matrix product.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from mmgesture.arrays import Floats, Indices
from mmgesture.simd import LANES, Emitter, aligned, inlined, lean, load, matmul, store


class Plan(NamedTuple):
    """`fft` transforms a buffer (length, LANES re then LANES im), leaving bin k in `rows[k]`."""

    rows: Indices
    radices: Indices
    twiddles: Floats  # (re or im) in the order of use
    bases: Floats  # (cosine or sine, bin, term) of the factor that is left
    spare: Floats


def factorise(length: int) -> tuple[list[int], int]:
    """The fewest radices, and the odd factor that is left."""
    twos = (length & -length).bit_length() - 1
    passes = -(-twos // 3)
    radices, rest = [1 << (twos + n) // passes for n in range(passes)], length >> twos
    for prime in (3, 5):
        while rest % prime == 0:
            radices, rest = [*radices, prime], rest // prime
    return radices, rest


def plan(length: int) -> Plan:
    radices, rest = factorise(length)
    bins, rows, size, turns = np.arange(length), np.zeros(length, int), length, [np.zeros(0)]
    for radix in radices:
        turns.append(np.outer(np.arange(1, size // radix), np.arange(1, radix)).ravel() / size)
        size //= radix
        rows, bins = rows + bins % radix * size, bins // radix
    half = np.arange(rest // 2 + 1)
    phase = 2 * np.pi * np.outer(half, half) / rest
    bases = np.stack([np.cos(phase), np.sin(phase)]) * np.where(half, 1, 0.5)
    twiddles = np.exp(-2j * np.pi * np.concatenate(turns)).view(float)
    spare = np.zeros((4, len(half), 2 * LANES))
    return Plan(rows + bins, np.array(radices, int), *map(aligned, (twiddles, bases, spare)))


def _dft(emit: Emitter, values: list[Any]) -> list[Any]:
    """Emit the DFT of (re, im) pairs. LLVM drops the products with 0 and 1."""

    def turned(value: Any, turns: float) -> Any:
        factor = cmath.exp(-2j * math.pi * turns)
        return emit.product(
            value, [emit.constant(round(x, 12)) for x in (factor.real, factor.imag)]
        )

    if (count := len(values)) == 1:
        return values
    prime = next(p for p in (2, 3, 5) if count % p == 0)
    parts, out = [_dft(emit, values[n::prime]) for n in range(prime)], {}
    for k in range(count // prime):
        terms = [turned(part[k], n * k / count) for n, part in enumerate(parts)]
        for step in range(prime):
            total = terms[0]
            for n in range(1, prime):
                total = list(map(emit.add, total, turned(terms[n], n * step / prime), strict=False))
            out[k + step * count // prime] = total
    return [out[k] for k in range(count)]


def _emit_butterfly(
    _: Any, radix: Any, work: Any, first: Any, stride: Any, twiddles: Any, at: Any
) -> Any:
    """The DFT of a constant number of rows, in place, times the twiddles from `at` (or None) on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit = Emitter(context, builder, signature, arguments)
        step = builder.mul(arguments[3], arguments[3].type(2 * LANES))
        start, places = builder.mul(arguments[2], step.type(2 * LANES)), []
        for _ in range(radix.literal_value):
            places.append([emit.place(1, start, part * LANES) for part in range(2)])
            start = builder.add(start, step)
        values = _dft(emit, [[emit.load(place) for place in pair] for pair in places])
        for n, (pair, value) in enumerate(zip(places, values, strict=True)):
            if n and at != types.none:
                turn = [emit.place(4, arguments[5], 2 * n - 2 + part) for part in range(2)]
                value = emit.product(value, [emit.splat(builder.load(place)) for place in turn])
            for place, part in zip(pair, value, strict=True):
                emit.store(place, part)

    return types.void(radix, work, types.intp, types.intp, twiddles, at), build


_butterfly = intrinsic(prefer_literal=True)(_emit_butterfly)


@inlined
def _pass(radix: int, work: Floats, size: int, twiddles: Floats, used: int) -> None:
    stride = size // radix
    for block in range(0, len(work), size):
        _butterfly(radix, work, block, stride, twiddles, None)
        for n in range(1, stride):
            _butterfly(radix, work, block + n, stride, twiddles, used + 2 * (n - 1) * (radix - 1))


@lean
def fft(work: Floats, plan: Plan) -> None:
    size, used, twiddles = len(work), 0, plan.twiddles
    for radix in plan.radices:
        if radix == 8:
            _pass(8, work, size, twiddles, used)
        elif radix == 4:
            _pass(4, work, size, twiddles, used)
        elif radix == 2:
            _pass(2, work, size, twiddles, used)
        elif radix == 3:
            _pass(3, work, size, twiddles, used)
        else:
            _pass(5, work, size, twiddles, used)
        size //= radix
        used += 2 * (size - 1) * (radix - 1)
    if size > 1:
        _odd_pass(work, size, plan.bases, plan.spare)


@lean
def _odd_pass(work: Floats, size: int, bases: Floats, spare: Floats) -> None:
    """Sums of mirrored rows meet only cosines and differences only sines; bins k, -k share both."""
    even, odd, cos, sin = spare[0], spare[1], spare[2], spare[3]
    cosines, sines = bases[0], bases[1]
    for block in range(0, len(work), size):
        for n in range(len(even)):
            for at in (0, LANES):
                early, late = (
                    load(work, (block + n, at)),
                    load(work, (block + (n and size - n), at)),
                )
                store(even, (n, at), early + late)
                store(odd, (n, at), early - late)
        matmul(cosines, even, cos)
        matmul(sines, odd, sin)
        for k in range(len(even)):
            re, im = load(cos, (k, 0)), load(cos, (k, LANES))
            sin_re, sin_im = load(sin, (k, 0)), load(sin, (k, LANES))
            mirror = block + (k and size - k)
            store(work, (block + k, 0), re + sin_im)
            store(work, (block + k, LANES), im - sin_re)
            store(work, (mirror, 0), re - sin_im)
            store(work, (mirror, LANES), im + sin_re)
