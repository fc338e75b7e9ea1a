"""One way from any source's frames to each hand's features, for data sets and recognition alike."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from mmgesture.dsp.concealment import mended
from mmgesture.errors import InputError
from mmgesture.features.micro_doppler import MicroDoppler
from mmgesture.features.point_sets import PointSets
from mmgesture.features.recipes import (
    Features,
    MicroDopplerRecipe,
    PointRecipe,
    Recipe,
    VelocityRecipe,
)
from mmgesture.radar.frames import AdcFrame, Frame, PointFrame, checked, for_tracking
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig

if TYPE_CHECKING:
    from mmgesture.tracking.tracker import HandState

_MOST_ROLL_DEG = 30.0


class Tick(NamedTuple):
    time_s: float
    hand: int
    features: Features | None  # None once the hand is gone, or turns out to be no hand


class Feed(NamedTuple):
    """For the frames of one recording, in turn."""

    period_s: float  # of its ticks
    push: Callable[[Frame], Iterable[Tick]]
    hands: Callable[[], Sequence[HandState]] = tuple  # as last tracked, by several radars


def open_feed(recipe: Recipe, source: Rig | float) -> Feed:
    """`source` is a rig, or the frame period in seconds of ready-made maps."""
    feed = _feed(recipe, source)
    return feed._replace(push=lambda x: feed.push(mended(x) if isinstance(x, AdcFrame) else x))


def _feed(recipe: Recipe, source: Rig | float) -> Feed:
    radars = source.radars if isinstance(source, Rig) else ()
    if isinstance(recipe, VelocityRecipe):
        if not isinstance(source, Rig) or len(radars) < 2:
            raise InputError(
                "velocity vectors need two or more radars. Give a capture of each, and --rig."
            )
        return _velocity_feed(source, as_in_paper=recipe.kind == "dual-radar")
    if isinstance(recipe, MicroDopplerRecipe):
        if not isinstance(source, Rig) or any(isinstance(x, PointRadar) for x in radars):
            raise InputError("micro-Doppler images need raw ADC samples from every radar.")
        spectra = MicroDoppler(source)
        return Feed(
            radars[0].frame_period_s,
            lambda frame: [Tick(frame.time_s, 0, found)] if (found := spectra(frame)) else [],
        )
    if len(radars) > 1:
        raise InputError(
            f"it takes one radar, but the rig has {len(radars)}. Give one capture, or "
            "use velocity features, as dual8 does."
        )
    radar = radars[0] if radars else None
    if isinstance(recipe, PointRecipe):
        if not (isinstance(source, Rig) and isinstance(radar, PointRadar)):
            raise InputError(
                "it takes a firmware's points, and not samples or maps. Give a UART recording or a "
                "CSV, which export can make."
            )
        return _point_feed(source)
    if isinstance(radar, PointRadar):
        raise InputError("maps need raw ADC samples, but this has only points. Train on points.")
    if not isinstance(source, Rig):
        featurize = recipe.featurizer(None)
        return Feed(source, lambda frame: [Tick(frame.time_s, 0, featurize(frame))])
    upright = Upright(source)
    featurize = recipe.featurizer(upright.radar)
    return Feed(source.frame_period_s, lambda x: [Tick(x.time_s, 0, featurize(upright(x)))])


class Upright:
    """The first radar and its frames, such that its azimuths run from left to right."""

    def __init__(self, rig: Rig) -> None:
        self._own = self.radar = cast(Radar, rig.radars[0])
        level = math.cos(math.radians(rig.poses[0].roll_deg))
        if abs(level) < math.cos(math.radians(_MOST_ROLL_DEG)):
            raise InputError(
                f"maps need a board that is within {_MOST_ROLL_DEG:g} degrees of upright or of "
                f"upside down, but its roll is {rig.poses[0].roll_deg:g}. Turn it, or use points."
            )
        if level < 0:
            self.radar = self._own.turned_over()

    def __call__[F: Frame](self, frame: F) -> F:
        if self.radar is self._own or not isinstance(frame, AdcFrame):
            return frame
        return replace(frame, radar=self.radar, words=frame.words_of(self._own))


def frames_for(recipe: Recipe, frames: Iterable[Frame]) -> Iterable[Frame]:
    """The same frames, in the cheapest form from which these features can be made."""
    frames = checked(frames)
    return for_tracking(frames) if recipe.kind == "velocity" else frames


def _point_feed(rig: Rig) -> Feed:
    sets, axes = PointSets(rig.frame_period_s), rig.poses[0].axes

    def push(frame: Frame) -> Iterable[Tick]:
        points = cast(PointFrame, rig.own(frame)).points.copy()
        points[:, :3] = points[:, :3] @ axes  # level, however the board is mounted
        slots = sets(points)
        return [Tick(frame.time_s, 0, Features(slots, np.abs(slots[4, :, 0])))]

    return Feed(rig.frame_period_s, push)


def _velocity_feed(rig: Rig, *, as_in_paper: bool) -> Feed:
    from mmgesture.features.velocities import TICK_S, Velocities  # slow to load

    velocities = Velocities(rig, as_in_paper=as_in_paper)

    def push(frame: Frame) -> Iterable[Tick]:
        for time_s, hand, vector in velocities.push(frame):
            if vector is None:
                yield Tick(time_s, hand, None)
            else:
                cell = vector.astype(np.float32)[:, None, None]
                yield Tick(time_s, hand, Features(cell, np.hypot(cell[0, 0], cell[1, 0])))

    return Feed(TICK_S, push, lambda: velocities.hands)
