"""The textbook chain, for any leading axes. A tone of amplitude A comes out with amplitude A."""

import numpy as np

from mmgesture.arrays import Complexes, Floats, Indices


def hann(length: int) -> Floats:
    """A Hann window that sums to 1, sampled between its ends.

    It is symmetric, wastes no sample, and spreads a constant over exactly three bins.
    """
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return np.asarray(window / window.sum())


def doppler_bins(loops: int) -> Indices:
    """Signed bin numbers, in the order that `doppler_transform` gives. Positive is moving away."""
    return np.arange(loops) - loops // 2


def range_transform(samples: Complexes) -> Complexes:
    """(..., sample) to (..., range)."""
    return np.fft.fft(samples * hann(samples.shape[-1]))


def remove_static(chirps: Complexes) -> Complexes:
    """(..., loop, TX slot, RX, range) without what stays the same through the frame."""
    return np.asarray(chirps - chirps.mean(axis=-4, keepdims=True))


def doppler_transform(chirps: Complexes) -> Complexes:
    """(..., loop, TX slot, RX, range) to (..., Doppler, TX slot, RX, range)."""
    windowed = chirps * hann(chirps.shape[-4])[:, None, None, None]
    return np.fft.fftshift(np.fft.fft(windowed, axis=-4), axes=-4)


def constant_spectrum(window: Floats, bins: Indices) -> tuple[Indices, Complexes]:
    """The places among these Doppler bins where a constant 1 shows, and its values there."""
    values = np.fft.fft(window)[bins % len(window)]
    places = np.flatnonzero(np.abs(values) > 1e-9 * np.abs(window).sum())
    return places, values[places]


def tx_compensation(bins: Floats | Indices, *, loops: int, tx_count: int) -> Complexes:
    """(..., TX slot): factors that undo a target's movement between the chirps of one loop.

    `bins` are true Doppler bins, so they lie beyond loops / 2 for a target whose speed wraps.
    """
    turns = np.multiply.outer(bins, np.arange(tx_count)) / (loops * tx_count)
    return np.asarray(np.exp(-2j * np.pi * turns))
