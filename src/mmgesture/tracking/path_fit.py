"""The poses and clocks with which several radars' sightings fit one smooth path.

The path is a cubic spline, found together with them by Gauss-Newton steps. Angles alone would give
a yaw to several degrees; it is the Doppler speeds, which pin the path to millimetres along each
ray, that give degrees and milliseconds.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from mmgesture.arrays import Array, Floats, Indices, Mask
from mmgesture.radar.pose import turn
from mmgesture.radar.rig import Rig
from mmgesture.tracking.echoes import angle_axes

X, Y, Z, YAW, START, DRIFT = range(6)  # a radar's unknowns: metres, degrees, seconds and ppm
_KNOT_S, _JERK_MPS3 = 0.1, 150.0
_RANGE_M, _ACROSS_M, _HEIGHT_M, _SPEED_MPS = 0.03, 0.03, 0.05, 0.018  # the sightings' noise
_TAILS = 3.0
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_STEPS = 10


@dataclass(frozen=True, eq=False)
class Trail:
    """Sightings of hands. Those with the same `path` are of one unbroken track."""

    sightings: Array  # timed by their own radars' clocks
    times_s: Floats  # on one clock, roughly
    radar: Indices
    path: Indices
    place_m: Floats  # (sighting, xyz): roughly

    @property
    def _is_moving(self) -> Mask:
        return np.asarray(np.abs(self.sightings["velocity_mps"]) > 0.03)

    def _company(self, of: Mask, by: Mask, *, same_path: bool) -> Mask:
        """For each sighting in `of`: whether one in `by` was moving at about that time."""
        is_near = np.abs(np.subtract.outer(self.times_s[of], self.times_s[by])) < 0.12
        is_near &= np.equal.outer(self.path[of], self.path[by]) == same_path
        return np.asarray((is_near & self._is_moving[by]).any(axis=1))

    def shared(self, one: int, other: int) -> float:
        """The share of one radar's movement that the other saw too, whichever is larger."""
        weights = np.minimum(np.abs(self.sightings["velocity_mps"]), 0.3) ** 2 + 1e-9
        masks = self.radar == one, self.radar == other
        return max(
            float(np.average(self._company(of, by, same_path=True), weights=weights[of]))
            for of, by in (masks, masks[::-1])
        )

    @property
    def is_plain(self) -> bool:
        """Whether it is a few seconds of one hand, which is enough to judge a pose by."""
        moving = self._is_moving
        has_company = self._company(moving, moving, same_path=False)
        return bool(len(has_company) > 60 and has_company.mean() < 0.15)


class Fit(NamedTuple):
    values: Floats  # (radar, unknown)
    errors: Floats  # these take the sightings' noise to be independent, which flatters them
    misfit_m: float  # how far a typical sighting lies to the side of the path


def fit_path(trail: Trail, rig: Rig, guess: Floats, leeway: Floats) -> Fit:
    """Given a guess at the unknowns, and how far off that may be."""
    values, knots, path_m = guess.copy(), None, np.empty(0)
    firmness = 1 / np.maximum(leeway.ravel(), 1e-7)
    for step in range(_STEPS):
        start_s, drift_ppm = values[trail.radar][:, [START, DRIFT]].T
        times_s = start_s + trail.sightings["time_s"] * (1 + drift_ppm * 1e-6)
        if knots is None:
            knots = _Knots(times_s, trail.path)
            place = knots.basis(times_s, 0)
            path_m = splu((place.T @ place + knots.taut).tocsc()).solve(place.T @ trail.place_m)
        bases = [knots.basis(times_s, order) for order in range(3)]
        errors, slopes = _linearise(trail, rig, values, bases, path_m)
        # Forearms and wrong matches are outliers, once the path is roughly right.
        weights = sparse.diags_array(1 / (1 + errors**2 / _TAILS * min(step / 3, 1)))
        smooth = sparse.kron(sparse.eye_array(3), knots.smooth)
        prior = sparse.block_diag([smooth, sparse.diags_array(firmness**2)])
        solver = splu((slopes.T @ weights @ slopes + prior).tocsc(), "MMD_AT_PLUS_A", 0.0)
        pull = prior @ np.r_[path_m.T.ravel(), (values - guess).ravel()]
        change = solver.solve(slopes.T @ (weights @ errors) - pull)
        path_m = path_m + change[: path_m.size].reshape(3, -1).T
        values += change[path_m.size :].reshape(values.shape)
    covariance = solver.solve(np.eye(len(change), values.size, -path_m.size))[path_m.size :]
    misfit_m = float(np.median(np.abs(errors.reshape(-1, len(times_s))[1]))) * _ACROSS_M
    return Fit(values, np.sqrt(covariance.diagonal()).reshape(values.shape), misfit_m)


class _Knots:
    """Only where there are sightings, so that idle hours cost nothing."""

    def __init__(self, times_s: Floats, paths: Indices) -> None:
        self._spans = np.floor(times_s / _KNOT_S).astype(int)
        first = self._spans + paths * (np.ptp(self._spans) + 20)
        keys = np.unique(first[:, None] + np.arange(-1, 5))
        self._columns = np.searchsorted(keys, first[:, None] + np.arange(4))
        self._count = count = len(keys)
        third = sparse.diags_array([-1.0, 3, -3, 1], offsets=range(4), shape=(count - 3, count))
        jerks = sparse.diags_array(1.0 * (keys[3:] - keys[:-3] == 3)) @ third
        ridge = 1e-6 * sparse.eye_array(count)
        self.smooth = jerks.T @ jerks / (_JERK_MPS3 * _KNOT_S**3) ** 2 + ridge
        slope = sparse.diags_array([-1.0, 1], offsets=range(2), shape=(count - 1, count))
        self.taut = 0.01 * slope.T @ slope + ridge

    def basis(self, times_s: Floats, order: int) -> sparse.csr_array:
        """From the knots to the path's position, velocity or acceleration at each time."""
        pieces = np.polynomial.polynomial.polyder(_CUBIC, order, 1 / _KNOT_S)
        weights = np.polynomial.polynomial.polyval(times_s / _KNOT_S - self._spans, pieces).T
        starts = 4 * np.arange(len(times_s) + 1)
        shape = (len(times_s), self._count)
        return sparse.csr_array((weights.ravel(), self._columns.ravel(), starts), shape)


def _linearise(
    trail: Trail, rig: Rig, values: Floats, bases: list[sparse.csr_array], path_m: Floats
) -> tuple[Floats, sparse.csr_array]:
    """Each measurement's error, and its slopes over the knots and the unknowns, in noise units."""
    seen, radar = trail.sightings, trail.radar
    place_m, velocity_mps, push_mps2 = (basis @ path_m for basis in bases)
    turns = zip(values[:, YAW], rig.poses, strict=True)
    axes = np.array([turn(yaw, pose.pitch_deg, pose.roll_deg) for yaw, pose in turns])[radar]
    sees = np.array([angle_axes(each) for each in rig.radars])[radar]
    reach_m = place_m - values[radar, :YAW]
    range_m = np.linalg.norm(reach_m, axis=1)
    ray = reach_m / range_m[:, None]

    def along(vectors: Floats) -> tuple[Floats, Floats]:
        """Their part along the ray, and its slope over the hand's position."""
        part = np.vecdot(vectors, ray)
        return part, (vectors - part[:, None] * ray) / range_m[:, None]

    still = np.zeros_like(ray)
    speed_noise = np.hypot(_SPEED_MPS, seen["spread_mps"])
    measurements = (
        (seen["range_m"], range_m, ray, still, np.full(len(seen), 1 / _RANGE_M)),
        (seen["sine_x"], *along(axes[:, 0]), still, sees[:, 0] * range_m / _ACROSS_M),
        (seen["sine_z"], *along(axes[:, 2]), still, sees[:, 1] * range_m / _HEIGHT_M),
        (seen["velocity_mps"], *along(velocity_mps), ray, 1 / speed_noise),
        # Where nothing tells the height, it stays what it seemed.
        (trail.place_m[:, 2], place_m[:, 2], still + np.eye(3)[2], still, np.full(len(seen), 5.0)),
    )
    errors, rows = [], []
    for number, (measured, expected, by_place, by_velocity, weight) in enumerate(measurements):
        own = np.zeros((len(seen), 6))
        own[:, :YAW] = -by_place * (number < 4)
        if number in (1, 2):
            own[:, YAW] = np.radians(np.cross(reach_m, by_place)[:, 2])
        own[:, START] = np.vecdot(by_place, velocity_mps) + np.vecdot(by_velocity, push_mps2)
        own[:, DRIFT] = own[:, START] * seen["time_s"] * 1e-6
        unknowns = np.zeros((len(seen), *values.shape))
        unknowns[np.arange(len(seen)), radar] = own
        knots = [
            bases[0] * by_place[:, [axis]] + bases[1] * by_velocity[:, [axis]] for axis in range(3)
        ]
        row = sparse.hstack([*knots, sparse.csr_array(unknowns.reshape(len(seen), -1))])
        rows.append(row * weight[:, None])
        errors.append((measured - expected) * weight)
    return np.concatenate(errors), sparse.csr_array(sparse.vstack(rows))
