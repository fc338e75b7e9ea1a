"""Filling the holes that lost packets leave in a frame."""

from dataclasses import replace

import numpy as np

from mmgesture.dsp.interference import excised
from mmgesture.radar.frames import AdcFrame

_BLOCK_WORDS = 8  # packets end on these, and so many samples in a row are never all zero


def concealed(frame: AdcFrame) -> AdcFrame:
    """With the same samples of the nearest loop that has them.

    Zeros would smear the room's strong echoes over every speed, and bury the hand.
    """
    radar = frame.radar
    rows = radar.settings.loops // np.gcd(radar.settings.loops, radar.layout.chirps_per_group)
    if not frame.lost_share or radar.layout.cascaded or len(frame.words) % (rows * _BLOCK_WORDS):
        return frame
    blocks = frame.words.reshape(rows, -1, _BLOCK_WORDS).copy()
    halves = blocks.view(np.int64)
    is_lost = (halves[..., 0] | halves[..., 1]) == 0
    row, column = np.nonzero(is_lost)
    for by in (-1, 1, -2, 2, -3, 3):
        source = np.clip(row + by, 0, rows - 1)
        has = ~is_lost[source, column]
        blocks[row[has], column[has]] = blocks[source[has], column[has]]
        row, column = row[~has], column[~has]
    return replace(frame, words=blocks.ravel())


def mended(frame: AdcFrame) -> AdcFrame:
    """Without the holes of lost packets, and then without bursts of interference."""
    return excised(concealed(frame))
