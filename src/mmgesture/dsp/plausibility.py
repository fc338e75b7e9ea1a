"""Measures of whether a frame was read rightly. Every radar sees some things that stand still."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from mmgesture.arrays import Complexes, Floats, Indices
from mmgesture.dsp.transforms import hann, range_transform
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.layout import SampleLayout, word_indices
from mmgesture.radar.settings import ChirpSettings

_LOOPS, _STILL_LOOPS, _LEAST_SAMPLES = 16, 128, 32
_PEAKED, _SPIKE = 20.0, 2.0  # times the usual power; a window alone gives 4 and 1.4
_LONGEST_PRODUCT = 128
_LEAST_STEP = 0.01
_LEAST_CELLS = 400  # with fewer, noise alone would often look sharp


def some_loops(frame: AdcFrame, chosen: slice, *, mean: bool = False) -> Complexes:
    """(loop, TX slot, RX, sample) without the cost of the others, or their mean as one loop."""
    layout, settings = frame.radar.layout, frame.radar.settings
    is_plain = layout.chirps_per_group == 1 and not layout.cascaded
    if is_plain:
        rows = frame.words.reshape(settings.loops, -1)[chosen]
    else:
        rows = frame.words.take(word_indices(layout, settings)[chosen])
    parts = rows.mean(axis=0, dtype=np.float32, keepdims=True) if mean else rows
    if is_plain:
        parts = parts.take(_loop_indices(layout, settings), axis=1)
    return parts.astype(np.float32).view(np.complex64).reshape(-1, *settings.shape[1:])


@lru_cache(8)
def _loop_indices(layout: SampleLayout, settings: ChirpSettings) -> Indices:
    return word_indices.__wrapped__(layout, replace(settings, loops=1)).ravel()


def quick_ranges(samples: Complexes) -> Complexes:
    """`range_transform` in single precision. For short chirps one product is the faster way."""
    if (count := samples.shape[-1]) > _LONGEST_PRODUCT:
        return np.fft.fft(samples * hann(count).astype(np.float32))
    return np.asarray(samples.reshape(-1, count) @ _range_basis(count)).reshape(samples.shape)


@lru_cache(8)
def _range_basis(count: int) -> Complexes:
    return np.fft.fft(np.diag(hann(count)).astype(np.complex64))


def sharpness_db(frame: AdcFrame, parts: int = 1) -> float:
    """0 for noise, and more the emptier the ranges between the echoes are.

    Only the first of so many `parts` of each chirp is taken.
    """
    if frame.words.size < _LEAST_CELLS:
        return 0.0
    settings = frame.radar.settings
    count = -(-settings.samples_per_chirp // parts)
    still, some = (
        _range_power(samples[..., :count])
        for samples in (_still(frame), some_loops(frame, np.s_[:: settings.loops // 8 + 1]))
    )
    # What stands still shows through far more noise, if enough channels smooth what is left of it.
    powers = [still + some, *([still] if settings.tx_count * settings.rx_count >= 4 else [])]
    return max(float(-10 * np.mean(np.log10(power / power.mean()))) for power in powers)


def _still(frame: AdcFrame) -> Complexes:
    return some_loops(frame, np.s_[:_STILL_LOOPS], mean=True)


def _range_power(samples: Complexes) -> Floats:
    spectra = quick_ranges(samples).reshape(-1, samples.shape[-1])
    return np.asarray(np.mean(spectra.real**2 + spectra.imag**2, axis=0) + 1e-12)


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


def seam(frame: AdcFrame, parts: int = 1) -> int | None:
    """The sample at which every chirp breaks off, as where two have been read as one.

    Only the first of so many `parts` of each chirp is searched.
    """
    still = _still(frame)[..., : frame.radar.settings.samples_per_chirp // parts]
    if (count := still.shape[-1]) < _LEAST_SAMPLES:
        return None
    # Whitening takes the tones away, and leaves a step as a spike.
    spectra = range_transform(still).reshape(-1, count)
    level = np.mean(np.abs(spectra) ** 2, axis=0)
    # A step as large as the signal leaves 1 / count^2 of its power in every bin. A receiver that
    # compresses the signal's peaks leaves spikes too, but far smaller ones.
    full_scale = 2 ** (frame.radar.encoding.bits - 1) - 1
    if np.median(level) * count**2 < _LEAST_STEP * level.sum() or frame.words.max() >= full_scale:
        return None
    level = (level + np.roll(level, 1) + np.roll(level, -1)) ** 0.5
    spikes = np.mean(np.abs(np.fft.ifft(spectra / (level + 1e-9))) ** 2, axis=0)
    spikes = spikes + np.roll(spikes, 1)
    at = int(spikes.argmax())
    # At a chirp's ends the receiver may still be settling.
    is_inside = count // 8 < at < count - count // 8
    limit = (_SPIKE + 7 / len(spectra) ** 0.5) * np.quantile(spikes, 0.75)
    if not is_inside or spikes[at] < limit:
        return None
    # A burst in a few loops leaves a spike in their mean too, but not in both halves of them.
    for chosen in (np.s_[0:_STILL_LOOPS:2], np.s_[1:_STILL_LOOPS:2])[: frame.radar.settings.loops]:
        half = range_transform(some_loops(frame, chosen, mean=True)[..., :count]).reshape(-1, count)
        own = np.mean(np.abs(np.fft.ifft(half / (level + 1e-9))) ** 2, axis=0)
        if own[at - 1 : at + 1].sum() < spikes[at] / 2:
            return None
    return at


def coherence(frame: AdcFrame) -> float:
    """How alike successive loops are, up to 1, once each range may move at a speed of its own."""
    chirps = quick_ranges(some_loops(frame, np.s_[:_LOOPS]))
    pairs = np.sum(chirps[1:] * chirps[:-1].conj(), axis=(0, 1, 2))
    return float(np.abs(pairs).sum() / (np.sum(np.abs(chirps[1:]) ** 2) + 1e-9))


def repeats(words: Floats) -> Floats:
    """How alike a stream of words is to itself, at each lag up to half its length."""
    values = words - words.mean()
    size = 1 << (3 * len(values) // 2).bit_length()
    sums = np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2)[: len(values) // 2 + 1]
    means = sums / (len(values) - np.arange(len(sums)))
    return np.asarray(means / (means[0] + 1e-9))
