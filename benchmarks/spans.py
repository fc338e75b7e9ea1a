"""How well `import` finds the gesture within a clip that also holds other movement.

Each simulated clip has one gesture, with whatever its performer does before and after it: reaching
for the start, a wind-up, a return stroke, and in half of them three more seconds with a fidget.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import mmgesture
from mmgesture import Dataset, Model
from mmgesture.datasets import takes
from mmgesture.datasets.store import Recording, Take
from mmgesture.simulation.firmware import sending_points

MODELS = {"samples": "hand6", "points": "hand6-points", "rigs": "dual8"}
TOO_LONG_S = 0.8


def clip(kind: str, seed: int, number: int) -> Take:
    rng, card = np.random.default_rng([seed, number]), Model.load(MODELS[kind]).card
    gestures = [label for label in card.labels if label != "none"]
    if kind == "rigs":
        rig = mmgesture.random_rig(rng)
    else:
        rig = mmgesture.Rig((mmgesture.random_radar(rng, for_points=kind == "points"),))
    scene = mmgesture.random_scene(
        rng,
        gestures=[gestures[number % len(gestures)]],
        idle_s=rng.choice([0, 3]),
        distance_m=rng.uniform(0.3, 0.8) if kind == "points" else None,
        rig=rig,
    )
    frames = mmgesture.simulate(scene, rig, rng)
    if kind == "points":
        frames = mmgesture.Firmware(threshold_db=12).run(frames)
        rig = replace(rig, radars=(sending_points(rig.radars[0]),))
    return takes.make_take(frames, card.recipe, rig, scene.truth, name=str(number))


def found(dataset: Dataset, item: Recording) -> Recording:
    frames = takes.gesture_frames(dataset.features(item), dataset.recipe, item.frame_period_s)
    start_s, end_s = (x * item.frame_period_s for x in (frames.start, frames.stop))
    segment = replace(item.segments[0], start_s=start_s, end_s=end_s)
    return item.model_copy(update={"segments": (segment,)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/spans"))
    parser.add_argument("--seed", type=int, default=2, help="the method was chosen on seed 1")
    parser.add_argument("--clips", type=int, default=120)
    options = parser.parse_args()
    for kind, name in MODELS.items():
        model, path = Model.load(name), options.work / f"{kind}-{options.seed}-{options.clips}"
        if not path.exists():
            jobs = [partial(clip, kind, options.seed, n) for n in range(options.clips)]
            Dataset.create(path, model.card.recipe, jobs, origin="simulated")
        true = Dataset.open(path)
        guessed = true.subset(found(true, item) for item in true.recordings)
        true_s, guessed_s = (
            np.array([x.gestures[0].end_s - x.gestures[0].start_s for x in each.recordings])
            for each in (true, guessed)
        )
        print(
            f"{kind}: {np.sum(guessed_s > true_s + TOO_LONG_S)} of {options.clips} spans are over "
            f"{TOO_LONG_S} s too long, and {np.sum(guessed_s < true_s / 2)} under half as long; "
            f"{name} has {mmgesture.evaluate(guessed, model).accuracy:.1%} accuracy on them, and "
            f"{mmgesture.evaluate(true, model).accuracy:.1%} on the true spans",
            flush=True,
        )


if __name__ == "__main__":
    main()
