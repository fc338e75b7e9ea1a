"""How well the change in the points' range agrees with their Doppler.

Each frame is reduced to its main moving cluster. Within each run of frames in which that keeps its
direction, its range is regressed on the integral of its Doppler, and the slope should be 1.
"""

import math
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self

import numpy as np

from mmgesture.arrays import Floats, Indices, Mask

REACH_M, FASTEST_MPS = 8.0, 8.0  # of an arm, and of the models
USUAL_SLOPE = 0.8
_VOTE_LAG_S, _MISS_M = 0.1, 0.1
_CLUSTER_M = 0.15
_LONGEST_GAP_S, _JUMP_M, _JUMP_MPS = 0.1, 0.08, 2.0  # beyond these, it is another cluster
_LEAST_FRAMES = 3
_WILD = 30  # times the median speed, which only a corrupt row has
_RANGE_SIGMA_M = 0.012  # of rounding to a 4 cm bin, so that a few frames never fit perfectly
# Sound clips of a turning palm or a closing fist reach -5, as their reflecting spot jumps.
_CLEAR_T, _CERTAIN_T = 6.0, 12.0


@dataclass(frozen=True)
class RangeFit:
    """Sums of squares and products of a regression through 0. Fits of several clips add up."""

    doppler_squares: float = 0.0
    products: float = 0.0
    range_squares: float = 0.0
    degrees_of_freedom: float = 0.0

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def slope(self) -> float:
        """Metres a second for each unit of Doppler. An arm's parts that stay behind lower it."""
        return self.products / self.doppler_squares if self.doppler_squares else 0.0

    @property
    def r_squared(self) -> float:
        return self.slope * self.products / self.range_squares if self.range_squares else 0.0

    @property
    def t_value(self) -> float:
        if self.degrees_of_freedom < 2:
            return 0.0
        residual = self.range_squares * (1 - self.r_squared) + 2 * _RANGE_SIGMA_M**2
        return self.slope * math.sqrt(
            self.doppler_squares * (self.degrees_of_freedom - 1) / residual
        )

    @property
    def sign(self) -> int:
        """0 unless it is clear."""
        is_clear = abs(self.t_value) >= (_CLEAR_T if self.r_squared >= 0.3 else _CERTAIN_T)
        return int(math.copysign(is_clear, self.slope))

    @property
    def is_tight(self) -> bool:
        """Whether the slope is good to a factor of about 2."""
        return bool(self.sign) and self.r_squared >= 0.7


class Runs(NamedTuple):
    sums: Floats  # (field of RangeFit, run)
    range_rate_mps: Floats

    def fit(self, chosen: Mask | slice = slice(None)) -> RangeFit:
        return RangeFit(*self.sums[:, chosen].sum(axis=1).tolist())


class Track(NamedTuple):
    """The main cluster of each frame that has a moving point."""

    time_s: Floats
    range_m: Floats
    doppler: Floats

    def runs(self, frame_period_s: float, longest_s: float = 2.0) -> Runs:
        time_s, range_m, doppler = self
        if len(time_s) < _LEAST_FRAMES:
            return Runs(np.zeros((4, 0)), np.zeros(0))
        gaps_s, is_new = time_s[1:] - time_s[:-1], np.ones(len(time_s), bool)
        is_new[1:] = (
            (gaps_s > max(_LONGEST_GAP_S, frame_period_s) + frame_period_s / 2)
            | (doppler[1:] * doppler[:-1] < 0)
            | (np.abs(range_m[1:] - range_m[:-1]) > _JUMP_M + _JUMP_MPS * gaps_s)
        )
        age_s = time_s - time_s[is_new][is_new.cumsum() - 1] + frame_period_s / 2
        part = age_s // max(longest_s, (_LEAST_FRAMES + 1) * frame_period_s)
        is_new[1:] |= part[1:] != part[:-1]
        firsts, run = np.flatnonzero(is_new), is_new.cumsum() - 1
        counts = np.bincount(run)
        values = np.stack([np.zeros(len(run)), range_m, time_s])
        values[0, 1:] = np.cumsum((doppler[1:] + doppler[:-1]) / 2 * gaps_s * ~is_new[1:])
        values -= (np.add.reduceat(values, firsts, axis=1) / counts)[:, run]
        products = values[[0, 0, 1, 2, 2]] * values[[0, 1, 1, 1, 2]]
        is_long = counts >= _LEAST_FRAMES
        sums = np.add.reduceat(products, firsts, axis=1)[:, is_long]
        range_rate_mps = sums[3] / sums[4]
        sums[3] = counts[is_long] - 1
        return Runs(sums[:4], range_rate_mps)


def ranges_m(points: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", points[:, :3], points[:, :3], dtype=float)))


def quantile(values: Floats, share: float) -> float:
    """Without np.quantile's overhead, which would double the cost of checking a short clip."""
    place = int(share * len(values))
    return float(np.partition(values, place)[place]) if len(values) else 0.0


def track(points: Floats, time_s: Floats) -> Track:
    """`time_s` is each point's, and never falls. Ghosts and other movers are outvoted."""
    speed = np.abs(points[:, 3])
    is_moving = (speed > 0) & (points[:, 1] > 0)
    is_moving &= speed <= _WILD * quantile(speed[is_moving], 0.5)
    points, time_s = points[is_moving], time_s[is_moving]
    if not len(points):
        return Track(*np.zeros((3, 0)))
    is_first = np.ones(len(points), bool)
    is_first[1:] = time_s[1:] != time_s[:-1]
    frame: Indices = is_first.cumsum() - 1
    range_m, doppler = ranges_m(points), points[:, 3]
    # Less than the amplitude, so that one strong point does not decide alone.
    weight = 10 ** (np.fmin(np.fmax(points[:, 4], 0), 120, dtype=float) / 30)
    is_receding = np.bincount(frame, np.copysign(weight, doppler)) > 0
    weight *= (doppler > 0) == is_receding[frame]
    order = np.argsort(frame + range_m / (range_m.max() + 1), kind="stable")
    total = np.bincount(frame, weight)
    middle = np.searchsorted(weight[order].cumsum(), total.cumsum() - total / 2)
    weight *= np.abs(range_m - range_m[order[middle]][frame]) < _CLUSTER_M
    total = np.bincount(frame, weight)
    means = (np.bincount(frame, weight * x) / total for x in (range_m, doppler))
    return Track(time_s[is_first], *means)


def vote(points: Floats, time_s: Floats, frame_period_s: float) -> tuple[float, float]:
    """Whether points are found again where their Doppler leads, or where its opposite does.

    It follows no cluster, so it holds where several parts move at once, as in a clap. Gives the
    frames' z-score, and the net share of the votes, both above 0 for the right sign.
    """
    range_m, speed = ranges_m(points), np.abs(points[:, 3])
    is_used = (speed > 0) & (speed < FASTEST_MPS) & (range_m < REACH_M) & (points[:, 1] > 0)
    if not is_used.any():
        return 0.0, 0.0
    doppler, frame = points[is_used, 3], np.rint((time_s[is_used] - time_s[0]) / frame_period_s)
    lag = max(round(_VOTE_LAG_S / frame_period_s), 1)
    # Each frame's two directions get a stretch of one line, so that one search serves them all.
    place_m = (2 * frame + (doppler > 0)) * 3 * REACH_M + range_m[is_used]
    line_m = np.concatenate([[-np.inf], np.sort(place_m), [np.inf]])
    step_m = USUAL_SLOPE * doppler * lag * frame_period_s
    ahead_m = lag * 6 * REACH_M + np.stack([step_m, -step_m])
    sought_m = place_m + np.stack([ahead_m, -ahead_m])  # (later or earlier, sign, point)
    after = np.searchsorted(line_m, sought_m)
    missed_m = np.minimum(line_m[after] - sought_m, sought_m - line_m[after - 1]).clip(max=_MISS_M)
    votes = missed_m[:, 1] - missed_m[:, 0]
    group = np.unique(frame, return_inverse=True)[1]
    means = np.bincount(group, votes.sum(axis=0)) / np.bincount(group)
    z_score = means.sum() / math.sqrt(means @ means + 1e-9)
    return float(z_score), float(votes.sum() / (np.abs(votes).sum() + 1e-9))
