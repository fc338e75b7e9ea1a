"""A screen for interference that costs a hundredth of a frame's maps."""

import numpy as np

from mmgesture.arrays import Floats, Indices, Words
from mmgesture.simd import LANES, exchange, inlined, lean, load, splat, store

_JUMP = 2.25


@lean
def has_jump(words: Words, starts: Indices, span: int, scratch: Floats) -> bool:
    """Whether the change between loops leaps anywhere, as no movement makes it.

    `starts` is (TX slot, loop): where `span` words of each chirp begin. `scratch` holds a vector.
    """
    slots, loops = starts.shape
    for slot in range(slots):
        step_in = last = np.float32(0)
        for loop in range(loops):
            step_out = step_in
            if loop + 1 < loops:
                step_out = _energy(words, starts[slot, loop], starts[slot, loop + 1], span, scratch)
            # A burst raises the step to its chirp and the step from it.
            energy = min(step_in, step_out) if loop else step_out
            if loop and max(energy, last) > _JUMP * min(energy, last):
                return True
            step_in, last = step_out, energy
    return False


@inlined
def _energy(words: Words, early: int, late: int, span: int, scratch: Floats) -> np.float32:
    """Of the difference between two runs of words, and of their rounding."""
    sums = splat(0.0)
    for at in range(0, span - LANES + 1, LANES):
        step = load(words, (late + at,)) - load(words, (early + at,))
        sums = sums + step * step
    sums = sums + exchange(sums, 1)
    sums = sums + exchange(sums, 2)
    store(scratch, (0,), sums + exchange(sums, 4))
    return np.float32(scratch[0] + scratch[LANES - 1] + span)
