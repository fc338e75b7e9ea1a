"""Each hand's velocity vector at a steady rate, whatever the radars' frame rates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.radar.frames import Frame
from mmgesture.radar.pose import turn
from mmgesture.radar.rig import Rig
from mmgesture.tracking.dual_radar import PaperTracker
from mmgesture.tracking.tracker import HandState, Tracker

TICK_S = 0.05
_LEAD_S = 0.5  # of rest, before a hand's first movement
_LONGEST_GAP_S = 10.0  # no network looks back further
_SEAT_MEMORY_S = 2.0


@dataclass
class _Hand:
    time_s: float
    vector: Floats | float = 0.0
    seat_m: Floats | None = None  # where it has lately been


class Velocities:
    """A vector is (vx, vy, vz, their error) in the axes in which the performer faces along -y.

    With `as_in_paper`, it is (vx, vy) in the first radar's axes, from that paper's chain.
    """

    def __init__(self, rig: Rig, *, as_in_paper: bool = False) -> None:
        self._rig, self._as_in_paper = rig, as_in_paper
        self._tracker = tracker = PaperTracker(rig) if as_in_paper else Tracker(rig)
        # A feed has mended its frames already.
        self._push = tracker.push_mended if isinstance(tracker, Tracker) else tracker.push
        self._hands: dict[int, _Hand] = {}
        self.hands: list[HandState] = []
        self._origin_s, self._time_s = math.nan, -math.inf

    def push(self, frame: Frame) -> Iterator[tuple[float, int, Floats | None]]:
        """(when it begins, hand, vector) for each tick that is now known. A new hand's ticks reach
        back to when it was first seen. A vector of None says that a hand is gone.
        """
        states = self._push(frame)
        if math.isnan(self._origin_s):
            self._origin_s = frame.time_s
        if self._tracker.time_s == self._time_s:
            return
        self._time_s, self.hands = self._tracker.time_s, states
        for number in self._hands.keys() - {x.hand for x in states if x.earlier is None}:
            del self._hands[number]
            yield self._time_s, number, None
        for latest in states:
            for state in (*(latest.earlier or ()), latest):
                for start_s, vector in self._ticks(state):
                    yield start_s, latest.hand, vector

    def _ticks(self, state: HandState) -> Iterator[tuple[float, Floats]]:
        now_s = state.time_s - self._origin_s
        hand = self._hands.setdefault(state.hand, _Hand(max(now_s - _LEAD_S, 0)))
        vector, before_s = self._vector(state, hand, now_s - hand.time_s), hand.time_s
        first, stop = (round(x / TICK_S) for x in (max(before_s, now_s - _LONGEST_GAP_S), now_s))
        ramp_s = min(now_s - before_s, max(self._rig.frame_period_s, TICK_S) * 1.5)
        for tick in range(first, stop):
            share = max(1 - (now_s - (tick + 0.5) * TICK_S) / ramp_s, 0)
            yield self._origin_s + tick * TICK_S, hand.vector + share * (vector - hand.vector)
        hand.time_s, hand.vector = now_s, vector

    def _vector(self, state: HandState, hand: _Hand, step_s: float) -> Floats:
        if self._as_in_paper:
            return state.velocity_mps[:2]
        # People face between square to the rig and toward its middle, however each radar is turned.
        radars_m = self._tracker.positions_m
        heading_deg = self._rig.front_deg(radars_m)
        if not np.isnan(place_m := state.position_m[:2]).any():
            seat_m = place_m if hand.seat_m is None else hand.seat_m
            hand.seat_m = seat_m + (place_m - seat_m) * min(step_s / _SEAT_MEMORY_S, 1)
            bearing_deg = math.degrees(math.atan2(*(hand.seat_m - radars_m[:, :2].mean(axis=0))))
            heading_deg += ((bearing_deg - heading_deg + 180) % 360 - 180) / 2
        error_mps = math.hypot(*state.velocity_error_mps[:2])
        return np.append(turn(heading_deg) @ np.nan_to_num(state.velocity_mps), error_mps)
