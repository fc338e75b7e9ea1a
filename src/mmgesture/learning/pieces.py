"""Stretches of recordings to train on: cut, varied, and mixed into hard negatives."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from mmgesture.arrays import Indices, Mask
from mmgesture.datasets import mixing
from mmgesture.features import timeline
from mmgesture.features.recipes import Features, Recipe
from mmgesture.features.timeline import ENCODER_STEPS
from mmgesture.learning import augment
from mmgesture.learning.spool import Spooled
from mmgesture.radar.segments import NONE

_PIECE_STEPS = 90  # longer recordings are cut into pieces of about this length
_CLOSE_CUT_CHANCE = 0.4  # users also recognise captures that start and stop with the gesture
_IDLE_STEPS = 8  # after this much silence, more of it teaches little
_BACKGROUND_SHARE = 0.2  # at least, of the pieces, if some recordings hold no gesture
_MOST_REPEATS = 4
_SPLICE_CHANCE = 0.1


class Span(NamedTuple):
    label: str
    start: float  # in steps
    end: float


class Piece(NamedTuple):
    steps: Features
    spans: list[Span]
    is_whole: bool  # all of its recording
    is_background: bool = False  # of a recording without any gesture


def idle(steps: Features) -> Mask:
    """The steps that end a long silence."""
    is_silent, origin = mixing.is_silent(steps), (_IDLE_STEPS - 1) // 2
    return np.asarray(
        ndimage.minimum_filter1d(is_silent, _IDLE_STEPS, mode="constant", origin=origin)
    )


class Cutter:
    def __init__(
        self, takes: Sequence[Spooled], labels: Sequence[str], recipe: Recipe, step_s: float
    ) -> None:
        self.labels, self.step_s = labels, step_s
        self._takes, self._recipe = takes, recipe
        self._mirror = augment.mirror_labels(labels, recipe)
        lengths = np.array([take.recording.duration_s / step_s for take in takes])
        if recipe.kind == "points":
            lengths *= [1 - idle(take.frames()).mean() for take in takes]
        self.steps = float(lengths.sum() + ENCODER_STEPS * len(takes))  # that are worth encoding
        self.clips = sum(len(take.recording.segments) for take in takes)
        order = np.repeat(np.arange(len(takes)), np.ceil(lengths / _PIECE_STEPS).astype(int))
        is_background = np.array([not takes[n].recording.gestures for n in order.tolist()])
        self._backgrounds, self._performed = order[is_background], order[~is_background]
        repeats = _BACKGROUND_SHARE / max(is_background.mean(), 1e-9)
        extra = min(math.ceil(repeats), _MOST_REPEATS) - 1
        self._order = np.concatenate([order, np.tile(self._backgrounds, extra)])

    def order(self, rng: Generator) -> Iterator[int]:
        """Takes to cut from, without end."""
        while True:
            yield from rng.permutation(self._order).tolist()

    def piece(self, index: int, room: int, rng: Generator, *, augmented: bool) -> Piece:
        take = self._takes[index]
        faster = augment.pace(rng) if augmented else 1.0
        steps, spans, is_whole, _ = self._cut(take, room, faster, rng, is_lossy=augmented)
        if augmented:
            if not take.recording.gestures:
                steps, spans = self._hardened(steps, rng), spans if is_whole else []
            elif len(self._backgrounds) and rng.random() < _SPLICE_CHANCE:
                steps, is_whole = self._amid_background(steps, spans, rng), False
            if self._mirror and rng.random() < 0.5 and all(x.label in self._mirror for x in spans):
                steps = augment.mirrored(steps, self._recipe)
                spans = [span._replace(label=self._mirror[span.label]) for span in spans]
        steps, spans = _shortened(steps, spans, rng)
        if augmented:
            steps = augment.vary(steps, self._recipe, rng, faster)
        return Piece(steps, spans, is_whole, not take.recording.gestures)

    def _cut(
        self, take: Spooled, room: int, faster: float, rng: Generator, *, is_lossy: bool
    ) -> Piece:
        recording, step_s = take.recording, self.step_s * faster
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
        low, high = np.clip(edges_s[[0, -1]] // recording.frame_period_s, 0, recording.frames - 1)
        frames, features = np.arange(int(low), int(high) + 1), take.frames(int(low), int(high) + 1)
        if is_lossy and not (is_kept := augment.surviving(len(frames), rng)).all():
            frames, features = frames[is_kept], Features(*(array[is_kept] for array in features))
        frame_edges_s = np.r_[low, frames + 1] * recording.frame_period_s
        spans = [
            Span(item.gesture, (item.start_s - origin_s) / step_s, (item.end_s - origin_s) / step_s)
            for item in recording.segments
            if item.end_s > edges_s[0] and item.start_s < edges_s[-1]
        ]
        return Piece(timeline.resample(features, frame_edges_s, edges_s), spans, count == total)

    def _other(self, among: Indices, count: int, rng: Generator) -> Features:
        return self._cut(self._takes[int(rng.choice(among))], count, 1.0, rng, is_lossy=False).steps

    def _hardened(self, steps: Features, rng: Generator) -> Features:
        """Other movement, made like a gesture in all but its shape: lively, there, and brief."""
        steps = augment.livelier(steps, rng)
        if len(self._performed) and rng.random() < 0.7:
            steps = mixing.moved_to(steps, mixing.distance(self._other(self._performed, 60, rng)))
        if len(steps.maps) > timeline.WINDOW_STEPS and rng.random() < 0.5:
            lengths = rng.integers([5, 6], [26, 24], (len(steps.maps) // 10 + 2, 2)).ravel()
            is_on = np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)[rng.integers(10) :]
            steps = mixing.spliced(is_on[: len(steps.maps)], steps)
        return steps

    def _amid_background(self, steps: Features, spans: list[Span], rng: Generator) -> Features:
        """With other movement in place of the pauses between gestures."""
        count = len(steps.maps)
        other = mixing.moved_to(self._other(self._backgrounds, count, rng), mixing.distance(steps))
        other = Features(*(array.take(range(count), axis=0, mode="wrap") for array in other))
        margins = rng.exponential(2, 2) * (rng.random() < 0.5)
        return mixing.spliced(_within(spans, count, *margins), steps, other)


def _within(spans: Sequence[Span], count: int, before: float = 0, after: float = 0) -> Mask:
    middles, is_within = np.arange(count) + 0.5, np.zeros(count, bool)
    for span in spans:
        if span.label != NONE:
            is_within |= (span.start - before < middles) & (middles < span.end + after)
    return is_within


def _shortened(steps: Features, spans: list[Span], rng: Generator) -> tuple[Features, list[Span]]:
    """With long silences cut down by some share, so that gestures also follow closely."""
    if not (is_idle := idle(steps)).any():
        return steps, spans
    count = len(is_idle)
    is_kept = ~is_idle | _within(spans, count) | (rng.random(count) < rng.random() ** 2)
    gone = np.r_[0, np.cumsum(~is_kept)]

    def moved(step: float) -> float:
        return step - float(np.interp(step, np.arange(count + 1), gone))

    spans = [Span(label, moved(start), moved(end)) for label, start, end in spans]
    return Features(*(array[is_kept] for array in steps)), spans
