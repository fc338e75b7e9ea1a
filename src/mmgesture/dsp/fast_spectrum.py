"""Range-Doppler over all of a chirp's own bins, where an FFT beats FastRange's matrix.

The range transform leaves its bins just as the Doppler transform takes them, and that runs in
place. Whatever only turns a cell's phase waits until the few detected cells are known.
"""

import numpy as np

from mmgesture.arrays import Complexes, Floats, Indices, Words
from mmgesture.dsp.fast_fft import Plan, factorise, fft, plan
from mmgesture.dsp.transforms import (
    constant_spectrum,
    doppler_bins,
    hann,
    range_transform,
    tx_compensation,
)
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.simd import LANES, aligned, kernel, lean, load, padded, splat, store, transpose

_MAX_ODD_FACTOR = 1024  # its cost is quadratic, so beyond this NumPy is faster


class FastSpectrum:
    """Of every channel, straight from device words. Rows are in the order of `doppler_bins`."""

    def __init__(self, radar: Radar, *, remove_static: bool) -> None:
        settings, layout = radar.settings, radar.layout
        samples, loops, factors = settings.samples_per_chirp, settings.loops, radar.channel_factors
        self._radar, blocks = radar, padded(samples) // LANES
        self._spectrum = aligned(np.zeros((len(factors), blocks, loops, 2 * LANES)))
        self._power = aligned(np.zeros((loops, padded(samples))))

        bins, doppler = doppler_bins(loops), plan(loops)
        self._rows = doppler.rows[bins % loops]
        slots = tx_compensation(bins, loops=loops, tx_count=settings.tx_count)
        self._factors = np.repeat(slots, settings.rx_count, axis=1) * factors
        static, constants = constant_spectrum(hann(loops) * remove_static, bins)
        self._doppler = (
            *(doppler, aligned(1 / (hann(loops) * loops)), self._rows[static]),
            *(aligned(constants.view(float)), aligned(np.abs(factors) ** 2 / len(factors))),
            aligned(np.zeros((blocks, loops, LANES))),
        )

        self._range = None
        if factorise(samples)[1] <= _MAX_ODD_FACTOR:
            # A vector holds one word of successive loops. A ragged last one repeats the final loop.
            loop = np.minimum(np.arange(-(-loops // LANES) * LANES), loops - 1)
            together = min(len(layout.rx_offsets), settings.rx_count)
            starts = np.ascontiguousarray(layout.chirp_starts(settings)[loop, ::together].T)
            # On four lanes the RX are interleaved, so all four are unpacked together.
            words = np.add.outer(layout.rx_offsets, layout.sample_offsets(settings).T)
            vectors, ranges = np.argsort(words.ravel()), plan(samples)
            self._range = (
                *(starts, vectors * LANES, aligned(hann(samples)[vectors // 2 % samples])),
                *(aligned(np.zeros((len(words), samples, 2 * LANES))), ranges),
                np.resize(ranges.rows, padded(samples)) * 2 * LANES,
                *(loop * 2 * LANES, aligned(hann(loops)[loop])),
            )

    def __call__(self, words: Words) -> Floats:
        """The channels' mean power over (row, range and padding), valid until the next call."""
        spectrum = self._spectrum
        if self._range:
            _transform(words, *self._range, spectrum, *self._doppler)
        else:
            channels, blocks, loops, _ = spectrum.shape
            chirps = range_transform(AdcFrame(self._radar, 0, words).samples)
            chirps = chirps.reshape(loops, channels, -1) * hann(loops)[:, None, None]
            chirps = np.pad(chirps, [(0, 0), (0, 0), (0, blocks * LANES - chirps.shape[2])])
            chirps = chirps.reshape(loops, channels, blocks, LANES).transpose(1, 2, 0, 3)
            spectrum[..., :LANES], spectrum[..., LANES:] = chirps.real, chirps.imag
            for channel in range(channels):
                _doppler(channel, spectrum, *self._doppler)
        _arrange(self._doppler[-1], self._rows, self._power)
        return self._power

    def cells(self, rows: Indices, columns: Indices) -> Complexes:
        """(cell, channel) of the latest frame, with TX phase and the channels' flaws undone."""
        return _cells(self._spectrum, self._rows, self._factors, rows, columns)


@lean
def _transform(
    words: Words,
    starts: Indices,
    places: Indices,
    window: Floats,
    work: Floats,
    ranges: Plan,
    bins: Indices,
    ends: Indices,
    loop_window: Floats,
    spectrum: Floats,
    doppler: Plan,
    unwindow: Floats,
    static_rows: Indices,
    constants: Floats,
    weights: Floats,
    power: Floats,
) -> None:
    channels, blocks, loops, _ = spectrum.shape
    together = channels // len(starts)
    for group in range(len(starts)):
        chirps, first = starts[group], group * together
        for loop in range(0, loops, LANES):
            for word in range(0, len(places), LANES):
                at = min(word, len(places) - LANES)
                transpose(words, at, chirps, loop, work, 0, places, at, window)
            for rx in range(together):
                rows = work[rx]
                fft(rows, ranges)
                for block in range(blocks):
                    to, at = ((first + rx) * blocks + block) * loops * 2 * LANES, block * LANES
                    for part in range(0, 2 * LANES, LANES):
                        transpose(
                            rows, part, bins, at, spectrum, to + part, ends, loop, loop_window
                        )
        for channel in range(first, first + together):
            _doppler(channel, spectrum, doppler, unwindow, static_rows, constants, weights, power)


@lean
def _doppler(
    channel: int,
    spectrum: Floats,
    plan: Plan,
    unwindow: Floats,
    static_rows: Indices,
    constants: Floats,
    weights: Floats,
    power: Floats,
) -> None:
    """Transforms one channel, removes its mean, and adds its share to the power."""
    weight, loops = splat(weights[channel]), len(unwindow)
    for block in range(len(power)):
        work = spectrum[channel, block]
        # In two halves, or each sum would wait for the one before.
        re = im = more_re = more_im = splat(0.0)
        for loop in range(loops // 2):
            # The window is symmetric.
            gain, late = splat(unwindow[loop]), loops - 1 - loop
            re, im = re + gain * load(work, (loop, 0)), im + gain * load(work, (loop, LANES))
            more_re = more_re + gain * load(work, (late, 0))
            more_im = more_im + gain * load(work, (late, LANES))
        gain = splat(unwindow[loops // 2] * (loops % 2))
        re = re + more_re + gain * load(work, (loops // 2, 0))
        im = im + more_im + gain * load(work, (loops // 2, LANES))
        fft(work, plan)
        for n, row in enumerate(static_rows):
            cos, sin = splat(constants[2 * n]), splat(constants[2 * n + 1])
            store(work, (row, 0), load(work, (row, 0)) - (re * cos - im * sin))
            store(work, (row, LANES), load(work, (row, LANES)) - (re * sin + im * cos))
        for row in range(loops):
            re, im = load(work, (row, 0)), load(work, (row, LANES))
            total = load(power, (block, row, 0)) if channel else splat(0.0)
            store(power, (block, row, 0), total + (re * re + im * im) * weight)


@lean
def _arrange(blocks: Floats, rows: Indices, out: Floats) -> None:
    for row in range(len(rows)):
        for block in range(len(blocks)):
            store(out, (row, block * LANES), load(blocks, (block, rows[row], 0)))


@kernel
def _cells(
    spectrum: Floats, sources: Indices, factors: Complexes, rows: Indices, columns: Indices
) -> Complexes:
    out = np.empty((len(rows), len(spectrum)), np.complex64)
    for n in range(len(rows)):
        row, source = np.uintp(rows[n]), np.uintp(sources[rows[n]])
        block, lane = np.uintp(columns[n] // LANES), np.uintp(columns[n] % LANES)
        for channel in range(len(spectrum)):
            re = spectrum[channel, block, source, lane]
            im = spectrum[channel, block, source, lane + np.uintp(LANES)]
            out[n, channel] = complex(re, im) * factors[row, channel]
    return out
