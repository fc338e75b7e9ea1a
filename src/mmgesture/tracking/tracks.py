"""Anything that moves has a track. Sightings go to the tracks that explain them best."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from mmgesture.arrays import Array, Floats
from mmgesture.tracking.eyes import Eye
from mmgesture.tracking.kalman import MEAN, at_rest, fuse, predict

_HAND_REST_S, _BODY_REST_S, _OTHER_REST_S = 4.0, 2.0, 0.5  # how long a track lasts unseen
_TRAVEL_S, _PATH_S = 0.3, 1.0
_PAST_ROUNDS = 60
# How far from a track its sighting may lie, before allowing for movement.
_GATE_M, _HAND_GATE_M, _RESTING_GATE_M = 0.1, 0.2, 0.17
_HAND_BONUS, _RESTING_COST = 5.8, 4.0  # in log likelihood
_DOUBLE_M = 0.07


class Track:
    def __init__(self, seen: Any, place_m: Floats, eye: Eye) -> None:
        self.state = at_rest(place_m, 0.1, 0.21)
        self.time_s = self.born_s = self.sighted_s = float(seen["time_s"])
        self.seen_s: dict[int, float] = {}  # when each radar last saw it
        self.strength_db: dict[int, float] = {}  # for each radar, as if it were 1 m away
        self.sightings = 0
        self.is_anchored = False  # whether a radar with a known position has seen it
        # How far it has come along the rays: just now, at most, and over about a gesture.
        self.travel_m = self.most_travel_m = self.path_m = 0.0
        self.hand: int | None = None
        self.is_new = False  # as a hand, and not yet reported
        self.evidence = 0.0  # that it is a second hand
        # The times and states of its present movement, while it is no hand.
        self.past: deque[tuple[float, Floats]] = deque(maxlen=_PAST_ROUNDS)
        self.take(self.try_on(seen, eye), seen, eye)

    @property
    def velocity_mps(self) -> Floats:
        return self.state[MEAN, 3:6]

    def at(self, time_s: float) -> Floats:
        state = predict(self.state, time_s - self.time_s, self._rise, 1.0)
        state[MEAN, :6] += min(time_s - self.time_s, 0) * state[MEAN, 3:]
        return state

    def remember(self, time_s: float) -> None:
        if self.travel_m < 0.005 and self.past:
            self.past = deque([self.past[-1]], _PAST_ROUNDS)
        self.past.append((time_s, self.at(time_s)))

    def survives(self, now_s: float, all_looked_s: float) -> bool:
        """What no radar sees any longer has stopped, since only movement is seen."""
        unseen_s = now_s - self.sighted_s
        if all_looked_s > self.sighted_s and unseen_s > 0.033:
            self.state, self.time_s = at_rest(self.state[MEAN, :3], 0.06, 0.056), now_s
            self.is_resting = True
            self.travel_m, self.path_m = 0.8 * self.travel_m, 0.9 * self.path_m
        if self.hand is not None:
            return unseen_s < _HAND_REST_S
        # A chest shows only while it rises or falls.
        is_body = self.sightings > 8 and self.most_travel_m < 0.02
        return unseen_s < (_BODY_REST_S if is_body else _OTHER_REST_S)

    def try_on(self, seen: Any, eye: Eye) -> tuple[Floats, float, float]:
        return fuse(self.state, self.time_s, seen, eye.view, eye.rise)

    def take(self, fused: tuple[Floats, float, float], seen: Any, eye: Eye) -> None:
        self.state, _, seen["velocity_mps"] = fused
        time_s, range_m, velocity_mps, _, _, snr, *_ = seen.item()
        step_s = min(max(time_s - self.sighted_s, 0), 0.1)
        self.travel_m += (abs(velocity_mps) - self.travel_m / _TRAVEL_S) * step_s
        self.path_m += (abs(velocity_mps) - self.path_m / _PATH_S) * step_s
        self.most_travel_m = max(self.most_travel_m, self.travel_m)
        self.time_s, self.sighted_s = max(self.time_s, time_s), max(self.sighted_s, time_s)
        self.seen_s[eye.index], self.latest, self._rise = time_s, seen, eye.rise
        self.place_m: list[float] = self.state[MEAN, :3].tolist()
        self.sightings, self.is_resting = self.sightings + 1, False
        self.is_anchored |= eye.is_located
        level_db = 10 * math.log10(snr * range_m**4)
        usual_db = self.strength_db.get(eye.index, level_db)
        self.strength_db[eye.index] = usual_db + (level_db - usual_db) * min(abs(velocity_mps), 0.3)


def apart_m(one: Track, other: Track) -> float:
    """Seen from above, since few radars see height."""
    return math.dist(one.place_m[:2], other.place_m[:2])


def associate(tracks: Sequence[Track], sightings: Array, eye: Eye) -> list[Track]:
    """Give each track its sighting, and return new tracks for those that are left."""
    options, rows = [], sightings.tolist()
    for track in tracks if rows else ():
        ray_m = (eye.view.axes @ (track.place_m - eye.view.position_m)).tolist()
        range_m, speed_mps = math.hypot(*ray_m), math.hypot(*track.velocity_mps.tolist())
        gap_s = min(max(eye.middle_s - track.sighted_s, 0.04), 0.12)
        gate_m, favour = _GATE_M, -_RESTING_COST * track.is_resting
        if track.hand is not None:
            gate_m = _RESTING_GATE_M if track.is_resting else _HAND_GATE_M
            favour += _HAND_BONUS
        for number, (_, seen_m, velocity_mps, sine_x, *_) in enumerate(rows):
            aside_m = eye.view.sees_x * (sine_x * range_m - ray_m[0])
            moved_m = gap_s * (speed_mps + 1.4 * abs(velocity_mps))
            if math.hypot(0.8 * (seen_m - range_m), aside_m) < gate_m + moved_m:
                fused = track.try_on(sightings[number], eye)
                options.append((fused[1] - favour, number, track, fused))
    left, served = set(range(len(rows))), set()
    for _, number, track, fused in sorted(options, key=lambda option: option[0]):
        if number in left and track not in served:
            track.take(fused, sightings[number], eye)
            left.remove(number)
            served.add(track)
    return [Track(sightings[n], eye.rays_m[n] + eye.view.position_m, eye) for n in sorted(left)]


def without_doubles(tracks: Sequence[Track]) -> list[Track]:
    """A second track on a hand would take some of its sightings."""
    hands = [track for track in tracks if track.hand is not None and not track.is_resting]
    return [
        track
        for track in tracks
        if track.hand is not None or all(apart_m(track, hand) > _DOUBLE_M for hand in hands)
    ]


def share_out(echoes: Array, hands: Sequence[Track], eye: Eye) -> list[Array]:
    """Divide echoes between two hands, so that the nearer one does not hide the other."""
    if len(hands) < 2 or not len(echoes):
        return [echoes]
    view, costs, arms, strays = eye.view, [], [], []
    for hand in hands:
        mean = hand.at(eye.middle_s)[MEAN]
        ray_m = mean[:3] - view.position_m
        range_m = math.hypot(*ray_m)
        depth_m = echoes["range_m"] - range_m
        aside_m = view.sees_x * (echoes["sine_x"] * range_m - ray_m @ view.axes[0])
        faster_mps = echoes["velocity_mps"] - ray_m @ mean[3:6] / range_m
        faster_mps -= np.rint(faster_mps / view.span_mps) * view.span_mps
        # The arm trails behind its hand.
        cost = (depth_m / np.where(depth_m > 0, 0.078, 0.057)) ** 2 + (aside_m / 0.24) ** 2
        costs.append(cost + 4.5 * np.log1p((faster_mps / 0.11) ** 2))
        half_mps = ray_m @ mean[3:6] / range_m / 2
        is_arm = (depth_m > 0) & (depth_m < 0.4) & (np.abs(aside_m) < 0.12 + depth_m / 2)
        arms.append(is_arm & (np.abs(faster_mps + half_mps) < abs(half_mps) + 0.1))
        strays.append(np.abs(faster_mps) > 0.07)
    # A hand that crosses the other's forearm keeps only the echoes with just its own speed.
    is_first = np.where(costs[0] <= costs[1], ~(arms[1] & strays[0]), arms[0] & strays[1])
    return [echoes[is_first], echoes[~is_first]]
