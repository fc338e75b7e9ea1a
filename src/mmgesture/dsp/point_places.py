"""Whether points lie where a person before the radar would be: in metres, with y outward."""

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.dsp.point_motion import REACH_M, quantile, ranges_m
from mmgesture.errors import Trouble
from mmgesture.radar.settings import ChirpSettings

_LEAST_POINTS = 10
_LEAKAGE_M = 0.15  # nearer points are the antennas' own coupling, and have any direction
_BEHIND_M = 0.02
_NEAREST_BIN_CM, _HALL_M = 3.0, 25.0
# For each axis that may be taken for outward: its column, its sign, and how it is turned to y.
_OUTWARD = (
    ("x", 0, 1, "as in ROS", "x=-y,y=x"),
    ("-x", 0, -1, "", "x=y,y=-x"),
    ("z", 2, 1, "as for a camera", "y=z,z=-y"),
    ("-z", 2, -1, "", "y=-z,z=y"),
)


def place_trouble(
    points: Floats, settings: ChirpSettings | None, *, is_whole: bool
) -> Trouble | None:
    """Unless they are a whole recording, the person may not have come yet."""
    range_m = ranges_m(points)
    return _too_far(points, range_m, settings, is_whole) or _turned(points, range_m, is_whole)


def _too_far(
    points: Floats, range_m: Floats, settings: ChirpSettings | None, is_whole: bool
) -> Trouble | None:
    if (far_m := quantile(range_m, 0.75)) < REACH_M:
        return None
    moving_m = range_m[points[:, 3] != 0]
    has_moved = len(moving_m) >= _LEAST_POINTS
    is_beyond = settings is not None and far_m > 1.2 * settings.max_range_m
    # In centimetres, the antennas' coupling still seems within reach, but no nearer than a bin.
    is_scaled = quantile(range_m, 0.01) > _NEAREST_BIN_CM and (
        is_beyond if settings else far_m > _HALL_M and (is_whole or has_moved)
    )
    is_unseen = (quantile(moving_m, 0.02) if has_moved else range_m.min()) > REACH_M
    if not (is_scaled or (is_whole and is_unseen)):
        return None
    own = f" and its configuration's {settings.max_range_m:.3g} m" if settings and is_beyond else ""
    columns = ",".join(f"{axis}={axis}*0.01" for axis in "xyz"[: 2 + bool(points[:, 2].any())])
    return Trouble(
        "out_of_reach",
        f"Its points are {quantile(range_m, 0.1):.3g} to {quantile(range_m, 0.9):.3g} m away, "
        f"beyond the models' {REACH_M:g} m{own}. If they are not in metres, convert them, as "
        f"with --columns {columns} for centimetres. Otherwise come nearer.",
        is_fatal=True,
    )


def _turned(points: Floats, range_m: Floats, is_whole: bool) -> Trouble | None:
    is_placed = range_m > _LEAKAGE_M
    if np.count_nonzero(points[is_placed, 1]):  # early firmware gives y = 0 for no direction
        is_placed &= points[:, 1] != 0
    if (count := np.count_nonzero(is_placed)) < _LEAST_POINTS:
        return None
    # No firmware puts a point behind the board. Without such points, the only evidence is that
    # nearly everything lies outside the antennas' beam, as one fixture in an empty room may too.
    is_behind = np.count_nonzero(is_placed & (points[:, 1] < -_BEHIND_M)) >= 0.05 * count
    is_aside = np.count_nonzero(is_placed & (points[:, 1] < range_m / 2)) >= 0.75 * count
    if not (is_behind or (is_whole and is_aside)):
        return None
    cosines = points[is_placed, :3] / range_m[is_placed, None]
    for name, column, sign, like, columns in _OUTWARD:
        share = np.mean(sign * cosines[:, column] > 0.7)
        if share > max(1 / 3, np.mean(cosines[:, 1] > 0.7)):
            return Trouble(
                "axes",
                f"{share:.0%} of its points lie along {name}, but y must be outward, x to the "
                f"radar's right and z up. If {f'{name} is forward {like}'.strip()}, turn them with "
                f"--columns {columns}.",
                is_fatal=True,
            )
    return None
