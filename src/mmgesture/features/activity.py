"""Finding the gesture in a clip that is known to hold one."""

import numpy as np
from scipy import ndimage

from mmgesture.arrays import Array

_BRISK_MPS = 0.4
_CHANGE_S = 0.1  # long enough for a hand to move a bin, at any frame rate


def busiest_stretch(maps: Array, frame_period_s: float) -> slice:
    """The frames of maps (frame, channel, range, column) that hold nearly all of its change."""
    reach = max(round(_CHANGE_S / frame_period_s), 1)
    values = maps.reshape(len(maps), -1).astype(np.float32)
    smooth = ndimage.uniform_filter1d(values, reach, axis=0, mode="nearest")
    frames = np.arange(len(maps))
    ahead, behind = (smooth.take(frames + by, axis=0, mode="clip") for by in (reach, -reach))
    change = np.linalg.norm(ahead - behind, axis=1)
    return _bulk(change, 0.3, 0.01)


def fastest_stretch(speed_mps: Array) -> slice:
    """The frames that hold nearly all of a hand's movement, but for its drifting."""
    return _bulk(speed_mps, 0.25, 0.002)


def liveliest_stretch(speeds_mps: Array) -> slice:
    """The frames of sets of points (frame, slot) that hold nearly all of their movement."""
    # Capped, or one fast ghost would outshine the rest of a swipe.
    activity = np.sqrt(np.minimum(speeds_mps.astype(np.float32), _BRISK_MPS).mean(axis=1))
    # A clip that its recorder cut may have no quiet frame.
    return _bulk(activity, 0.2, 0.002, most_usual=activity.max() / 3)


def _bulk(
    activity: Array, floor_share: float, tail_share: float, most_usual: float = np.inf
) -> slice:
    # Breathing and noise go on all the time.
    usual = min(np.quantile(activity, 0.1), most_usual)
    excess = np.maximum(activity - usual - floor_share * (activity.max() - usual), 0)
    if not excess.any():
        return slice(0, len(activity))
    first, last = np.searchsorted(np.cumsum(excess) / excess.sum(), [tail_share, 1 - tail_share])
    return slice(int(first), int(last) + 1)
