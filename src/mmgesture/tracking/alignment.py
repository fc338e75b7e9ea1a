"""Each radar's clock, and its pose, from a hand that they all saw move."""

import heapq
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mmgesture.arrays import Array, Floats
from mmgesture.dsp.concealment import mended
from mmgesture.errors import InputError
from mmgesture.radar.frames import AdcFrame, EchoFrame, RadarFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Clock, Rig
from mmgesture.tracking.echoes import angle_axes
from mmgesture.tracking.eyes import Eye
from mmgesture.tracking.lags import Match, Movement, match
from mmgesture.tracking.mismatch import explain
from mmgesture.tracking.path_fit import DRIFT, START, YAW, Fit, Trail, X, Y, Z, fit_path
from mmgesture.tracking.point_echoes import echo_finder
from mmgesture.tracking.pose_monitor import PoseMonitor
from mmgesture.tracking.sightings import sight
from mmgesture.tracking.tracker import CheckedFrame, Tracker

log = logging.getLogger(__name__)

_LEAST_EFFORT, _CLEAR_EFFORT = 3e-4, 0.03  # a fingertip's stroke, and a hand's
_LEAST_AGREEMENT, _FAINT_AGREEMENT, _CHANCE = 0.5, 0.4, 0.35
_FAINT_REACH_S = 1.5  # faint movement matches by chance at some larger offset
_LEAST_SIGHTINGS = 4
_FLATTERY = 1.2  # how much larger real errors are than the fit's own
# How far off a guess may be: x, y and z, yaw, start and drift.
_UNKNOWN = np.array([1.0, 1.0, 0.3, 40.0, 0.1, 100.0])
_TURNED = np.array([1.0, 1.0, 0.3, 1.5, 0.03, 100.0])
_MOST_ERROR_M, _MOST_ERROR_DEG, _MOST_ERROR_S = 0.03, 2.0, 0.01
# Two views of one hand misfit by about 1 cm, and of two movements by about 4.
_ODD_MISFIT_M, _MOST_MISFIT_M, _GOOD_AGREEMENT = 0.028, 0.038, 0.75
_WRONG_M, _WRONG_DEG, _WRONG_S = 0.2, 12.0, 0.06
_RIGHT_M, _RIGHT_DEG = 0.12, 8.0  # a fit this near to a doubted pose clears it


class _WrongPosesError(InputError):
    def __init__(self, found: Mapping[int, Pose]) -> None:
        super().__init__("the movement does not match the rig.")
        self.found = found


class _DifferentMovementError(InputError):
    pass


@dataclass(frozen=True, eq=False)
class Calibration:
    """The errors are standard deviations, for each radar."""

    rig: Rig
    clocks: tuple[Clock, ...]
    position_error_m: Floats
    yaw_error_deg: Floats
    start_error_s: Floats

    def as_dict(self) -> dict[str, Any]:
        errors = ("position_error_m", "yaw_error_deg", "start_error_s")
        radars = [
            asdict(pose) | asdict(clock) | {name: getattr(self, name)[n] for name in errors}
            for n, (pose, clock) in enumerate(zip(self.rig.poses, self.clocks, strict=True))
        ]
        return {"radars": [{key: round(float(x), 5) for key, x in one.items()} for one in radars]}


class Survey:
    """What each radar of a rig saw, on its own clock. `names` are for messages."""

    def __init__(
        self,
        rig: Rig,
        captures: Sequence[Iterable[RadarFrame | EchoFrame]],
        names: Sequence[object],
    ) -> None:
        self._rig, self._names = rig, names
        self._frames = [_echoes(*each) for each in zip(rig.radars, captures, strict=True)]
        self._matches: dict[tuple[int, int, float | None], Match] = {}

    @cached_property
    def _movements(self) -> list[Movement]:
        movements = []
        for radar, pose, frames in zip(
            self._rig.radars, self._rig.poses, self._frames, strict=True
        ):
            tracker, rounds = Tracker(Rig((radar,), (pose,), trusted=True)), []
            for time_s, echoes in frames:
                hands = tracker.push_echoes(0, time_s, echoes)
                rounds.append((tracker.time_s, hands))
            movements.append(Movement.of(rounds))
        return movements

    @cached_property
    def _efforts(self) -> list[float]:
        return [float(movement.effort[-1]) for movement in self._movements]

    def frames(self, index: int, clock: Clock) -> Iterator[EchoFrame]:
        rig = self._rig
        for own_s, echoes in self._frames[index]:
            timed = echoes.copy()
            timed["time_s"] += clock(own_s) - own_s
            yield CheckedFrame(rig.radars[index], clock(own_s), timed, index, rig.poses)

    def align(self, given: Sequence[Clock] | None) -> tuple[Rig, Sequence[Clock | None]]:
        """The rig, with fitted poses if the movement contradicts its own, and the clocks."""
        try:
            monitor = self._monitor(given) if given else self._monitor_unaligned()
            # With a clock that was found by chance, any two things may seem to be one.
            if monitor.wrong and (given or max(map(self._agreement, monitor.wrong)) > _CHANCE):
                raise _WrongPosesError(monitor.wrong)
            return self._rig, given or self.clocks()
        except _WrongPosesError as error:
            found = self._refit(error.found, given)
        self._rig = found.rig
        return found.rig, given or found.clocks

    def _monitor(self, clocks: Sequence[Clock]) -> PoseMonitor:
        eyes = [Eye(self._rig, index) for index in range(len(clocks))]
        monitor = PoseMonitor(self._rig, eyes)
        for frame in self._merged(dict(enumerate(clocks))):
            if monitor.is_settled:
                break
            if len(frame.echoes):
                eye = eyes[frame.radar_index]
                sightings = sight(frame.echoes, eye.view.span_mps)
                monitor.push(eye, frame.time_s, sightings, eye.rays(sightings))
        return monitor

    def _monitor_unaligned(self) -> PoseMonitor:
        """A wrong yaw may give a wrong clock, so one that does not rest on it is tried too."""
        later = range(1, len(self._frames))
        told = [Clock(), *(self._match(0, n, self._rig.poses[n].yaw_deg).clock for n in later)]
        monitor = self._monitor(told)
        if monitor.is_settled:
            return monitor
        free = [Clock(), *(self._match(0, n, None).clock for n in later)]
        if all(abs(x.start_s - y.start_s) < _WRONG_S for x, y in zip(told, free, strict=True)):
            return monitor
        return max(monitor, self._monitor(free), key=lambda each: each.score)

    def _refit(self, doubted: Mapping[int, Pose], given: Sequence[Clock] | None) -> Calibration:
        """Poses that were found roughly are used only if `calibrate` would save them."""
        poses, found = self._rig.poses, None
        try:
            found = self.calibrate()
        except InputError as error:
            is_unrelated = isinstance(error, _DifferentMovementError) and not given
            if is_unrelated and min(map(self._agreement, doubted)) < _GOOD_AGREEMENT:
                raise
        is_right = found and all(map(_is_near, poses, found.rig.poses, strict=True))
        for name, told, fitted in zip(
            self._names, given or (), found.clocks if found else (), strict=False
        ):
            if abs(told.start_s - fitted.start_s) > _WRONG_S:
                if is_right:
                    raise InputError(
                        f"{name}: the movement shows that it began at {fitted.start_s:.2f} s, and "
                        f"not at {told.start_s:g} s. Correct --start, or drop it."
                    )
                found = None
        if found and is_right:
            return replace(found, rig=self._rig)
        mismatch = explain(poses, dict(enumerate(found.rig.poses)) if found else doubted)
        finding = f"{self._names[mismatch.radar_index]}: {mismatch.finding}"
        if not found or mismatch.is_mirrored:
            raise InputError(f"{finding} {mismatch.remedy}")
        log.warning(
            "%s The poses that were found are used, in the axes of %s. To save them, run "
            "mmgesture calibrate on these captures.",
            *(finding, self._names[0]),
        )
        return found

    def _agreement(self, index: int) -> float:
        return self._match(0, index, None).agreement

    def _merged(self, clocks: Mapping[int, Clock]) -> Iterator[EchoFrame]:
        streams = (self.frames(index, clock) for index, clock in clocks.items())
        return heapq.merge(*streams, key=lambda frame: frame.time_s)

    def _match(self, reference: int, index: int, yaw_deg: float | None) -> Match:
        if (key := (reference, index, yaw_deg)) not in self._matches:
            is_faint = min(self._efforts[reference], self._efforts[index]) < _CLEAR_EFFORT
            pair = self._movements[reference], self._movements[index]
            self._matches[key] = match(*pair, yaw_deg, _FAINT_REACH_S if is_faint else math.inf)
        return self._matches[key]

    def clocks(self) -> list[Clock | None]:
        """With the rig's angles as they are. None for a radar that saw too little to tell."""
        efforts = self._efforts
        reference = next(n for n, effort in enumerate(efforts) if effort >= 0.05 * max(efforts))
        return [
            Clock() if index == reference else self._clock(reference, index)
            for index in range(len(efforts))
        ]

    def _clock(self, reference: int, index: int) -> Clock | None:
        effort = min(self._efforts[reference], self._efforts[index])
        if effort < max(_LEAST_EFFORT, 0.002 * self._efforts[reference]):
            return None
        rig = self._rig
        yaw_deg = rig.poses[index].yaw_deg - rig.poses[reference].yaw_deg
        is_faint = effort < _CLEAR_EFFORT
        found = self._match(reference, index, yaw_deg)
        if is_faint and found.agreement < _FAINT_AGREEMENT:
            return None
        # Without the positions, so that wrong ones can be noticed.
        poses = [pose if n == reference else pose.unplaced() for n, pose in enumerate(rig.poses)]
        guess, trail = self._follow(replace(rig, poses=tuple(poses)), {index: found}, reference)
        if not is_faint:
            self._check(found, trail, reference, index)
        if trail is None:
            return found.clock
        if not is_faint:
            values, errors, misfit_m = self._fit(trail, guess, reference, _UNKNOWN)
            self._check_fit(found, misfit_m, reference, index)
            if trail.is_plain:
                self._check_pose(reference, index, values, errors[index])
        return Clock(*self._fit(trail, guess, reference, _TURNED)[0][index, START:].tolist())

    def calibrate(self) -> Calibration:
        """Positions and yaws from nothing. Pitch and roll are kept."""
        for name, effort in zip(self._names, self._efforts, strict=True):
            if effort < _CLEAR_EFFORT:
                raise InputError(_too_poor(f"{name} shows almost none"))
        matches = {}
        poses = [pose.unplaced() for pose in self._rig.poses]
        for index in range(1, len(poses)):
            matches[index] = self._match(0, index, None)
            poses[index] = replace(poses[index], yaw_deg=matches[index].yaw_deg)
        for _ in range(2):  # the better poses of the first round give a better trail
            guess, trail = self._follow(replace(self._rig, poses=tuple(poses)), matches, 0)
            for index, matched in matches.items():
                self._check(matched, trail, 0, index)
            if trail is None:
                raise InputError(_too_poor("the radars never saw the hand at once"))
            values, errors, misfit_m = self._fit(trail, guess, 0, _UNKNOWN)
            for index, row in enumerate(values):
                poses[index] = replace(poses[index], yaw_deg=float(row[YAW])).moved_to(row[:YAW])
                if index:
                    matches[index] = matches[index]._replace(clock=Clock(*row[START:].tolist()))
        worst_index = min(matches, key=lambda index: matches[index].agreement)
        self._check_fit(matches[worst_index], misfit_m, 0, worst_index)
        found = Calibration(
            replace(self._rig, poses=tuple(poses)),
            tuple(Clock(*row[START:].tolist()) for row in values),
            np.hypot(errors[:, X], errors[:, Y]),
            errors[:, YAW],
            errors[:, START],
        )
        worst = found.position_error_m.max(), found.yaw_error_deg.max(), found.start_error_s.max()
        if not np.all(np.less(worst, [_MOST_ERROR_M, _MOST_ERROR_DEG, _MOST_ERROR_S])):
            error_m, error_deg, error_s = worst
            raise InputError(
                _too_poor(
                    f"it leaves doubts of {error_m * 100:.1f} cm, {error_deg:.1f} degrees and "
                    f"{error_s * 1e3:.0f} ms"
                )
            )
        return found

    def _check(self, found: Match, trail: Trail | None, reference: int, index: int) -> None:
        shared = trail.shared(reference, index) if trail else 0.0
        if found.agreement < (0.8 if shared < 0.87 else _LEAST_AGREEMENT if shared < 0.97 else 0):
            raise self._different(reference, index)

    def _check_fit(self, found: Match, misfit_m: float, reference: int, index: int) -> None:
        if misfit_m > (_MOST_MISFIT_M if found.agreement > _GOOD_AGREEMENT else _ODD_MISFIT_M):
            raise self._different(reference, index)

    def _different(self, reference: int, index: int) -> InputError:
        return _DifferentMovementError(
            f"{self._names[reference]} and {self._names[index]} show different movement, so "
            "they do not overlap in time or do not match the rig. Check that they are from one "
            "recording and in the rig's order, and check each yaw_deg and its sign. If all that is "
            "right, give the offset with --start."
        )

    def _check_pose(self, reference: int, index: int, values: Floats, error: Floats) -> None:
        origin, pose = self._rig.poses[reference], self._rig.poses[index]
        x_m, y_m, _ = values[index, :YAW] - values[reference, :YAW] + origin.position_m
        moved_m = math.dist((x_m, y_m), pose.position_m[:Z]) * (pose.is_placed and origin.is_placed)
        is_turned = abs(values[index, YAW] - pose.yaw_deg) > _WRONG_DEG + 3 * error[YAW]
        if is_turned or moved_m > _WRONG_M + 3 * math.hypot(*error[:Z]):
            found = replace(pose, x_m=x_m, y_m=y_m, yaw_deg=values[index, YAW])
            raise _WrongPosesError({index: found})

    def _follow(
        self, rig: Rig, matches: dict[int, Match], reference: int
    ) -> tuple[Floats, Trail | None]:
        """Track the busiest stretches with the guessed clocks, and keep the hands' sightings."""
        clocks = {reference: Clock()} | {index: found.clock for index, found in matches.items()}
        windows_s = [window for found in matches.values() for window in found.windows_s]
        tracker, rows = Tracker(replace(rig, trusted=True)), []
        for frame in self._merged(clocks):
            if any(start_s <= frame.time_s <= stop_s for start_s, stop_s in windows_s):
                tracker.push(frame)
                index = frame.radar_index
                rows += [(index, *each) for each in tracker.hands_seen_by(index)]
        guess = np.zeros((len(rig.radars), 6))
        guess[:, :YAW], guess[:, YAW] = tracker.positions_m, [pose.yaw_deg for pose in rig.poses]
        for index, clock in clocks.items():
            guess[index, START:] = clock.start_s, clock.drift_ppm
        if not rows:
            return guess, None
        radar, born_s, sightings, place_m = map(np.array, zip(*rows, strict=True))
        if np.bincount(radar, minlength=len(guess))[list(clocks)].min() < _LEAST_SIGHTINGS:
            return guess, None
        times_s = sightings["time_s"].copy()
        sightings["time_s"] -= guess[radar, START]
        sightings["time_s"] /= 1 + guess[radar, DRIFT] * 1e-6
        paths = np.unique(born_s, return_inverse=True)[1]
        return guess, Trail(sightings, times_s, radar, paths, place_m)

    def _fit(self, trail: Trail, guess: Floats, reference: int, each: Floats) -> Fit:
        leeway = np.array([each] * len(guess))
        # A height can only be told between two radars that both see elevation.
        sees_height = np.array([angle_axes(radar)[1] for radar in self._rig.radars])
        is_pitched = np.array([abs(pose.pitch_deg) > 5 for pose in self._rig.poses])
        leeway[:, Z] *= sees_height & sees_height[reference] | is_pitched
        leeway[reference] = 0
        values, errors, misfit_m = fit_path(trail, self._rig, guess, leeway)
        values[reference] = guess[reference]
        return Fit(values, _FLATTERY * errors, misfit_m)


def _echoes(
    radar: Radar | PointRadar, frames: Iterable[RadarFrame | EchoFrame]
) -> list[tuple[float, Array]]:
    find = echo_finder(radar)
    whole = (mended(frame) if isinstance(frame, AdcFrame) else frame for frame in frames)
    return [(x.time_s, x.echoes if isinstance(x, EchoFrame) else find(x)) for x in whole]


def _is_near(told: Pose, found: Pose) -> bool:
    moved_m = math.dist(told.position_m[:Z], found.position_m[:Z]) * told.is_placed
    return moved_m < _RIGHT_M and abs((told.yaw_deg - found.yaw_deg + 180) % 360 - 180) < _RIGHT_DEG


def _too_poor(reason: str) -> str:
    return (
        f"the movement is too poor to calibrate from: {reason}. Record again, and for ten seconds "
        "wave one hand in wide, uneven loops, both sideways and toward the radars."
    )
