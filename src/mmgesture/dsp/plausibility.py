"""Measures of whether a frame was read rightly. Every radar sees some things that stand still."""

import numpy as np

from mmgesture.arrays import Complexes, Floats
from mmgesture.dsp.transforms import range_transform
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.layout import word_indices

_LOOPS, _LEAST_SAMPLES = 32, 32
_PEAKED, _SPIKE = 20.0, 5.0  # times the usual power; a window alone gives 4 and 1.4
_LEAST_CELLS = 400  # with fewer, noise alone would often look sharp


def first_loops(frame: AdcFrame, loops: int) -> Complexes:
    """(loop, TX slot, RX, sample), without the cost of the frame's other loops."""
    layout, settings = frame.radar.layout, frame.radar.settings
    counts = frame.words.take(word_indices(layout, settings)[:loops]).astype(np.float32)
    return counts.view(np.complex64).reshape(-1, *settings.shape[1:])


def sharpness_db(frame: AdcFrame, parts: int = 1) -> float:
    """0 for noise, and more the emptier the ranges between the echoes are.

    Only the first of so many `parts` of each chirp is taken.
    """
    if frame.words.size < _LEAST_CELLS:
        return 0.0
    samples = first_loops(frame, _LOOPS)
    samples = samples[..., : -(-samples.shape[-1] // parts)]
    # What stands still is favoured over noise.
    chirps = samples[:: len(samples) // 8 + 1]
    chirps = np.concatenate([chirps, len(chirps) ** 0.5 * samples.mean(axis=0, keepdims=True)])
    power = np.sum(np.abs(range_transform(chirps)) ** 2, axis=(0, 1, 2)) + 1e-9
    return float(-10 * np.mean(np.log10(power / power.mean())))


def is_transformed(frame: AdcFrame) -> bool:
    """Whether its chirps hold ranges and not samples: a few peaks, where tones would be level."""
    samples = frame.samples
    if samples.shape[-1] < _LEAST_SAMPLES:
        return False
    # What stands still, before a Doppler transform or after one, shifted or not.
    for still in (samples.mean(axis=0), samples[0], samples[len(samples) // 2]):
        as_it_is, transformed = (
            np.mean(np.abs(x) ** 2, axis=1).min(axis=0) for x in (still, np.fft.fft(still))
        )
        if _crest(as_it_is) > max(_PEAKED, 2 * _crest(transformed)):
            return True
    return False


def _crest(power: Floats) -> float:
    return float(power.max() / (np.median(power) + 1e-9))


def seam(frame: AdcFrame) -> int | None:
    """The sample at which every chirp breaks off, as where two have been read as one."""
    still = first_loops(frame, _LOOPS).mean(axis=0)
    if (count := still.shape[-1]) < _LEAST_SAMPLES:
        return None
    # Whitening takes the tones away, and leaves a step as a spike.
    spectra = range_transform(still).reshape(-1, count)
    level = np.mean(np.abs(spectra) ** 2, axis=0)
    level = (level + np.roll(level, 1) + np.roll(level, -1)) ** 0.5
    spikes = np.mean(np.abs(np.fft.ifft(spectra / (level + 1e-9))) ** 2, axis=0)
    spikes = spikes + np.roll(spikes, 1)
    at = int(spikes.argmax())
    # At a chirp's ends the receiver may still be settling.
    is_inside = count // 8 < at < count - count // 8
    return at if is_inside and spikes[at] > _SPIKE * np.quantile(spikes, 0.75) else None


def coherence(frame: AdcFrame) -> float:
    """How alike successive loops are, up to 1, once each range may move at a speed of its own."""
    chirps = range_transform(first_loops(frame, _LOOPS))
    pairs = np.sum(chirps[1:] * chirps[:-1].conj(), axis=(0, 1, 2))
    return float(np.abs(pairs).sum() / (np.sum(np.abs(chirps[1:]) ** 2) + 1e-9))


def repeats(words: Floats) -> Floats:
    """How alike a stream of words is to itself, at each lag up to half its length."""
    values = words - words.mean()
    size = 1 << len(values).bit_length()
    sums = np.fft.irfft(np.abs(np.fft.rfft(values, 2 * size)) ** 2)[: len(values) // 2 + 1]
    means = sums / (len(values) - np.arange(len(sums)))
    return np.asarray(means / (means[0] + 1e-9))
