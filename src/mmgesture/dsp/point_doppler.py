"""Whether the points' Doppler is a signed speed in m/s, and what it should be if it is not."""

import math
from typing import NamedTuple

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.dsp.point_motion import (
    FASTEST_MPS,
    USUAL_SLOPE,
    RangeFit,
    Runs,
    Track,
    quantile,
    ranges_m,
    track,
    vote,
)
from mmgesture.errors import Trouble
from mmgesture.formats.point_log import firmware_bins
from mmgesture.radar.point_radar import PointRadar, firmware_bin_mps
from mmgesture.radar.settings import ChirpSettings

_LEAST_POINTS = 20
_SOUND_SLOPES = 0.07, 4.0  # tight fits of real hands lie between 0.14 and 2.1
_STROKE_S = 0.35  # short enough to hold one direction of a gesture
_SLOWEST_MPS = 0.1  # of a gesture
_CELL_M, _CELL_SINE = 0.03, 0.15  # within which static clutter stays
_SIGNED = "Give each point's radial speed in m/s, positive moving away"


class Doppler(NamedTuple):
    """With `velocity_mps`, the data shows the truth, and those speeds mend the trouble."""

    fit: RangeFit = RangeFit()
    trouble: Trouble | None = None
    velocity_mps: Floats | None = None
    mending: str = ""


def judge_doppler(
    points: Floats, time_s: Floats, radar: PointRadar, pooled: RangeFit | None = None
) -> Doppler:
    """`time_s` is each point's. `pooled` is the fit of many clips from the same recorder."""
    period_s, settings, written = radar.frame_period_s, radar.settings, points[:, 3]
    if 2 * np.count_nonzero(np.isnan(written)) > len(points):
        return _refused(
            "no_doppler",
            f"Its points have no Doppler, without which gestures are confused. {_SIGNED}. In a "
            "table, name their column with --columns velocity=NAME.",
        )
    moving = written[np.abs(written) > 0]
    if not len(moving):
        return _judge_zeros(points, time_s, radar)
    is_enough = len(moving) >= _LEAST_POINTS
    is_whole = is_enough and np.ptp(moving) > 0 and np.abs(moving - np.rint(moving)).max() < 0.02
    if is_whole and settings:
        points = _unwrapped(points, settings)
        moving = points[np.abs(points[:, 3]) > 0, 3]
    speeds, main = np.abs(moving), track(points, time_s)
    runs = main.runs(period_s)
    # What outruns the highest speed may be aliased, and then has either sign.
    own = runs.fit(np.abs(runs.range_rate_mps) <= _highest_mps(speeds, settings))
    if is_enough and moving.min() > 0 and _turns(main, period_s):
        return _refused(
            "unsigned_doppler",
            f"Its Doppler is never negative, though the range both rises and falls. {_SIGNED}.",
            own,
        )
    fit = pooled if pooled and pooled.sign else own
    limit_mps = min(2.1 * settings.max_velocity_mps, FASTEST_MPS) if settings else FASTEST_MPS
    fast = quantile(speeds, 0.9)
    # A configuration may be another's, so a fit that bears the speeds out overrules its limit.
    is_too_fast = is_enough and fast > limit_mps
    is_too_fast &= abs(fit.slope) < 0.35 if fit.sign else fast > FASTEST_MPS
    unit_mps, seen = 1.0, ""
    if is_whole or is_too_fast:
        seen = (
            "whole numbers, as bins are"
            if is_whole
            else f"another unit than m/s, reaching {fast:.3g}"
        )
        if not (unit_mps := _unit_mps(fit, speeds, settings, is_whole=bool(is_whole))):
            return _refused(
                "doppler_scale",
                f"Its Doppler is in {seen}, and the change in range does not tell its scale. "
                f"{_SIGNED}, as with --columns velocity=NAME*0.125. For bins, give the .cfg.",
                own,
            )
    elif slope := _unsound_slope(fit, runs, len(main.time_s)):
        return _refused(
            "doppler_scale",
            f"At {period_s * 1e3:.4g} ms a frame, its range changes {abs(slope):.2g} times as fast "
            "as its Doppler says. Check the frame period (--frame-period), and that places are in "
            "metres and speeds in m/s (--columns).",
            own,
        )
    usual = pooled.sign if pooled else 0
    factor = unit_mps * (usual or 1)
    if _is_opposite(own, points, time_s, period_s, factor):
        if usual:
            return _refused(
                "doppler_sign",
                "By the change in range, its Doppler has the opposite sign to that of the other "
                "clips. Negate it in one recorder's files, or import each recorder's apart.",
                own,
            )
        factor = -factor
    if factor == 1:
        return Doppler(own)
    causes = [f"is in {seen}"] if seen else []
    causes += ["is positive while the range falls"] if factor < 0 else []
    cause = f"Its Doppler {', and '.join(causes)}"
    kind = "doppler_scale" if seen else "doppler_sign"
    trouble = Trouble(kind, f"{cause}. Multiply it by {factor:.3g}.", is_fatal=True)
    return Doppler(
        own, trouble, points[:, 3] * factor, f"{cause}, so it is scaled by {factor:.3g}."
    )


def _refused(kind: str, message: str, fit: RangeFit | None = None) -> Doppler:
    return Doppler(fit or RangeFit(), Trouble(kind, message, is_fatal=True))


def _is_opposite(
    fit: RangeFit, points: Floats, time_s: Floats, period_s: float, factor: float
) -> bool:
    """Whether Doppler times `factor` clearly has the wrong sign, by two kinds of evidence."""
    if fit.t_value * math.copysign(1, factor) > 1:
        return False
    z_score, share = vote(points * np.array([1, 1, 1, factor, 1], np.float32), time_s, period_s)
    # Sound recordings reach a z-score of -2.7, and where they mislead the fit, a share of -0.04.
    return share < -0.1 if fit.sign else z_score < -4.5 and share < -0.15


def _highest_mps(speeds: Floats, settings: ChirpSettings | None) -> float:
    return min(settings.max_velocity_mps if settings else math.inf, float(speeds.max()))


def _unwrapped(points: Floats, settings: ChirpSettings) -> Floats:
    """Bins in the order of an FFT have the negative speeds last, and few points in the middle."""
    bins, count = points[:, 3], firmware_bins(settings)
    if np.nanmin(bins) < 0 or np.nanmax(bins) <= count / 2:
        return points
    signed = np.where(bins > 32767, bins - 65536, np.where(bins >= count / 2, bins - count, bins))
    if np.nanmax(signed) >= count / 2 or np.nanmedian(np.abs(signed)) > count / 4:
        return points
    return np.column_stack([points[:, :3], signed, points[:, 4]])


def _unit_mps(
    fit: RangeFit, speeds: Floats, settings: ChirpSettings | None, *, is_whole: bool
) -> float:
    """0 if it is not known. A usual unit that agrees with the slope is more exact than that."""
    slope, units_mps = abs(fit.slope), [0.01, 0.001]
    if settings and quantile(speeds, 0.99) <= firmware_bins(settings):
        units_mps.append(bin_mps := firmware_bin_mps(settings))
        if is_whole and not fit.is_tight and not (fit.sign and slope > 2.5 * bin_mps):
            return bin_mps
    units_mps = [x for x in units_mps if _SLOWEST_MPS <= x * quantile(speeds, 0.9) <= FASTEST_MPS]
    if not (fit.sign and units_mps):
        return slope * fit.is_tight
    nearest = min(units_mps, key=lambda unit: abs(math.log(slope / unit / USUAL_SLOPE)))
    return nearest if 0.2 <= slope / nearest <= 2.2 else slope * fit.is_tight


def _unsound_slope(unaliased: RangeFit, runs: Runs, frames: int) -> float:
    """0 unless a tight fit shows that the clock or a unit is wrong. It cannot show which."""
    if unaliased.is_tight and abs(unaliased.slope) < _SOUND_SLOPES[0]:
        return unaliased.slope
    # An aliased speed is outrun by the range too, but only in the middle of a stroke.
    doppler_squares, products, _, steps = runs.sums
    is_steep = np.sum(steps[products > 2 * doppler_squares] + 1) > 0.6 * frames
    whole = runs.fit()
    is_steep &= whole.is_tight and whole.t_value > 10 and whole.slope > _SOUND_SLOPES[1]
    return whole.slope if is_steep else 0.0


def _turns(main: Track, period_s: float) -> bool:
    """Whether the range goes against Doppler for a part of the time, but not for all of it."""
    strokes = main.runs(period_s, _STROKE_S)
    against, whole = strokes.fit(strokes.sums[1] < 0), strokes.fit()
    share = against.doppler_squares / (whole.doppler_squares or 1)
    return against.t_value <= -4 and 0.1 < share < 0.95


def _judge_zeros(points: Floats, time_s: Floats, radar: PointRadar) -> Doppler:
    """Zeros are sound in a room at rest, and for movement of less than half a bin."""
    if len(points) < _LEAST_POINTS:
        return Doppler()
    frame, range_m = np.r_[0, np.cumsum(np.diff(time_s) != 0)], ranges_m(points)
    places = range_m // _CELL_M * 32 + (points[:, 0] / range_m + 1) // _CELL_SINE
    cell, frames = np.unique(places, return_inverse=True)[1], frame[-1] + 1
    is_passing = 2 * np.bincount(np.unique(cell * frames + frame) // frames)[cell] < frames
    passing = points[is_passing]
    passing[:, 3] = 1  # so that the range is regressed on time
    strokes = track(passing, time_s[is_passing]).runs(radar.frame_period_s, _STROKE_S)
    time_squares, products, range_squares, steps = strokes.sums
    half_bin_mps = firmware_bin_mps(radar.settings) / 2 if radar.settings else 0.0
    is_steady = (products**2 >= 0.8 * time_squares * range_squares) & (steps >= 3)
    is_steady &= np.abs(strokes.range_rate_mps) > max(half_bin_mps, _SLOWEST_MPS)
    # Weak clutter that flickers lines up by chance now and then.
    count, least = is_steady.sum(), 1 if is_passing.mean() > 0.5 else 3
    if count < max(least, min(0.2 * len(steps), 5 + 0.03 * len(steps))):
        return Doppler()
    return _refused("no_doppler", f"Its Doppler is always 0, though the range changes. {_SIGNED}.")
