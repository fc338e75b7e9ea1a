"""Where a model of points works: at the distances of its training gestures, and with height if
they all had it. Elsewhere its networks still answer, but with nothing to go by.
"""

from collections.abc import Iterable
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from mmgesture.arrays import Floats

_STRAY_SHARE = 0.01  # of gestures at either end, which may be someone at the radar or passing by
# Training also plays each gesture up to about a quarter nearer or farther, and an arm moves so far.
_MARGIN_SHARE, _MARGIN_M = 0.25, 0.25
_FLAT_SHARE = 0.05  # with fewer gestures than this that lack height, a model cannot do without
_FLATNESS = 2e-3  # stored points are rounded to a quarter of this


def has_height(points_m: Floats) -> bool:
    """Without height, points lie in one plane through the radar, however it is mounted."""
    spreads = np.linalg.eigvalsh(points_m.T.astype(float) @ points_m)
    return bool(spreads[0] > _FLATNESS**2 * spreads[-1])


def _distances_m(points_m: Floats) -> Floats:
    """The median, and the lower quartile, which stays near when most points are far ghosts."""
    return np.asarray(np.quantile(np.linalg.norm(points_m, axis=1), [0.5, 0.25]))


class Reach(BaseModel, frozen=True, allow_inf_nan=False):
    nearest_m: float = Field(ge=0)
    farthest_m: float = Field(gt=0)
    needs_height: bool

    @classmethod
    def of(cls, gestures: Iterable[Floats]) -> Self | None:
        """From each gesture's points."""
        rows = [(*_distances_m(each), has_height(each)) for each in gestures if len(each)]
        if not rows:
            return None
        medians_m, quartiles_m, heights = np.transpose(rows)
        nearest_m = np.quantile(medians_m, _STRAY_SHARE) - _MARGIN_M
        farthest_m = np.quantile(quartiles_m, 1 - _STRAY_SHARE) * (1 + _MARGIN_SHARE) + _MARGIN_M
        return cls(
            nearest_m=round(max(float(nearest_m), 0), 2),
            farthest_m=round(float(farthest_m), 2),
            needs_height=bool(np.mean(heights) > 1 - _FLAT_SHARE),
        )

    def widened(self, other: Self | None) -> Self:
        other = other or self
        nearest_m = min(self.nearest_m, other.nearest_m)
        farthest_m = max(self.farthest_m, other.farthest_m)
        return self.model_copy(update={"nearest_m": nearest_m, "farthest_m": farthest_m})

    def objection(self, points_m: Floats) -> str | None:
        """Why the movement that gave these points is not for the model, with the remedy."""
        if not len(points_m):
            return None
        median_m, quartile_m = _distances_m(points_m)
        if median_m < self.nearest_m or quartile_m > self.farthest_m:
            return (
                f"movement {median_m:.1f} m away gives no events, since it works from "
                f"{self.nearest_m:.1f} to {self.farthest_m:.1f} m. Move "
                f"{'away' if median_m < self.nearest_m else 'closer'}, or choose another model."
            )
        if self.needs_height and not has_height(points_m):
            return (
                "points without height give no events, since it needs their height. "
                "Use a board that measures elevation, or choose another model."
            )
        return None
