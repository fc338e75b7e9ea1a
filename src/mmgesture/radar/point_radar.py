"""A radar whose firmware does the signal processing, and sends only points."""

import math
from dataclasses import dataclass

from mmgesture.errors import InputError
from mmgesture.radar.settings import ChirpSettings


@dataclass(frozen=True)
class PointRadar:
    frame_period_s: float
    sees_height: bool = True
    settings: ChirpSettings | None = None  # if its configuration is at hand

    def __post_init__(self) -> None:
        if not 1e-3 <= self.frame_period_s <= 60:
            raise InputError(
                f"the frame period is {self.frame_period_s:g} s, but must be from 0.001 to 60. "
                "Give it in seconds."
            )

    @property
    def active_time_s(self) -> float:
        return self.settings.active_time_s if self.settings else 0.0


def firmware_bin_mps(settings: ChirpSettings) -> float:
    """TI's firmware pads the loops to a power of two."""
    return 2 * settings.max_velocity_mps / (1 << math.ceil(math.log2(settings.loops)))
