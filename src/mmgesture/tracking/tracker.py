"""Frames of any number of radars in, the hands' positions and velocity vectors out."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mmgesture.arrays import Array, Floats
from mmgesture.dsp.concealment import mended
from mmgesture.errors import InputError
from mmgesture.radar.frames import AdcFrame, EchoFrame, Frame, checked, for_tracking
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig, as_rig
from mmgesture.tracking.eyes import Eye
from mmgesture.tracking.hands import Hands
from mmgesture.tracking.kalman import MEAN
from mmgesture.tracking.mismatch import explain
from mmgesture.tracking.point_echoes import Finder, echo_finder
from mmgesture.tracking.pose_monitor import PoseMonitor
from mmgesture.tracking.sightings import sight
from mmgesture.tracking.tracks import Track, associate, share_out, without_doubles

_MOST_TRACKS = 8
# How freely hands are taken to move up and down. Where that cannot be measured, allowing for it
# only adds noise to the level speeds.
_FREE_RISE, _LEVEL_RISE = 0.6, 0.2
_SILENT_PERIODS = 2.5  # a radar that has sent nothing for this long is not waited for


@dataclass(frozen=True, eq=False)
class HandState:
    """In the first radar's axes. What cannot be known is NaN. Errors are standard deviations."""

    time_s: float  # the instant that it is for
    hand: int
    position_m: Floats
    velocity_mps: Floats
    position_error_m: Floats
    velocity_error_mps: Floats
    # Only in the first state of a new hand: its states from before it was known to be one.
    earlier: tuple[HandState, ...] | None = None


@dataclass(frozen=True, eq=False)
class CheckedFrame(EchoFrame):
    """From a recording that, as a whole, did not contradict these poses."""

    poses: tuple[Pose, ...]


class Tracker:
    """Push frames in time order. No state depends on a frame that began after its instant.

    Once the movement contradicts the rig's poses, every frame is refused.
    """

    def __init__(self, rig: Rig | Radar | PointRadar) -> None:
        self.rig = as_rig(rig)
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far."""
        self._eyes = [Eye(self.rig, index) for index in range(len(self.rig.radars))]
        self._monitor = None if self.rig.trusted else PoseMonitor(self.rig, self._eyes)
        self._finders: dict[int, Finder] = {}
        self._tracks: list[Track] = []
        self._hands = Hands()
        self._start_s = self.time_s = -math.inf
        self._staleness_s = math.inf

    @property
    def positions_m(self) -> Floats:
        """Of the radars: as the rig has them, or as far as the movement has shown them."""
        return np.array([eye.view.position_m for eye in self._eyes])

    def push(self, frame: Frame) -> list[HandState]:
        """A state for each hand, about once in a frame period of the slowest radar."""
        return self.push_mended(mended(frame) if isinstance(frame, AdcFrame) else frame)

    def push_mended(self, frame: Frame) -> list[HandState]:
        """For a frame whose lost packets and interference have been dealt with."""
        frame = self.rig.own(frame)
        index = frame.radar_index
        if self._monitor and isinstance(frame, CheckedFrame) and frame.poses == self.rig.poses:
            self._monitor = None
        if isinstance(frame, EchoFrame):
            return self.push_echoes(index, frame.time_s, frame.echoes)
        if index not in self._finders:
            self._finders[index] = echo_finder(self.rig.radars[index])
        return self.push_echoes(index, frame.time_s, self._finders[index](frame))

    def run(self, frames: Iterable[Frame]) -> Iterator[HandState]:
        return (state for frame in for_tracking(checked(frames)) for state in self.push(frame))

    def push_echoes(self, index: int, start_s: float, echoes: Array) -> list[HandState]:
        eye = self._eyes[index]
        if not (self._start_s <= start_s < math.inf and eye.start_s < start_s):
            raise InputError(
                f"a frame at {start_s:g} s does not come after the one before it. "
                "Call flush() or reset() between captures."
            )
        self._start_s = eye.start_s = start_s
        parts = share_out(echoes, self._hands.pair, eye)
        seen = [sight(part, eye.view.span_mps) for part in parts]
        sightings = seen[0] if len(seen) == 1 else np.concatenate(seen)
        if eye.rounding_mps:
            sightings["spread_mps"] = np.hypot(sightings["spread_mps"], eye.rounding_mps)
        eye.rays_m, eye.speeds_mps = eye.rays(sightings), np.abs(sightings["velocity_mps"])
        if self._monitor:
            self._monitor.push(eye, start_s, sightings, eye.rays_m)
            if self._monitor.wrong:
                mismatch = explain(self.rig.poses, self._monitor.wrong)
                raise InputError(f"{mismatch.finding} {mismatch.remedy}")
        live = [each for each in self._eyes if self._is_live(each)]
        self._locate(eye, live)
        eye.sighted_s = start_s if len(sightings) else eye.sighted_s
        seeing = [each for each in live if each is eye or start_s - each.sighted_s < 0.3]
        eye.rise = _FREE_RISE if _is_tall(seeing) else _LEVEL_RISE
        born = associate(self._tracks, sightings, eye)
        looked_s = min(each.start_s for each in live)
        tracks = [track for track in self._tracks if track.survives(start_s, looked_s)] + born
        tracks.sort(key=lambda track: (track.hand is None, -track.sighted_s))
        self._tracks = without_doubles(tracks)[:_MOST_TRACKS]
        centre_m = self.positions_m.sum(axis=0) / len(self._eyes)
        self._hands.review(self._tracks, centre_m.tolist(), start_s)
        return self._report(live) if self._is_due(live) else []

    def hands_seen_by(self, index: int) -> Iterator[tuple[float, Any, Floats]]:
        """In a radar's frame that was just pushed: each hand's birth, sighting and position."""
        for track in self._hands.numbered.values():
            if track.seen_s.get(index, -math.inf) >= self._eyes[index].start_s:
                yield track.born_s, track.latest, np.array(track.place_m)

    def _is_live(self, eye: Eye) -> bool:
        return self._start_s - eye.start_s < _SILENT_PERIODS * eye.radar.frame_period_s

    def _locate(self, eye: Eye, live: list[Eye]) -> None:
        for unplaced in (each for each in live if not each.is_placed):
            others = [x for x in live if x is not unplaced and x.is_located and len(x.rays_m)]
            # Tracks from before a jump stand in the wrong place.
            if others and eye in (unplaced, others[0]) and unplaced.locate(others[0]) > 0.2:
                self._tracks = [track for track in self._tracks if track.is_anchored]

    def _is_due(self, live: list[Eye]) -> bool:
        """Whether the radars' latest frames are closer together than they were, or will be next."""
        following = min(live, key=lambda eye: eye.start_s + eye.radar.frame_period_s)
        period_s = following.radar.frame_period_s
        oldest_s = min(eye.middle_s + period_s * (eye is following) for eye in live)
        before_s = self._staleness_s
        self._staleness_s = self._start_s - min(eye.middle_s for eye in live)
        is_best = self._staleness_s < min(before_s, following.start_s + period_s - oldest_s) + 1e-3
        return is_best or self._start_s - self.time_s > 1.5 * self.rig.frame_period_s

    def _report(self, live: list[Eye]) -> list[HandState]:
        time_s = max(self._start_s, sum(eye.middle_s for eye in live) / len(live))
        if time_s <= self.time_s + 1e-3:
            return []
        self.time_s = time_s
        states = []
        for track in self._tracks:
            if track.hand is None:
                track.remember(time_s)
        for _, track in sorted(self._hands.numbered.items()):
            state = self._state(track, time_s, track.at(time_s))
            if track.is_new:
                earlier = tuple(self._state(track, *each) for each in track.past)
                state = replace(state, earlier=earlier)
            track.past.clear()
            track.is_new = False
            states.append(state)
        return states

    def _state(self, track: Track, time_s: float, state: Floats) -> HandState:
        values = np.array([state[MEAN, :6], np.sqrt(state.diagonal()[:6])]).reshape(2, 2, 3)
        if not self._knows_height(track):
            values[..., 2] = np.nan
        if not track.is_anchored:
            values[:, 0] = np.nan
        assert track.hand is not None
        return HandState(time_s, track.hand, *values.reshape(4, 3))

    def _knows_height(self, track: Track) -> bool:
        eyes = [self._eyes[index] for index in track.seen_s]
        return any(eye.sees_height for eye in eyes) or _is_tall(eyes)


def _is_tall(eyes: list[Eye]) -> bool:
    """Whether their rays leave the level enough to measure a vertical speed."""
    heights_m = [eye.view.position_m[2] for eye in eyes]
    return bool(max(heights_m) - min(heights_m) > 0.15)
