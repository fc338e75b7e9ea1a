"""Which mistake puts radars where the movement found them, and not where the rig has them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mmgesture.radar.pose import Pose

_NEAR_DEG, _NEAR_M = 18.0, 0.3  # a mistake is named only if it explains a pose this well
_CALIBRATE = "run mmgesture calibrate on ten seconds of waving"


class Mismatch(NamedTuple):
    radar_index: int
    finding: str
    remedy: str
    is_mirrored: bool  # the radars seem to have changed sides, so the axes are in doubt


def explain(poses: Sequence[Pose], found: Mapping[int, Pose]) -> Mismatch:
    """`found` has poses for some of the later radars. All are in the first one's axes."""
    index = max(found, key=lambda n: _distance(found[n], poses[n]))
    told, seen = poses[index], found[index]
    finding = (
        f"radar {index + 1} does not match the rig. From the first, the movement puts it at about "
        f"x_m {seen.x_m:.2f}, y_m {seen.y_m:.2f} and yaw_deg {seen.yaw_deg:.0f}, but the rig has "
        + (f"x_m {told.x_m:.2f}, y_m {told.y_m:.2f} and " if told.is_placed else "")
        + f"yaw_deg {told.yaw_deg + 0.0:.0f}."
    )

    def misfit(mended: Sequence[Pose]) -> float:
        return max(_distance(pose, mended[n]) for n, pose in found.items())

    swaps = {x: misfit(_swapped(poses, *x)) for x in itertools.combinations(range(len(poses)), 2)}
    one, other = min(swaps, key=swaps.__getitem__)
    negated = _distance(seen, replace(told, yaw_deg=-told.yaw_deg))
    limit = min(1.0, 0.7 * _distance(seen, told))
    # Without positions, a swap looks just like a wrong sign. People list radars left to right.
    is_sign_likelier = not told.is_placed and seen.position_m[0] > 0 and negated < limit
    is_swap = swaps[one, other] < min(limit, negated + 0.3) and not is_sign_likelier
    order = f"radars {one + 1} and {other + 1} seem to be in swapped order"
    if is_swap and not told.is_placed and negated < limit:
        cause = f"Either {order}, or yaw_deg has the wrong sign."
        remedy = f"Put them in the rig's order, change the sign, or {_CALIBRATE}."
    elif is_swap:
        cause = f"So {order}."
        remedy = "Put them in the rig's order. If they are, check the signs in the rig."
    elif negated < limit:
        cause = "So its yaw_deg seems to have the wrong sign."
        if not told.is_placed:
            cause = f"{cause[:-1]}, unless the radars are in swapped order."
        remedy = f"Make it negative for a radar that is turned to its left, or {_CALIBRATE}."
    elif abs(told.yaw_deg) < 0.5 and _distance(seen, replace(told, yaw_deg=seen.yaw_deg)) < limit:
        cause, remedy = "So its yaw_deg seems to be missing.", f"Add it, or {_CALIBRATE}."
    else:
        cause = ""
        remedy = f"Check the radars' order, and the signs of yaw_deg and x_m, or {_CALIBRATE}."
    has_crossed = seen.position_m[:2] @ told.position_m[:2] < 0
    return Mismatch(index, f"{finding} {cause}".strip(), remedy, bool(is_swap or has_crossed))


def _distance(seen: Pose, told: Pose) -> float:
    turn_deg = (seen.yaw_deg - told.yaw_deg + 180) % 360 - 180
    moved_m = math.dist(seen.position_m[:2], told.position_m[:2]) * told.is_placed
    return math.hypot(turn_deg / _NEAR_DEG, moved_m / _NEAR_M)


def _swapped(poses: Sequence[Pose], one: int, other: int) -> list[Pose]:
    """As they would seem, from the first capture's radar, if two captures changed places."""
    order = list(poses)
    order[one], order[other] = order[other], order[one]
    seeming = [pose.relative_to(order[0]) for pose in order]
    return seeming if order[0].is_placed else [pose.unplaced() for pose in seeming]
