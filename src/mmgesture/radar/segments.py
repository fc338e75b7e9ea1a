"""A named stretch of time: a scene's truth, or a data set's label."""

import unicodedata
from dataclasses import dataclass

NONE = "none"  # movement that is no gesture; it never becomes an event


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, or in how their accents are encoded."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


@dataclass(frozen=True)
class Segment:
    gesture: str
    start_s: float
    end_s: float
    hand: int = 0
