"""Play measured human movement to hand6 and dual8 through the simulator: `make accuracy-measured`.

The movement is real, and the echoes are simulated. Each clip gets a new body, room and radars.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import mmgesture
from mmgesture.datasets.takes import make_take
from mmgesture.evaluation.spotting import events_of
from mmgesture.evaluation.steps import window_of

SWIPES = {"swipe_left": "swipe_left", "swipe_right": "swipe_right"}
SWIPES |= {"left-swipe": "swipe_left", "right-swipe": "swipe_right"}
EVERYDAY = ("walk", "jog", "sit_to_stand", "stand_to_sit", "lunge", "squat")
# Their clips were looked at while the simulator's own movement was written.
SEEN = {"utd-mhad": ("person1", "person2"), "3cent": ("person1", "person2", "person3")}


def play(path: Path, seed: list[int], name: str) -> tuple[bool, list[str]]:
    """Whether the clip as a whole is named rightly, and the events that it gives as a stream."""
    model, rng = mmgesture.Model.load(name), np.random.default_rng(seed)
    is_rig = model.card.recipe.kind == "velocity"
    rig = mmgesture.random_rig(rng) if is_rig else mmgesture.Rig((mmgesture.random_radar(rng),))
    scene = mmgesture.measured_scene(path, rng, rig=rig, distance_m=rng.uniform(0.5, 1.2))
    frames = mmgesture.simulate(scene, rig, rng)
    if is_rig:  # a take keeps only the busier hand, and either may fire
        frames = list(frames)
    take = make_take(frames, model.card.recipe, rig, scene.segments, name=path.name)
    if is_rig:
        events = list(mmgesture.Recognizer(rig, model).run(frames))
    else:
        (events,) = events_of(take, model, [model.card.threshold])
    window, steps = window_of(model, take, scene.segments[0])
    named, _ = model.classify(window, since_start_steps=steps)
    return named == SWIPES.get(action(path)), [event.gesture for event in events]


def action(path: Path) -> str:
    return path.stem.rstrip("0123456789").rstrip("-")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motion", type=Path, help="the folder with utd-mhad and 3cent")
    parser.add_argument("--model", default="hand6")
    parser.add_argument("--rooms", type=int, default=3, help="for each clip")
    parser.add_argument("--seen", action="store_true", help="only the people who were looked at")
    options = parser.parse_args()
    paths = [
        x for x in sorted(options.motion.glob("*/*/*.csv")) if action(x) in (*SWIPES, *EVERYDAY)
    ]
    jobs = [
        (path, [number, room])
        for number, path in enumerate(paths)
        for room in range(options.rooms)
        if (path.parent.name in SEEN[path.parts[-3]]) == options.seen
    ]
    results = Parallel(-1)(delayed(play)(*job, options.model) for job in jobs)
    swipes, fired = defaultdict(list), defaultdict(list)
    for (path, _), (is_named, events) in zip(jobs, results, strict=True):
        if truth := SWIPES.get(action(path)):
            swipes[path.parts[-3]].append((events == [truth], not events, is_named))
        else:
            fired[action(path)].append(bool(events))
    for source, rows in swipes.items():
        right, missed, named = np.mean(rows, axis=0)
        print(
            f"{source} swipes: {right:.1%} of {len(rows)} give exactly one right event, and "
            f"{missed:.1%} none; {named:.1%} are named as whole clips"
        )
    total = [x for rows in fired.values() for x in rows]
    each = ", ".join(f"{name} {sum(rows)}" for name, rows in fired.items())
    print(f"everyday clips that fire: {sum(total)} of {len(total)}, {np.mean(total):.1%} ({each})")


if __name__ == "__main__":
    main()
