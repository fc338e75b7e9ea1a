"""From a scene to the words that a DCA1000 would record.

Over a few milliseconds a scatterer's echo factors into a phase for each chirp and channel, times a
tone along the chirp. The sum over scatterers is then one matrix product for each block of loops.
Position and speed are renewed for every block, so targets accelerate and cross range bins within
a frame, and path lengths are exact for each antenna, however near the target is.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Complexes, Floats, Indices, Words
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Clock, Rig, as_rig
from mmgesture.simd import aligned, kernel, matmul, padded
from mmgesture.simulation.bodies import Body
from mmgesture.simulation.scene import Scene

_BLOCK_S = 0.01
_BLOCKS_AT_ONCE = 128  # geometry is worked out for this many, to spread NumPy's overhead
_LEAST_NOISE_COUNTS = 1.0


def simulate(
    scene: Scene, radar: Radar | Rig, seed: int | Generator | None = None
) -> Iterator[AdcFrame]:
    """The scene's frames in time order, made as they are asked for."""
    frames = heapq.merge(*recordings(scene, radar, seed), key=lambda frame: frame.time_s)
    return (frame for frame in frames if frame.time_s >= 0)


def recordings(
    scene: Scene, radar: Radar | Rig, seed: int | Generator | None = None
) -> list[Iterator[AdcFrame]]:
    """Each radar's frames, timed by the first radar's clock."""
    rig, rng = as_rig(radar), np.random.default_rng(seed)
    streams = [rng, *rng.spawn(len(rig.radars) - 1)]
    return [
        _frames(scene.seen_by(rig, index), each, index, scene.clock(index), streams[index])
        for index, each in enumerate(rig.raw_radars)
    ]


def _frames(
    scene: Scene, radar: Radar, radar_index: int, clock: Clock, rng: Generator
) -> Iterator[AdcFrame]:
    settings, layout = radar.settings, radar.layout
    echoes = _Echoes(scene, radar, rng)
    still = echoes.empty_frame()
    moving = scene.moving
    if scene.receiver.phase_jitter_deg:
        moving += scene.still
    elif scene.still:
        _add_echoes(still, still, *(term[0] for term in echoes.terms(scene.still, np.zeros(1))))
    noise_counts = max(scene.receiver.noise * echoes.gain, _LEAST_NOISE_COUNTS)
    bank = _noise_bank(1 << max(still.size.bit_length(), 20))
    starts = layout.chirp_starts(settings).ravel().astype(np.uintp)
    offsets = layout.sample_offsets(settings)[: settings.parts].astype(np.uintp)
    signal = echoes.empty_frame() if moving else still

    count = max(int((scene.duration_s - clock.start_s) / settings.frame_period_s), 1)
    times_s = np.array([clock(number * settings.frame_period_s) for number in range(count)])
    at_once = max(_BLOCKS_AT_ONCE // echoes.blocks, 1)
    for first in range(0, len(times_s), at_once):
        batch_s = times_s[first : first + at_once]
        terms = echoes.terms(moving, batch_s) if moving else ()
        for index, time_s in enumerate(batch_s):
            if terms:
                _add_echoes(signal, still, *(term[index] for term in terms))
            one, other = (bank[at:] for at in rng.integers(len(bank) - still.size, size=2))
            words = np.zeros(radar.words_per_frame, np.int16)
            _digitise(signal, one, other, noise_counts / 2, starts, offsets, words)
            yield AdcFrame(radar, float(time_s), words, radar_index)


@cache
def _noise_bank(size: int) -> Floats:
    """Drawing noise would cost more than all the rest, so frames add two random slices of this."""
    return np.random.default_rng(0).standard_normal(2 * size, np.float32)


def _phasor(turns: Floats) -> Complexes:
    radians = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    return np.asarray(np.cos(radians) + 1j * np.sin(radians))


class _Echoes:
    def __init__(self, scene: Scene, radar: Radar, rng: Generator) -> None:
        self._radar, self._receiver, self._rng = radar, scene.receiver, rng
        settings, receiver = radar.settings, scene.receiver
        wanted = min(math.ceil(settings.active_time_s / _BLOCK_S), settings.loops)
        self._block_loops = math.ceil(settings.loops / wanted)
        self.blocks = math.ceil(settings.loops / self._block_loops)

        antennas = np.vstack([radar.tx_positions, radar.rx_positions])
        antennas[: settings.tx_count] -= radar.tx_positions.mean(axis=0)
        antennas[settings.tx_count :] -= radar.rx_positions.mean(axis=0)
        # Seen from the scene, columns run toward -x and rows toward -z.
        self._antennas_m = (
            -np.insert(antennas, 1, 0, axis=1) * radar.spacing * settings.wavelength_m / 2
        )

        probe_s = np.arange(0, scene.duration_s, 0.1)
        power = sum(
            np.sum(
                np.abs(body.strengths_m(probe_s) * self._loss(body.positions_m(probe_s))) ** 2, 1
            )
            for body in (*scene.moving, *scene.still)
        )
        self.gain = receiver.peak_counts / (2 * np.sqrt(np.max(power)) + 3 * receiver.noise + 1e-12)
        gains_db, phases_deg = rng.normal(size=(2, len(radar.channel_factors)))
        mismatch = 10 ** (gains_db * receiver.channel_gain_db / 20)
        mismatch = mismatch * _phasor(phases_deg * receiver.channel_phase_deg / 360)
        # The flaws that the radar's signs and calibration undo. A dead channel's factor is 0.
        factors = radar.channel_factors
        flaws = np.divide(1, factors, out=np.zeros_like(factors), where=factors != 0)
        self._channels = (self.gain * mismatch * flaws).astype(np.complex64)

    def empty_frame(self) -> Floats:
        """(block, loop and channel, I or Q and padded sample); the last block may overhang."""
        _, slots, receivers, samples = self._radar.settings.shape
        rows = self._block_loops * slots * receivers
        return aligned(np.zeros((self.blocks, rows, padded(2 * samples))))

    def _loss(self, positions_m: Floats) -> Floats:
        receiver, reach_m = self._receiver, self._radar.settings.max_range_m
        range_m = np.maximum(np.linalg.norm(positions_m, axis=-1), 0.03)
        beam = np.maximum(positions_m[..., 1] / range_m, 1e-3) ** receiver.beam_exponent
        # The anti-aliasing filter removes what would wrap round.
        passed = np.clip((1 - range_m / reach_m) / 0.1, 0, 1)
        return np.asarray(beam * passed / (range_m * np.hypot(range_m, receiver.high_pass_m)))

    def terms(self, bodies: Sequence[Body], times_s: Floats) -> tuple[Complexes, ...]:
        """For each (frame, block): the first loop's (channel, scatterer) amplitudes, and by
        scatterer the phase step between loops, the tone's first sample and its step.
        """
        settings = self._radar.settings
        slots, wavelength_m = settings.tx_count, settings.wavelength_m
        block_s = self._block_loops * settings.loop_period_s
        edges_s = np.add.outer(times_s, np.arange(self.blocks + 1) * block_s)
        places_m = np.concatenate([body.positions_m(edges_s.ravel()) for body in bodies], axis=1)
        places_m = places_m.reshape(*edges_s.shape, -1, 3)
        middles_s = (edges_s[:, :-1] + block_s / 2).ravel()
        strengths_m = np.concatenate([body.strengths_m(middles_s) for body in bodies], axis=1)
        start_m = places_m[:, :-1]
        amplitudes = strengths_m.reshape(start_m.shape[:-1]) * self._loss(start_m)
        jitter_deg = self._rng.normal(0, self._receiver.phase_jitter_deg, (len(times_s), 1, 1))
        amplitudes = amplitudes * _phasor(jitter_deg / 360)

        squares = np.sum(places_m**2, axis=-1)
        range_m = np.sqrt(squares)
        turns_per_loop = 2 * np.diff(range_m, axis=1) / (wavelength_m * self._block_loops)
        own = np.sum(self._antennas_m**2, axis=1)[:, None]
        across = self._antennas_m @ start_m.swapaxes(-1, -2)
        paths = np.sqrt(np.abs(squares[:, :-1, None] - 2 * across + own)) / wavelength_m
        waits = np.arange(slots)[:, None] / slots * turns_per_loop[:, :, None]
        sent = _phasor(paths[:, :, :slots] + waits) * amplitudes[:, :, None].astype(np.complex64)
        first = sent[:, :, :, None] * _phasor(paths[:, :, None, slots:])
        first = first.reshape(*first.shape[:2], len(self._channels), -1) * self._channels[:, None]

        # The wavelength is that of the chirp's middle, so the tone's phase is zero there.
        turns_per_sample = (range_m[:, 1:] + range_m[:, :-1]) / 2 + self._radar.range_bias_m
        turns_per_sample /= settings.range_period_m
        turns_per_sample += turns_per_loop / (settings.loop_period_s * settings.sample_rate_hz)
        tone_start = _phasor(-turns_per_sample * settings.samples_per_chirp / 2)
        return first, _phasor(turns_per_loop), tone_start, _phasor(turns_per_sample)


@kernel
def _add_echoes(
    out: Floats,
    base: Floats,
    first: Complexes,
    loop_step: Complexes,
    tone_start: Complexes,
    tone_step: Complexes,
) -> None:
    """out = base + echoes. Each complex product is written as a real one of twice the size."""
    blocks, rows, width = out.shape
    _, channels, count = first.shape
    samples = width // 2
    chirps = np.empty((rows, 2 * count), np.float32)
    tones = np.empty((2 * count, width), np.float32)
    product = np.empty((rows, width), np.float32)
    phases, waves = chirps.view(np.complex64), tones.view(np.complex64)
    for block in range(blocks):
        for row in range(channels):
            for k in range(count):
                phases[row, k] = first[block, row, k]
        for row in range(channels, rows):
            earlier, now, steps = phases[row - channels], phases[row], loop_step[block]
            for k in range(count):
                now[k] = earlier[k] * steps[k]
        for k in range(count):
            wave, turned = waves[2 * k], waves[2 * k + 1]
            wave[0], step, known = tone_start[block, k], tone_step[block, k], 1
            # Doubling what is known vectorises, and keeps rounding errors from piling up.
            while known < samples:
                rest = wave[known : 2 * known]
                for n in range(len(rest)):
                    rest[n] = wave[n] * step
                step, known = step * step, 2 * known
            for n in range(samples):
                turned[n] = wave[n] * np.complex64(1j)
        matmul(chirps, tones, product)
        for row in range(rows):
            for n in range(width):
                out[block, row, n] = base[block, row, n] + product[row, n]


@kernel
def _digitise(
    signal: Floats,
    noise: Floats,
    more_noise: Floats,
    scale: float,
    starts: Indices,
    offsets: Indices,
    words: Words,
) -> None:
    width = signal.shape[2]
    chirps, counts = signal.reshape(-1, width), np.empty(width, np.int16)
    for chirp in range(len(starts)):
        clean, one, other = chirps[chirp], noise[chirp * width :], more_noise[chirp * width :]
        for n in range(width):
            value = np.rint(clean[n] + np.float32(scale) * (one[n] + other[n]))
            counts[n] = np.int32(min(max(value, np.float32(-32768)), np.float32(32767)))
        for part in range(len(offsets)):
            for n in range(offsets.shape[1]):
                words[starts[chirp] + offsets[part, n]] = counts[2 * n + part]
