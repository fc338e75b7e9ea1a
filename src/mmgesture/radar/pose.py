"""Where a radar stands, and which way it looks."""

import math
from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.errors import InputError

MAX_OFFSET_M = 20.0


def turn(yaw_deg: float, pitch_deg: float = 0.0, roll_deg: float = 0.0) -> Floats:
    """Rows: the x, y and z axes of something so turned. `local @ turn(...)` is in outer axes."""
    axes = np.eye(3)
    for degrees, plane in ((roll_deg, [2, 0]), (pitch_deg, [1, 2]), (yaw_deg, [1, 0])):
        sin, cos = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
        axes[:, plane] = axes[:, plane] @ np.array([[cos, sin], [-sin, cos]])
    return axes


@dataclass(frozen=True, kw_only=True)
class Pose:
    """Yaw turns the boresight from +y toward +x, pitch raises it, and roll lowers the right side.

    The position is unknown while `x_m` and `y_m` are None.
    """

    x_m: float | None = None
    y_m: float | None = None
    z_m: float = 0.0
    yaw_deg: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0

    def __post_init__(self) -> None:
        if (self.x_m is None) != (self.y_m is None):
            raise InputError("a position needs both x_m and y_m. Give both, or neither.")
        values = [value or 0 for value in astuple(self)]
        if not all(abs(metres) <= MAX_OFFSET_M for metres in values[:3]):
            raise InputError(f"positions are in metres, up to {MAX_OFFSET_M:g}. Check the unit.")
        if not all(abs(degrees) <= 360 for degrees in values[3:]):
            raise InputError("angles are in degrees, from -360 to 360.")

    @property
    def is_placed(self) -> bool:
        return self.x_m is not None

    @property
    def position_m(self) -> Floats:
        """Zero in x and y while they are unknown."""
        return np.array([self.x_m or 0.0, self.y_m or 0.0, self.z_m])

    @property
    def axes(self) -> Floats:
        return turn(self.yaw_deg, self.pitch_deg, self.roll_deg)

    def moved_to(self, position_m: Floats) -> Self:
        x_m, y_m, z_m = position_m.tolist()
        return replace(self, x_m=x_m, y_m=y_m, z_m=z_m)

    def unplaced(self) -> Self:
        return replace(self, x_m=None, y_m=None)

    def relative_to(self, origin: Pose) -> Self:
        """In level axes that stand at `origin` and have its yaw."""
        turned = replace(self, yaw_deg=self.yaw_deg - origin.yaw_deg)
        if not self.is_placed:
            return replace(turned, z_m=self.z_m - origin.z_m)
        return turned.moved_to(turn(origin.yaw_deg) @ (self.position_m - origin.position_m))

    def within(self, origin: Pose) -> Self:
        """The reverse of `relative_to`, for a pose that is placed."""
        turned = replace(self, yaw_deg=self.yaw_deg + origin.yaw_deg)
        return turned.moved_to(self.position_m @ turn(origin.yaw_deg) + origin.position_m)
