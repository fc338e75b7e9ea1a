"""Which tracks are hands, and which are an arm, a torso, a reflection or a passer-by.

The nearest thing that moves is a hand. While it moves, a second one has to earn its place, mostly
by lying beside the first rather than behind it. The numbers were fitted to simulated scenes.
"""

import math
from collections.abc import Sequence

from mmgesture.tracking.tracks import Track, apart_m

MAX_HANDS = 2
# A track's pace is how far it came in the last third of a second, if it is still seen.
_STIRRING_M, _MOVING_M, _BRISK_M = 0.0016, 0.006, 0.02
_IDLE_SHARE = 0.12  # of another's pace
_LOST_S = 0.15
_SHADOW_M, _SHADOW_SLOPE = 0.15, 0.5  # the cone behind a hand that holds its body
_BEYOND_M = 0.38  # anything this far behind is background
_SAME_M = 0.22
# Evidence for two hands: to name the second, then at first, and at most.
_ENOUGH, _EARNED, _ASSUMED, _FIRMEST = 0.4, 1.1, 0.3, 6.0


class Hands:
    def __init__(self) -> None:
        self.numbered: dict[int, Track] = {}
        self._evidence = 0.0
        self._now_s = -math.inf
        self._step_s = 0.0
        self._centre_m: Sequence[float] = (0.0, 0.0, 0.0)

    @property
    def pair(self) -> list[Track]:
        """Both hands, once it is clear that there are two."""
        is_pair = len(self.numbered) == MAX_HANDS and self._evidence > 0.5
        return list(self.numbered.values()) if is_pair else []

    def review(self, tracks: Sequence[Track], centre_m: Sequence[float], now_s: float) -> None:
        """After each frame. `centre_m` is the middle of the rig."""
        self._step_s, self._now_s = min(now_s - self._now_s, 0.1), now_s
        self._centre_m = centre_m
        self.numbered = {n: hand for n, hand in self.numbered.items() if hand in tracks}
        others = (x for x in tracks if x.hand is None and x.sightings > 1)
        for track in sorted(others, key=self._range_m):
            hiders = (x for x in tracks if x is not track and self._hides(x, track))
            if self._pace_m(track) > _STIRRING_M and not any(hiders):
                self._consider(track)
        if len(self.numbered) == MAX_HANDS:
            self._doubt(*sorted(self.numbered.values(), key=self._range_m))

    def _consider(self, track: Track) -> None:
        """Make a track a hand, in place of one that was mistaken for it, or beside the others."""
        hands = self.numbered
        nearest = sorted(hands, key=lambda number: apart_m(hands[number], track))
        if mistaken := [n for n in nearest if self._replaces(track, hands[n])]:
            self._name(track, mistaken[0])
            return
        busy = [n for n in nearest if self._pace_m(hands[n]) > _IDLE_SHARE * track.travel_m]
        if busy:
            track.evidence = max(track.evidence + self._weigh(track, hands[busy[0]]), -0.2)
        is_own = track.evidence > _ENOUGH if busy else not hands or track.travel_m > _MOVING_M
        unused = [n for n in range(MAX_HANDS) if n not in hands]
        if is_own and (numbers := unused + [n for n in nearest if n not in busy]):
            self._name(track, numbers[0])
            # A hand that rests may be this very one, which came here unseen.
            self._evidence = _EARNED if busy else _ASSUMED

    def _doubt(self, near: Track, far: Track) -> None:
        """Make one hand of two that prove to be the same, or an arm and its hand."""
        if self._pace_m(near) > _IDLE_SHARE * self._pace_m(far):
            self._evidence = min(self._evidence + self._weigh(far, near), _FIRMEST)
        is_same = self._evidence < 1 and apart_m(near, far) < _SAME_M
        if is_same or self._evidence < 0 or self._beyond_m(far, near) > _BEYOND_M + 0.15:
            idle, busy = sorted((near, far), key=self._pace_m)
            kept = busy if is_same and idle.is_resting else near
            # The number stays with the movement, so that a gesture is not cut in two.
            leader = max(near, far, key=lambda hand: hand.path_m)
            number = leader.hand or 0
            near.hand = far.hand = None
            near.evidence = far.evidence = 0.0
            self.numbered, kept.hand, kept.is_new = {number: kept}, number, leader.is_new

    def _name(self, track: Track, number: int) -> None:
        track.is_new = True
        if former := self.numbered.get(number):
            former.hand, former.evidence = None, 0.0
            # In the middle of a movement, it is the same hand seen better.
            track.is_new = former.is_new or former.path_m < 0.5 * track.path_m
            track.path_m = max(track.path_m, former.path_m)
        self.numbered[number], track.hand = track, number

    def _hides(self, other: Track, track: Track) -> bool:
        """A hand at rest cannot be seen, but what stirs behind it is still its body."""
        if other.sightings > 5 and self._beyond_m(track, other) > _BEYOND_M:
            return True
        is_there = self._pace_m(other) > 0 and other.sightings > 2
        is_there |= other.hand is not None and track.travel_m < _BRISK_M
        return is_there and self._is_behind(track, other)

    def _replaces(self, track: Track, hand: Track) -> bool:
        if self._is_behind(hand, track):
            # A glint or a burst of interference shows in one radar only, and not for long.
            radars = sum(hand.sighted_s - seen_s < 0.3 for seen_s in hand.seen_s.values())
            is_sure = track.sightings > 2 and len(track.seen_s) >= min(radars, 2)
            is_crossing = self.pair and hand.travel_m > 0.5 * track.travel_m
            is_body = not is_crossing or self._beyond_m(hand, track) > _BEYOND_M
            return is_body and (is_sure or self._pace_m(hand) < 0.015)
        is_near = apart_m(track, hand) < 0.17 or self._is_behind(track, hand)
        is_unproven = hand.most_travel_m < min(0.0056, track.travel_m / 2)
        return self._pace_m(hand) <= _IDLE_SHARE * track.travel_m and (is_near or is_unproven)

    def _weigh(self, track: Track, hand: Track) -> float:
        """What this frame adds to the evidence that two tracks are two hands."""
        near, far = sorted((track, hand), key=self._range_m)
        near_m, far_m = self._pace_m(near), self._pace_m(far)
        if not near_m * far_m:
            return 0.0
        depth_m, aside_m = self._place(far, near)
        both = far.strength_db.keys() & near.strength_db.keys()
        fainter_db = sum(near.strength_db[n] - far.strength_db[n] for n in both) / max(len(both), 1)
        speeds_mps = math.hypot(*near.velocity_mps) + math.hypot(*far.velocity_mps)
        unlike = math.dist(near.velocity_mps[:2], far.velocity_mps[:2]) / (speeds_mps + 0.1)
        log_odds = (
            24 * min(aside_m, 0.35)
            - 10 * depth_m
            + 1.3 * min(math.log(track.sightings), 3)
            + 1.2 * min(len(track.seen_s), 2)
            - 0.8 * min(max(math.log(near_m / far_m), 0), 2)
            - 0.09 * min(max(fainter_db - 3, 0), 15)
            + 2 * min(unlike, 0.6)
            - 11.5
        )
        if track.hand is not None and self._evidence > 1 and unlike > 0.6:
            log_odds = max(log_odds, 0)  # they are crossing
        log_odds += 0.69 if track.hand is None else 0.6
        weight = min(near_m / 0.012, far_m / 0.012, 1)
        return 4.0 * max(log_odds, -3.0) * weight * self._step_s

    def _pace_m(self, track: Track) -> float:
        return track.travel_m * (not track.is_resting and self._now_s - track.sighted_s < _LOST_S)

    def _range_m(self, track: Track) -> float:
        return math.dist(track.place_m, self._centre_m)

    def _place(self, track: Track, other: Track) -> tuple[float, float]:
        """How far one track is behind another, and how far to its side."""
        (x, y), (other_x, other_y) = (
            (each.place_m[0] - self._centre_m[0], each.place_m[1] - self._centre_m[1])
            for each in (track, other)
        )
        aside_m = abs(x * other_y - y * other_x) / max(math.hypot(other_x, other_y), 0.1)
        return self._range_m(track) - self._range_m(other), aside_m

    def _beyond_m(self, track: Track, other: Track) -> float:
        """The part of the depth that does not come from standing aside."""
        depth_m, aside_m = self._place(track, other)
        return depth_m - aside_m**2 / (2 * max(self._range_m(track), 0.1))

    def _is_behind(self, track: Track, other: Track) -> bool:
        depth_m, aside_m = self._place(track, other)
        is_shadowed = depth_m > 0.03 and aside_m < _SHADOW_M + _SHADOW_SLOPE * depth_m
        return is_shadowed or self._beyond_m(track, other) > _BEYOND_M
