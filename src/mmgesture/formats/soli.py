"""Clips of Google's Soli data set (Wang et al., UIST 2016)."""

import re
from pathlib import Path

import h5py
import numpy as np

from mmgesture.arrays import Floats
from mmgesture.errors import InputError

FRAME_PERIOD_S = 1 / 40
SHAPE = (4, 32, 32)  # (channel, range, Doppler)
MAX_FRAMES = 20_000
# By the number that starts a file's name, which is not the paper's order. 11 is the background.
GESTURES = (
    *("pinch_index", "palm_tilt", "finger_slide", "pinch_pinky", "slow_swipe", "fast_swipe"),
    *("push", "pull", "finger_rub", "circle", "palm_hold", "none"),
)


def parse_name(path: Path) -> tuple[str, str]:
    """The gesture and the person of `<gesture>_<person>_<n>.h5`."""
    match = re.fullmatch(r"([0-9]+)_([0-9]+)_[0-9]+", path.stem)
    if match is None or int(match[1]) >= len(GESTURES):
        raise InputError(f"{path}: not named <gesture 0 to 11>_<person>_<n>.h5. Move it away.")
    return GESTURES[int(match[1])], match[2]


def read_clip(path: Path) -> Floats:
    """(frame, channel, range, Doppler)."""
    try:
        with h5py.File(path, "r") as file:
            channels = [file[f"ch{number}"] for number in range(SHAPE[0])]
            if any(item.shape[1:] != (1024,) or len(item) > MAX_FRAMES for item in channels):
                raise ValueError("unexpected shape")
            return np.stack([item[()] for item in channels], axis=1).reshape(-1, *SHAPE)
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path}: not a Soli clip, with ch0 to ch3 of shape (frames, 1024). Move it away."
        ) from error
