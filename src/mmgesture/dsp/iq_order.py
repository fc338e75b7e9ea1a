"""Whether I and Q are swapped, which mirrors the ranges.

Three things lie near and not far: the TX's leakage, most of a room, and whoever moves in it. No one
of them decides, since a wall or a person can stand anywhere within a short reach.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.dsp.summaries import FrameSummary
from mmgesture.radar.radar import Radar

_LEAST_BINS = 32
_ARM_M = 1.5  # ranges within this are about as likely as each other
_PER_LEAK_DB, _CLEAR_LEAK_DB, _CLEAR_SCORE = 0.15, 1.5, 0.55


def swapped_iq(
    radar: Radar, summaries: Sequence[FrameSummary]
) -> Literal["surely", "probably"] | None:
    """Sure only by the leakage: a room may truly hold nothing but far things."""
    settings = radar.settings
    if not summaries or settings.sampling == "real" or settings.samples_per_chirp < _LEAST_BINS:
        return None
    looks = len(summaries) * summaries[0].snapshots.shape[1]
    still = np.mean([x.still_power for x in summaries], axis=0) + 1e-9
    moving = np.mean([x.moving_power for x in summaries], axis=0) + 1e-9
    side = 1 if still[1] > still[-1] else -1
    # Neither noise nor an echo on the other side as well may seem to be leakage.
    quiet, usual = np.quantile(still, [0.25, 0.5]) * 40 / looks
    doubt = min(usual, quiet + 2 * still[-2 * side])
    leak_db = 10 * np.log10((still[1] + doubt) / (still[-1] + doubt))
    is_flank = still[3 * side] > still[side]  # of some other echo
    step_m = settings.range_resolution_m
    nearness = _nearness(still, step_m, 2 + 10 / looks**0.5) + _nearness(moving, step_m, 2)
    score = nearness + (0 if is_flank else _PER_LEAK_DB * leak_db)
    if score > -_CLEAR_SCORE or (leak_db > _CLEAR_LEAK_DB and not is_flank):
        return None
    return "surely" if leak_db < -_CLEAR_LEAK_DB else "probably"


def _nearness(power: Floats, step_m: float, margin_db: float) -> float:
    """The log of an echo's mirrored range over its own, averaged by the echoes' decibels."""
    bins = np.arange(3, len(power) - 2)  # the others hold the leakage
    above_db = np.maximum(10 * np.log10(power[bins] / np.quantile(power, 0.25)) - margin_db, 0)
    logs = np.log(bins * step_m + _ARM_M)
    return float(above_db @ (logs[::-1] - logs) / (above_db.sum() + 10))
