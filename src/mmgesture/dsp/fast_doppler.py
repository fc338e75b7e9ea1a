"""The Doppler transform, with clutter removal and TX phase compensation built in."""

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.dsp.fast_fft import Plan, fft, plan
from mmgesture.dsp.transforms import constant_spectrum, doppler_bins, hann, tx_compensation
from mmgesture.radar.radar import Radar
from mmgesture.simd import LANES, aligned, lean, load, splat, store

MIN_LOOPS = 4
_SLOW_BINS = np.array([-1, 0, 1])  # the only ones in which the window puts a target at rest


class FastDoppler:
    """The spectrum's rows are `bins` (by default every Doppler bin), less this frame's mean.

    With `forgetting`, the three slow bins follow again, less only the background, which keeps what
    creeps from frame to frame. The background takes up that share of each frame's mean.
    The window is Hann by default. Phase is measured at the middle loop.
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
    ) -> None:
        settings = radar.settings
        loops = settings.loops
        window = hann(loops) if window is None else window
        bins = doppler_bins(loops) if bins is None else bins
        self.bins = np.r_[bins, _SLOW_BINS] if forgetting else bins
        self._first_repeat = len(bins)
        self._forgetting = forgetting
        self._has_background = not forgetting

        self._plan, self._window = plan(loops), aligned(window)
        self._sources = self._plan.rows[self.bins % loops]
        slots = tx_compensation(self.bins, loops=loops, tx_count=settings.tx_count)
        factors = slots.T[channels // settings.rx_count] * radar.channel_factors[channels, None]
        factors = factors * np.exp(1j * np.pi * self.bins * (loops - 1) / loops)
        # What a constant 1 leaves in each row; the mean or the background times that is removed.
        self._static_rows, constants = constant_spectrum(window, self.bins)
        both = np.stack([factors, factors])
        both[1][:, self._static_rows] *= -constants
        self._factors = aligned(np.stack([both.real, both.imag], axis=-1))

        self._work = aligned(np.zeros((loops, 2 * LANES)))
        self._background = aligned(np.zeros((len(channels), 2, width)))
        self._spectrum = aligned(np.zeros((len(channels), 2, len(self.bins), width)))

    def reset(self) -> None:
        self._has_background = False

    def __call__(self, chirps: Floats) -> Floats:
        """(channel, re or im, loop, range) to the same with rows, valid until the next call."""
        if not self._has_background:
            self._background[:] = chirps.mean(axis=2)
            self._has_background = True
        out = self._spectrum
        _transform(
            *(chirps, self._window, self._work, self._plan, self._sources, self._factors),
            *(self._static_rows, self._first_repeat, self._forgetting, self._background, out),
        )
        return out


@lean
def _transform(
    chirps: Floats,
    window: Floats,
    work: Floats,
    plan: Plan,
    sources: Indices,
    factors: Floats,
    static_rows: Indices,
    first_repeat: int,
    forgetting: float,
    background: Floats,
    out: Floats,
) -> None:
    """factors is (of the transform or of the clutter, channel, row, re or im)."""
    channels, _, width = background.shape
    loops = len(window)
    for channel in range(channels):
        for at in range(0, width, LANES):
            mean_re = mean_im = splat(0.0)
            for loop in range(loops):
                re, im = load(chirps, (channel, 0, loop, at)), load(chirps, (channel, 1, loop, at))
                mean_re, mean_im = mean_re + re, mean_im + im
                store(work, (loop, 0), re * splat(window[loop]))
                store(work, (loop, LANES), im * splat(window[loop]))
            fft(work, plan)
            for row in range(len(sources)):
                re, im = load(work, (sources[row], 0)), load(work, (sources[row], LANES))
                cos, sin = splat(factors[0, channel, row, 0]), splat(factors[0, channel, row, 1])
                store(out, (channel, 0, row, at), re * cos - im * sin)
                store(out, (channel, 1, row, at), re * sin + im * cos)

            mean_re, mean_im = mean_re * splat(1 / loops), mean_im * splat(1 / loops)
            old_re, old_im = load(background, (channel, 0, at)), load(background, (channel, 1, at))
            for row in static_rows:
                re, im = (mean_re, mean_im) if row < first_repeat else (old_re, old_im)
                cos, sin = splat(factors[1, channel, row, 0]), splat(factors[1, channel, row, 1])
                for part, change in ((0, re * cos - im * sin), (1, re * sin + im * cos)):
                    cell = (channel, part, row, at)
                    store(out, cell, load(out, cell) + change)
            store(background, (channel, 0, at), old_re + splat(forgetting) * (mean_re - old_re))
            store(background, (channel, 1, at), old_im + splat(forgetting) * (mean_im - old_im))


@lean
def difference_power(chirps: Floats, scale: float, out: Floats) -> None:
    """(channel, re or im, loop, range) to the summed power of loop-to-loop differences."""
    channels, _, loops, width = chirps.shape
    for at in range(0, width, LANES):
        re_total = im_total = splat(0.0)
        for channel in range(channels):
            for loop in range(1, loops):
                re = load(chirps, (channel, 0, loop, at)) - load(chirps, (channel, 0, loop - 1, at))
                im = load(chirps, (channel, 1, loop, at)) - load(chirps, (channel, 1, loop - 1, at))
                re_total, im_total = re_total + re * re, im_total + im * im
        store(out, (at,), (re_total + im_total) * splat(scale))
