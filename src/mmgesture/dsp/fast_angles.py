"""Beam power summed over Doppler bins, without forming a beam for each bin.

The sum is a^H R a, with R the channels' covariance. Along a row of antennas, pairs of channels
that lie equally far apart (the same lag) meet the same weight, so only their total is kept.
"""

from typing import Any

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.dsp.angles import steering
from mmgesture.radar.radar import Radar
from mmgesture.simd import LANES, aligned, inlined, lean, load, matmul, padded, splat, store


class FastAngles:
    """Three maps, each a sum over the spectrum's rows with `weights` (3, row).

    The spectrum's channels are those of `radar.map_rows`, in that order.
    """

    def __init__(self, radar: Radar, azimuth_deg: Floats, weights: Floats, width: int) -> None:
        rows = radar.map_rows
        columns = radar.channel_positions[np.concatenate(rows), 0]
        row_of = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        spacing = np.subtract.outer(columns, columns)
        # Each pair once. A repeated TX puts two channels at the same place.
        is_pair = np.equal.outer(row_of, row_of) & ((spacing > 0) | np.tril(spacing == 0, -1))
        lags, lag_of = np.unique(spacing[is_pair], return_inverse=True)
        itself = np.repeat(np.arange(len(columns)), 2).reshape(-1, 2)
        self._pairs = np.vstack([itself, np.argwhere(is_pair)[np.argsort(lag_of)]]).copy("C")
        self._bounds = np.cumsum([0, len(itself), *np.bincount(lag_of)])

        # A pair stands for its mirror image too.
        beams = np.vstack(
            [np.ones(len(azimuth_deg)), 2 * steering(lags * radar.spacing, azimuth_deg)]
        )
        beams = beams / sum(len(row) ** 2 for row in rows)
        parts = np.stack([beams.real, -beams.imag], 1).reshape(2 * len(beams), -1)
        self._beams = aligned(np.pad(parts, [(0, 0), (0, padded(len(parts.T)) - len(parts.T))]))
        self._weights = aligned(weights)
        self._sums = aligned(np.zeros((3, len(parts), width)))
        self._power = aligned(np.zeros((weights.shape[1], width)))

    def __call__(self, spectrum: Floats) -> tuple[Floats, Floats]:
        """From (channel, re or im, row, range): new maps (3, range, padded azimuth), and the power
        (row, range) summed over channels, which is valid until the next call.
        """
        maps = np.empty((3, self._power.shape[1], self._beams.shape[1]), np.float32)
        _beam_power(
            spectrum,
            self._pairs,
            self._bounds,
            self._weights,
            self._beams,
            self._sums,
            self._power,
            maps,
        )
        return maps, self._power


@inlined
def _add_product(spectrum: Floats, a: int, b: int, row: int, at: int, re: Any, im: Any) -> Any:
    a_re, a_im = load(spectrum, (a, 0, row, at)), load(spectrum, (a, 1, row, at))
    b_re, b_im = load(spectrum, (b, 0, row, at)), load(spectrum, (b, 1, row, at))
    return re + (a_re * b_re + a_im * b_im), im + (a_im * b_re - a_re * b_im)


@inlined
def _add(sums: Floats, cell: tuple[int, int, int], vector: Any) -> None:
    store(sums, cell, load(sums, cell) + vector)


@lean
def _beam_power(
    spectrum: Floats,
    pairs: Indices,
    bounds: Indices,
    weights: Floats,
    beams: Floats,
    sums: Floats,
    power: Floats,
    maps: Floats,
) -> None:
    """pairs[bounds[lag]:bounds[lag + 1]] share a lag; the first are each channel with itself."""
    _, _, rows, width = spectrum.shape
    sums[:] = 0
    for row in range(rows):
        w0, w1, w2 = splat(weights[0, row]), splat(weights[1, row]), splat(weights[2, row])
        for left in range(0, width, 2 * LANES):
            right = left + LANES
            for lag in range(len(bounds) - 1):
                re0 = im0 = re1 = im1 = splat(0.0)
                for pair in range(bounds[lag], bounds[lag + 1]):
                    a, b = pairs[np.uintp(pair), 0], pairs[np.uintp(pair), 1]
                    re0, im0 = _add_product(spectrum, a, b, row, left, re0, im0)
                    re1, im1 = _add_product(spectrum, a, b, row, right, re1, im1)
                if lag == 0:
                    store(power, (row, left), re0)
                    store(power, (row, right), re1)
                for which, weight in ((0, w0), (1, w1), (2, w2)):
                    _add(sums, (which, 2 * lag, left), weight * re0)
                    _add(sums, (which, 2 * lag, right), weight * re1)
                    _add(sums, (which, 2 * lag + 1, left), weight * im0)
                    _add(sums, (which, 2 * lag + 1, right), weight * im1)
    for which in range(3):
        matmul(sums[which].T, beams, maps[which])
