"""How well events match the truth of a continuous stream."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy import special

from mmgesture.radar.segments import Segment, folded
from mmgesture.recognition.spotter import Event


@dataclass(frozen=True)
class Match:
    truth: Segment
    events: tuple[Event, ...]

    @property
    def is_right(self) -> bool:
        """Exactly one event, with the right name."""
        return self.agreements == [True]

    @property
    def agreements(self) -> list[bool]:
        """For each event, whether it has the right name."""
        return [folded(event.gesture) == folded(self.truth.gesture) for event in self.events]


@dataclass(frozen=True)
class StreamScore:
    matches: tuple[Match, ...]
    false_events: tuple[Event, ...]  # those that overlap no gesture

    @property
    def right(self) -> int:
        return sum(match.is_right for match in self.matches)

    @property
    def verdicts(self) -> list[tuple[Event, bool]]:
        """Each event, and whether it is right: the first of its gesture to have the right name."""
        verdicts = [(event, False) for event in self.false_events]
        for match in self.matches:
            first = match.agreements.index(True) if any(match.agreements) else None
            verdicts += [(event, order == first) for order, event in enumerate(match.events)]
        return verdicts


def score_stream(truth: Sequence[Segment], events: Sequence[Event]) -> StreamScore:
    """Each event belongs to the gesture that it overlaps longest."""
    owned: list[list[Event]] = [[] for _ in truth]
    false_events = []
    starts_s, ends_s = np.reshape([(item.start_s, item.end_s) for item in truth], (-1, 2)).T
    for event in events:
        overlaps_s = np.minimum(event.end_s, ends_s) - np.maximum(event.start_s, starts_s)
        if overlaps_s.max(initial=0) > 0:
            owned[overlaps_s.argmax()].append(event)
        else:
            false_events.append(event)
    matches = (Match(item, tuple(own)) for item, own in zip(truth, owned, strict=True))
    return StreamScore(tuple(matches), tuple(false_events))


@dataclass(frozen=True)
class Tally:
    """Counts over any number of streams. They add up."""

    seconds: float = 0.0
    gestures: int = 0
    right: int = 0  # exactly one event, with the right name
    missed: int = 0  # no event
    wrong_events: int = 0  # during a gesture, with another name or after its right event
    false_triggers: int = 0  # during no gesture
    latencies_s: tuple[float, ...] = ()  # from the end of each right gesture to its event

    @classmethod
    def of(cls, score: StreamScore, seconds: float) -> Self:
        right = [match for match in score.matches if match.is_right]
        return cls(
            seconds=seconds,
            gestures=len(score.matches),
            right=len(right),
            missed=sum(not match.events for match in score.matches),
            wrong_events=sum(len(match.events) - any(match.agreements) for match in score.matches),
            false_triggers=len(score.false_events),
            latencies_s=tuple(match.events[0].detected_s - match.truth.end_s for match in right),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, x.name) + getattr(other, x.name) for x in fields(self)))

    @property
    def hours(self) -> float:
        return self.seconds / 3600

    @property
    def recall(self) -> float | None:
        return self.right / self.gestures if self.gestures else None

    @property
    def false_per_hour(self) -> float | None:
        return self.false_triggers / self.hours if self.hours else None

    @property
    def most_false_per_hour(self) -> float | None:
        """The one-sided 95% upper bound, for triggers that come at random."""
        most = float(special.gammaincinv(self.false_triggers + 1, 0.95))
        return most / self.hours if self.hours else None

    def latency_s(self, quantile: float = 0.5) -> float | None:
        return float(np.quantile(self.latencies_s, quantile)) if self.latencies_s else None

    def as_dict(self) -> dict[str, Any]:
        names = (
            *("hours", "gestures", "right", "recall", "missed", "wrong_events"),
            *("false_triggers", "false_per_hour", "most_false_per_hour"),
        )
        latencies = {"median_latency_s": self.latency_s(), "p90_latency_s": self.latency_s(0.9)}
        return {name: getattr(self, name) for name in names} | latencies
