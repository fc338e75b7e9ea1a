"""What every source yields."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mmgesture.arrays import Array, Complexes, Floats, Mask, Words
from mmgesture.errors import InputError
from mmgesture.radar.layout import word_indices
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar

POINT_COLUMNS = ("x_m", "y_m", "z_m", "velocity_mps", "snr_db")
MAX_POINT_M, MAX_POINT_MPS = 400.0, 100.0  # beyond what any of these chips reaches
_BEHIND_M = 0.2  # a range bias can put the nearest points just behind the board


@dataclass(frozen=True, eq=False)
class AdcFrame:
    """One frame of ADC samples, still in the order that the capture card wrote them."""

    radar: Radar
    time_s: float
    words: Words
    radar_index: int = 0  # in its rig
    lost_share: float = 0.0  # of its words, which are zeros

    def __post_init__(self) -> None:
        # Compiled code reads these words without bounds checks.
        words, count = self.words, self.radar.words_per_frame
        if words.dtype != np.int16 or words.shape != (count,) or not words.flags.c_contiguous:
            raise InputError(
                f"a frame of this radar is {count} contiguous int16 words, "
                f"not {words.dtype} of shape {words.shape}."
            )

    @classmethod
    def from_samples(
        cls, radar: Radar, time_s: float, samples: Complexes, radar_index: int = 0
    ) -> Self:
        """From complex ADC counts of shape (loop, TX slot, RX, sample), rounded to integers."""
        if samples.shape != radar.settings.shape:
            raise InputError(
                f"samples have shape {samples.shape}, but this radar's (loop, TX slot, RX, sample) "
                f"is {radar.settings.shape}."
            )
        counts = np.rint(np.stack([samples.real, samples.imag], axis=-1))
        if not np.all((counts >= -32768) & (counts <= 32767)):
            raise InputError("samples must be ADC counts from -32768 to 32767. Scale them first.")
        words = np.zeros(radar.words_per_frame, np.int16)
        words[word_indices(radar.layout, radar.settings).ravel()] = counts.ravel()
        return cls(radar, time_s, words, radar_index)

    def words_of(self, radar: Radar) -> Words:
        """For compiled code that was set up for a radar, and checks no bounds."""
        if self.radar is not radar and self.radar != radar:
            raise InputError("this frame is from another radar than the one that was given.")
        return self.words

    @property
    def samples(self) -> Complexes:
        """Complex ADC counts, of shape (loop, TX slot, RX, sample)."""
        settings = self.radar.settings
        counts = self.words.take(word_indices(self.radar.layout, settings)).astype(np.float32)
        return counts.view(np.complex64).reshape(settings.shape)


@dataclass(frozen=True, eq=False)
class MapFrame:
    """Ready-made maps of shape (channel, range, column), such as Soli's range-Doppler maps."""

    time_s: float
    maps: Array


@dataclass(frozen=True, eq=False)
class PointFrame:
    """`points` is (point, POINT_COLUMNS), in the radar's axes. What is not known is NaN."""

    time_s: float
    points: Floats
    radar_index: int = 0

    def __post_init__(self) -> None:
        points = np.asarray(self.points, np.float32)
        if points.ndim != 2 or points.shape[1] != len(POINT_COLUMNS):
            raise InputError(
                f"points need a column each for {', '.join(POINT_COLUMNS)}, but have shape "
                f"{points.shape}."
            )
        object.__setattr__(self, "points", points[is_possible(points)])

    def __len__(self) -> int:
        return len(self.points)


def is_possible(points: Floats) -> Mask:
    """Whether a radar could have seen each. The speed and the level may be unknown."""
    x_m, y_m, z_m, velocity_mps, snr_db = points.T
    is_near = (np.abs(x_m) < MAX_POINT_M) & (np.abs(z_m) < MAX_POINT_M) & (y_m < MAX_POINT_M)
    is_placed = is_near & (y_m >= -_BEHIND_M) & ((x_m != 0) | (y_m != 0) | (z_m != 0))
    return np.asarray(is_placed & ~(np.abs(velocity_mps) > MAX_POINT_MPS) & ~np.isinf(snr_db))


@dataclass(frozen=True, eq=False)
class EchoFrame:
    """What tracking needs of a frame, kept from an earlier pass over its capture."""

    radar: Radar | PointRadar
    time_s: float
    echoes: Array
    radar_index: int


RadarFrame = AdcFrame | PointFrame
Frame = RadarFrame | MapFrame | EchoFrame


def checked(frames: Iterable[Frame]) -> Iterable[Frame]:
    """A recording is checked whole, before any of it is used."""
    if hasattr(frames, "check"):
        frames.check()
    return frames


def for_tracking(frames: Iterable[Frame]) -> Iterable[Frame]:
    """A rig's capture found its echoes along with its clocks, and need not be read again."""
    return frames.echo_frames() if hasattr(frames, "echo_frames") else frames
