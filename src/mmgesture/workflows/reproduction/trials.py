"""The clips of a comparison: what is trained on and what is tested, in each kind of features."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmgesture.datasets.captures import import_folders
from mmgesture.datasets.splits import random_split, testing_splits
from mmgesture.datasets.store import Dataset, Progress, Take
from mmgesture.datasets.takes import make_take
from mmgesture.parallel import run_many
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.volunteers import Clip, Setting, clip_scene
from mmgesture.workflows.reproduction.papers import HARDER, NEW_ROOM, PEOPLE, RANDOM, RECIPES, Paper

HELD_OUT = "held out"
_CLIPS_A_SAVE = 48
_MAIN = "main"


class Fold(NamedTuple):
    name: str
    kept: Dataset
    tests: Mapping[str, Dataset]
    by_person: bool  # whether its validation clips are of other people too


@dataclass(frozen=True)
class Trial:
    origin: str
    split: str
    folds: Mapping[str, Sequence[Fold]]  # by features; each kind holds the same clips


def simulated_trial(
    paper: Paper, features: Collection[str], cache: Path, seed: int, progress: Progress
) -> Trial:
    tested_people, repetitions = range(paper.test_people), paper.test_repetitions
    new_room = replace(paper.setting, room=1, chairs=paper.new_room_chairs)
    # Each condition has clips of its own, so that pooling them counts nothing twice.
    parts = {
        _MAIN: (paper.setting, range(paper.people), paper.repetitions),
        NEW_ROOM: (new_room, paper.new_room_people, repetitions),
        **{x: (vary(paper.setting), tested_people, repetitions) for x, vary in HARDER.items()},
    }
    jobs = []
    for part, (name, (setting, people, count)) in enumerate(parts.items()):
        for number, each in enumerate(itertools.product(people, paper.gestures, range(count))):
            clip = Clip(*each[:2], seed=(seed, 0, part, number))
            jobs.append(partial(_clip_takes, paper, clip, setting, name, tuple(features), seed))
    folds = {}
    for kind, clips in zip(features, _filled(cache, features, jobs, progress), strict=True):
        sets = {x: clips.subset(y for y in clips.recordings if y.room == x) for x in parts}
        main = sets.pop(_MAIN)
        kept, tested = random_split(main, 0.2, seed)
        folds[kind] = [Fold(RANDOM, kept, {RANDOM: tested, **sets}, by_person=False)]
        if any(row.test == PEOPLE for row in paper.rows):
            last = main.people[-max(paper.people // 5, 1) :]
            fold = Fold(PEOPLE, main.without_people(last), {PEOPLE: main.of_people(last)}, True)
            folds[kind].append(fold)
    split = "random 70/10/20 unless a row says otherwise, so the same people are on both sides"
    return Trial("simulated", split, folds)


def _clip_takes(
    paper: Paper, clip: Clip, setting: Setting, part: str, features: Sequence[str], seed: int
) -> list[Take]:
    """One simulation serves every method."""
    scene = clip_scene(clip, setting, rig := paper.rig(), seed)
    frames = list(simulate(scene, rig, np.random.default_rng([*clip.seed, 1])))
    names = {"name": f"{part} {clip.seed[-1]}", "person": str(clip.person + 1), "room": part}
    return [make_take(frames, RECIPES[kind], rig, scene.segments, **names) for kind in features]


def _filled(
    cache: Path,
    features: Iterable[str],
    jobs: Sequence[Callable[[], list[Take]]],
    progress: Progress,
) -> list[Dataset]:
    """A data set for each kind of features, going on from where an earlier run stopped."""
    sets = [
        Dataset.open(cache / kind)
        if Dataset.is_at(cache / kind)
        else Dataset.create(cache / kind, RECIPES[kind], [], origin="simulated")
        for kind in features
    ]
    done = min(len(each.recordings) for each in sets)
    made = run_many(jobs[done:])
    while batch := list(itertools.islice(made, _CLIPS_A_SAVE)):
        sets = [
            each.with_takes(takes[len(each.recordings) - done :])
            for each, takes in zip(sets, zip(*batch, strict=True), strict=True)
        ]
        progress(done := done + len(batch), len(jobs))
    return sets


def imported(
    source: Path, features: Iterable[str], cache: Path, progress: Progress, **options: Any
) -> dict[str, Dataset]:
    return {
        kind: Dataset.open(cache / kind)
        if Dataset.is_at(cache / kind)
        else import_folders(
            source, cache / kind, recipe=RECIPES[kind], progress=progress, **options
        )
        for kind in features
    }


def own_trial(sets: Mapping[str, Dataset], folds: int | None, seed: int) -> Trial:
    """By person whenever people are known."""
    found = {}
    for kind, clips in sets.items():
        description, splits = testing_splits(clips, None, folds, seed)
        found[kind] = [
            Fold(name, split.kept, {HELD_OUT: split.held_out}, bool(clips.people))
            for name, split in splits.items()
            if split.held_out.clip_count
        ]
    return Trial(clips.origin, description, found)
