"""Training batches: pieces of recordings laid along one timeline, as a stream would bring them.

The encoder sees each step once. The spotter's timeline and the classifier's windows are indices
into its embeddings, so pauses and joins cost nothing.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats, Indices, Mask
from mmgesture.datasets.store import Take
from mmgesture.features import timeline
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import EARLIEST_STEPS, ENCODER_STEPS, LATEST_STEPS, WINDOW_STEPS
from mmgesture.learning import augment
from mmgesture.radar.segments import NONE

BATCH_STEPS = 1024
_PIECE_STEPS = 150  # longer recordings are cut into pieces of about this length
_MAX_PAUSE_STEPS = 30
_CLOSE_CUT_CHANCE = 0.4  # users also recognise captures that start and stop with the gesture


class Batch(NamedTuple):
    """Embedding indices count from 1; 0 is the silence outside a stream."""

    maps: Floats
    profile: Floats
    timeline: Indices  # (time,)
    due: Mask  # (time,): a gesture has just ended
    scored: Mask  # (time,): false where either answer would do
    timing: Floats  # (time, steps since the end or steps of duration)
    named: Indices  # (time,): the label of the gesture that is due
    windows: Indices  # (clip, WINDOW_STEPS)
    labels: Indices  # (clip,); -1 pads


class _Span(NamedTuple):
    label: int
    is_gesture: bool
    start: float  # in steps
    end: float


class Batcher:
    """A batch is BATCH_STEPS steps, or with `clips`, the first pieces to hold that many."""

    def __init__(
        self, takes: Sequence[Take], labels: Sequence[str], step_s: float, clips: int | None = None
    ) -> None:
        self._takes, self._step_s, self._clips = takes, step_s, clips
        self._numbers = {label: number for number, label in enumerate(labels)}
        lengths = np.array([take.recording.duration_s / step_s for take in takes])
        self._pieces = np.repeat(np.arange(len(takes)), np.ceil(lengths / _PIECE_STEPS).astype(int))
        steps = np.minimum(lengths, _PIECE_STEPS)[self._pieces] + ENCODER_STEPS
        self.batches_per_pass = math.ceil(steps.sum() / BATCH_STEPS)
        if clips:
            labelled = sum(len(take.recording.segments) for take in takes)
            self.batches_per_pass = min(math.ceil(labelled / clips), len(self._pieces))

    def batches(self, rng: Generator, *, augmented: bool) -> Iterator[Batch]:
        """Without end. All have nearly the same shape, which keeps PyTorch's kernels cached."""
        builder = _Builder(rng)
        while True:
            for index in rng.permutation(self._pieces):
                builder.add(*self._piece(self._takes[index], builder.room, rng, augmented))
                if builder.room < 8 or builder.clips >= (self._clips or math.inf):
                    yield builder.finish(padded=not self._clips)
                    builder = _Builder(rng)

    def _piece(
        self, take: Take, room: int, rng: Generator, augmented: bool
    ) -> tuple[Features, list[_Span], bool]:
        """Some steps of a take, its segments on their scale, and whether that is all of it."""
        recording = take.recording
        step_s = self._step_s * (augment.pace(rng) if augmented else 1)
        total = math.ceil(recording.duration_s / step_s)
        count = min(total, _PIECE_STEPS, room)
        # Clipping makes a piece as likely to hold a recording's ends as its middle.
        first = np.clip(rng.uniform(-count / 3, total - count * 2 / 3), 0, total - count)
        if total > _PIECE_STEPS and recording.segments and rng.random() < _CLOSE_CUT_CHANCE:
            chosen = recording.segments[rng.integers(len(recording.segments))]
            lead, tail = rng.exponential(2, 2) - 0.5
            first = np.clip(chosen.start_s / step_s - lead, 0, total - 1)
            count = min(count, max(round(min(chosen.end_s / step_s + tail, total) - first), 1))
        origin_s = (first - rng.random() * 0.5) * step_s
        edges_s = origin_s + np.arange(count + 1) * step_s
        steps = timeline.resample(take.features, recording.frame_edges_s, edges_s)
        spans = [
            _Span(
                self._numbers[segment.gesture],
                segment.gesture != NONE,
                (segment.start_s - origin_s) / step_s,
                (segment.end_s - origin_s) / step_s,
            )
            for segment in recording.segments
            if segment.end_s > edges_s[0] and segment.start_s < edges_s[-1]
        ]
        return augment.vary(steps, rng) if augmented else steps, spans, count == total


def _pause(length: int, rng: Generator) -> Indices:
    """Some indices that run to and fro over range(length)."""
    phase = np.arange(rng.integers(_MAX_PAUSE_STEPS)) % (2 * length)
    return np.minimum(phase, 2 * length - 1 - phase)


class _Builder:
    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self._steps: list[Features] = []
        self._used = 0
        self._timeline: list[int] = [0] * timeline.CONTEXT_STEPS
        self._whole: list[_Span] = []
        self._cut: list[_Span] = []  # gestures of which too much is left to call them none

    @property
    def room(self) -> int:
        return BATCH_STEPS - self._used - (ENCODER_STEPS - 1)

    @property
    def clips(self) -> int:
        return len(self._whole)

    def add(self, steps: Features, spans: list[_Span], is_whole: bool) -> None:
        rng, count = self._rng, len(steps.maps)
        indices = self._used + 1 + np.arange(count)
        self._steps.append(timeline.with_lead_in(steps))
        self._used += count + ENCODER_STEPS - 1

        # Clips have little idle time and no neighbours. Stretch their quiet ends into pauses and
        # join them up, or the spotter would learn that gestures come just after a stream starts.
        before = after = indices[:0]
        is_joined = is_whole and len(spans) == 1 and rng.random() < 0.6
        if is_joined:
            head, tail = max(int(spans[0].start) - 1, 1), max(count - int(spans[0].end) - 2, 1)
            before = indices[_pause(head, rng)][::-1]
            after = indices[::-1][_pause(tail, rng)]
        elif self._timeline[-1]:
            self._timeline += [0] * timeline.CONTEXT_STEPS
        shift = len(self._timeline) + len(before)
        self._timeline += [*before, *indices, *after]
        if not is_joined:
            self._timeline += [0] * timeline.CONTEXT_STEPS

        for span in spans:
            length = max(span.end - span.start, 1)
            lost_start, lost_end = max(-span.start, 0) / length, max(span.end - count, 0) / length
            placed = span._replace(start=span.start + shift, end=min(span.end, count) + shift)
            if max(lost_start, lost_end) < 0.12:
                self._whole.append(placed)
            elif span.is_gesture and max(lost_start, lost_end) < 0.7:
                self._cut.append(placed)

    def finish(self, *, padded: bool) -> Batch:
        indices = np.array(self._timeline + [0] * int(LATEST_STEPS + 1))
        indices = np.pad(indices, (0, -len(indices) % (256 if padded else 64)))
        ends = np.arange(len(indices)) + 1.0  # a step is over at its end
        due, scored = np.zeros(len(ends), bool), np.ones(len(ends), bool)
        timing, named = np.zeros((len(ends), 2), np.float32), np.zeros(len(ends), np.int64)
        gestures = [span for span in self._whole if span.is_gesture]
        for span in self._cut + gestures:
            scored[(span.end - EARLIEST_STEPS < ends) & (ends < span.end + LATEST_STEPS + 3)] = (
                False
            )
        for span in gestures:
            since = ends - span.end
            zone = (since >= EARLIEST_STEPS) & (since <= LATEST_STEPS)
            due[zone], scored[zone], named[zone] = True, True, span.label
            timing[zone, 0], timing[zone, 1] = since[zone], span.end - span.start

        clips = self.clips // 16 * 16 + 16 if padded else max(self.clips, 2)
        windows, labels = np.zeros((clips, WINDOW_STEPS), np.int64), np.full(clips, -1, np.int64)
        for row, span in enumerate(self._whole):
            stop = round(span.end + self._rng.uniform(EARLIEST_STEPS, LATEST_STEPS))
            first = span.start - timeline.LEAD_STEPS + self._rng.uniform(-3, 3)
            places = np.arange(stop - WINDOW_STEPS, stop)
            windows[row], labels[row] = indices[places] * (places >= first), span.label
        if self._whole:
            # Copies, because empty windows would skew batch norm.
            windows = np.resize(windows[: len(self._whole)], windows.shape)

        spare = BATCH_STEPS - self._used if padded else -self._used % 32
        filler = Features(*(np.repeat(array[-1:], spare, axis=0) for array in self._steps[-1]))
        maps, profile = map(np.concatenate, zip(*self._steps, filler, strict=True))
        return Batch(maps, profile, indices, due, scored, timing, named, windows, labels)
