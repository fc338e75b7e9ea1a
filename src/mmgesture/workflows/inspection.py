"""What a capture or a configuration holds."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmgesture.arrays import Complexes, Floats
from mmgesture.dsp import transforms
from mmgesture.dsp.angles import angle_transform
from mmgesture.dsp.peaks import Peak, find_peaks
from mmgesture.errors import InputError
from mmgesture.formats.cascade import is_index, read_index
from mmgesture.formats.cascade_calibration import read_calibration
from mmgesture.radar.rig import Rig
from mmgesture.radar.settings import ChirpSettings
from mmgesture.sources.capture import Capture, open_capture
from mmgesture.sources.config import read_config
from mmgesture.sources.rig import RIG_NAMES_ITS_OWN, load_rig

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
    settings: ChirpSettings | None
    frame: FrameView | None = None  # None for a configuration
    facts: dict[str, Any] = field(default_factory=dict)  # of a file that has neither

    def as_dict(self) -> dict[str, Any]:
        if self.settings is None:
            return self.facts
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


def inspect(
    path: str | Path,
    *,
    frame: int = 0,
    rig: str | Path | Rig | None = None,
    radar_index: int = 0,
    **options: Any,
) -> Inspection:
    """Describe a capture and one of its frames, a configuration, or a cascade's index or .mat.

    `options` are those of `open`. With a `rig`, the capture is of one of its radars.
    """
    path = Path(path)
    if path.suffix.lower() in (".cfg", ".txt"):
        return Inspection(read_config(path).settings)
    if path.suffix.lower() == ".mat":
        return Inspection(None, facts=_calibration_facts(path))
    if path.is_file() and is_index(path):
        return Inspection(None, facts=_index_facts(path))
    radars = load_rig(rig).radars if rig else ()
    if radar_index not in range(max(len(radars), 1)):
        raise InputError(f"there is no radar {radar_index + 1}. Check --rig and --radar.")
    if radars:
        if any(options.values()):
            raise InputError(RIG_NAMES_ITS_OWN)
        options = {"config": radars[radar_index]}
    capture = open_capture(path, **options)
    if not -len(capture) <= frame < len(capture):
        raise InputError(f"{path}: has frames 0 to {len(capture) - 1}, and no frame {frame}.")
    chirps = transforms.range_transform(capture[frame].samples)
    spectrum = transforms.doppler_transform(chirps)
    moving = transforms.doppler_transform(transforms.remove_static(chirps))
    peaks = (find_peaks(each, capture.radar) for each in (spectrum, moving))
    view = FrameView(capture, frame % len(capture), spectrum, *peaks)
    return Inspection(capture.radar.settings, view)


def _index_facts(path: Path) -> dict[str, Any]:
    entries = read_index(path)
    return {
        "frames": len(entries),
        "frame_bytes": int(entries["bytes"].max()),
        "data_bytes": int(entries["bytes"].sum()),
        "first_timestamps_us": entries["time_us"][:3].tolist(),
    }


def _calibration_facts(path: Path) -> dict[str, Any]:
    found = read_calibration(path)
    return {
        "reflector_m": round(found.reflector_m, 3),
        "peak_bins": [int(found.peak_bins.min()), int(found.peak_bins.max())],
        "channels": found.peaks.size,
        "channels_left_out": int(np.sum(~found.is_usable)),
    }
