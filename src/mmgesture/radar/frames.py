"""What every source yields."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mmgesture.arrays import Array, Complexes, Words
from mmgesture.errors import InputError
from mmgesture.radar.radar import Radar


@dataclass(frozen=True, eq=False)
class AdcFrame:
    """One frame of ADC samples, still in the order that the capture card wrote them."""

    radar: Radar
    time_s: float
    words: Words
    radar_index: int = 0  # in its rig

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
        counts = np.rint(np.stack([samples.real, samples.imag], axis=-2))
        if not np.all((counts >= -32768) & (counts <= 32767)):
            raise InputError("samples must be ADC counts from -32768 to 32767. Scale them first.")
        words = np.zeros(radar.words_per_frame, np.int16)
        words[radar.layout.word_indices(radar.settings).ravel()] = counts.ravel()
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
        counts = self.words[self.radar.layout.word_indices(settings)].astype(np.float32)
        samples: Complexes = counts[:, :, 0] + 1j * counts[:, :, 1]
        return samples.reshape(settings.shape)


@dataclass(frozen=True, eq=False)
class MapFrame:
    """Ready-made maps of shape (channel, range, column), such as Soli's range-Doppler maps."""

    time_s: float
    maps: Array


Frame = AdcFrame | MapFrame
