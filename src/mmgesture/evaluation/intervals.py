"""95% confidence intervals, for clips that are taken to be independent."""

import math
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy import stats

from mmgesture.arrays import Mask

_Z = 1.959964


class Score(BaseModel, frozen=True):
    accuracy: float
    low: float
    high: float
    errors: int
    clips: int

    @classmethod
    def of(cls, is_right: Mask) -> Self:
        """With Wilson's interval."""
        right, clips = int(np.sum(is_right)), len(is_right)
        low, high = stats.binomtest(right, clips).proportion_ci(method="wilson")
        return cls(accuracy=right / clips, low=low, high=high, errors=clips - right, clips=clips)


class Lead(BaseModel, frozen=True):
    """Of one method's accuracy over another's, on the same clips."""

    difference: float
    low: float
    high: float

    @classmethod
    def of(cls, is_right: Mask, other_is_right: Mask) -> Self:
        """With Agresti and Min's interval, which keeps a width when the two never disagree."""
        wins, losses = int(sum(is_right > other_is_right)), int(sum(is_right < other_is_right))
        clips = len(is_right) + 2
        middle = (wins - losses) / clips
        reach = _Z * math.sqrt(wins + losses + 1 - clips * middle**2) / clips
        return cls(
            difference=(wins - losses) / len(is_right),
            low=max(middle - reach, -1),
            high=min(middle + reach, 1),
        )
