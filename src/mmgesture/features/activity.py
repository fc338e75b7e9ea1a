"""Finding the gesture in a clip that is known to hold one."""

import numpy as np
from scipy import ndimage

from mmgesture.arrays import Array

_CHANGE_S = 0.1  # long enough for a hand to move a bin, at any frame rate


def busiest_stretch(maps: Array, frame_period_s: float) -> slice:
    """The frames of maps (frame, channel, range, column) that hold nearly all of its change."""
    reach = max(round(_CHANGE_S / frame_period_s), 1)
    values = maps.reshape(len(maps), -1).astype(np.float32)
    smooth = ndimage.uniform_filter1d(values, reach, axis=0, mode="nearest")
    frames = np.arange(len(maps))
    ahead, behind = (smooth.take(frames + by, axis=0, mode="clip") for by in (reach, -reach))
    change = np.linalg.norm(ahead - behind, axis=1)
    # Breathing and noise change the maps all the time.
    usual = np.quantile(change, 0.1)
    excess = np.maximum(change - usual - 0.3 * (change.max() - usual), 0)
    if not excess.any():
        return slice(0, len(maps))
    first, last = np.searchsorted(np.cumsum(excess) / excess.sum(), [0.01, 0.99])
    return slice(int(first), int(last) + 1)
