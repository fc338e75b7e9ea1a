"""How finely a radar sees, and whether that is enough for a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.radar.settings import ChirpSettings


@dataclass(frozen=True, kw_only=True)
class Resolution:
    range_m: float
    velocity_mps: float
    max_velocity_mps: float
    frame_period_s: float
    azimuth_elements: int

    @classmethod
    def of_rig(cls, rig: Rig) -> Self | None:
        """Of those of its radars that give samples."""
        known = [cls.of(radar) for radar in rig.radars if isinstance(radar, Radar)]
        return cls.coarsest(known) if known else None

    @classmethod
    def of(cls, radar: Radar) -> Self:
        return cls.of_settings(radar.settings, radar.azimuth_elements)

    @classmethod
    def of_settings(cls, settings: ChirpSettings, azimuth_elements: int) -> Self:
        return cls(
            range_m=settings.range_resolution_m,
            velocity_mps=settings.velocity_resolution_mps,
            max_velocity_mps=settings.max_velocity_mps,
            frame_period_s=settings.frame_period_s,
            azimuth_elements=azimuth_elements,
        )

    @classmethod
    def coarsest(cls, resolutions: Iterable[Self]) -> Self:
        given = list(resolutions)
        return cls(
            range_m=max(item.range_m for item in given),
            velocity_mps=max(item.velocity_mps for item in given),
            max_velocity_mps=min(item.max_velocity_mps for item in given),
            frame_period_s=max(item.frame_period_s for item in given),
            azimuth_elements=min(item.azimuth_elements for item in given),
        )

    def shortfalls(self, needed: Self) -> list[str]:
        """Each way in which this is too coarse, with its remedy."""
        checks = (
            (
                self.range_m > needed.range_m,
                f"range bins are {self.range_m * 100:.3g} cm, over {needed.range_m * 100:.3g} cm "
                "(sample a wider sweep)",
            ),
            (
                self.velocity_mps > needed.velocity_mps,
                f"velocity bins are {self.velocity_mps:.3g} m/s, over {needed.velocity_mps:.3g} "
                "m/s (use more loops or more idle time)",
            ),
            (
                self.max_velocity_mps < needed.max_velocity_mps,
                f"speeds wrap round at {self.max_velocity_mps:.3g} m/s, under "
                f"{needed.max_velocity_mps:.3g} m/s (use less idle time)",
            ),
            (
                self.frame_period_s > needed.frame_period_s,
                f"frames are {self.frame_period_s * 1e3:.4g} ms apart, over "
                f"{needed.frame_period_s * 1e3:.4g} ms (shorten the frame period)",
            ),
            (
                self.azimuth_elements < needed.azimuth_elements,
                f"the array's widest row has {self.azimuth_elements} of the "
                f"{needed.azimuth_elements} elements needed for azimuth (enable more RX)",
            ),
        )
        return [message for fails, message in checks if fails]


# The coarsest settings in which the features still show a hand's gestures.
HAND_LIMITS = Resolution(
    range_m=0.13, velocity_mps=0.27, max_velocity_mps=0.3, frame_period_s=0.105, azimuth_elements=4
)
