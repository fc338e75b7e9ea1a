"""Variations that a new person or a new seat would bring."""

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats
from mmgesture.features.recipes import Features, form_of
from mmgesture.radar.pose import turn


def pace(rng: Generator) -> float:
    """How much faster the movement is played."""
    return float(np.exp(rng.uniform(-0.15, 0.15)))


def _warp(size: int, scale: float, about: float, shift: float) -> Floats:
    """The matrix that stretches an axis about a place and shifts it, interpolating linearly."""
    sources = (np.arange(size) - about - shift) / scale + about
    weights = 1 - np.abs(np.subtract.outer(sources, np.arange(size)))
    return np.asarray(np.maximum(weights, 0), np.float32)


def vary(steps: Features, rng: Generator) -> Features:
    return {"maps": _vary_maps, "vectors": _vary_vectors, "points": _vary_points}[
        form_of(steps.maps)
    ](steps, rng)


def _vary_vectors(steps: Features, rng: Generator) -> Features:
    """Slanted, larger or smaller, and wider or narrower."""
    vectors = steps.maps * np.float32(np.exp(rng.uniform(-0.12, 0.12)))
    change = turn(rng.normal(0, 4))[:2, :2] * np.exp(rng.normal(0, 0.07, 2))
    vectors[:, :2, 0, 0] = vectors[:, :2, 0, 0] @ change
    return Features(vectors, np.linalg.norm(vectors[:, :2, 0], axis=1))


def _vary_points(steps: Features, rng: Generator) -> Features:
    """Elsewhere, a little turned, larger or smaller, and faster or slower."""
    sets = steps.maps.copy()
    present, place_m = sets[:, :1, :, 0], sets[:, 1:4, :, 0]
    centre_m = place_m.sum(axis=(0, 2))[:, None] / max(present.sum(), 1)
    change = turn(rng.normal(0, 5)) * np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.06, 3))
    shift_m = (
        centre_m[1] * rng.normal(0, [[0.08], [0.1], [0.05]]) * [[1], [1], [place_m[:, 2].any()]]
    )
    place_m[:] = (change @ (place_m - centre_m) + centre_m + shift_m) * present
    sets[:, 4] *= np.exp(rng.normal(0, 0.12))
    sets[:, 6] *= np.exp(rng.normal(0, 0.1))
    return Features(sets, np.abs(sets[:, 4, :, 0]))


def _vary_maps(steps: Features, rng: Generator) -> Features:
    """Nearer or farther, wider or narrower, and stronger or weaker in each channel."""
    _, channels, ranges, columns = steps.maps.shape
    stretch, widen = np.exp(rng.uniform([-0.08, -0.15], [0.08, 0.15]))
    along = _warp(ranges, stretch, 0, rng.uniform(-0.03, 0.05) * ranges)
    across = _warp(columns, widen, columns / 2, 0)
    gains = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.08, (channels, 1, 1)))
    maps = (steps.maps.reshape(-1, columns) @ across.T).reshape(steps.maps.shape)
    return Features((gains * along).astype(np.float32) @ maps, steps.profile @ along.T)
