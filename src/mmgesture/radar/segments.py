"""A named stretch of time: a scene's truth, or a data set's label."""

from dataclasses import dataclass

NONE = "none"  # movement that is no gesture; it never becomes an event


@dataclass(frozen=True)
class Segment:
    gesture: str
    start_s: float
    end_s: float
    hand: int = 0
