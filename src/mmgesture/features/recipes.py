"""A recipe says how frames become a network's input. Data sets and models each store theirs."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from mmgesture.arrays import Array, Floats
from mmgesture.errors import InputError
from mmgesture.features.levels import levels, map_levels
from mmgesture.features.maps import MapExtractor, MapGrid, Maps
from mmgesture.features.point_sets import CHANNELS, SLOTS
from mmgesture.radar.frames import AdcFrame, Frame, MapFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig


class Features(NamedTuple):
    """Of one frame, or of many along a leading axis."""

    maps: Array  # (channel, range, angle or Doppler)
    profile: Array  # (range,): one column of the range-time map


SPECTRUM_BINS = 64

Form = Literal["maps", "vectors", "points", "spectra"]


def form_of(maps: Array) -> Form:
    """A vector is a map of one cell, and a set of points one of a single column."""
    if maps.shape[-3:] == (len(CHANNELS), SLOTS, 1):
        return "points"
    return "vectors" if maps.shape[-2:] == (1, 1) else "maps"


def places_m(maps: Array) -> Floats:
    """(point, xyz) of frames or steps of points."""
    return np.asarray(maps[:, 1:4, :, 0].swapaxes(1, 2)[maps[:, 0, :, 0] > 0], np.float32)


Featurizer = Callable[[Frame], Features]


class _RawRecipe(BaseModel, frozen=True, extra="forbid"):
    grid: MapGrid = MapGrid()
    min_speed_mps: float = Field(default=0.0, ge=0)

    def featurizer(self, radar: Radar | None) -> Featurizer:
        """A function to call with each frame of one capture in turn."""
        if radar is None:
            raise InputError("these features are made from raw ADC frames, so they need a radar.")
        extractor = MapExtractor(radar, self.grid, min_speed_mps=self.min_speed_mps)
        loops = radar.settings.loops
        channels = sum(map(len, radar.map_rows))

        def featurize(frame: Frame) -> Features:
            if not isinstance(frame, AdcFrame):
                raise InputError("these features are made from raw ADC frames, not from maps.")
            maps = extractor(frame)
            # The Hann window's noise bandwidth is 1.5 bins, and a difference doubles the noise.
            profile_noise = maps.noise_power * loops / 1.5 * 2
            profile = levels(maps.range_profile, 1.3 * profile_noise)
            return Features(self._encode(maps, maps.noise_power / channels, loops), profile)

        return featurize

    def _encode(self, maps: Maps, beam_noise: float, loops: int) -> Array:
        raise NotImplementedError


class MapRecipe(_RawRecipe, frozen=True):
    """The default. Three range-angle maps: what changed, what moved, and its radial velocity."""

    kind: Literal["maps"] = "maps"

    def _encode(self, maps: Maps, beam_noise: float, loops: int) -> Array:
        return map_levels(maps.changed, maps.range_angle, maps.flow, beam_noise, loops)


class DdfCtRecipe(_RawRecipe, frozen=True):
    """The DDF-CT paper's range-angle maps, cleaned by its algorithm 1."""

    kind: Literal["ddf-ct"] = "ddf-ct"
    grid: MapGrid = MapGrid(range_step_m=0.04685, angle_spacing="sine")
    min_speed_mps: float = Field(default=0.06, ge=0)  # tau
    angle_floor: float = Field(default=0.2, ge=0, le=1)  # alpha
    active_snr_db: float = 15.0  # phi
    # The paper's 15 frames (0.75 s) without a pause lose quick gestures, and cut a swipe in two
    # where it passes through zero Doppler.
    shortest_s: float = Field(default=0.25, ge=0)
    pause_s: float = Field(default=0.2, ge=0)

    def _encode(self, maps: Maps, beam_noise: float, loops: int) -> Array:
        power = maps.range_angle
        if maps.range_doppler.max() <= maps.noise_power * 10 ** (self.active_snr_db / 10):
            return np.zeros((1, *power.shape), np.int8)
        by_angle = power.sum(axis=0)
        power = power * (by_angle >= self.angle_floor * by_angle.max())
        return levels(power, loops * beam_noise)[None]


class ReadyMadeRecipe(BaseModel, frozen=True, extra="forbid"):
    """Maps that arrive finished, on their own grid."""

    kind: Literal["ready-made"] = "ready-made"
    shape: tuple[int, int, int]  # (channel, range, column)

    def featurizer(self, radar: Radar | None) -> Featurizer:
        if radar is not None:
            raise InputError(
                "it takes ready-made maps, such as Soli's, and not raw ADC frames. "
                "Use a model that was trained on raw captures."
            )
        return self._featurize

    def _featurize(self, frame: Frame) -> Features:
        if not isinstance(frame, MapFrame) or frame.maps.shape != self.shape:
            raise InputError(f"each frame must be a MapFrame with maps of shape {self.shape}.")
        if np.iscomplexobj(frame.maps) or not np.all(np.abs(frame.maps) < 1e15):
            raise InputError("maps must be real and finite. Take magnitudes, and replace any NaN.")
        maps = frame.maps.astype(np.float32)
        return Features(maps, maps.mean(axis=(0, 2)))


class VelocityRecipe(BaseModel, frozen=True, extra="forbid"):
    """Each hand's velocity vector, from several radars, as maps of one cell; the profile is its
    speed. `dual-radar` takes it from that paper's chain.
    """

    kind: Literal["velocity", "dual-radar"] = "velocity"

    @property
    def channels(self) -> int:
        return 4 if self.kind == "velocity" else 2


class PointRecipe(BaseModel, frozen=True, extra="forbid"):
    """One radar's points, as `PointSets` lays them out; the profile is each slot's speed."""

    kind: Literal["points"] = "points"


class MicroDopplerRecipe(BaseModel, frozen=True, extra="forbid"):
    """A Doppler spectrum for each radar, as maps of one row; the profile is their highest level."""

    kind: Literal["micro-doppler"] = "micro-doppler"


Recipe = Annotated[
    MapRecipe | DdfCtRecipe | ReadyMadeRecipe | VelocityRecipe | PointRecipe | MicroDopplerRecipe,
    Field(discriminator="kind"),
]
RAW_RECIPES: dict[str, Recipe] = {
    "ddf-ct": DdfCtRecipe(),
    "velocity": VelocityRecipe(),
    "dual-radar": VelocityRecipe(kind="dual-radar"),
    "points": PointRecipe(),
    "micro-doppler": MicroDopplerRecipe(),
}
_FORMS: dict[type, Form] = {
    VelocityRecipe: "vectors",
    PointRecipe: "points",
    MicroDopplerRecipe: "spectra",
}


def form_for(recipe: Recipe) -> Form:
    """Which networks take its features."""
    return _FORMS.get(type(recipe), "maps")


def fits(recipe: Recipe, shape: tuple[int, ...]) -> bool:
    """Whether a frame's maps of this shape can be the recipe's."""
    match recipe:
        case MapRecipe(grid=grid):
            return shape == (3, grid.range_bins, grid.angle_bins)
        case DdfCtRecipe(grid=grid):
            return shape == (1, grid.range_bins, grid.angle_bins)
        case ReadyMadeRecipe():
            return shape == recipe.shape
        case VelocityRecipe():
            return shape == (recipe.channels, 1, 1)
        case PointRecipe():
            return shape == (len(CHANNELS), SLOTS, 1)
        case MicroDopplerRecipe():
            return shape[1:] == (1, SPECTRUM_BINS)  # and a channel for each radar


def default_recipe(rig: Rig | None) -> Recipe:
    if rig and len(rig.radars) > 1:
        return VelocityRecipe()
    return PointRecipe() if rig and isinstance(rig.radars[0], PointRadar) else MapRecipe()
