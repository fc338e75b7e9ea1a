"""The Doppler transform as small real matrix products, with clutter removal built in.

After windowing, the loops fold in half: sums meet only cosines and differences only sines, and
bins d and -d share both. Where the length allows, each half folds once more, into even and odd d.
"""

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.dsp.transforms import doppler_bins, hann, tx_compensation
from mmgesture.radar.radar import Radar
from mmgesture.simd import LANES, aligned, kernel, load, matmul, splat, store

MIN_LOOPS = 4
_SLOW_BINS = np.array([-1, 0, 1])  # the only ones in which the window puts a target at rest


class FastDoppler:
    """The spectrum's rows are `bins` (by default every Doppler bin), less this frame's mean.

    With `forgetting`, the three slow bins follow again, less only the background, which keeps what
    creeps from frame to frame. The background takes up that share of each frame's mean.
    Without `remove_static`, neither is removed.
    The window must be symmetric, and is Hann by default.
    """

    def __init__(
        self,
        radar: Radar,
        channels: Indices,
        width: int,
        *,
        bins: Indices | None = None,
        window: Floats | None = None,
        forgetting: float = 0.0,
        remove_static: bool = True,
    ) -> None:
        settings = radar.settings
        loops = settings.loops
        window = hann(loops) if window is None else window
        bins = doppler_bins(loops) if bins is None else bins
        self.bins = np.r_[bins, _SLOW_BINS] if forgetting else bins
        self._first_repeat = len(bins)
        self._forgetting = forgetting
        self._has_background = not forgetting

        twice = loops % 4 == 0
        terms = loops // 4 if twice else (loops + 1) // 2
        from_middle = np.arange(loops) - (loops - 1) / 2
        # Bases over (cosine or sine, parity of d, d // 2, term).
        speeds = np.arange(2)[:, None] + 2 * np.arange(np.abs(bins).max() // 2 + 1)
        phase = 2 * np.pi * np.multiply.outer(speeds, from_middle[:terms]) / loops
        once_only = np.where(from_middle[:terms] == 0, 0.5, 1)  # a middle loop folds onto itself
        self._bases = aligned(np.stack([np.cos(phase), np.sin(phase)]) * once_only)
        self._window = aligned(window)
        speed = np.abs(self.bins)
        self._sources = np.column_stack([speed % 2, speed // 2, np.sign(self.bins)])

        # What a constant 1 leaves in each row; the mean or the background times that is removed.
        constant = np.cos(2 * np.pi * np.outer(self.bins, from_middle) / loops) @ window
        slots = tx_compensation(self.bins, loops=loops, tx_count=settings.tx_count)
        factors = slots[:, channels // settings.rx_count] * radar.channel_factors[channels]
        self._factors = aligned(np.stack([factors.real, factors.imag], axis=-1))
        self._constant = aligned(constant * remove_static)

        self._folded = aligned(np.zeros((2, 2, terms, width)))
        self._sums = aligned(np.zeros((2, 2, 2, speeds.shape[1], width)))
        self._clutter = aligned(np.zeros((len(channels), 2, 2, width)))
        self._spectrum = aligned(np.zeros((len(channels), 2, len(self.bins), width)))

    def reset(self) -> None:
        self._has_background = False

    def __call__(self, chirps: Floats) -> Floats:
        """(channel, re or im, loop, range) to (channel, re or im, row, range), which is valid until
        the next call.
        """
        if not self._has_background:
            self._clutter[:, :, 1] = chirps.mean(axis=2)
            self._has_background = True
        _transform(
            *(chirps, self._window, self._bases, self._sources, self._factors, self._constant),
            *(self._first_repeat, self._forgetting, self._clutter, self._folded, self._sums),
            self._spectrum,
        )
        return self._spectrum


@kernel
def _fold(chirps: Floats, window: Floats, mean: Floats, folded: Floats) -> None:
    """chirps (loop, range) to folded (cosine or sine, parity of d, term, range), and their mean."""
    loops, terms = len(chirps), folded.shape[2]
    for at in range(0, chirps.shape[1], LANES):
        total = splat(0.0)
        for term in range(terms):
            early, late = load(chirps, (term, at)), load(chirps, (loops - 1 - term, at))
            total = total + (early if 2 * term + 1 == loops else early + late)
            even, odd = (early + late) * splat(window[term]), (early - late) * splat(window[term])
            inner_even = inner_odd = splat(0.0)
            if 4 * terms == loops:
                inner = loops // 2 - 1 - term
                early, late = load(chirps, (inner, at)), load(chirps, (loops - 1 - inner, at))
                total = total + (early + late)
                weight = splat(window[inner])
                inner_even, inner_odd = (early + late) * weight, (early - late) * weight
            store(folded, (0, 0, term, at), even + inner_even)
            store(folded, (0, 1, term, at), even - inner_even)
            store(folded, (1, 0, term, at), odd - inner_odd)
            store(folded, (1, 1, term, at), odd + inner_odd)
        store(mean, (at,), total * splat(1 / loops))


@kernel
def _transform(
    chirps: Floats,
    window: Floats,
    bases: Floats,
    sources: Indices,
    factors: Floats,
    constant: Floats,
    first_repeat: int,
    forgetting: float,
    clutter: Floats,
    folded: Floats,
    sums: Floats,
    spectrum: Floats,
) -> None:
    """clutter is (channel, re or im, mean or background, range)."""
    channels, _, _, width = chirps.shape
    for channel in range(channels):
        for part in range(2):
            _fold(chirps[channel, part], window, clutter[channel, part, 0], folded)
            for kind in range(2):
                for parity in range(2):
                    matmul(bases[kind, parity], folded[kind, parity], sums[part, kind, parity])
        for at in range(0, width, LANES):
            for row in range(len(sources)):
                parity, which, sign = sources[row, 0], sources[row, 1], splat(sources[row, 2])
                removed, share = int(row >= first_repeat), splat(constant[row])
                re = load(sums, (0, 0, parity, which, at))
                im = load(sums, (1, 0, parity, which, at))
                re = re + sign * load(sums, (1, 1, parity, which, at))
                im = im - sign * load(sums, (0, 1, parity, which, at))
                re = re - share * load(clutter, (channel, 0, removed, at))
                im = im - share * load(clutter, (channel, 1, removed, at))
                turn_re, turn_im = splat(factors[row, channel, 0]), splat(factors[row, channel, 1])
                store(spectrum, (channel, 0, row, at), re * turn_re - im * turn_im)
                store(spectrum, (channel, 1, row, at), re * turn_im + im * turn_re)
            for part in range(2):
                mean = load(clutter, (channel, part, 0, at))
                old = load(clutter, (channel, part, 1, at))
                store(clutter, (channel, part, 1, at), old + splat(forgetting) * (mean - old))


@kernel
def difference_power(chirps: Floats) -> Floats:
    """(channel, re or im, loop, range) to the summed power of loop-to-loop differences."""
    channels, _, loops, width = chirps.shape
    out = np.empty(width, np.float32)
    for at in range(0, width, LANES):
        re_total = im_total = splat(0.0)
        for channel in range(channels):
            for loop in range(1, loops):
                re = load(chirps, (channel, 0, loop, at)) - load(chirps, (channel, 0, loop - 1, at))
                im = load(chirps, (channel, 1, loop, at)) - load(chirps, (channel, 1, loop - 1, at))
                re_total, im_total = re_total + re * re, im_total + im * im
        store(out, (at,), re_total + im_total)
    return out
