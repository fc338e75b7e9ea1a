"""The little that the checks keep of a frame, from its first loops."""

from dataclasses import dataclass

import numpy as np

from mmgesture.arrays import Complexes, Floats
from mmgesture.dsp.concealment import concealed
from mmgesture.dsp.interference import bridged, bursts, excised
from mmgesture.dsp.misreadings import misreading
from mmgesture.dsp.plausibility import quick_ranges, some_loops
from mmgesture.dsp.transforms import hann, tx_compensation
from mmgesture.errors import Trouble
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar

_LOOPS, _CASCADE_LOOPS = 32, 8
_LONG_CHIRP = 96
_MOST_CHANNELS = 12  # of one chip
_HAND_MPS = 2.0
_FEW_HOLES = 0.03
_CELLS, _CELL_SNR = 12, 20.0
_NEAREST_M = 0.15  # the TX's leakage comes from no direction
_LEAST_RAIL, _PILED_SHARE = 500, 0.05


@dataclass(frozen=True, eq=False)
class FrameSummary:
    """Of the samples once they are mended."""

    was_examined: bool  # for a misreading
    misreading: Trouble | None
    lost_share: float
    chirps: int
    interfered_chirps: int
    clipped: Floats  # (RX,): the share of its values
    channel_power: Floats  # (TX slot, RX)
    still_power: Floats  # (range,), over all of a chirp's bins and without the receiver's offset
    moving_power: Floats  # (range,)
    snapshots: Complexes  # (cell, channel) of the strongest echoes, as if all TX had fired at once


def summarize(frame: AdcFrame, *, examine: bool) -> FrameSummary:
    """To `examine` it for a misreading costs as much again, and a few frames are enough."""
    radar, frame = frame.radar, concealed(frame)
    is_large = radar.settings.tx_count * radar.settings.rx_count > _MOST_CHANNELS
    # Longer chirps gain as much over the noise in fewer loops.
    wanted = _LOOPS if radar.settings.samples_per_chirp < _LONG_CHIRP else _LOOPS // 2
    samples = some_loops(frame, np.s_[: _CASCADE_LOOPS if is_large else wanted])
    loops, slots, _, count = samples.shape
    clipped = _clipped(samples, radar)
    # Bursts may clip too, but not in most chirps.
    throughout = np.median(clipped, axis=0)
    if interfered := _cut_out(samples):
        clipped = _clipped(samples, radar)
    clipped = np.maximum(throughout, clipped.mean(axis=0))
    # The copies that fill many holes are quieter than the rest, which then passes for bursts.
    interfered *= frame.lost_share < _FEW_HOLES
    samples -= (samples.reshape(-1, count) @ hann(count).astype(np.complex64)).reshape(
        loops, slots, -1, 1
    )
    parts = samples.view(np.float32)
    channel_power = np.einsum("ltrn,ltrn->tr", parts, parts) / (loops * count)

    # Only slow Doppler bins: a speed that has wrapped round leaves a false phase between the TX.
    limit_mps = radar.settings.max_velocity_mps
    widest = int(loops * np.clip(1 - _HAND_MPS / (2 * limit_mps), 0, 0.25))
    bins = np.arange(-widest - 1, widest + 2)
    doppler = hann(loops) * np.exp(-2j * np.pi * np.outer(bins, np.arange(loops)) / loops)
    chirps = quick_ranges(samples[:, :1] if is_large else samples)
    spectrum = doppler.astype(np.complex64) @ chirps.reshape(loops, -1)
    spectrum = spectrum.reshape(len(bins), -1, count)
    power = _mean_power(spectrum)
    still = chirps.mean(axis=0)
    chirps -= still
    still_power, moving_power = (_mean_power(x.reshape(1, -1, count))[0] for x in (still, chirps))
    rows, ranges = _strongest(power, radar) if not is_large else ([], [])
    turns = tx_compensation(bins[rows], loops=loops, tx_count=chirps.shape[1])
    snapshots = spectrum[rows, :, ranges] * turns.repeat(chirps.shape[2], axis=1)
    return FrameSummary(
        was_examined=examine,
        misreading=misreading(excised(frame) if interfered else frame) if examine else None,
        lost_share=frame.lost_share,
        chirps=loops * slots,
        interfered_chirps=interfered,
        clipped=clipped,
        channel_power=channel_power,
        still_power=still_power,
        moving_power=moving_power,
        snapshots=snapshots.astype(np.complex64),
    )


def _mean_power(values: Complexes) -> Floats:
    """Over the middle one of three axes."""
    parts = values.view(np.float32)
    squares = np.einsum("amn,amn->an", parts, parts)
    return np.asarray((squares[:, ::2] + squares[:, 1::2]) / values.shape[1])


def _cut_out(samples: Complexes) -> int:
    """Mends the samples in place, and counts the chirps that had interference."""
    if not (is_hit := bursts(samples)).any():
        return 0
    loop, slot, sample = np.nonzero(is_hit)
    samples[loop, slot, :, sample] = bridged(samples, is_hit)
    return int(is_hit.any(axis=-1).sum())


def _clipped(samples: Complexes, radar: Radar) -> Floats:
    """(chirp, RX): the share of values at full scale, or piled up at a lower limit."""
    sizes = np.abs(samples[::2].view(np.float32))
    sizes = sizes.reshape(-1, *sizes.shape[2:])
    rails = sizes.max(axis=0).max(axis=-1)
    is_full = rails >= 2 ** (radar.encoding.bits - 1) - 1
    counts = np.count_nonzero(sizes >= rails[:, None] - 1, axis=-1)
    shares = counts / (radar.settings.parts * samples.shape[-1])
    is_piled = (rails > _LEAST_RAIL) & (shares.mean(axis=0) > _PILED_SHARE)
    return np.asarray(shares * (is_full | is_piled))


def _strongest(power: Floats, radar: Radar) -> tuple[list[int], list[int]]:
    """The rows and columns of the highest local maxima of (Doppler, range), away from its edges."""
    settings, inner = radar.settings, power[1:-1, 1:-1]
    around = np.maximum.reduce(
        [power[:-2, 1:-1], power[2:, 1:-1], power[1:-1, :-2], power[1:-1, 2:]]
    )
    is_peak = (inner >= around) & (inner > _CELL_SNR * np.quantile(power, 0.3))
    is_peak[:, : max(int(_NEAREST_M / settings.range_resolution_m), 1)] = False
    is_peak[:, settings.range_bins :] = False
    rows, columns = (np.argwhere(is_peak)[np.argsort(-inner[is_peak])[:_CELLS]] + 1).T.tolist()
    return rows, columns
