"""Cell-averaging CFAR over a range-Doppler map."""

import numpy as np
from scipy import ndimage

from mmgesture.arrays import Floats, Mask


def box_shape(reach: int, loops: int) -> tuple[int, int]:
    """(Doppler, range) cells within `reach`. In a short map a box must not wrap onto itself."""
    return 2 * min(reach, (loops - 1) // 2) + 1, 2 * reach + 1


def local_noise(power: Floats, *, guard: int = 2, training: int = 4) -> Floats:
    """(..., Doppler, range): the mean of the ring of training cells around each cell.

    Doppler wraps round, and range is mirrored at its ends.
    """

    def box_sum(reach: int) -> tuple[Floats, int]:
        height, width = box_shape(reach, power.shape[-2])
        # Not uniform_filter: its running sum loses weak cells that follow a strong one.
        rows = ndimage.correlate1d(power.astype(np.float64), np.ones(height), -2, mode="wrap")
        return ndimage.correlate1d(rows, np.ones(width), -1, mode="mirror"), height * width

    outer, outer_cells = box_sum(guard + training)
    inner, inner_cells = box_sum(guard)
    return np.asarray(np.maximum(outer - inner, 0) / (outer_cells - inner_cells))


def cfar(power: Floats, *, guard: int = 2, training: int = 4, factor: float = 15.0) -> Mask:
    """(..., Doppler, range): the cells with more than `factor` times their surroundings' power."""
    return power > factor * local_noise(power, guard=guard, training=training)
