"""What a capture or a configuration holds."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mmgesture.arrays import Complexes, Floats
from mmgesture.dsp import transforms
from mmgesture.dsp.angles import angle_transform
from mmgesture.dsp.peaks import Peak, find_peaks
from mmgesture.errors import InputError, Trouble
from mmgesture.formats.cascade import is_index, read_index
from mmgesture.formats.cascade_calibration import is_calibration, read_calibration
from mmgesture.formats.commands import Choices, Config
from mmgesture.formats.kinds import identify
from mmgesture.radar.resolution import HAND_LIMITS, Resolution
from mmgesture.radar.rig import Rig
from mmgesture.radar.settings import ChirpSettings
from mmgesture.sources.capture import AdcCapture
from mmgesture.sources.checks import config_troubles
from mmgesture.sources.config import choices_of, read_any_config
from mmgesture.sources.options import Options
from mmgesture.sources.points import PointCapture
from mmgesture.sources.rig_capture import RigOpener

_SETTINGS = (
    *("samples_per_chirp", "loops", "tx_count", "rx_count", "frame_period_s"),
    *("start_frequency_hz", "range_resolution_m", "velocity_resolution_mps"),
    *("max_range_m", "max_velocity_mps", "sampling", "tx_order"),
)


@dataclass(frozen=True, eq=False)
class FrameView:
    capture: AdcCapture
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
    frame: FrameView | None = None  # of samples
    points: PointCapture | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # of a file that is no capture
    kind: str = "config"
    reasons: tuple[str, ...] = ()  # how the file is read, and why
    troubles: tuple[Trouble, ...] = ()

    @property
    def shortfalls(self) -> list[str] | None:
        """Why the settings do not suit hand gestures. None if they are not known."""
        if self.frame:
            return Resolution.of(self.frame.capture.radar).shortfalls(HAND_LIMITS)
        if (settings := self.settings) is None:
            return None
        elements = settings.tx_count * settings.rx_count  # at best
        return Resolution.of_settings(settings, elements).shortfalls(HAND_LIMITS)

    def as_dict(self) -> dict[str, Any]:
        fields = {"kind": self.kind} | self.facts
        if self.settings:
            fields |= {name: getattr(self.settings, name) for name in _SETTINGS}
            fields |= {"suits_gestures": not self.shortfalls, "shortfalls": self.shortfalls}
        if (points := self.points) is not None:
            fields |= {
                "frames": len(points),
                "points": len(points.points),
                "frame_period_s": points.frame_period_s,
                "dropped_points": points.dropped_points,
                "damaged_packets": points.damaged_packets,
                "missing_frames": points.missing_frames,
            }
        if self.frame:
            capture = self.frame.capture
            fields |= {
                "board": capture.radar.board.name,
                "lanes": capture.radar.layout.lanes,
                "iq_order": "qi" if capture.radar.layout.q_first else "iq",
                "bits": capture.radar.encoding.bits,
                "frames": len(capture),
                "duration_s": capture.duration_s,
                "leftover_bytes": capture.leftover_bytes,
                "frame": self.frame.index,
                "peaks": [asdict(peak) for peak in self.frame.peaks],
                "moving_peaks": [asdict(peak) for peak in self.frame.moving_peaks],
            }
        return fields | {
            "reasons": list(self.reasons),
            "troubles": list(map(asdict, self.troubles)),
        }


def inspect(
    path: str | Path,
    *,
    frame: int = 0,
    rig: str | Path | Rig | None = None,
    radar_index: int = 0,
    **options: Unpack[Options],
) -> Inspection:
    """Describe a capture and one of its frames, a configuration, or a cascade's index or .mat.

    `options` are those of `open`. With a `rig`, the capture is of one of its radars.
    """
    path = Path(path)
    kind = identify(path)
    if kind == "config" or (
        kind != "infineon" and path.suffix.lower() in (".cfg", ".json", ".xml")
    ):
        return _configuration(path, choices_of(options))
    if kind == "array" and is_calibration(path):
        return Inspection(
            None,
            facts=_calibration_facts(path),
            kind="calibration",
            reasons=("It is a cascade's calibration, by its calibResult.",),
        )
    if path.is_file() and is_index(path):
        return Inspection(
            None,
            facts=_index_facts(path),
            kind="index",
            reasons=("It is a cascade's index, by its name and tag.",),
        )
    capture = RigOpener(rig, options).one(radar_index)(path)
    if not -len(capture) <= frame < len(capture):
        raise InputError(f"{path}: has frames 0 to {len(capture) - 1}, and no frame {frame}.")
    if isinstance(capture, PointCapture):
        found = Inspection(capture.settings, points=capture)
    else:
        found = Inspection(capture.radar.settings, _view(capture, frame % len(capture)))
    return replace(found, kind=kind, reasons=tuple(capture.reasons), troubles=capture.troubles)


def _view(capture: AdcCapture, index: int) -> FrameView:
    chirps = transforms.range_transform(capture[index].samples)
    spectrum = transforms.doppler_transform(chirps)
    moving = transforms.doppler_transform(transforms.remove_static(chirps))
    peaks = (find_peaks(each, capture.radar) for each in (spectrum, moving))
    return FrameView(capture, index, spectrum, *peaks)


def _configuration(path: Path, choices: Choices) -> Inspection:
    found = read_any_config(path, choices._replace(subframe=choices.subframe or 0))
    reasons = [f"By its text, it is this: {found.kind}."]
    if not isinstance(found, Config):
        facts = {key: x for key, x in asdict(found).items() if x is not None and key != "kind"}
        wanted = found.config_name or "the radar's configuration"
        reasons.append(f"It says nothing of the chirps, so a capture also needs {wanted}.")
        return Inspection(None, facts=facts, kind="recorder", reasons=tuple(reasons))
    if found.subframes > 1:
        reasons.append(
            f"Of {found.subframes} subframes this is {choices.subframe or 0}; see --subframe."
        )
    facts = {
        "bits": found.encoding.bits,
        "subframes": found.subframes,
        "bpm": bool(found.encoding.tx_codes),
    }
    return Inspection(
        found.settings, facts=facts, reasons=tuple(reasons), troubles=tuple(config_troubles(found))
    )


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
