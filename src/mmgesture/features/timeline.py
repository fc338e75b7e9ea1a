"""Frames come at any rate; networks see steps of one length."""

import bisect
import math
from collections.abc import Iterable, Iterator

import numpy as np

from mmgesture.arrays import Array, Floats, Indices, Mask
from mmgesture.errors import InputError
from mmgesture.features.recipes import Features, form_of
from mmgesture.radar.frames import AdcFrame, EchoFrame, Frame

ENCODER_STEPS = 6  # what the encoder sees
WINDOW_STEPS = 32  # what the classifier sees
CONTEXT_STEPS = 64  # what the spotter sees
LATEST_STEPS = 7.0  # a gesture is due until this long after its end
LEAD_STEPS = 5  # the classifier sees nothing from longer than this before a gesture's start
CLIP_DELAY_STEPS = 3  # a labelled clip is classified this long after its end
_STEPS_AT_ONCE = 24


def agreeing_steps(step_s: float) -> int:
    """How many steps the spotter is averaged over: about 0.2 s, since a slip seldom lasts long.

    A gesture is due from half as many after its end, late enough to tell a stop from a turn.
    """
    return 3 if step_s < 0.09 else 2


def due_steps(count: int, spans: Floats, agreeing: int) -> tuple[Mask, Mask, Floats, Indices]:
    """For each step, given gestures as (start, end): whether one is due, whether that is to be
    scored, the steps since its end and of its duration, and its number.
    """
    ends, earliest = np.arange(count) + 1.0, agreeing / 2  # a step is over at its end
    due, is_near = np.zeros((2, count), bool)
    timing, which = np.zeros((count, 2), np.float32), np.zeros(count, np.int64)
    for number, (start, end) in enumerate(spans):
        since = ends - end
        zone = (since >= earliest) & (since <= LATEST_STEPS)
        is_near |= (since > -earliest) & (since < LATEST_STEPS + 3)
        due[zone], which[zone] = True, number
        timing[zone, 0], timing[zone, 1] = since[zone], end - start
    return due, due | ~is_near, timing, which


def window_steps(since_start_steps: float) -> int:
    """How many of the latest embeddings the classifier sees, of what began so long ago."""
    return min(round(since_start_steps) + LEAD_STEPS, WINDOW_STEPS)


def window(embeddings: Floats, since_start_steps: float) -> Floats:
    """What the classifier sees of the embeddings, with zeros for the steps before."""
    kept = min(window_steps(since_start_steps), len(embeddings))
    seen = np.zeros((WINDOW_STEPS, embeddings.shape[1]), np.float32)
    seen[-kept:] = embeddings[-kept:]
    return seen


def stack(frames: Iterable[Features]) -> Features:
    return Features(*map(np.array, zip(*frames, strict=True)))


def joined(parts: Iterable[Features]) -> Features:
    return Features(*map(np.concatenate, zip(*parts, strict=True)))


def step_weights(step_edges_s: Floats, frame_edges_s: Floats) -> Floats:
    """(step, frame): the share of each step that each frame covers."""
    starts = np.maximum.outer(step_edges_s[:-1], frame_edges_s[:-1])
    overlaps = np.maximum(np.minimum.outer(step_edges_s[1:], frame_edges_s[1:]) - starts, 0)
    totals = np.maximum(overlaps.sum(axis=1, keepdims=True), 1e-12)
    return np.asarray(overlaps / totals, np.float32)


def resample(frames: Features, frame_edges_s: Floats, step_edges_s: Floats) -> Features:
    """Each step as the mean of the frames during it, and zero where there are none."""
    if len(step_edges_s) > _STEPS_AT_ONCE + 1 and form_of(frames.maps) == "maps":
        # The weights are nearly all zero, and in parts the product skips most of those.
        firsts = range(0, len(step_edges_s) - 1, _STEPS_AT_ONCE)
        parts = (
            resample(frames, frame_edges_s, step_edges_s[n:][: _STEPS_AT_ONCE + 1]) for n in firsts
        )
        return joined(parts)
    first, last = np.searchsorted(frame_edges_s, step_edges_s[[0, -1]])
    first = min(max(first - 1, 0), len(frame_edges_s) - 2)
    last = max(last, first + 1)
    weights = step_weights(step_edges_s, frame_edges_s[first : last + 1])
    if form_of(frames.maps) == "points":
        return _mixed(Features(*(array[first:last] for array in frames)), weights)
    return Features(*(_weighted(array[first:last], weights) for array in frames))


def _weighted(frames: Array, weights: Floats) -> Floats:
    rows = frames.reshape(len(frames), -1).astype(np.float32, copy=False)
    return (weights @ rows).reshape(-1, *frames.shape[1:])


def _mixed(frames: Features, weights: Floats) -> Features:
    """Points cannot be averaged, so each frame fills its share of a step's slots."""
    slots, rows = np.arange(frames.profile.shape[1]), np.arange(len(weights))[:, None]
    # Each step's shares are lifted above the last one's, so that one search serves them all.
    shares = (np.cumsum(weights, axis=1) + 2.0 * rows).ravel()
    found = np.searchsorted(shares, (slots * 0.618034 + 0.3) % 1 + 2.0 * rows, "right")
    chosen = found % weights.shape[1]
    is_covered = np.asarray(weights.any(axis=1), np.float32)
    maps = frames.maps[chosen, :, slots].swapaxes(1, 2) * is_covered[:, None, None, None]
    return Features(np.ascontiguousarray(maps), frames.profile[chosen, slots] * is_covered[:, None])


class FrameClock:
    """How far frames have come, in seconds from the first."""

    def __init__(self) -> None:
        self.origin_s, self.now_s = math.nan, 0.0

    def push(self, frame: Frame) -> None:
        if math.isnan(self.origin_s):
            self.origin_s = frame.time_s
        if isinstance(frame, AdcFrame | EchoFrame):
            self.now_s = max(self.now_s, frame.time_s - self.origin_s + frame.radar.active_time_s)


class StepStream:
    """`resample` for frames that arrive one by one. Time is counted from the first frame."""

    def __init__(self, step_s: float, frame_period_s: float) -> None:
        self._step_s, self._frame_period_s = step_s, frame_period_s
        self._frames: list[Features] = []
        self._edges_s = [0.0]
        self._origin_s: float | None = None
        self._steps = 0
        self._runs: list[range] = []  # of the numbers of steps that are complete, and not yet taken

    @property
    def now_s(self) -> float:
        """The end of the latest frame."""
        return self._edges_s[-1]

    def push(self, time_s: float, frame: Features) -> int:
        """How many steps this frame completes."""
        if self._origin_s is None:
            self._origin_s = time_s
        end_s = time_s - self._origin_s + self._frame_period_s
        if not self.now_s < end_s < float("inf"):
            raise InputError(
                f"a frame at {time_s:g} s does not come after the one before it. "
                "Call flush() or reset() between captures."
            )
        # A frame also stands in for any lost before it, but only as far back as anything looks.
        began = int((time_s - self._origin_s) / self._step_s)
        self._steps = max(self._steps, began - CONTEXT_STEPS)
        self._frames.append(frame)
        self._edges_s.append(end_s)
        return self._complete(int((end_s + 1e-9) / self._step_s))

    def flush(self) -> int:
        """Completes the last step, if frames cover a part of it."""
        return self._complete(math.ceil((self.now_s - 1e-9) / self._step_s))

    def take(self) -> Iterator[tuple[range, Features]]:
        """The complete steps, each numbered by the count of steps up to its end."""
        runs, self._runs = self._runs, []
        for run in runs:
            edges_s = np.arange(run.start - 1, run.stop) * self._step_s
            steps = resample(stack(self._frames), np.array(self._edges_s), edges_s)
            spent = bisect.bisect_right(self._edges_s, edges_s[-1]) - 1
            del self._frames[:spent], self._edges_s[:spent]
            yield run, steps

    def _complete(self, last: int) -> int:
        first, self._steps = self._steps + 1, max(self._steps, last)
        if first <= last:
            follows = self._runs and self._runs[-1].stop == first
            self._runs.append(range(self._runs.pop().start if follows else first, last + 1))
        return self._steps + 1 - first


def with_lead_in(steps: Features) -> Features:
    """Repeat the first step, so that the encoder has its history from the start."""
    order = np.maximum(np.arange(1 - ENCODER_STEPS, len(steps.maps)), 0)
    return Features(steps.maps[order], steps.profile[order])
