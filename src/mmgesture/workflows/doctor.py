"""Checking a rig's devices one step at a time, up to which way its axes run."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.devices.radars import CardRadar
from mmgesture.dsp.rig_monitor import RigMonitor
from mmgesture.errors import DeviceError, InputError
from mmgesture.radar.frames import RadarFrame
from mmgesture.radar.resolution import HAND_LIMITS, Resolution
from mmgesture.sources.live import LiveRig
from mmgesture.tracking.nearest import NearestMover

_FLOW_S, _MOVE_S = 2.0, 4.0
_MOST_LOST_SHARE, _RATE_TOLERANCE = 0.02, 0.15
_BUFFERED_S = 0.1  # a busy computer may leave packets waiting this long
_LEAST_MOVE_M, _SMOOTHING_FRAMES = 0.1, 5
_MOVES = (("to your left", 0), ("up", 2))  # each is toward the plus end of its axis
_BOTH_AXES = "Check the board's name in the rig, and give roll_deg if it does not stand upright."


class Step(NamedTuple):
    text: str
    is_request: bool = False  # of the user; otherwise it is a check that has passed


def check_up(rig: str | Path, *, axes: bool = True) -> Iterator[Step]:
    """Raises a DeviceError, with the remedy, at the first failure."""
    with closing(LiveRig(rig, reconnect=False)) as live:
        yield Step("The rig file and its configurations are sound")
        resolution = Resolution.of_rig(live.rig)
        if resolution and (faults := resolution.shortfalls(HAND_LIMITS)):
            raise DeviceError(f"the chirps are too coarse for gestures: {'; '.join(faults)}.")
        yield from map(Step, live.bring_up())
        for device in live.devices:
            if isinstance(device, CardRadar):
                yield _buffer(device)
        frames = iter(live)
        yield from _flow(live, frames)
        movers = [NearestMover(radar) for radar in live.rig.radars]
        for way, axis in _MOVES if axes else ():
            if axis == 2 and not any(mover.sees_height for mover in movers):
                yield Step("No radar sees height, so there is no more to check")
                return
            yield Step(f"Half a metre away, move your hand slowly {way}, and hold it there", True)
            places_m: list[list[Floats]] = [[] for _ in movers]
            for frame in _for(frames, _MOVE_S):
                if (place_m := movers[frame.radar_index](frame)) is not None:
                    places_m[frame.radar_index].append(
                        place_m @ live.rig.poses[frame.radar_index].axes
                    )
            for number, (mover, path_m) in enumerate(zip(movers, places_m, strict=True), start=1):
                if axis == 0 or mover.sees_height:
                    yield _judged(
                        path_m, way, axis, f"radar {number}" if len(movers) > 1 else "the radar"
                    )


def _for(frames: Iterator[RadarFrame], seconds: float) -> Iterator[RadarFrame]:
    until_s = None
    for frame in frames:
        until_s = until_s or frame.time_s + seconds
        yield frame
        if frame.time_s >= until_s:
            return


def _buffer(device: CardRadar) -> Step:
    # The system counts about twice what the packets hold.
    frames = max(_BUFFERED_S / device.radar.frame_period_s, 1)
    if device.buffer_bytes < 2 * frames * device.frame_bytes:
        raise DeviceError(
            f"the receive buffer holds only {device.buffer_bytes >> 10} kB, so packets will be "
            "lost. On Linux, run: sudo sysctl -w net.core.rmem_max=33554432"
        )
    return Step(f"The receive buffer holds {device.buffer_bytes >> 10} kB")


def _flow(live: LiveRig, frames: Iterator[RadarFrame]) -> Iterator[Step]:
    arrivals_s: list[list[float]] = [[] for _ in live.devices]
    monitor, trouble = RigMonitor(live.rig), None
    for frame in frames:
        try:
            monitor.push(frame)
        except InputError as error:
            trouble = str(error)  # a fault of the link would explain it, so that comes first
        arrivals_s[frame.radar_index].append(live.arrived_s)
        if all(len(each) > 2 and each[-1] - each[0] > _FLOW_S for each in arrivals_s):
            break
    for radar, health, times_s in zip(live.rig.radars, live.health, arrivals_s, strict=True):
        lost_share = health.lost_frames / (health.frames + health.lost_frames) + health.lost_share
        if lost_share > _MOST_LOST_SHARE:
            raise DeviceError(
                f"{lost_share:.1%} of the data is lost on the way. Connect the board or card "
                "straight to this computer, and close programs that keep it busy."
            )
        period_s = (times_s[-1] - times_s[0]) / (len(times_s) - 1)
        if abs(period_s / radar.frame_period_s - 1) > _RATE_TOLERANCE:
            raise DeviceError(
                f"a frame's worth of data comes every {period_s * 1e3:.0f} ms, and not every "
                f"{radar.frame_period_s * 1e3:.0f}. The radar runs another configuration, or has "
                "another number of lanes."
            )
        yield Step(f"{1 / period_s:.1f} frames a second arrive, and {lost_share:.1%} is lost")
    if trouble:
        raise DeviceError(trouble)


def _judged(path_m: list[Floats], way: str, axis: int, who: str) -> Step:
    moved_m = np.zeros(3)
    if len(path_m) >= 2 * _SMOOTHING_FRAMES:
        ends = max(len(path_m) // 4, _SMOOTHING_FRAMES)
        moved_m = np.median(path_m[-ends:], axis=0) - np.median(path_m[:ends], axis=0)
    along_m, across_m = moved_m[axis], moved_m[2 - axis]
    if max(abs(along_m), abs(across_m)) < _LEAST_MOVE_M:
        raise DeviceError(
            f"{who} saw no hand move {way}. Try a stroke of 40 cm, with nobody else near. "
            "If it still sees none, look at a recording with mmgesture inspect."
        )
    if abs(across_m) > abs(along_m):
        raise DeviceError(f"{who} has left and up changed round. {_BOTH_AXES}")
    if along_m < 0:
        raise DeviceError(
            f"{who} saw the hand move the opposite way. If the board is upside down, add "
            "roll_deg = 180 to the rig. Otherwise check the board's name there."
        )
    return Step(f"{who.capitalize()} saw it move {100 * along_m:.0f} cm {way}")
