"""The points of a whole recording, as its file has them."""

from dataclasses import dataclass

import numpy as np

from mmgesture.arrays import Floats, Indices

MAX_POINT_FILE_BYTES = 2 << 30


@dataclass(frozen=True, eq=False, kw_only=True)
class PointLog:
    description: str
    points: Floats  # (point, POINT_COLUMNS), possible or not
    frames: Indices  # (point,): which of the frames each is in
    numbers: Indices | None  # of each frame, if they are numbered
    times_s: Floats | None = None
    has_doppler_bins: bool = False  # in place of velocities
    skips_empty_frames: bool = False  # otherwise, a frame that is missing was lost
    damaged_packets: int = 0


def from_spherical(range_m: Floats, azimuth: Floats, elevation: Floats) -> Floats:
    """Angles in radians; the azimuth is the level one."""
    level_m = range_m * np.cos(elevation)
    return np.column_stack(
        [level_m * np.sin(azimuth), level_m * np.cos(azimuth), range_m * np.sin(elevation)]
    )
