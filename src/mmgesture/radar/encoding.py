"""How a recording differs from plain frames of 16-bit samples. Readers undo all of it."""

from dataclasses import dataclass
from typing import NamedTuple


class Subframe(NamedTuple):
    """The size of one that is streamed, but not read."""

    chirps: int
    samples_per_chirp: int
    chirps_per_group: int


@dataclass(frozen=True, kw_only=True)
class Encoding:
    bits: int = 16
    reordered: bool | None = None  # by TI's recorder; None if the samples are to tell
    # BPM: for each chirp of a loop, the sign (or 0) with which each TX of `tx_order` fires.
    tx_codes: tuple[tuple[int, ...], ...] | None = None
    earlier: tuple[Subframe, ...] = ()
    later: tuple[Subframe, ...] = ()
    has_software_data: bool = False  # a record of points follows each frame
