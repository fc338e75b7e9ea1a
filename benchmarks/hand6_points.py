"""Score hand6-points on simulated people 0.2 to 0.6 m from an AWR1642 at 25 frames a second."""

import argparse
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

import mmgesture
from mmgesture.evaluation.streams import Tally
from mmgesture.simulation.firmware import sending_points

FIRST_SEED = 700_000
FIRMWARES = {
    "clutter removed": mmgesture.Firmware(threshold_db=12),
    "static points included, peaks grouped": mmgesture.Firmware(
        threshold_db=12, removes_clutter=False, groups_peaks=True
    ),
}


def scored(seed: int, model: str, firmware: mmgesture.Firmware) -> Tally:
    rng, radar = np.random.default_rng(seed), mmgesture.ddf_ct_radar()
    radar = replace(radar, settings=replace(radar.settings, loops=32, frame_period_s=0.04))
    scene = mmgesture.random_scene(rng, distance_m=rng.uniform(0.2, 0.6))
    frames = firmware.run(mmgesture.simulate(scene, radar, rng))
    events = list(mmgesture.Recognizer(sending_points(radar), model).run(frames))
    return Tally.of(mmgesture.score_stream(scene.truth, events), scene.duration_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="hand6-points")
    parser.add_argument("--scenes", type=int, default=100, help="for each row")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    options = parser.parse_args()
    for title, firmware in FIRMWARES.items():
        seeds = range(options.first_seed, options.first_seed + options.scenes)
        tallies = Parallel(-1)(delayed(scored)(seed, options.model, firmware) for seed in seeds)
        print(title, sum(tallies, Tally()).as_dict())


if __name__ == "__main__":
    main()
