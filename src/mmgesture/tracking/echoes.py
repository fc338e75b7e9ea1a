"""A frame as a list of moving echoes, each placed far more finely than its bin.

Removing a frame's mean bends any speed under two Doppler bins, which is where a sideways swipe and
a fingertip live. Here the signal's rate of change is analysed instead: what stands still vanishes,
and a tone stays a pure tone. Each cell is then reassigned: the phase of its neighbours gives the
speed that it really holds, and the instant within the frame at which the echo had that speed.
All of this is a few taps over the bins of an unwindowed Doppler transform.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import gammainccinv

from mmgesture.arrays import Array, Complexes, Floats, Indices
from mmgesture.dsp.directions import WRAPS, Directions, summit
from mmgesture.dsp.fast_doppler import FastDoppler
from mmgesture.dsp.fast_range import MIN_SAMPLES, FastRange
from mmgesture.errors import InputError
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import MAX_RADARS
from mmgesture.simd import LANES, aligned, kernel, load, padded, splat, store

REACH_M = 2.0
NEAREST_M = 0.07
MIN_LOOPS = 8
_MOST_ECHOES = 256
_FALSE_ALARMS = 1e-7  # for each cell
_SHARES = np.array([0.3, 0.75])  # quantiles over Doppler, which mostly holds only noise
_MARGIN = 2  # bins beyond either end of the Doppler axis, for the taps
_WRAP_GAIN, _WRAP_FIT = 0.2, 0.5  # a wrapped speed must fit this much better, and this well
_FAINTEST = 0.005  # of the strongest power at the same range

ECHO = np.dtype(
    [
        ("time_s", float),
        ("range_m", float),
        ("velocity_mps", float),
        ("sine_x", float),  # x / range, in the radar's own axes; 0 if the array cannot tell
        ("sine_z", float),
        ("snr", float),  # power over one channel's noise
        ("fit", float),  # 1 if a single plane wave explains it
        ("wrap_margin", float),  # how much worse any other wrap of the speed fits
    ]
)


def _channels(radar: Radar) -> Indices:
    if radar.layout.cascaded:
        return np.concatenate(radar.azimuth_rows)
    return np.arange(radar.settings.tx_count * radar.settings.rx_count)


@lru_cache(MAX_RADARS)
def _directions(radar: Radar) -> Directions:
    return Directions(radar, _channels(radar))


def angle_axes(radar: Radar | PointRadar) -> tuple[bool, bool]:
    """Whether the radar's echoes have a `sine_x`, and a `sine_z`."""
    if isinstance(radar, PointRadar):
        return True, radar.sees_height
    sees_x, sees_z = _directions(radar).sees.tolist()
    return sees_x, sees_z


class EchoFinder:
    def __init__(self, radar: Radar) -> None:
        settings = radar.settings
        if settings.loops < MIN_LOOPS or settings.samples_per_chirp < MIN_SAMPLES:
            raise InputError(
                f"tracking needs {MIN_LOOPS} loops and {MIN_SAMPLES} samples a chirp, but these "
                f"settings have {settings.loops} and {settings.samples_per_chirp}. Record more."
            )
        self.radar = radar
        channels = _channels(radar)
        width = padded(math.ceil(REACH_M / (0.9 * settings.range_resolution_m)))
        self._step_m = REACH_M / width
        self._reached = min(width, int(settings.max_range_m / self._step_m))
        self._bins = np.arange(settings.loops + 2 * _MARGIN) - settings.loops // 2 - _MARGIN
        self._range = FastRange(radar, channels, self._step_m, width)
        window = np.full(settings.loops, 1 / settings.loops)
        self._doppler = FastDoppler(radar, channels, width, bins=self._bins, window=window)
        self._directions = _directions(radar)
        self._power = aligned(np.zeros((settings.loops, width)))
        self._threshold = max(gammainccinv(len(channels), _FALSE_ALARMS) / len(channels), 2.5)
        self._levels = gammainccinv(len(channels), 1 - _SHARES) / len(channels)
        # Rounding to whole counts adds this much even to a noiseless signal.
        self._least_noise = len(channels) / (6 * settings.loops * settings.samples_per_chirp)

    def __call__(self, frame: AdcFrame) -> Array:
        """Records of type ECHO."""
        settings, step_m = self.radar.settings, self._step_m
        spectrum = self._doppler(self._range(frame.words_of(self.radar)))
        power = self._power
        _change_power(spectrum, self._bins[0], power)
        noise, threshold = self._noise(power[:, : self._reached])
        bin_steps = settings.range_resolution_m / step_m
        found = _peaks(power, noise, threshold, NEAREST_M / step_m, bin_steps)
        cells, placed = _reassign(spectrum, self._bins[0], found)
        sines, fits = self._directions(cells)
        echoes = np.empty(len(found), ECHO)
        _describe(
            *(echoes, found, placed, sines, fits, frame.time_s, settings.active_time_s),
            *(step_m, settings.velocity_resolution_mps, settings.loops, settings.tx_count),
        )
        return echoes[np.abs(placed[:, 0] - (found[:, 0] - settings.loops // 2)) < 2.5]

    def _noise(self, power: Floats) -> tuple[Floats, float]:
        """The floor at each range, and the factor by which an echo must clear it."""
        ordered = np.sort(power, axis=0)
        quiet, loud = ordered[(_SHARES * len(power)).astype(int)] / self._levels[:, None]
        usual, upper = np.sort([quiet, loud])[:, len(quiet) // 2] + self._least_noise
        # Interference, and the phase noise of a strong reflector, raise the floor at one range.
        # They also reach all channels alike, so it spreads more than their own noise would.
        spread = min(max(upper / usual / 1.15, 1) ** 3, 8)
        return np.maximum(0.8 * quiet, usual), float(self._threshold * spread)


@kernel
def _taps(first_bin: int, row: int) -> tuple[float, float, float, float, float]:
    """What differentiates the five bins about a row, and leaves its noise as it was."""
    middle = first_bin + row + _MARGIN
    scale = 1 / math.sqrt(middle**2 + 1 / 3)
    at = middle * scale
    return at - 2 * scale, at - scale, at, at + scale, at + 2 * scale


@kernel
def _change_power(spectrum: Floats, first_bin: int, power: Floats) -> None:
    """(row, range): Hann-windowed, and summed over the channels."""
    power[:] = 0
    for channel in range(len(spectrum)):
        for row in range(len(power)):
            _, before, here, after, _ = _taps(first_bin, row)
            for at in range(0, power.shape[1], LANES):
                total = load(power, (row, at))
                for part in range(2):
                    value = splat(before / 4) * load(spectrum, (channel, part, row + 1, at))
                    value = value + splat(here / 2) * load(spectrum, (channel, part, row + 2, at))
                    value = value + splat(after / 4) * load(spectrum, (channel, part, row + 3, at))
                    total = total + value * value
                store(power, (row, at), total)


@kernel
def _peaks(
    power: Floats, noise: Floats, threshold: float, nearest: float, bin_steps: float
) -> Floats:
    """Peaks along range, nearest first, as (row, step, range in steps, SNR).

    Left out are those that may be the sidelobe of a stronger one, or its interference.
    """
    rows, steps = len(power), len(noise)
    found, count = np.empty((_MOST_ECHOES, 4)), 0
    strongest, sidelobes = np.zeros(steps), np.empty(steps)
    for at in range(steps):
        for row in range(rows):
            strongest[at] = max(strongest[at], power[row, at])
        bins = max(at / bin_steps - 0.3, 2.0)
        sidelobes[at] = min(10 / (np.pi * bins * (bins**2 - 1)) ** 2, 3e-3) + 3e-5
    for at in range(max(int(nearest), 1), steps - 1):
        least = max(threshold * noise[at], _FAINTEST * strongest[at])
        for other in range(steps):
            share = 1 if abs(other - at) < 1.2 * bin_steps else 0.1
            least = max(least, share * sidelobes[abs(other - at)] * strongest[other])
        for row in range(rows):
            before, peak, after = power[row, at - 1], power[row, at], power[row, at + 1]
            if peak <= least or peak < before or peak <= after or count == _MOST_ECHOES:
                continue
            place = at + summit(math.log(before + 1e-20), math.log(peak), math.log(after + 1e-20))
            is_real = place >= nearest
            for other in range(steps):
                is_real &= peak > sidelobes[abs(other - at)] * power[row, other]
            if is_real:
                found[count, 0], found[count, 1] = row, at
                found[count, 2], found[count, 3] = place, peak / noise[at]
                count += 1
    return found[:count]


@kernel
def _reassign(spectrum: Floats, first_bin: int, found: Floats) -> tuple[Complexes, Floats]:
    """Each peak's channels, and its (Doppler bin, time in frames from the middle)."""
    cells = np.empty((len(found), len(spectrum)), np.complex64)
    placed = np.empty((len(found), 2))
    near = np.empty(5, np.complex128)
    for cell in range(len(found)):
        row, at = int(found[cell, 0]), int(found[cell, 1])
        taps = _taps(first_bin, row)
        power, inner, outer = 1e-30, 0j, 0j
        for channel in range(len(spectrum)):
            for n in range(5):
                parts = spectrum[channel, 0, row + n, at], spectrum[channel, 1, row + n, at]
                near[n] = taps[n] * complex(*parts)
            value = (near[1] + 2 * near[2] + near[3]) / 4
            cells[cell, channel] = value
            power += value.real**2 + value.imag**2
            inner += (near[3] - near[1]) * value.conjugate()
            outer += (near[4] - near[0]) * value.conjugate()
        placed[cell, 0] = first_bin + row + _MARGIN + inner.real / (4 * power)
        # These are the first two terms of the sine series of time times the Hann window.
        placed[cell, 1] = -(3 / 8 * inner.imag + outer.imag / 12) / (2 * np.pi * power)
    return cells, placed


@kernel
def _describe(
    echoes: Array,
    found: Floats,
    placed: Floats,
    sines: Floats,
    fits: Floats,
    start_s: float,
    active_s: float,
    step_m: float,
    bin_mps: float,
    loops: int,
    slots: int,
) -> None:
    for cell, echo in enumerate(echoes):
        bins, fit = placed[cell, 0], fits[cell]
        # Two TX cannot tell one wrap up from one down, so the slower is taken.
        best = 1 if (bins > 0 if slots == 2 else fit[1] > fit[2]) else 2
        rival = fit[best]
        if rival < max(fit[0] + _WRAP_GAIN, _WRAP_FIT):
            best = 0
        else:
            rival = fit[0]
        echo.time_s = start_s + active_s * (0.5 + min(max(placed[cell, 1], -0.5), 0.5))
        echo.range_m, echo.snr = found[cell, 2] * step_m, found[cell, 3]
        echo.velocity_mps = (bins + WRAPS[best] * loops) * bin_mps
        echo.sine_x, echo.sine_z = sines[cell, best]
        echo.fit, echo.wrap_margin = fit[best], max(fit[best] - rival, 0.0)
