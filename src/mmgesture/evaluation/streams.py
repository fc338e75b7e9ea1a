"""How well events match the truth of a continuous stream."""

from collections.abc import Sequence
from dataclasses import dataclass

from mmgesture.radar.segments import Segment
from mmgesture.recognition.spotter import Event


@dataclass(frozen=True)
class Match:
    truth: Segment
    events: tuple[Event, ...]

    @property
    def is_right(self) -> bool:
        """Exactly one event, with the right name."""
        return [event.gesture for event in self.events] == [self.truth.gesture]


@dataclass(frozen=True)
class StreamScore:
    matches: tuple[Match, ...]
    false_events: tuple[Event, ...]  # those that overlap no gesture

    @property
    def right(self) -> int:
        return sum(match.is_right for match in self.matches)


def score_stream(truth: Sequence[Segment], events: Sequence[Event]) -> StreamScore:
    """Each event belongs to the gesture that it overlaps longest."""
    owned: list[list[Event]] = [[] for _ in truth]
    false_events = []
    for event in events:
        overlaps_s = [
            min(event.end_s, item.end_s) - max(event.start_s, item.start_s) for item in truth
        ]
        if (longest_s := max(overlaps_s, default=0)) > 0:
            owned[overlaps_s.index(longest_s)].append(event)
        else:
            false_events.append(event)
    matches = (Match(item, tuple(own)) for item, own in zip(truth, owned, strict=True))
    return StreamScore(tuple(matches), tuple(false_events))
