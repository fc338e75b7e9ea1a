"""What a capture or a configuration holds."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mmgesture.arrays import Complexes, Floats
from mmgesture.dsp import transforms
from mmgesture.dsp.angles import angle_transform
from mmgesture.dsp.peaks import Peak, find_peaks
from mmgesture.errors import InputError
from mmgesture.formats.sdk_cfg import read_cfg
from mmgesture.radar.settings import ChirpSettings
from mmgesture.sources.capture import Capture, open_capture

_SETTINGS = (
    *("samples_per_chirp", "loops", "tx_count", "rx_count", "frame_period_s"),
    *("start_frequency_hz", "range_resolution_m", "velocity_resolution_mps"),
    *("max_range_m", "max_velocity_mps"),
)


@dataclass(frozen=True, eq=False)
class FrameView:
    capture: Capture
    index: int
    spectrum: Complexes  # (Doppler, TX slot, RX, range)
    peaks: list[Peak]
    moving_peaks: list[Peak]  # after static clutter is removed

    def range_angle(self, azimuth_deg: Floats) -> Floats:
        """Power over (range, azimuth), summed over Doppler."""
        radar = self.capture.radar
        loops, slots, _, ranges = self.spectrum.shape
        turns = transforms.tx_compensation(
            transforms.doppler_bins(loops), loops=loops, tx_count=slots
        )
        bins = (self.spectrum * turns[..., None, None]).reshape(loops, -1, ranges)
        return np.asarray(sum(angle_transform(cells.T, radar, azimuth_deg) for cells in bins))


@dataclass(frozen=True)
class Inspection:
    settings: ChirpSettings
    frame: FrameView | None = None  # None for a configuration

    def as_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self.settings, name) for name in _SETTINGS}
        if self.frame is None:
            return fields
        capture = self.frame.capture
        return fields | {
            "board": capture.radar.board.name,
            "lanes": capture.radar.layout.lanes,
            "iq_order": "qi" if capture.radar.layout.q_first else "iq",
            "frames": len(capture),
            "duration_s": capture.duration_s,
            "leftover_bytes": capture.leftover_bytes,
            "frame": self.frame.index,
            "peaks": [asdict(peak) for peak in self.frame.peaks],
            "moving_peaks": [asdict(peak) for peak in self.frame.moving_peaks],
        }


def inspect(path: str | Path, *, frame: int = 0, **options: Any) -> Inspection:
    """Describe a .cfg, or a capture and one of its frames. `options` are those of `open`."""
    if Path(path).suffix.lower() == ".cfg":
        return Inspection(read_cfg(Path(path)).settings)
    capture = open_capture(path, **options)
    if not -len(capture) <= frame < len(capture):
        raise InputError(f"{path}: has frames 0 to {len(capture) - 1}, and no frame {frame}.")
    chirps = transforms.range_transform(capture[frame].samples)
    spectrum = transforms.doppler_transform(chirps)
    moving = transforms.doppler_transform(transforms.remove_static(chirps))
    peaks = (find_peaks(each, capture.radar) for each in (spectrum, moving))
    view = FrameView(capture, frame % len(capture), spectrum, *peaks)
    return Inspection(capture.radar.settings, view)
