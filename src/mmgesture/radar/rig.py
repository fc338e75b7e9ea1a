"""A rig is the radars that watch one scene. A clock says when one of them recorded."""

import math
from dataclasses import dataclass, field

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.errors import InputError
from mmgesture.radar.frames import EchoFrame, Frame, MapFrame, PointFrame, RadarFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar

MAX_RADARS = 8
_LEAST_BASELINE_M = 0.15


@dataclass(frozen=True)
class Rig:
    """Poses may be given in any level axes. They are kept in those of the first radar.

    A tracker refuses frames whose movement contradicts them, unless they are `trusted`.
    """

    radars: tuple[Radar | PointRadar, ...]
    poses: tuple[Pose, ...] = ()
    trusted: bool = field(default=False, kw_only=True, compare=False)

    def __post_init__(self) -> None:
        poses = self.poses or (Pose(),) * len(self.radars)
        if not 1 <= len(self.radars) == len(poses) <= MAX_RADARS:
            raise InputError(f"a rig has 1 to {MAX_RADARS} radars, and a pose for each or none.")
        first = poses[0].moved_to(poses[0].position_m)
        relative = tuple(pose.relative_to(first) for pose in (first, *poses[1:]))
        object.__setattr__(self, "radars", tuple(self.radars))
        object.__setattr__(self, "poses", relative)

    @property
    def positions_m(self) -> Floats:
        return np.array([pose.position_m for pose in self.poses])

    @property
    def frame_period_s(self) -> float:
        """Of the slowest radar."""
        return max(radar.frame_period_s for radar in self.radars)

    @property
    def raw_radars(self) -> tuple[Radar, ...]:
        """For work that needs samples."""
        radars = tuple(radar for radar in self.radars if isinstance(radar, Radar))
        if len(radars) < len(self.radars):
            raise InputError("this needs raw ADC samples, but a radar gives only points.")
        return radars

    def own(self, frame: Frame) -> RadarFrame | EchoFrame:
        """The frame, once it is clear that it can be from this rig."""
        if isinstance(frame, MapFrame):
            raise InputError("hands are found in samples or points, not in maps.")
        if frame.radar_index not in range(len(self.radars)):
            raise InputError(f"a frame has radar_index {frame.radar_index}, which the rig lacks.")
        radar = self.radars[frame.radar_index]
        if isinstance(frame, EchoFrame):
            if frame.radar is not radar and frame.radar != radar:
                raise InputError("this frame is from another radar than the one that was given.")
        elif isinstance(frame, PointFrame) != isinstance(radar, PointRadar):
            raise InputError("a frame has points where its radar has samples, or the reverse.")
        return frame

    def front_deg(self, positions_m: Floats | None = None) -> float:
        """The yaw of the rig as a whole: square to its longest baseline, where it has one."""
        places_m = (self.positions_m if positions_m is None else positions_m)[:, :2]
        look = sum(pose.axes[1, :2] for pose in self.poses) + np.array([0, 1e-9])
        baselines_m = (places_m[:, None] - places_m).reshape(-1, 2)
        x_m, y_m = baselines_m[np.square(baselines_m).sum(axis=1).argmax()]
        across = np.array([-y_m, x_m])
        # Radars that stand one behind the other have no front of their own.
        if abs(across @ look) > _LEAST_BASELINE_M * np.linalg.norm(look):
            look = across * np.sign(across @ look)
        return math.degrees(math.atan2(*look))


def as_rig(source: Rig | Radar | PointRadar) -> Rig:
    return source if isinstance(source, Rig) else Rig((source,))


@dataclass(frozen=True)
class Clock:
    """From a radar's own time, which is 0 at its first frame, to the first radar's."""

    start_s: float = 0.0
    drift_ppm: float = 0.0  # positive when its frames are further apart than its settings say

    def __call__[Time: (float, Floats)](self, own_s: Time) -> Time:
        return self.start_s + own_s * (1 + self.drift_ppm * 1e-6)
