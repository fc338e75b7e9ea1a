"""Samples that someone has already put into an array."""

from pathlib import Path

import numpy as np

from mmgesture.arrays import Words
from mmgesture.dsp.plausibility import is_transformed
from mmgesture.errors import Trouble, concerning
from mmgesture.formats.arrays import StoredArray
from mmgesture.formats.cubes import Cube
from mmgesture.formats.packing import apart, words_of
from mmgesture.sources.config import Setup
from mmgesture.sources.sampled import SampledCapture


class CubeCapture(SampledCapture):
    """`is_swapped` says that the reader which made the array took Q for I."""

    def __init__(
        self, path: Path, setup: Setup, stored: StoredArray, axes: str | None, *, is_swapped: bool
    ) -> None:
        super().__init__(path, setup)
        why = "as given" if axes else "as its format says" if stored.axes else "by their lengths"
        axes = axes or stored.axes
        with concerning(path):
            self._cube, self._is_swapped = Cube(stored, self.radar.settings, axes), is_swapped
        self.reasons.append(f"The axes of {stored.name} are {self._cube.axes}, {why}.")
        if self._cube.scale != 1:
            self.reasons.append(f"Its values are multiplied by {self._cube.scale:g}, to be counts.")

        if (frames := [x for x in self.spread(2) if x.words.any()]) and all(
            map(is_transformed, frames)
        ):
            self.misreading = Trouble(
                "transformed",
                "The array is already transformed: its chirps hold a few peaks, as after a range "
                "FFT, and not tones. Save the ADC samples from before any FFT.",
                is_fatal=True,
            )

    @property
    def is_qi(self) -> bool:
        return self._is_swapped

    def _swap_iq(self) -> None:
        self._is_swapped = not self._is_swapped

    def __len__(self) -> int:
        return self._cube.frames

    def _words(self, index: int) -> tuple[Words, float]:
        samples = 1j * np.conj(self._cube[index]) if self._is_swapped else self._cube[index]
        return words_of(apart(samples, self.radar), self.radar), 0.0
