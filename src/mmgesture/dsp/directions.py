"""The direction of a cell's echo, and whether its speed has wrapped round, on any array.

A beam is a sum over pairs of channels. Only pairs that lie close together along a row or a column
are used, so the near field of a wide array does no harm, and each axis is scanned by itself.
"""

import numpy as np

from mmgesture.arrays import Complexes, Floats, Indices, Mask
from mmgesture.radar.radar import Radar
from mmgesture.simd import aligned, kernel, matmul

WRAPS = (0, -1, 1)
_WIDEST_PAIR = 8  # half wavelengths, between two TX or two RX
_SINES = np.linspace(-1, 1, 64)


class Directions:
    """For cells whose TX phase is compensated for the speed that they seem to have."""

    def __init__(self, radar: Radar, channels: Indices) -> None:
        slots, receivers = np.divmod(channels, radar.settings.rx_count)
        tx, rx = radar.tx_positions[slots], radar.rx_positions[receivers]
        tx_lags, rx_lags = tx[:, None] - tx, rx[:, None] - rx
        lags = tx_lags + rx_lags
        is_near = np.abs([tx_lags, rx_lags, lags]).max(axis=(0, 3)) <= _WIDEST_PAIR
        is_alive = radar.channel_factors[channels] != 0
        is_near &= np.outer(is_alive, is_alive)
        found = np.argwhere(is_near[..., None] & (lags > 0) & (lags[..., ::-1] == 0))
        a, b, axis = found.T
        keys = np.column_stack([axis, lags[a, b, axis], slots[a] - slots[b]])
        kinds, kind_of = np.unique(keys, axis=0, return_inverse=True)
        self._pairs = np.column_stack([a, b, kind_of.ravel()])
        self.sees = np.bincount(axis, minlength=2) > 0  # in x, and in z

        axes, lag, waits = kinds.T[..., None, None, None]
        turns = lag * radar.spacing * _SINES / 2
        turns = turns + waits * np.array(WRAPS)[:, None] / radar.settings.tx_count
        beams = np.exp(-2j * np.pi * turns) * (axes == np.arange(2)[:, None, None])
        parts = np.stack([beams.real, -beams.imag], axis=1)
        self._beams = aligned(parts.reshape(2 * len(kinds), 2 * len(WRAPS) * len(_SINES)))

    def __call__(self, cells: Complexes) -> tuple[Floats, Floats]:
        """From (cell, channel), for each of WRAPS: the sines (cell, wrap, x or z), and how well one
        echo from there explains the cell (cell, wrap), up to 1.
        """
        return _scan(cells, self._pairs, self._beams, self.sees)


@kernel
def _scan(cells: Complexes, pairs: Indices, beams: Floats, sees: Mask) -> tuple[Floats, Floats]:
    count, steps = len(cells), len(_SINES)
    sums = np.zeros((count, len(beams)), np.float32)
    for cell in range(count):
        channels, totals = cells[cell], sums[cell].view(np.complex64)
        for pair in range(len(pairs)):
            a, b, kind = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
            totals[np.uintp(kind)] += channels[np.uintp(a)] * np.conj(channels[np.uintp(b)])
    heights = np.empty((count, beams.shape[1]), np.float32)
    matmul(sums, beams, heights)
    sines, fits = np.zeros((count, len(WRAPS), 2)), np.zeros((count, len(WRAPS)))
    for cell in range(count):
        ideal = 1e-30
        for value in cells[cell]:
            ideal += (value.real**2 + value.imag**2) * len(pairs) / cells.shape[1]
        for axis in range(2):
            for wrap in range(len(WRAPS) if sees[axis] else 0):
                beam = heights[cell, (axis * len(WRAPS) + wrap) * steps :][:steps]
                at = 1
                for step in range(2, steps - 1):
                    at = step if beam[step] > beam[at] else at
                place = at + summit(beam[at - 1], beam[at], beam[at + 1])
                sines[cell, wrap, axis] = 2 * place / (steps - 1) - 1
                fits[cell, wrap] += beam[at] / ideal
    return sines, fits


@kernel
def summit(before: float, middle: float, after: float) -> float:
    """How far the top of a parabola through three even steps lies from the middle one."""
    bend = 2 * middle - before - after
    return min(max((after - before) / (2 * bend), -1.0), 1.0) if bend > 0 else 0.0
