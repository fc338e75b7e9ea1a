"""Score a model on continuous scenes that it has never seen: `make accuracy`.

Everything here is simulated, by our simulator and by the independent one that the tests keep.
The seeds are used for nothing else.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import mmgesture
from mmgesture.evaluation.streams import StreamScore
from mmgesture.radar.segments import Segment

FIRST_SEED = 500_000


def ours(seed: int, model: str, any_radar: bool, gestures: int) -> tuple[StreamScore, float]:
    rng = np.random.default_rng(seed)
    radar = mmgesture.random_radar(rng) if any_radar else mmgesture.ddf_ct_radar()
    scene = mmgesture.random_scene(rng, gestures=gestures, idle_s=0 if gestures else 30)
    events = mmgesture.Recognizer(radar, model).run(mmgesture.simulate(scene, radar, rng))
    return mmgesture.score_stream(scene.truth, list(events)), scene.duration_s


def second(seed: int, model: str, any_radar: bool, gestures: int) -> tuple[StreamScore, float]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from second_simulator import write_scene

    with tempfile.TemporaryDirectory() as folder:
        settings = None if any_radar else "ddf-ct"
        path, _, board, truth = write_scene(
            Path(folder), seed, gestures=gestures, settings=settings
        )
        capture = mmgesture.open(path, board=board)
        events = list(mmgesture.Recognizer(capture.rig, model).run(capture))
    return mmgesture.score_stream([Segment(*item) for item in truth], events), capture.duration_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="hand6")
    parser.add_argument("--scenes", type=int, default=200, help="for each row")
    options = parser.parse_args()
    rows = (
        ("ours", "DDF-CT radar", ours, False, 6),
        ("ours", "any radar", ours, True, 6),
        ("ours", "any radar, sitting and fidgeting", ours, True, 0),
        ("independent", "DDF-CT radar", second, False, 6),
        ("independent", "any radar", second, True, 6),
        ("independent", "any radar, sitting and breathing", second, True, 0),
    )
    print("| Simulator | Scenes | Right | Missed | Misnamed or doubled | False events | Latency |")
    print("|---" * 7 + "|")
    for number, (simulator, title, run, any_radar, gestures) in enumerate(rows):
        seeds = FIRST_SEED + 10_000 * number + np.arange(options.scenes)
        results = Parallel(-1)(
            delayed(run)(int(seed), options.model, any_radar, gestures) for seed in seeds
        )
        scores, durations_s = zip(*results, strict=True)
        matches = [match for score in scores for match in score.matches]
        right = [match for match in matches if match.is_right]
        missed = sum(not match.events for match in matches)
        false = (
            f"{sum(len(score.false_events) for score in scores)} in {sum(durations_s) / 60:.0f} min"
        )
        cells = ["", "", "", false, ""]
        if right:
            latency_s = np.median([m.events[0].detected_s - m.truth.end_s for m in right])
            share = f"{len(right) / len(matches):.1%} of {len(matches)}"
            cells = [share, missed, len(matches) - len(right) - missed, false, f"{latency_s:.2f} s"]
        print("|", " | ".join(map(str, [simulator, title, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
