"""Cutting the bursts that another radar's chirps leave out of a frame.

A crossing chirp sweeps through the receiver's whole band, so it raises every range of one chirp.
Whatever moves raises only a few, and whatever stands still cancels between loops.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mmgesture.arrays import Array, Complexes, Floats, Mask, Words
from mmgesture.dsp.transforms import hann
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.layout import SampleLayout, word_indices
from mmgesture.radar.settings import ChirpSettings

_LEAST_LOOPS, _LEAST_SAMPLES = 8, 16
_PROBED_RANGES = 16
_SAMPLE_FACTOR = 3.0
_ROUNDING_POWER = 1.0


def excised(frame: AdcFrame) -> AdcFrame:
    """With each burst replaced from the nearest loops that have none. Else the frame itself."""
    layout, settings = frame.radar.layout, frame.radar.settings
    if not has_leap(frame):
        return frame
    samples = frame.samples
    if not (is_hit := bursts(samples)).any():
        return frame
    loop, slot, sample = np.nonzero(is_hit)
    places = word_indices(layout, settings).reshape(*settings.shape, 2)[loop, slot, :, sample]
    words = frame.words.copy()
    words[places] = np.rint(bridged(samples, is_hit)[..., None].view(np.float32)).clip(
        -32768, 32767
    )
    return replace(frame, words=words)


def has_leap(frame: AdcFrame) -> bool:
    """Whether it is worth a search, which costs more than all the rest of recognition."""
    return _screen(frame.radar.layout, frame.radar.settings)(frame.words)


def bursts(samples: Complexes) -> Mask:
    """From (loop, TX slot, RX, sample), which (loop, TX slot, sample) hold interference."""
    loops, slots, receivers, count = samples.shape
    is_hit = np.zeros((loops, slots, count), bool)
    if loops < _LEAST_LOOPS or count < _LEAST_SAMPLES:
        return is_hit
    steps = samples[1:] - samples[:-1]
    probed = (steps.reshape(-1, count) @ _probes(count)).reshape(*steps.shape[:3], -1)
    floor = np.sort(_power(probed), axis=-1)[..., _PROBED_RANGES // 2]
    power = _power(steps)
    # With a burst in nearly every chirp, only the samples between them still show the noise.
    between = _quantile(power[::4], 0.5) + _ROUNDING_POWER
    quiet = min(_quantile(floor, 0.1), between) + _ROUNDING_POWER
    # Noise alone stays under this: 3 times with four RX, and more with fewer to average.
    is_raised = _on_both_sides(floor) > (1 + 4 / min(receivers, 4) ** 0.5) * quiet
    if is_raised.any():
        usual = min(between, 1.2 * _quantile(power.mean(axis=-1), 0.1) + _ROUNDING_POWER)
        excess = _widened(_on_both_sides(power)[is_raised], np.add) / 3
        is_hit[is_raised] = _widened(excess > _SAMPLE_FACTOR * usual, np.logical_or)
    return is_hit


def bridged(samples: Complexes, is_hit: Mask) -> Complexes:
    """(hit sample, RX): the best linear estimate from the sound loops before and after each.

    The model is what stands still, plus one moving echo, plus noise. Noise that was copied across
    a gap would look like something slow, so a noisy frame gets little more than its mean.
    """
    loops = len(is_hit)
    loop, slot, sample = np.nonzero(is_hit)
    numbers = np.arange(loops, dtype=np.int16)[:, None, None]
    before = np.maximum.accumulate(np.where(is_hit, -1, numbers))[is_hit]
    after = np.minimum.accumulate(np.where(is_hit, loops, numbers)[::-1])[::-1][is_hit]
    before = np.where(before < 0, after, before) % loops
    after = np.where(after == loops, before, after)

    is_sound = (~is_hit[:, :, None]).astype(np.float32)
    still = (samples * is_sound).sum(axis=0) / np.maximum(is_sound.sum(axis=0), 1)
    moving = (samples - still) * is_sound
    power = float(np.vdot(moving, moving).real / is_sound.sum())
    pairs = float(np.vdot(is_sound[:-1], is_sound[1:]))
    lagged = complex(np.vdot(moving[:-1], moving[1:])) / max(pairs, 1)
    coherent = min(abs(lagged) / (power + 1e-9), 1.0)

    share = (loop - before) / np.maximum(after - before, 1) * (after > before)
    gain = coherent / (coherent + (1 - coherent) * (share**2 + (1 - share) ** 2))
    estimate = still[slot, :, sample]
    for source, weight in ((before, 1 - share), (after, share)):
        turned = gain * weight * np.exp(1j * np.angle(lagged) * (loop - source))
        estimate += moving[source, slot, :, sample] * turned.astype(np.complex64)[:, None]
    return np.asarray(estimate)


def _on_both_sides(steps: Floats) -> Floats:
    """For each loop, the lesser of the steps to it and from it. An end has only one."""
    return np.concatenate([steps[:1], np.minimum(steps[1:], steps[:-1]), steps[-1:]])


def _widened(rows: Array, join: np.ufunc) -> Array:
    """Each sample joined with the two beside it."""
    padded = np.concatenate([rows[:, :1], rows, rows[:, -1:]], axis=1)
    return np.asarray(join(join(padded[:, :-2], padded[:, 2:]), rows))


def _power(values: Complexes) -> Floats:
    """Summed over the RX."""
    parts = values.view(np.float32)
    squares = np.einsum("ltrn,ltrn->ltn", parts, parts)
    return np.asarray(squares[..., ::2] + squares[..., 1::2])


def _quantile(powers: Floats, share: float) -> float:
    """Without zeros, which come from a silent TX slot or from lost packets."""
    rank = int(powers.size - (1 - share) * max(int(np.count_nonzero(powers)), 1))
    return float(np.partition(powers, rank, axis=None)[rank])


@lru_cache(8)
def _probes(count: int) -> Complexes:
    """(sample, range): a few bins of a range transform that leaves noise its power."""
    turns = np.outer(np.arange(count), np.arange(_PROBED_RANGES) + 0.5) / _PROBED_RANGES
    window = hann(count) / np.linalg.norm(hann(count))
    return np.asarray(window[:, None] * np.exp(-2j * np.pi * turns), np.complex64)


@lru_cache(8)
def _screen(layout: SampleLayout, settings: ChirpSettings) -> Callable[[Words], bool]:
    from mmgesture.dsp.fast_interference import has_jump  # slow to load, and points need none

    starts = np.ascontiguousarray(layout.chirp_starts(settings)[:, :: settings.rx_count].T)
    span = 2 * settings.samples_per_chirp * len(layout.rx_offsets)
    # Threads may share the screen, so each call has its own scratch.
    return lambda words: has_jump(words, starts, span, np.empty(16, np.float32))
