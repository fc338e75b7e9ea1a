"""The points of a whole recording, as its file has them."""

from dataclasses import dataclass

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.radar.point_radar import firmware_bin_mps
from mmgesture.radar.settings import ChirpSettings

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
    short_rows: str = ""  # how a table's rows fall short of its header, if its columns are in doubt


def from_spherical(range_m: Floats, azimuth: Floats, elevation: Floats) -> Floats:
    """Angles in radians; the azimuth is the level one."""
    level_m = range_m * np.cos(elevation)
    return np.column_stack(
        [level_m * np.sin(azimuth), level_m * np.cos(azimuth), range_m * np.sin(elevation)]
    )


def firmware_bins(settings: ChirpSettings) -> int:
    return round(2 * settings.max_velocity_mps / firmware_bin_mps(settings))


def with_speeds(points: Floats, settings: ChirpSettings | None) -> Floats:
    """In place of their Doppler bins."""
    points = points.copy()
    if settings is None:
        points[:, 3] = np.nan
        return points
    bins, count = points[:, 3], firmware_bins(settings)
    if bins.min(initial=0) >= 0:  # early firmware counts them from 0
        bins[(bins >= count / 2) & (bins < count)] -= count
    bins[bins > 32767] -= 65536
    bins *= firmware_bin_mps(settings)
    return points
