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
from mmgesture.features import timeline
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import ENCODER_STEPS, LATEST_STEPS, WINDOW_STEPS
from mmgesture.learning.pieces import Cutter, Piece, Span, idle
from mmgesture.radar.segments import NONE

SHAPELESS = -2
_MAX_PAUSE_STEPS = 30
_BACKGROUND_WEIGHT = 4.0  # people spend far longer not gesturing than any data set does


class Batch(NamedTuple):
    """Embedding indices count from 1; 0 is the silence outside a stream."""

    maps: Floats
    profile: Floats
    timeline: Indices  # (time,)
    due: Mask  # (time,): a gesture has just ended
    weights: Floats  # (time,): 0 where either answer would do
    timing: Floats  # (time, steps since the end or steps of duration)
    named: Indices  # (time,): the label of the gesture that is due
    windows: Indices  # (clip, WINDOW_STEPS)
    labels: Indices  # (clip,); -1 pads, and SHAPELESS is other movement that has no label
    spans: Floats  # (gesture, label or start or end) on the timeline; -1 labels one that is cut off


class Batcher:
    """A batch is so many `steps`, or with `clips`, the first pieces to hold that many."""

    def __init__(self, cutter: Cutter, steps: int, clips: int | None = None) -> None:
        self._cutter, self._steps, self._clips = cutter, steps, clips
        self.batches_per_pass = math.ceil(cutter.clips / clips if clips else cutter.steps / steps)

    def batches(self, rng: Generator, *, augmented: bool) -> Iterator[Batch]:
        """Without end. All have nearly the same shape, which keeps PyTorch's kernels cached."""
        cutter = self._cutter
        builder = _Builder(cutter.labels, cutter.step_s, self._steps, rng)
        for index in cutter.order(rng):
            builder.add(cutter.piece(index, builder.room, rng, augmented=augmented))
            if builder.room < 8 or builder.clips >= (self._clips or math.inf):
                yield builder.finish(padded=not self._clips)
                builder = _Builder(cutter.labels, cutter.step_s, self._steps, rng)


def _pause(length: int, rng: Generator) -> Indices:
    """Some indices that run to and fro over range(length)."""
    phase = np.arange(rng.integers(_MAX_PAUSE_STEPS)) % (2 * length)
    return np.minimum(phase, 2 * length - 1 - phase)


class _Builder:
    def __init__(self, labels: Sequence[str], step_s: float, size: int, rng: Generator) -> None:
        self._labels, self._size, self._rng = labels, size, rng
        self._agreeing = timeline.agreeing_steps(step_s)
        self._steps: list[Features] = []
        self._used = 0
        self._timeline: list[int] = [0] * timeline.CONTEXT_STEPS
        self._whole: list[Span] = []
        self._shapeless: list[Span] = []
        self._backgrounds: list[slice] = []
        self._cut: list[Span] = []  # gestures of which too much is left to call them none

    @property
    def room(self) -> int:
        return self._size - self._used - (ENCODER_STEPS - 1)

    @property
    def clips(self) -> int:
        return len(self._whole)

    def _break(self) -> None:
        """The end of one stream. Most are shorter than the spotter sees, which saves time."""
        longest = timeline.CONTEXT_STEPS
        self._timeline += [0] * min(int(self._rng.integers(12, longest + 20)), longest)

    def add(self, piece: Piece) -> None:
        steps, spans, is_whole, is_background = piece
        rng, count = self._rng, len(steps.maps)
        is_new = ~idle(steps)  # deep in a silence, each embedding equals the one before
        indices = self._used + np.cumsum(is_new)
        if not is_new.all():
            steps = Features(*(array[is_new] for array in steps))
        self._steps += [Features(*(array[:1] for array in steps))] * (ENCODER_STEPS - 1) + [steps]
        self._used += int(is_new.sum()) + ENCODER_STEPS - 1

        # Clips have little idle time and no neighbours. Stretch their quiet ends into pauses and
        # join them up, or the spotter would learn that gestures come just after a stream starts.
        before = after = indices[:0]
        is_joined = is_whole and len(spans) == 1 and rng.random() < 0.6
        if is_joined:
            head, tail = max(int(spans[0].start) - 1, 1), max(count - int(spans[0].end) - 2, 1)
            before = indices[_pause(head, rng)][::-1]
            after = indices[::-1][_pause(tail, rng)]
        elif self._timeline[-1]:
            self._break()
        shift = len(self._timeline) + len(before)
        self._timeline += [*before, *indices, *after]
        if not is_joined:
            self._break()

        if is_background and NONE not in self._labels:
            for end in rng.uniform(0, count, 1 + count // 40):
                self._shapeless.append(Span(NONE, shift + end - rng.uniform(5, 25), shift + end))
        if is_background and is_new.all():
            self._backgrounds.append(slice(shift, shift + count))
        for span in spans:
            length = max(span.end - span.start, 1)
            lost_start, lost_end = max(-span.start, 0) / length, max(span.end - count, 0) / length
            placed = span._replace(start=span.start + shift, end=min(span.end, count) + shift)
            if max(lost_start, lost_end) < 0.12:
                self._whole.append(placed)
            elif span.label != NONE and max(lost_start, lost_end) < 0.7:
                self._cut.append(placed)

    def finish(self, *, padded: bool) -> Batch:
        indices = np.array(self._timeline + [0] * int(LATEST_STEPS + 1))
        indices = np.pad(indices, (0, -len(indices) % (256 if padded else 64)))
        rows = [
            (self._labels.index(x.label), x.start, x.end) for x in self._whole if x.label != NONE
        ]
        whole, cut = (np.reshape(x, (-1, 3)) for x in (rows, [(-1, *x[1:]) for x in self._cut]))
        due, scored, timing, which = timeline.due_steps(len(indices), whole[:, 1:], self._agreeing)
        may_be_due, is_far, *_ = timeline.due_steps(len(indices), cut[:, 1:], self._agreeing)
        scored &= due | (is_far & ~may_be_due)
        named = np.r_[whole[:, 0], 0].astype(np.int64)[which]

        weights = scored.astype(np.float32)
        for stretch in self._backgrounds:
            weights[stretch] *= _BACKGROUND_WEIGHT

        shown = self._whole + self._shapeless
        clips = len(shown) // 16 * 16 + 16 if padded else max(len(shown), 2)
        windows, labels = np.zeros((clips, WINDOW_STEPS), np.int64), np.full(clips, -1, np.int64)
        for row, span in enumerate(shown):
            stop = round(span.end + self._rng.uniform(self._agreeing / 2, LATEST_STEPS))
            first = span.start - timeline.LEAD_STEPS + self._rng.uniform(-3, 3)
            places = np.arange(stop - WINDOW_STEPS, stop)
            windows[row] = indices[places] * (places >= first)
            labels[row] = self._labels.index(span.label) if row < self.clips else SHAPELESS
        if shown:
            # Copies, because empty windows would skew batch norm.
            windows = np.resize(windows[: len(shown)], windows.shape)

        spare = self._size - self._used if padded else -self._used % 32
        filler = Features(*(np.repeat(array[-1:], spare, axis=0) for array in self._steps[-1]))
        maps, profile = timeline.joined([*self._steps, filler])
        marks = indices, due, weights, timing, named
        return Batch(maps, profile, *marks, windows, labels, np.vstack([whole, cut]))
