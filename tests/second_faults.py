"""Faults planted in cubes of (loop, TX slot, RX, sample). Uses nothing of mmgesture."""

import numpy as np


def clipped(cube):
    return np.clip(cube.real, -32768, 32767) + 1j * np.clip(cube.imag, -32768, 32767)


def interfered(cube, rng, *, counts, length, share=0.1, kind="chirp", in_a_row=False):
    """With a burst in a `share` of the chirps, each over a share `length` of its samples.

    A "chirp" is another FMCW radar's. Mixed with ours it is a linear sweep, which the receiver's
    filter passes while it lies within the band, and which comes to every RX from one direction.
    "noise" is white, and each RX has its own.
    """
    loops, slots, receivers, samples = cube.shape
    chirps = cube.reshape(-1, receivers, samples).copy()
    count = rng.binomial(len(chirps), share)
    first = rng.integers(len(chirps) - count + 1)
    hit = first + np.arange(count) if in_a_row else rng.permutation(len(chirps))[:count]
    # From -1/2 to 1/2 while the burst lasts.
    progress = (np.arange(samples) / samples - rng.random((count, 1, 1))) / length
    if kind == "chirp":
        turns = length * samples * (progress + 0.5) ** 2 / 2 + rng.random((count, 1, 1))
        turns = turns + 0.2 * np.arange(receivers)[:, None]
        passed = 1 / np.sqrt(1 + (2 * progress) ** 12)
        chirps[hit] += counts * passed * np.exp(2j * np.pi * turns)
    else:
        noise = rng.normal(0, 0.5**0.5, (count, receivers, samples, 2)) @ np.array([1, 1j])
        chirps[hit] += counts * noise * (np.abs(progress) < 0.5)
    return clipped(chirps).reshape(loops, slots, receivers, samples)
