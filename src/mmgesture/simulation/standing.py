"""A standing person, who gestures with the whole arm and lets it hang in between."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats
from mmgesture.errors import InputError
from mmgesture.radar.segments import NONE
from mmgesture.simulation.everyday import EVERYDAY
from mmgesture.simulation.figures import Skeleton
from mmgesture.simulation.motion import rotation
from mmgesture.simulation.people import Person
from mmgesture.simulation.puppet import LEFT, NECK, RIGHT, Puppet
from mmgesture.simulation.shapes import LETTERS, PROPORTIONS, SHAPES, STROKES


def stand(
    person: Person, script: Sequence[str], rng: Generator, *, idle_s: float = 0.0
) -> Skeleton:
    """Gestures and everyday actions in order, and then actions at random for `idle_s`."""
    if unknown := sorted(set(script) - {*SHAPES, *EVERYDAY}):
        raise InputError(
            f"cannot simulate {', '.join(unknown)} standing. "
            f"Choose from {', '.join([*SHAPES, *EVERYDAY])}."
        )
    puppet = Puppet(rng)
    puppet.now_s = rng.uniform(0.2, 1.5)

    def act(name: str) -> None:
        if name in EVERYDAY:
            puppet.label(NONE, 0, done_s := EVERYDAY[name](puppet))
        else:
            done_s = _gesture(puppet, person, name)
        puppet.now_s += done_s + rng.uniform(0.4, 1.8)

    for name in script:
        act(name)
    until_s = puppet.now_s + idle_s
    while puppet.now_s < until_s:
        act(str(rng.choice(list(EVERYDAY))))
    puppet.now_s = until_s
    puppet.segments = [item for item in puppet.segments if item.end_s <= until_s]
    return puppet.skeleton(1 + (person.size - 1) / 2)


def _gesture(puppet: Puppet, person: Person, name: str) -> float:
    rng, hand = puppet.rng, RIGHT if person.handedness > 0 else LEFT
    is_swipe = name.startswith("swipe")
    path_m = _sweep(puppet, name) if is_swipe else _drawn(puppet, person, name)
    path_m = path_m @ rotation(*rng.normal(0, [8, 6, 8]))
    middle_m = rng.uniform([-0.22, 0.25, -0.2], [0.04, 0.45, 0.3]) * [person.handedness, 1, 1]
    start_m = middle_m - (path_m.min(axis=0) + path_m.max(axis=0)) / 2
    # A swipe flows out of its wind-up. An arm that is quickly raised to pull would be a push.
    raising_s = rng.uniform(1.4, 2.2) if name == "pull" else rng.uniform(0.4, 1.1)
    flows = is_swipe and rng.random() < 0.75
    pause_s = rng.uniform(-0.3, 0.1) * raising_s if flows else rng.uniform(0.2, 0.7)
    start_s = puppet.go(hand, start_m, raising_s) + pause_s
    if is_swipe:
        # On its way across the body the hand passes before it, much as in a swipe the other way.
        across_m = abs(start_m[0] - puppet.rest_m[hand, 0])
        bow_m = rng.uniform(0, [0.15, 0.45 * across_m + 0.05, 0.1]) * [person.handedness, 1, 1]
        puppet.swing(hand, bow_m, 0.5 / raising_s, raising_s)
    end_s = puppet.follow(hand, path_m, start_s)
    puppet.label(name, start_s, end_s)
    twist_m = rng.uniform(0, 0.08) * path_m * [1, 1, 0]
    puppet.follow(NECK, twist_m, start_s)
    lowering_s = rng.uniform(0.25, 1.2)
    held_s = end_s + (rng.uniform(-0.25, 0.6) * lowering_s if is_swipe else rng.uniform(0.1, 0.6))
    puppet.back(NECK, lowering_s, held_s)
    puppet.swing(hand, np.array([0, rng.uniform(0, 0.15), 0]), 0.5 / lowering_s, lowering_s, held_s)
    return puppet.back(hand, lowering_s, held_s)


def _sweep(puppet: Puppet, name: str) -> Floats:
    """An arc about the shoulder."""
    rng = puppet.rng
    length_m = rng.uniform(0.4, 1.0)
    progress = puppet.progress(np.clip(length_m / rng.uniform(0.6, 1.9), 0.35, 1.4))
    bulge_m = rng.uniform(0.03, 0.33) * length_m * 4 * progress * (1 - progress)
    across_m = length_m * progress * (1 if name == "swipe_right" else -1)
    return np.column_stack([across_m, bulge_m, bulge_m * rng.normal(0, 0.3)])


def _drawn(puppet: Puppet, person: Person, name: str) -> Floats:
    wide, _, slow = PROPORTIONS.get(name, (1, 0, 1))
    size_m, duration_s = max(person.circle_m, 0.18) * wide, max(person.circle_s, 0.8) * slow
    if name in STROKES:
        size_m, duration_s = puppet.rng.uniform([0.25, 0.35], [0.42, 1.0])
    progress = puppet.progress(min(duration_s, 2.6))
    if name in LETTERS:
        progress = np.linspace(0, 1, len(progress))
    return np.asarray(size_m * SHAPES[name](progress, puppet.rng))
