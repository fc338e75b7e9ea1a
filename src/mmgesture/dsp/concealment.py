"""Filling the holes that lost packets leave in a frame."""

from dataclasses import replace

import numpy as np

from mmgesture.dsp.interference import excised, has_leap
from mmgesture.radar.frames import AdcFrame

_BLOCK_WORDS = 8  # packets end on these, and so many samples in a row are never all zero


def mended(frame: AdcFrame) -> AdcFrame:
    """Without the holes of lost packets, and then without bursts of interference."""
    # A recorder that fills the holes with zeros leaves no count of them, but they show as leaps.
    return excised(concealed(frame)) if frame.lost_share or has_leap(frame) else frame


def concealed(frame: AdcFrame) -> AdcFrame:
    """With the same samples of the nearest loop that has them, and the share that was lost.

    Zeros would smear the room's strong echoes over every speed, and bury the hand.
    """
    radar = frame.radar
    rows = radar.settings.loops // np.gcd(radar.settings.loops, radar.layout.chirps_per_group)
    if radar.layout.cascaded or len(frame.words) % (rows * _BLOCK_WORDS):
        return frame
    blocks = frame.words.reshape(rows, -1, _BLOCK_WORDS)
    halves = blocks.view(np.int64)
    is_lost = (halves[..., 0] | halves[..., 1]) == 0
    # What no loop has is a dead channel.
    if not is_lost.any() or not (is_hole := is_lost & ~is_lost.all(axis=0)).any():
        return frame
    row, column = np.nonzero(is_hole)
    blocks, share = blocks.copy(), len(row) / is_lost.size
    for by in (-1, 1, -2, 2, -3, 3):
        source = np.clip(row + by, 0, rows - 1)
        has = ~is_lost[source, column]
        blocks[row[has], column[has]] = blocks[source[has], column[has]]
        row, column = row[~has], column[~has]
    return replace(frame, words=blocks.ravel(), lost_share=max(frame.lost_share, share))
