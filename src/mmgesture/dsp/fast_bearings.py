"""The angle of single cells along one axis of the array: the top of the strongest beam."""

from collections.abc import Sequence

import numpy as np

from mmgesture.arrays import Complexes, Floats, Indices
from mmgesture.dsp.directions import summit
from mmgesture.simd import LANES, aligned, kernel, load, padded, splat, store

_STEPS_PER_BEAM = 6  # enough for a parabola to place the top within a tenth of a degree


class FastBearings:
    """Beam power is summed over parallel `lines` of channels, which lie at `places` along them.

    A unit of `places` is `spacing` half wavelengths. `focus` (range, channel) multiplies the cells.
    """

    def __init__(
        self, lines: Sequence[Indices], places: Floats, spacing: float, focus: Complexes
    ) -> None:
        self._channels = np.concatenate(lines)
        self._bounds = np.cumsum([0, *map(len, lines)])
        self._focus = np.ascontiguousarray(focus[:, self._channels], np.complex64)
        offsets = np.concatenate([places[line] - places[line].min() for line in lines])
        # Beams repeat, in a sparse line even within the view. The one nearest boresight is taken.
        pitch = np.gcd.reduce(np.rint(offsets * 1000).astype(int)) / 1000 * spacing
        self._is_blind = pitch == 0
        self._period = 2 / (pitch or 1)
        limit = min(self._period / 2, 1)
        count = padded(int(_STEPS_PER_BEAM * (offsets.max() * spacing + 1)))
        # One beam beyond each end, so that the last in view has two neighbours.
        self._sines = (np.arange(count) - (count - 1) / 2) * 2 * limit / (count - 3)
        phase = -np.pi * spacing * np.outer(offsets, self._sines)
        self._beams = aligned(np.stack([np.cos(phase), np.sin(phase)], 1))
        self._power = aligned(np.zeros(count))

    def __call__(self, cells: Complexes, columns: Indices) -> Floats:
        """Degrees for (cell, channel) at these ranges. NaN if the lines are dots."""
        out = np.empty(len(cells))
        if self._is_blind:
            out.fill(np.nan)
        else:
            _bearings(
                *(cells, columns, self._channels, self._bounds, self._focus),
                *(self._beams, self._sines, self._period, self._power, out),
            )
        return out


@kernel
def _bearings(
    cells: Complexes,
    columns: Indices,
    channels: Indices,
    bounds: Indices,
    focus: Complexes,
    beams: Floats,
    sines: Floats,
    period: float,
    power: Floats,
    out: Floats,
) -> None:
    cell, bits = np.empty(len(channels), np.complex64), power.view(np.int32)
    for n in range(len(cells)):
        column = np.uintp(columns[n])
        for k in range(len(channels)):
            cell[k] = cells[n, np.uintp(channels[k])] * focus[column, k]
        for left in range(0, len(power), 2 * LANES):
            right = left + LANES
            one = other = splat(0.0)
            for line in range(len(bounds) - 1):
                re0 = im0 = re1 = im1 = splat(0.0)
                for k in range(bounds[line], bounds[line + 1]):
                    value = cell[np.uintp(k)]
                    a, b = splat(value.real), splat(value.imag)
                    cos, sin = load(beams, (k, 0, left)), load(beams, (k, 1, left))
                    re0, im0 = re0 + (a * cos - b * sin), im0 + (a * sin + b * cos)
                    cos, sin = load(beams, (k, 0, right)), load(beams, (k, 1, right))
                    re1, im1 = re1 + (a * cos - b * sin), im1 + (a * sin + b * cos)
                one, other = one + (re0 * re0 + im0 * im0), other + (re1 * re1 + im1 * im1)
            store(power, (left,), one)
            store(power, (right,), other)
        # Powers sort as their bits do, and a search among integers is vectorised.
        key = np.int64(0)
        for k in range(1, len(power) - 1):
            key = np.maximum(key, np.int64(bits[np.uintp(k)]) << 32 | k)
        best = key & 0xFFFFFFFF
        shift = summit(power[best - 1], power[best], power[best + 1])
        sine = sines[best] + shift * (sines[1] - sines[0])
        sine -= period * np.rint(sine / period)
        out[n] = np.degrees(np.arcsin(min(max(sine, -1), 1)))
