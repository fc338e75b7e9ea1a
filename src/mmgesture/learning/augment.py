"""Variations that a new person, a new seat or a poor link would bring."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats, Mask
from mmgesture.features.point_sets import CROWDED, SLOTS
from mmgesture.features.recipes import DdfCtRecipe, Features, MapRecipe, Recipe, form_of
from mmgesture.radar.pose import turn
from mmgesture.radar.segments import NONE

_OPPOSITES = (
    ("left", "right"),
    ("clockwise", "anticlockwise"),
    ("clockwise", "counterclockwise"),
    ("cw", "ccw"),
)
_FAINT_CHANCE, _GHOST_CHANCE = 0.3, 0.15
_SYMMETRIC = frozenset({NONE, "push", "pull", "swipe_up", "swipe_down"})


def pace(rng: Generator) -> float:
    """How much faster the movement is played."""
    return float(np.exp(rng.uniform(-0.2, 0.2)))


def surviving(frames: int, rng: Generator) -> Mask:
    """Which frames get through. The last always does, since it stands in for any before it."""
    is_kept = rng.random(frames) >= rng.uniform(0, 0.5) * (rng.random() < 0.2)
    is_kept[-1] = True
    return np.asarray(is_kept)


def mirror_labels(labels: Sequence[str], recipe: Recipe) -> dict[str, str]:
    """What each label becomes in a mirror, for those whose names say so."""
    if recipe.kind in ("ready-made", "micro-doppler"):
        return {}  # their columns need not be angles
    known = {label.lower(): label for label in labels}
    found = {label: label for label in labels if label.lower() in _SYMMETRIC}
    for one, other in _OPPOSITES:
        for name, label in known.items():
            opposite = re.sub(rf"(?<![a-z]){one}(?![a-z])", other, name)
            if opposite != name and opposite in known:
                found |= {label: known[opposite], known[opposite]: label}
    return found


def mirrored(steps: Features, recipe: Recipe) -> Features:
    """With left and right changed round."""
    if (form := form_of(steps.maps)) == "maps":
        maps = steps.maps[..., ::-1]
        is_sine = (
            isinstance(recipe, MapRecipe | DdfCtRecipe) and recipe.grid.angle_spacing == "sine"
        )
        # The bins of an angle FFT have one more on the left.
        return Features(np.roll(maps, 1, axis=-1) if is_sine else maps, steps.profile)
    maps = steps.maps.copy()
    maps[:, 0 if form == "vectors" else 1] *= -1
    return Features(maps, steps.profile)


def livelier(steps: Features, rng: Generator) -> Features:
    """For points that are no gesture, and stay none when they are larger or played backward."""
    if form_of(steps.maps) != "points" or not steps.maps.any():
        return steps
    way, size = int(rng.choice([-1, 1])), rng.uniform(0.9, 1.6)
    sets = steps.maps[::way].copy()
    middle_m = sets[:, 1:4].sum(axis=(0, 2), keepdims=True) / sets[:, 0].sum()
    sets[:, 1:4] = (middle_m + (sets[:, 1:4] - middle_m) * size**0.5) * sets[:, :1]
    sets[:, 4] *= way * size
    return Features(sets, np.abs(sets[:, 4, :, 0]))


def _warp(size: int, scale: float, about: float, shift: float) -> Floats:
    """The matrix that stretches an axis about a place and shifts it, interpolating linearly."""
    sources = (np.arange(size) - about - shift) / scale + about
    weights = 1 - np.abs(np.subtract.outer(sources, np.arange(size)))
    return np.asarray(np.maximum(weights, 0), np.float32)


def vary(steps: Features, recipe: Recipe, rng: Generator, faster: float = 1.0) -> Features:
    """`faster` is the pace at which the steps were cut."""
    if (form := form_of(steps.maps)) == "maps":
        # Those of raw samples are in decibels, and relative to the noise already.
        return _vary_maps(steps, rng, 2.0 if recipe.kind == "ready-made" else 1.0)
    return (_vary_vectors if form == "vectors" else _vary_points)(steps, rng, faster)


def _vary_vectors(steps: Features, rng: Generator, faster: float) -> Features:
    """Slanted, larger or smaller, and wider or narrower."""
    vectors = steps.maps * np.float32(faster**0.5 * np.exp(rng.uniform(-0.12, 0.12)))
    change = turn(rng.normal(0, 4))[:2, :2] * np.exp(rng.normal(0, 0.07, 2))
    vectors[:, :2, 0, 0] = vectors[:, :2, 0, 0] @ change
    return Features(vectors, np.linalg.norm(vectors[:, :2, 0], axis=1))


def _vary_points(steps: Features, rng: Generator, faster: float) -> Features:
    """Elsewhere, larger or smaller, with noisier angles, and now and then with ghosts.

    Range and angles are varied apart, since a radar measures the first far better.
    """
    sets = steps.maps[..., 0].copy()
    if rng.random() < _FAINT_CHANCE:
        sets = _fainter(sets, rng)
    present = sets[:, 0]
    if not (count := present.sum()):
        return steps
    range_m = np.linalg.norm(sets[:, 1:4], axis=1) + np.float32(1e-6)
    sines = sets[:, [1, 3]] / range_m[:, None]
    has_height = np.array([[1], [sines[:, 1].any()]], np.float32)
    size, farther, brisker, denser = np.exp(rng.normal(0, [0.1, 0.12, 0.05, 0.1])).tolist()
    middle_m, middle = range_m.sum() / count, sines.sum(axis=(0, 2))[:, None] / count
    range_m = np.maximum((range_m - middle_m) * size + middle_m * farther, 0.03)
    sines = (sines - middle) * (size / farther * np.exp(rng.normal(0, 0.1, (2, 1))))
    sines += middle + rng.normal(0, [[0.06], [0.1]])
    if rng.random() < 0.3:
        sines += rng.normal(0, rng.uniform(0, 0.08), sines.shape)
    if rng.random() < _GHOST_CHANCE:
        shares = rng.uniform(0, 0.5, (len(sets), 1)) * (rng.random((len(sets), 1)) < 0.3)
        is_ghost = rng.random(present.shape) < shares
        range_m += is_ghost * rng.uniform(0.3, 2.5, shares.shape)
        sines += is_ghost[:, None] * rng.normal(0, 0.4, (len(sets), 2, 1))
    sines = np.clip(sines * has_height, -1, 1)
    ahead = np.sqrt(np.maximum(1 - np.square(sines).sum(axis=1, keepdims=True), 0))
    direction = np.concatenate([sines[:, :1], ahead, sines[:, 1:]], axis=1)
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    sets[:, 1:4] = direction * (range_m * present)[:, None]
    sets[:, 4] *= size * faster * brisker
    sets[:, 6] *= denser
    return Features(sets[..., None], np.abs(sets[:, 4]))


def _fainter(sets: Floats, rng: Generator) -> Floats:
    """As at a higher threshold: each frame keeps its strongest points, and thin frames go."""
    counts = np.expm1(sets[:, 6, :1] * np.log1p(CROWDED))
    kept = np.ceil(counts * rng.uniform(0.25, 1) - rng.uniform(0, 3) * rng.random(counts.shape))
    lost = 1 - np.clip(kept / np.maximum(counts, 1), 1 / SLOTS, 1)
    # Slots run from weak to strong.
    chosen = (SLOTS * lost + (1 - lost) * np.arange(SLOTS)).astype(int)
    sets = np.take_along_axis(sets, chosen[:, None], axis=2)
    sets[:, 5] = np.maximum(sets[:, 5] - lost, 0) / (1 - lost)
    sets[:, 6] = np.log1p(np.maximum(kept, 0)) / np.log1p(CROWDED)
    return np.asarray(sets * sets[:, :1] * (kept > 0)[:, None])


def _vary_maps(steps: Features, rng: Generator, amount: float) -> Features:
    """Nearer or farther, wider or narrower, and stronger or weaker in each channel."""
    _, channels, ranges, columns = steps.maps.shape
    stretch, widen = np.exp(amount * rng.uniform([-0.08, -0.15], [0.08, 0.15]))
    along = _warp(ranges, stretch, 0, rng.uniform(-0.03, 0.05) * ranges)
    across = _warp(columns, widen, columns / 2, 0)
    gains = np.exp(amount * (rng.normal(0, 0.14) + rng.normal(0, 0.08, (channels, 1, 1))))
    maps = (steps.maps.reshape(-1, columns) @ across.T).reshape(steps.maps.shape)
    return Features((gains * along).astype(np.float32) @ maps, steps.profile @ along.T)
