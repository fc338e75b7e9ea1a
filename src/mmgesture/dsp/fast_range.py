"""The range transform as a small real matrix product, straight from device words.

It takes any chirp length and any evenly spaced ranges, so maps come out on a grid in metres
without interpolation, and unwanted ranges cost nothing. Two symmetries each halve the work:

- The window is symmetric, so a chirp folds in half: sums of mirrored samples meet only cosines,
  and differences only sines.
- Shifted by the grid's middle frequency, ranges pair up as +f and -f, which share both products.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from mmgesture.arrays import Floats, Indices, Words
from mmgesture.dsp.transforms import hann
from mmgesture.radar.radar import Radar
from mmgesture.simd import LANES, aligned, exchange, kernel, load, splat, spread, store

MIN_SAMPLES = 8  # a chirp must fill one vector


class FastRange:
    """Ranges 0, `step_m`, ... of the given channels. `width` is a multiple of simd.TILE."""

    def __init__(self, radar: Radar, channels: Indices, step_m: float, width: int) -> None:
        settings, layout = radar.settings, radar.layout
        samples = settings.samples_per_chirp
        radians_per_step = 2 * np.pi * step_m / settings.range_period_m  # for each sample
        from_middle = np.arange(samples) - (samples - 1) / 2
        half = (samples + 1) // 2

        # A middle sample is folded onto itself.
        window = hann(samples)[:half] * np.where(from_middle[:half] == 0, 0.5, 1)
        phase = np.outer(from_middle[:half], np.arange(width // 2) + 0.5) * radians_per_step
        self._basis = aligned(np.stack([np.cos(phase), np.sin(phase)], 1) * window[:, None, None])

        # On four lanes the RX are interleaved, so all four are folded together.
        together = layout.rx_offsets
        self._span = 2 * samples * len(together)
        offsets = layout.sample_offsets(settings)[:, :half]
        shift = (
            from_middle[:half] * radians_per_step * ((width - 1) / 2 + radar.range_bias_m / step_m)
        )
        twiddles = np.zeros((2, -(-(offsets.max() + together[-1] + 1) // LANES) * LANES))
        for rx in together:
            twiddles[0, offsets + rx] = np.cos(shift)
            twiddles[1, offsets + rx] = [np.sin(shift), -np.sin(shift)]
        self._twiddles = aligned(twiddles)
        self._starts = np.ascontiguousarray(layout.chirp_starts(settings)[:, channels])
        self._folded = aligned(np.zeros((twiddles.shape[1] // LANES, 4, LANES)))
        # Folded words are kept vector by vector, so a sample's eight values lie at fixed distances.
        block, lane = np.divmod(offsets.min(axis=0), LANES)
        self._offsets = block * 4 * LANES + lane
        self._out = aligned(np.zeros((len(channels), 2, settings.loops, width)))
        self._kernel = _compile(layout.lanes, layout.run, *layout.iq_offsets)

    def __call__(self, words: Words) -> Floats:
        """(channel, re or im, loop, range), valid until the next call.

        Phase is measured at the middle of the chirp.
        """
        self._kernel(
            *(words, self._starts, self._span, self._twiddles),
            *(self._offsets, self._basis, self._folded, self._out),
        )
        return self._out


@cache
def _compile(lanes: int, run: int, i_at: int, q_at: int) -> Callable[..., None]:
    """The kernel for one word order, whose shuffles must be constants."""
    swap_iq = i_at + q_at
    reverse_time = (LANES - 2 * lanes) | (run - 1)
    interleaved = 8 if lanes == 4 else 1  # words among which an RX starts
    reverse_lanes = LANES - 1
    # Eight sums at a time: two vectors of one loop, or with long vectors, one each of two loops.
    b_pair, b_at = (0, LANES) if LANES == 8 else (1, 0)

    @kernel
    def transform(
        words: Words,
        starts: Indices,
        span: int,
        twiddles: Floats,
        offsets: Indices,
        basis: Floats,
        folded: Floats,
        out: Floats,
    ) -> None:
        loops, channels = starts.shape
        middle = basis.shape[2]
        flat = folded.reshape(-1)
        held = np.full(2, -1)  # where the two chirps now in `folded` start
        for loop_a in range(0, loops, 2):
            loop_b = min(loop_a + 1, loops - 1)
            for channel in range(channels):
                rx = starts[loop_a, channel] % interleaved
                for pair, loop in enumerate((loop_a, loop_b)):
                    start = starts[loop, channel] - rx
                    if start == held[pair]:
                        continue
                    held[pair] = start
                    for block in range(len(folded)):
                        at = block * LANES
                        early = load(words, (start + at,))
                        late = exchange(load(words, (start + span - LANES - at,)), reverse_time)
                        both, apart = early + late, early - late
                        cos, sin = load(twiddles, (0, at)), load(twiddles, (1, at))
                        even = both * cos + exchange(apart, swap_iq) * sin
                        odd = apart * cos + exchange(both, swap_iq) * sin
                        store(folded, (block, 2 * pair, 0), even)
                        store(folded, (block, 2 * pair + 1, 0), odd)
                for pair in range(2 - b_pair):
                    for at in range(0, middle, LANES + b_at):
                        # c and s: cosine and sine sums. a and b: the two vectors.
                        cia = cqa = sia = sqa = cib = cqb = sib = sqb = splat(0.0)
                        for sample in range(len(offsets)):
                            a = offsets[sample] + (rx + pair * 2 * LANES)
                            b = a + b_pair * 2 * LANES
                            cos = load(basis, (sample, 0, at))
                            more = load(basis, (sample, 0, at + b_at))
                            cia = cia + cos * spread(flat, a + i_at)
                            cib = cib + more * spread(flat, b + i_at)
                            cqa = cqa + cos * spread(flat, a + q_at)
                            cqb = cqb + more * spread(flat, b + q_at)
                            sin = load(basis, (sample, 1, at))
                            more = load(basis, (sample, 1, at + b_at))
                            sia = sia + sin * spread(flat, a + i_at + LANES)
                            sib = sib + more * spread(flat, b + i_at + LANES)
                            sqa = sqa + sin * spread(flat, a + q_at + LANES)
                            sqb = sqb + more * spread(flat, b + q_at + LANES)
                        for which, to, ci, cq, si, sq in (
                            (pair, at, cia, cqa, sia, sqa),
                            (pair + b_pair, at + b_at, cib, cqb, sib, sqb),
                        ):
                            loop = loop_b if which else loop_a
                            far, near = middle + to, middle - LANES - to
                            store(out, (channel, 0, loop, far), ci + sq)
                            store(out, (channel, 1, loop, far), cq - si)
                            store(out, (channel, 0, loop, near), exchange(ci - sq, reverse_lanes))
                            store(out, (channel, 1, loop, near), exchange(cq + si, reverse_lanes))

    return transform
