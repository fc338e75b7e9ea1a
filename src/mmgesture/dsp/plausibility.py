"""Measures of whether a frame was read rightly. Every radar sees some things that stand still."""

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.dsp.transforms import hann, range_transform
from mmgesture.radar.frames import AdcFrame

_LEAST_BINS = 32
_LEAST_CELLS = 400  # with fewer, noise alone would often look sharp


def range_power(frame: AdcFrame) -> Floats:
    """Over all of a chirp's bins. What stands still is favoured over noise."""
    samples = frame.samples
    chirps = samples[:: len(samples) // 8 + 1]
    chirps = np.concatenate([chirps, np.sqrt(len(chirps)) * samples.mean(axis=0, keepdims=True)])
    power = np.abs(np.fft.fft(chirps * hann(chirps.shape[-1]))) ** 2
    return np.asarray(power.sum(axis=(0, 1, 2)) + 1e-9)


def sharpness_db(frame: AdcFrame) -> float:
    """0 for noise, and more the emptier the ranges between the echoes are."""
    if frame.words.size < _LEAST_CELLS:
        return 0.0
    power = range_power(frame)
    return float(-10 * np.mean(np.log10(power / power.mean())))


def far_over_near_db(frame: AdcFrame) -> float:
    """Echoes fade with range, so this is well below 0 unless I and Q are swapped.

    Either its halves or its ends may say so, if the other agrees. The TX leaks into one end,
    and the filter empties the other.
    """
    power = range_power(frame)
    if len(power) < _LEAST_BINS:
        return 0.0
    # The bins beside 0 hold the receiver's offset.
    ends_db, halves_db = (
        10 * np.log10(power[-count:-1].sum() / power[2 : count + 1].sum())
        for count in (len(power) // 8, len(power) // 2 - 1)
    )
    return float((min if ends_db < -3 or halves_db < 0 else max)(ends_db, halves_db))


def coherence(frame: AdcFrame) -> float:
    """How alike successive loops are, up to 1, once each range may move at a speed of its own."""
    chirps = range_transform(frame.samples)
    pairs = np.sum(chirps[1:] * chirps[:-1].conj(), axis=(0, 1, 2))
    return float(np.abs(pairs).sum() / (np.sum(np.abs(chirps[1:]) ** 2) + 1e-9))


def repeats(words: Floats) -> Floats:
    """How alike a stream of words is to itself, at each lag up to half its length."""
    values = words - words.mean()
    size = 1 << len(values).bit_length()
    sums = np.fft.irfft(np.abs(np.fft.rfft(values, 2 * size)) ** 2)[: len(values) // 2 + 1]
    means = sums / (len(values) - np.arange(len(sums)))
    return np.asarray(means / (means[0] + 1e-9))
