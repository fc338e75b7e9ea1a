"""Whether points lie where a person before the radar would be: in metres, with y outward."""

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.dsp.point_motion import quantile, ranges_m
from mmgesture.errors import Trouble
from mmgesture.radar.settings import ChirpSettings

REACH_M = 8.0  # of the models
_LEAST_POINTS = 10
_LEAKAGE_M = 0.15  # nearer points are the antennas' own coupling, and have any direction
_BEHIND_M = 0.02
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
    is_near = range_m < REACH_M
    if 2 * np.count_nonzero(is_near) >= len(points):
        return None
    is_moving = points[:, 3] != 0
    is_beyond = settings is not None and quantile(range_m, 0.5) > 1.2 * settings.max_range_m
    # In centimetres, the antennas' coupling still seems to be within reach, but it is at rest.
    is_unseen = is_moving.sum() >= _LEAST_POINTS
    if is_unseen and is_near[is_moving].mean() >= 0.02:
        return None
    if is_whole:
        is_wrong = is_unseen or not is_near.any()
    else:
        is_wrong = is_unseen and not settings and not is_near.any()
    if not (is_wrong or (is_beyond and (is_unseen or not is_near.any()))):
        return None
    own = f" and its configuration's {settings.max_range_m:.3g} m" if settings and is_beyond else ""
    columns = ",".join(f"{axis}={axis}*0.01" for axis in "xyz"[: 2 + bool(points[:, 2].any())])
    return Trouble(
        "out_of_reach",
        f"Most of its points are {quantile(range_m, 0.1):.3g} to {quantile(range_m, 0.9):.3g} m "
        f"away, beyond the models' {REACH_M:g} m{own}. If they are not in metres, convert them, as "
        f"with --columns {columns} for centimetres. Otherwise come nearer.",
        is_fatal=True,
    )


def _turned(points: Floats, range_m: Floats, is_whole: bool) -> Trouble | None:
    y_m = points[:, 1]
    is_placed = range_m > _LEAKAGE_M
    if np.count_nonzero(is_placed & (y_m < 0.7 * range_m)) <= is_placed.sum() / 2:
        return None
    if np.count_nonzero(y_m[is_placed]):  # else y is no "direction not found" of early firmware
        is_placed &= y_m != 0
    if np.count_nonzero(is_placed) < _LEAST_POINTS:
        return None
    cosines = points[is_placed, :3] / range_m[is_placed, None]
    # No firmware puts a point behind the board. Without such points, the only evidence is that
    # nearly everything lies outside the antennas' beam, as one fixture in an empty room may too.
    is_behind = np.mean(y_m[is_placed] < -_BEHIND_M) >= 0.05
    is_aside = is_whole and np.mean(cosines[:, 1] < 0.5) >= 0.75
    for name, column, sign, like, columns in _OUTWARD if is_behind or is_aside else ():
        if (share := np.mean(sign * cosines[:, column] > 0.7)) > 0.5:
            return Trouble(
                "axes",
                f"{share:.0%} of its points lie along {name}, but y must be outward, x to the "
                f"radar's right and z up. If {f'{name} is forward {like}'.strip()}, turn them with "
                f"--columns {columns}.",
                is_fatal=True,
            )
    return None
