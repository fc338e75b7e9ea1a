"""A scene is what moves, what stands still, the receiver's flaws, and the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.errors import InputError
from mmgesture.radar.pose import Pose
from mmgesture.radar.rig import Clock, Rig
from mmgesture.radar.segments import NONE, Segment
from mmgesture.simulation.bodies import Body, Limb, Points, Seen
from mmgesture.simulation.motion import TICK_S


@dataclass(frozen=True, kw_only=True)
class Receiver:
    """An echo's amplitude is its strength / range^2, times the beam and the high-pass filter."""

    noise: float = 0.02  # rms of a complex sample, where 1 m^2 at 1 m gives 1
    peak_counts: float = 12000.0  # the gain is set so that the scene's loudest moment is near this
    beam_exponent: float = 1.0  # two-way amplitude falls as cos(angle off axis) to this power
    high_pass_m: float = 0.0  # the range at the corner of the IF filter
    channel_gain_db: float = 0.0  # rms mismatch between channels
    channel_phase_deg: float = 0.0
    phase_jitter_deg: float = 0.0  # rms from frame to frame, which lets still things flicker
    leak_m: complex = 0.0  # the TX leaks into the RX, which looks like a reflector on the board


@dataclass(frozen=True, kw_only=True)
class Scene:
    duration_s: float
    moving: tuple[Body, ...]
    still: tuple[Body, ...] = ()
    receiver: Receiver = field(default_factory=Receiver)
    segments: tuple[Segment, ...] = ()  # gestures, and other movement as `none`
    limbs: tuple[Limb, ...] = ()  # one for each hand
    stage: Pose = field(default_factory=Pose)  # the bodies' axes, in those of the first radar
    clocks: tuple[Clock, ...] = ()  # for each radar; by default they all start at once
    blocked_s: Mapping[int, float] = field(default_factory=dict)  # from when a radar sees nobody

    @property
    def truth(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.gesture != NONE]

    def clock(self, radar_index: int) -> Clock:
        return self.clocks[radar_index] if self.clocks else Clock()

    def hand_m(self, times_s: Floats, hand: int = 0) -> Floats:
        """(time, xyz) of a palm's centre, or of a fingertip, in the first radar's axes."""
        return self.limbs[hand].centre_m(times_s) @ self.stage.axes + self.stage.position_m

    def hand_mps(self, times_s: Floats, hand: int = 0) -> Floats:
        before_m, after_m = (self.hand_m(times_s + by * TICK_S, hand) for by in (-1, 1))
        return (after_m - before_m) / (2 * TICK_S)

    def seen_by(self, rig: Rig, index: int) -> Self:
        """With the bodies in the axes of one of the rig's radars."""
        check_placed(rig)
        pose, hidden_s = rig.poses[index].relative_to(self.stage), self.blocked_s.get(index, np.inf)
        leak = Points(np.array([[0, 0.04, 0]]), np.array([self.receiver.leak_m]))
        return replace(
            self,
            moving=tuple(Seen(body, pose, hidden_s) for body in self.moving),
            still=(*(Seen(body, pose) for body in self.still), leak),
        )


def check_placed(rig: Rig) -> None:
    if not all(pose.is_placed for pose in rig.poses):
        raise InputError("to be simulated, each radar of the rig needs x_m and y_m. Add them.")
