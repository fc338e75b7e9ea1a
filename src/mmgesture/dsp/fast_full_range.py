"""The range transform over all of a chirp's own bins, where an FFT beats FastRange's matrix."""

import numpy as np

from mmgesture.arrays import Floats, Indices, Words
from mmgesture.dsp.fast_fft import Plan, factorise, fft, plan
from mmgesture.dsp.transforms import hann, range_transform
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.simd import LANES, aligned, lean, padded, transpose

_MAX_ODD_FACTOR = 1024  # its cost is quadratic, so beyond this NumPy is faster


class FastFullRange:
    """`range_transform` of every channel, straight from device words."""

    def __init__(self, radar: Radar) -> None:
        settings, layout = radar.settings, radar.layout
        samples, loops = settings.samples_per_chirp, settings.loops
        # A power of two from loop to loop would put a range's values in the same few cache sets.
        self._radar, width = radar, padded(samples) + LANES
        self._out = aligned(np.zeros((settings.tx_count * settings.rx_count, 2, loops, width)))
        self._plan = plan(samples) if factorise(samples)[1] <= _MAX_ODD_FACTOR else None
        if self._plan is None:
            return
        # A vector holds one word of successive loops. A ragged last one repeats the final loop.
        loop = np.minimum(np.arange(-(-loops // LANES) * LANES), loops - 1)
        together = min(len(layout.rx_offsets), settings.rx_count)
        self._starts = np.ascontiguousarray(layout.chirp_starts(settings)[loop, ::together].T)
        self._ends = loop * width
        # On four lanes the RX are interleaved, so all four are unpacked together.
        words = np.add.outer(layout.rx_offsets, layout.sample_offsets(settings).T)
        vectors = np.argsort(words.ravel())
        self._places, self._window = vectors * LANES, aligned(hann(samples)[vectors // 2 % samples])
        self._work = aligned(np.zeros((len(words), samples, 2 * LANES)))
        self._bins = np.resize(self._plan.rows, padded(samples)) * 2 * LANES

    def __call__(self, words: Words) -> Floats:
        """(channel, re or im, loop, range and padding), valid until the next call."""
        if self._plan is None:
            chirps = range_transform(AdcFrame(self._radar, 0, words).samples)
            chirps = chirps.reshape(len(chirps), len(self._out), -1).swapaxes(0, 1)
            self._out[..., : chirps.shape[-1]] = np.stack([chirps.real, chirps.imag], 1)
        else:
            _transform(
                *(words, self._starts, self._places, self._window, self._work),
                *(self._plan, self._bins, self._ends, self._out),
            )
        return self._out


@lean
def _transform(
    words: Words,
    starts: Indices,
    places: Indices,
    window: Floats,
    work: Floats,
    plan: Plan,
    bins: Indices,
    ends: Indices,
    out: Floats,
) -> None:
    channels, _, loops, width = out.shape
    together = channels // len(starts)
    for group in range(len(starts)):
        chirps = starts[group]
        for loop in range(0, loops, LANES):
            for word in range(0, len(places), LANES):
                at = min(word, len(places) - LANES)
                transpose(words, at, chirps, loop, work, 0, places, at, window)
            for rx in range(together):
                rows = work[rx]
                fft(rows, plan)
                for part in range(2):
                    plane = ((group * together + rx) * 2 + part) * loops * width
                    for at in range(0, len(bins), LANES):
                        transpose(rows, part * LANES, bins, at, out, plane + at, ends, loop, None)
