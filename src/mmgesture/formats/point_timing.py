"""When each frame of points was taken, by a file's frame numbers and its clock."""

from typing import NamedTuple

import numpy as np

from mmgesture.arrays import Floats, Indices, Mask
from mmgesture.errors import InputError

MAX_FRAMES = 10_000_000
RESTART_FRAMES = 30  # how long a radar is taken to have paused, where a recording starts again
_PERIODS_S = 0.004, 2.0  # narrower than the step from one unit of time to the next
_UNITS_S = 1e-9, 1e-6, 1e-3, 1.0
_EPOCH_S = 1e9  # the year 2001
_DAY_S, _LONGEST_PAUSE_S = 86_400.0, 3_600.0
_BATCH_FRAMES = 4  # a host may stamp this many at almost one time
_LATE_S = 0.5  # a host may stamp a frame this late


class Timeline(NamedTuple):
    elapsed: Indices  # for each recorded frame, how many came before it
    frame_period_s: float | None = None
    times_s: Floats | None = None  # None if the frames are best taken as evenly spaced
    breaks: int = 0  # where the numbers start again, or the clock jumps


def is_counter(times: Floats) -> bool:
    """Whether a column of times without a unit counts the frames."""
    times = times[np.isfinite(times)]
    counts = times[np.diff(times, prepend=np.inf) != 0]
    if len(counts) < 2 or np.any(counts % 1) or _EPOCH_S < counts[0] < 4 * _EPOCH_S:
        return False
    lag = min(_BATCH_FRAMES, len(counts) - 1)
    return bool(np.quantile(np.abs(counts[lag:] - counts[:-lag]), 0.25) <= lag * _PERIODS_S[1])


def frame_starts(times: Floats, unit_s: float) -> Mask:
    """Which rows begin a frame. Some loggers stamp each point, a moment after the one before."""
    gaps = np.abs(np.diff(times, prepend=np.inf))
    if np.mean(gaps > 0) > 0.9:
        since_1970 = [x for x in _UNITS_S if _EPOCH_S < times[0] * x < 4 * _EPOCH_S]
        for unit in [unit_s] if unit_s else _UNITS_S:
            is_start = gaps * unit >= _PERIODS_S[0] / 2
            steps_s = np.diff(times[is_start]) * unit
            if len(steps_s) and _PERIODS_S[0] <= (step_s := np.median(steps_s)) <= _PERIODS_S[1]:
                is_steady = len(steps_s) > 3 and np.median(np.abs(steps_s / step_s - 1)) < 0.05
                if unit_s or unit in since_1970 or is_steady:
                    return np.asarray(is_start)
    return np.asarray(gaps > 0)


def seconds(times: Floats, unit_s: float, numbers: Floats | None) -> Floats | None:
    """From each frame's time. None if the frames are numbered, and their times are of no use."""
    if len(times) < 2:
        return np.zeros(1)
    if numbers is not None and 2 <= np.sum(is_known := np.isfinite(times)) < len(times):
        from scipy.interpolate import make_interp_spline

        times = make_interp_spline(np.flatnonzero(is_known), times[is_known], k=1)(
            range(len(times))
        )
    counts = np.arange(len(times)) if numbers is None else numbers
    if numbers is not None and not unit_s and np.mean(np.diff(times) == np.diff(numbers)) > 0.9:
        return None  # a second counter
    for lag in (_BATCH_FRAMES, 1) if np.isfinite(times).all() else ():
        steps = (times[lag:] - times[:-lag]) / np.maximum(counts[lag:] - counts[:-lag], lag)
        if np.sum(steps > 0) > np.sum(steps < 0):
            step = np.median(steps[steps > 0])
            for unit in [unit_s] if unit_s else _UNITS_S:
                if _PERIODS_S[0] <= step * unit <= (60 if unit_s else _PERIODS_S[1]):
                    return np.asarray((times - times[0]) * unit)
    if numbers is None:
        raise InputError(
            "its times do not rise by 4 ms to 2 s from frame to frame. Give all the points of a "
            "frame one time, in order, or add a column of frames."
        )
    return None


def timeline(numbers: Indices | None, times_s: Floats | None, *, is_table: bool) -> Timeline:
    """A table may skip its empty frames, and its rows may have been sorted by something else."""
    if numbers is not None:
        steps, is_break = _counted(numbers, is_table=is_table)
    elif times_s is not None:
        steps, is_break = np.ones(len(times_s) - 1), np.zeros(len(times_s) - 1, bool)
    else:
        return Timeline(np.zeros(1, np.int64))
    period_s, own_s = None, None
    if times_s is not None and len(steps):
        gaps_s = np.diff(times_s)
        gaps_s[np.abs(gaps_s + _DAY_S - _LONGEST_PAUSE_S / 2) < _LONGEST_PAUSE_S / 2] += _DAY_S
        _smooth_outliers(gaps_s, 2 * _LATE_S)
        if numbers is None and _is_unsorted(gaps_s):
            raise InputError("its times run backward in places. Sort the rows, or split the file.")
        period_s, own_s = _follow_clock(steps, is_break, gaps_s, is_numbered=numbers is not None)
    if steps.sum(dtype=float) >= MAX_FRAMES:
        raise InputError(
            f"its frames span over {MAX_FRAMES:,}. Look for a damaged number or time, or split it."
        )
    elapsed = np.asarray(np.r_[0, np.cumsum(steps)], np.int64)
    return Timeline(elapsed, period_s, own_s, int(is_break.sum()))


def _is_unsorted(steps: Floats) -> bool:
    return bool(np.sum(steps < 0) > max(len(steps) // 5, 3))


def _smooth_outliers(steps: Floats, most: float) -> None:
    """One damaged value, out and back again, must not stretch the recording."""
    both = steps[:-1] + steps[1:]
    wild = np.flatnonzero((np.abs(steps[:-1]) > most) & (both >= 0) & (both <= most / 4))
    wild = wild[steps[wild] * steps[wild + 1] < 0]
    steps[wild] = steps[wild + 1] = both[wild] / 2


def _counted(numbers: Indices, *, is_table: bool) -> tuple[Floats, Mask]:
    """The frames from each to the next, and where the numbers start again."""
    steps = np.diff(numbers).astype(float)
    if not len(steps) or 0 < steps.min() <= steps.max() <= RESTART_FRAMES:
        return steps, np.zeros(len(steps), bool)
    for size in (1 << 16, 1 << 32):  # a counter that wraps round
        steps[(-size < steps) & (steps < RESTART_FRAMES - size)] += size
    if is_table and _is_unsorted(steps):
        raise InputError("its rows are not in the order of their frames. Sort them.")
    _smooth_outliers(steps, RESTART_FRAMES)
    steps = np.diff(np.floor(np.cumsum(steps)), prepend=0)
    is_restart = steps < (0 if is_table else 1)
    return np.where(is_restart, RESTART_FRAMES, steps), is_restart


def _follow_clock(
    steps: Floats, is_break: Mask, gaps_s: Floats, *, is_numbered: bool
) -> tuple[float | None, Floats | None]:
    """The frame period and the frames' times. Pauses go into `steps` and jumps into `is_break`."""
    is_onward = ~is_break & (steps > 0) & (gaps_s >= 0)
    is_tick = is_onward & (gaps_s >= _PERIODS_S[0] / 2)
    if not is_tick.any():
        return None, None
    # Frames share a stamp if the host reads several at once, or its clock is coarse.
    is_batched = np.sum(is_onward & ~is_tick) > (0 if is_numbered else is_onward.sum() / 5)
    ticks = np.flatnonzero(is_tick)
    between = np.diff(np.cumsum(steps * is_onward)[ticks], prepend=0)
    rough_s = float(np.quantile(gaps_s[ticks] / between, 0.5, method="lower"))
    slack_s = rough_s / 2
    if is_numbered or is_batched:
        slack_s = max(_LATE_S, 1.5 * float(np.quantile(gaps_s[ticks], 0.5, method="lower")))
    is_regular = is_onward & (np.abs(gaps_s - steps * rough_s) <= slack_s)
    is_used = is_regular.copy()
    if not is_batched:
        is_used &= np.abs(gaps_s / rough_s - steps) <= steps / 2
    elif is_used[ticks[1:]].any():  # the first and the last batch may be cut short
        is_used[: ticks[0] + 1] = is_used[ticks[-1] + 1 :] = False
    period_s = float(gaps_s[is_used].sum() / steps[is_used].sum()) if is_used.any() else rough_s
    period_s = period_s or rough_s

    is_timed = ~is_regular & (gaps_s > 0) & (gaps_s <= _LONGEST_PAUSE_S)
    is_jump = ~is_regular & ~is_timed
    steps[is_timed] = np.maximum(np.rint(gaps_s[is_timed] / period_s), 1)
    is_restart = gaps_s > _LONGEST_PAUSE_S
    if not is_numbered:  # back to its first time, as where files are joined
        is_restart |= np.abs(np.cumsum(gaps_s)) < RESTART_FRAMES * period_s
        is_restart &= np.abs(gaps_s) > _LATE_S
        steps[is_jump & is_restart] = RESTART_FRAMES
    is_break |= is_jump
    gaps_s = np.where(is_jump, np.maximum(steps, 1e-3) * period_s, gaps_s)
    return period_s, None if is_batched else np.r_[0, np.cumsum(gaps_s)]
