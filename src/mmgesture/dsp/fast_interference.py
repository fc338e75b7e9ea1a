"""A screen for interference that costs a hundredth of a frame's maps."""

import numpy as np

from mmgesture.arrays import Indices, Words
from mmgesture.simd import lean

_JUMP = 2.5


@lean
def has_jump(words: Words, starts: Indices, span: int) -> bool:
    """Whether the change between loops leaps anywhere, as no movement makes it.

    `starts` is (TX slot, loop): where `span` words of each chirp begin.
    """
    for slot in range(starts.shape[0]):
        last = np.float32(0)
        for loop in range(1, starts.shape[1]):
            early, late = np.uintp(starts[slot, loop - 1]), np.uintp(starts[slot, loop])
            energy = np.float32(span)  # what rounding may add
            for n in range(np.uintp(span)):
                step = np.float32(np.int32(words[late + n]) - np.int32(words[early + n]))
                energy += step * step
            if loop > 1 and max(energy, last) > _JUMP * min(energy, last):
                return True
            last = energy
    return False
