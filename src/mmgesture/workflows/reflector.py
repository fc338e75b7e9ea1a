"""A board's channel gains, phases and range bias, from a capture of a corner reflector."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mmgesture.dsp.transforms import hann
from mmgesture.errors import InputError
from mmgesture.files import check_writable, staged
from mmgesture.formats.sdk_cfg import format_calibration
from mmgesture.inputs import guarding_inputs
from mmgesture.radar.channels import ChannelCalibration
from mmgesture.radar.radar import Radar
from mmgesture.sources.capture import AdcCapture
from mmgesture.sources.opening import Opener
from mmgesture.sources.options import Options

_MOST_FRAMES = 16
_WINDOW_M = 0.25  # to either side of the distance that is given
_LEAST_CONTRAST_DB, _LEAST_STEADINESS, _MOST_SPREAD_DB = 15.0, 0.9, 15.0
_STEPS_A_BIN = 32


@dataclass(frozen=True, eq=False)
class ReflectorCalibration:
    radar: Radar  # with the corrections

    @property
    def line(self) -> str:
        """For a .cfg, where both mmgesture and TI's firmware use it."""
        return format_calibration(ChannelCalibration.of(self.radar))

    def as_dict(self) -> dict[str, Any]:
        """The flaws, by TX slot and RX."""
        flaws = 1 / np.reshape(self.radar.calibration or (), self.radar.settings.shape[1:3])
        return {
            "range_bias_m": round(self.radar.range_bias_m, 4),
            "gain_db": np.round(20 * np.log10(np.abs(flaws)), 2).tolist(),
            "phase_deg": np.round(np.angle(flaws, deg=True), 1).tolist(),
            "line": self.line,
        }


@guarding_inputs()
def calibrate_channels(
    capture: str | Path,
    distance_m: float,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Unpack[Options],
) -> ReflectorCalibration:
    """The reflector stands still, straight ahead. `out` gets a file for the calibration option."""
    frames = Opener(options)(Path(capture))
    if out is not None:
        check_writable(Path(out), overwrite=overwrite)
    if not isinstance(frames, AdcCapture) or frames.radar.board.cascaded:
        raise InputError(
            f"{capture}: is not a single chip's samples. For points or a cascade, use TI's tools."
        )
    radar = replace(frames.radar, calibration=None, range_bias_m=0.0)
    settings, window_m = radar.settings, max(_WINDOW_M, 2 * radar.settings.range_resolution_m)
    if not 2 * window_m <= distance_m < settings.max_range_m - window_m:
        raise InputError(
            f"the reflector must stand {2 * window_m:.1f} to {settings.max_range_m - window_m:.1f} "
            f"m away, not {distance_m:g}. Give its distance in metres."
        )
    chirps = np.concatenate([x.samples for x in itertools.islice(frames, _MOST_FRAMES)])
    chirps = chirps.reshape(len(chirps), -1, settings.samples_per_chirp) * hann(chirps.shape[-1])
    size = _STEPS_A_BIN * settings.samples_per_chirp
    power = np.sum(np.abs(np.fft.fft(chirps.mean(axis=0), size)) ** 2, axis=0)
    range_m = np.arange(size) * settings.range_resolution_m / _STEPS_A_BIN
    near = np.flatnonzero(np.abs(range_m - distance_m) <= window_m)
    peak = near[power[near].argmax()]
    echoes = chirps @ np.exp(-2j * np.pi * peak / size * np.arange(chirps.shape[-1]))
    channels = echoes.mean(axis=0)

    steadiness = np.sum(np.abs(channels) ** 2) / (np.mean(np.abs(echoes) ** 2, axis=0).sum() + 1e-9)
    is_strong = power[peak] > 10 ** (_LEAST_CONTRAST_DB / 10) * np.median(
        power[range_m < settings.max_range_m]
    )
    for is_wrong, cause in (
        (
            peak in near[[0, -1]] or not is_strong,
            f"no strong echo within {window_m:.2f} m of {distance_m:g} m",
        ),
        (steadiness < _LEAST_STEADINESS, "an echo that does not stand still"),
        (
            np.ptp(20 * np.log10(np.abs(channels) + 1e-9)) > _MOST_SPREAD_DB,
            "a channel that hardly sees it",
        ),
    ):
        if is_wrong:
            raise InputError(
                f"{capture}: shows {cause}. Stand a corner reflector straight ahead, with nothing "
                "else at its distance, and check the capture with inspect."
            )
    flaws = channels * radar.channel_factors
    factors = np.abs(flaws).mean() * np.exp(1j * np.angle(flaws[0])) / flaws
    bias_m = float(range_m[peak] - distance_m)
    found = ReflectorCalibration(
        replace(radar, calibration=tuple(factors.tolist()), range_bias_m=bias_m)
    )
    if out is not None:
        with staged(Path(out), overwrite=overwrite) as scratch:
            scratch.write_text(found.line + "\n", encoding="utf-8")
    return found
