"""Putting gestures and other movement together, as they come in life and seldom in a data set.

Recordings of gestures tend to be silent in between, and made at a set distance. A model can score
well on them by firing after any silence, or at that distance. These mixtures take that away, for
training and for testing.
"""

import numpy as np

from mmgesture.arrays import Array, Mask
from mmgesture.features.recipes import Features, form_of, places_m


def is_silent(features: Features) -> Mask:
    """For each frame or step."""
    return np.asarray(~features.maps.reshape(len(features.maps), -1).any(axis=1))


def distance(features: Features) -> float:
    """Of what moves: in metres for points, and rows for maps. NaN where that cannot be told."""
    form, maps = form_of(features.maps), features.maps
    if form == "vectors" or not maps.any():
        return np.nan
    if form == "points":
        return float(np.median(np.linalg.norm(places_m(maps), axis=1)))
    by_row = np.abs(maps).sum(axis=(0, 1, 3), dtype=float)
    return float(np.average(np.arange(len(by_row)), weights=by_row))


def moved_to(features: Features, wanted: float) -> Features:
    """Straight out from the radar or toward it, to about that `distance`."""
    if np.isnan(by := wanted - distance(features)):
        return features
    if form_of(features.maps) == "points":
        sets = features.maps.copy()
        sets[:, 2] = np.maximum(sets[:, 2] + by, 0.02) * sets[:, 0]
        return Features(sets, features.profile)
    sources = np.arange(count := features.profile.shape[1]) - round(by)
    is_known = (sources >= 0) & (sources < count)
    return Features(
        features.maps.take(sources, axis=2, mode="clip") * is_known[:, None],
        features.profile.take(sources, axis=1, mode="clip") * is_known,
    )


def spliced(where: Mask, inside: Features, outside: Features | None = None) -> Features:
    """The frames of `inside` where marked, and elsewhere those of `outside`, or silence."""

    def choose(one: Array, other: Array | int) -> Array:
        return np.where(where.reshape(-1, *[1] * (one.ndim - 1)), one, other)

    return Features(*map(choose, inside, outside or (0, 0), strict=False))
