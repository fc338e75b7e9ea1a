"""Measured movement, made fit to be simulated."""

import numpy as np
from scipy import ndimage

from mmgesture.arrays import Floats
from mmgesture.errors import InputError
from mmgesture.formats.motion_table import MotionTable
from mmgesture.radar.segments import Segment
from mmgesture.simulation.figures import JOINTS, Skeleton
from mmgesture.simulation.motion import NEAREST_M, TICK_S, Motion
from mmgesture.simulation.people import Person

_REST_S = 1.0  # before and after
_SMOOTHING_S = 0.05  # a tracker's jitter would be a Doppler shift of metres a second


def played(table: MotionTable, person: Person, label: str) -> Skeleton | Motion:
    """A whole skeleton if the table has every joint, and otherwise the hand that moves more."""
    tracks_m = {name: _smooth(table.times_s, each) for name, each in table.joints_m.items()}
    segments = (Segment(label, _REST_S, _REST_S + float(table.times_s[-1])),)
    if tracks_m.keys() >= set(JOINTS):
        joints_m = np.stack([tracks_m[name] for name in JOINTS], axis=1)
        # Heights count from the hip of someone who stands, whether or not they start so.
        origin_m = np.r_[joints_m[0, 0, :2], joints_m[:, 0, 2].max()]
        return Skeleton(joints_m - origin_m, segments)
    hands_m = [tracks_m[name] for name in ("right_hand", "left_hand") if name in tracks_m]
    if not hands_m:
        raise InputError("has no hand. Add right_hand_x_m, right_hand_y_m and right_hand_z_m.")
    hand_m = max(hands_m, key=lambda track: float(np.abs(np.diff(track, axis=0)).sum()))
    palm_m = (hand_m - (hand_m.min(axis=0) + hand_m.max(axis=0)) / 2) @ person.axes + person.home_m
    palm_m[:, 1] += max(NEAREST_M - palm_m[:, 1].min(), 0)
    return Motion(palm_m, 0 * palm_m, np.ones(len(palm_m)), segments)


def _smooth(times_s: Floats, track_m: Floats) -> Floats:
    ticks_s = np.arange(-_REST_S, times_s[-1] + _REST_S, TICK_S)
    columns = []
    for values_m in track_m.T:
        known = ~np.isnan(values_m)
        despiked_m = ndimage.median_filter(values_m[known], 3, mode="nearest")
        columns.append(np.interp(ticks_s, times_s[known], despiked_m))
    smooth_m = ndimage.gaussian_filter1d(columns, _SMOOTHING_S / TICK_S, mode="nearest")
    return np.asarray(smooth_m.T)
