"""Frames in, events out."""

import logging
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from mmgesture.dsp.rig_monitor import RigMonitor
from mmgesture.errors import InputError
from mmgesture.features.feeds import Tick, frames_for
from mmgesture.features.recipes import default_recipe, places_m
from mmgesture.features.timeline import FrameClock
from mmgesture.radar.frames import Frame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig, as_rig
from mmgesture.radar.segments import NONE
from mmgesture.recognition.events import Decider, Proposal, Proposer
from mmgesture.recognition.model import Model, as_model
from mmgesture.recognition.spotter import Event

if TYPE_CHECKING:
    from mmgesture.tracking.tracker import HandState

log = logging.getLogger(__name__)

_BUNDLED = {"maps": "hand6", "points": "hand6-points", "velocity": "dual8"}
_FRAMES_AT_ONCE = 32


class Recognizer:
    """Push frames in time order, and flush at the end. Memory stays flat however long it runs.

    The model is hand6 by default, hand6-points for points, or dual8 for several radars. For a model
    of ready-made maps, give `frame_period_s` in place of a rig. `threshold` is the least confidence
    of an event; by default it is the model's own.

    Frames are checked as `inspect` checks a file. Data that would give wrong events raises an
    InputError, or if it turns so after the first seconds, sets `trouble`.
    """

    def __init__(
        self,
        rig: Rig | Radar | PointRadar | None = None,
        model: str | Path | Model | None = None,
        *,
        threshold: float | None = None,
        frame_period_s: float | None = None,
    ) -> None:
        rig = None if rig is None else as_rig(rig)
        if rig is None and (frame_period_s is None or not frame_period_s > 0):
            raise InputError("give a rig, or the frame_period_s of ready-made maps.")
        self._source = rig or frame_period_s or 0.0
        self.model = as_model(model or _BUNDLED[default_recipe(rig).kind])
        self.threshold = self.model.checked_threshold(threshold)
        self._has_explained = False
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far. Times then count from the next frame."""
        self._feed = self.model.feed(self._source)
        self._proposer = Proposer(self.model, self.threshold, self._feed.period_s)
        self._decider = Decider(self.model, self.threshold)
        self._clock, self._has_fired = FrameClock(), False
        self._monitor = RigMonitor(self._source) if isinstance(self._source, Rig) else None

    @property
    def trouble(self) -> str | None:
        """What is wrong with the latest frames. While it lasts, there are no events."""
        return self._monitor.trouble if self._monitor else None

    @property
    def chances(self) -> dict[str, float]:
        """For each gesture, the networks' probability that it has just ended."""
        each = [hand.spotter.chances.tolist() for hand in self._proposer.hands.values()]
        labels = enumerate(self.model.card.labels)
        return {x: max((row[n] for row in each), default=0.0) for n, x in labels if x != NONE}

    @property
    def hands(self) -> Sequence[HandState]:
        """As several radars last tracked them."""
        return self._feed.hands()

    def push(self, frame: Frame) -> list[Event]:
        """The events that this frame settles: mostly none."""
        return list(self._push([frame]))

    def _push(self, frames: Iterable[Frame], *, are_checked: bool = False) -> Iterator[Event]:
        clock, proposer = self._clock, self._proposer
        try:
            for frame in frames:
                if self._monitor and not are_checked:
                    self._monitor.push(frame)
                clock.push(frame)
                for time_s, hand, features in self._feed.push(frame):
                    tick = Tick(time_s - clock.origin_s, hand, features)
                    if proposals := proposer.push(tick, clock.now_s):
                        yield from self._decided(proposals)
        except Exception:
            # A frame that cannot be read takes nothing from those before it.
            yield from self._decided(proposer.settle())
            raise
        yield from self._decided(proposer.settle())

    def _decided(self, proposals: Iterable[Proposal]) -> list[Event]:
        events = self._decider.events(() if self.trouble else proposals)
        self._has_fired |= bool(events)
        self._explain(self._decider.objection)
        return events

    def _explain(self, objection: str | None) -> None:
        if objection and not self._has_explained:
            self._has_explained = True
            log.warning("%s: %s", self.model.name, objection)

    def flush(self) -> list[Event]:
        """The events that were still waiting for later frames. Then resets."""
        if self._monitor:
            self._monitor.flush()
        events = self._decided(self._proposer.finish(self._clock.now_s))
        if (reach := self.model.card.reach) and not self._has_fired:
            # Out of reach, the networks may also find nothing to withhold.
            for hand in self._proposer.hands.values():
                if hand.points is not None:
                    self._explain(reach.objection(places_m(hand.points)))
        self.reset()
        return events

    def run(self, frames: Iterable[Frame]) -> Iterator[Event]:
        """Push every frame and flush, yielding each event as it is decided."""
        # What has a length is already recorded, so nobody is kept waiting by reading ahead.
        more = _FRAMES_AT_ONCE - 1 if isinstance(frames, Sized) else 0
        stream = iter(frames_for(self.model.card.recipe, frames))
        are_checked = hasattr(frames, "check")  # as a whole, by now
        for frame in stream:
            yield from self._push(chain([frame], islice(stream, more)), are_checked=are_checked)
        yield from self.flush()
