"""Scenes of several radars on disk, from either simulator, behind one face."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import mmgesture
from mmgesture import Pose, Rig
from mmgesture.radar.rig import Clock
from mmgesture.radar.segments import Segment
from mmgesture.simulation.fingers import FINGER_STROKES

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from second_rig import write_rig_scene

PAPER, SINGLE_CHIPS = ("aop", "cascade"), ("awr1642", "isk")


@dataclass(frozen=True)
class Case:
    captures: list[Path]
    rig: Rig  # with its true poses
    start_s: list[float]
    truth: list[Segment]  # the gestures, or the waving
    place_m: Callable
    velocity_mps: Callable
    blocked: int | None = None  # which radar

    def open(self, radars: tuple[int, ...] | None = None, *, clocks_given: bool = False):
        """As a user would who knows the radars' angles, but not where they stand."""
        radars = radars or range(len(self.captures))
        poses = [replace(self.rig.poses[n], x_m=None, y_m=None, z_m=0.0) for n in radars]
        rig = Rig(tuple(self.rig.radars[n] for n in radars), tuple(poses))
        start_s = [self.start_s[n] for n in radars] if clocks_given else None
        return mmgesture.open([self.captures[n] for n in radars], rig=rig, start_s=start_s)


@contextmanager
def scene(simulator: str, seed: int, kind: str, **options) -> Iterator[Case]:
    """Options: `radars` (names, or a number of random ones), `baseline_m`, `yaw_deg` (by default
    0 to 45 degrees inward), `offset_s` (the largest start) and `blocked`.
    """
    rng = np.random.default_rng(seed)
    options = {"radars": PAPER, "baseline_m": 0.45, "yaw_deg": -rng.uniform(0, 45)} | options
    count = options["radars"] if isinstance(options["radars"], int) else len(options["radars"])
    options["start_s"] = (rng.uniform(-1, 1, count - 1) * options.pop("offset_s", 0.2)).tolist()
    options["distance_m"] = 0.4 if kind == "fingertip" else 0.8
    with tempfile.TemporaryDirectory() as folder:
        case = (_ours if simulator == "ours" else _independent)(Path(folder), rng, kind, **options)
        yield replace(case, blocked=options.get("blocked", [None])[0])


def _independent(folder: Path, rng, kind: str, **options) -> Case:
    gestures = 8 if kind == "gestures" else 4
    seed = int(rng.integers(1 << 30))
    made = write_rig_scene(folder, seed, kind=kind, given="pose", gestures=gestures, **options)
    truth = [Segment(*item) for item in made.gestures] or [Segment("none", 1, 9)]
    rig = mmgesture.load_rig(made.rig)
    return Case(made.captures, rig, made.start_s, truth, made.position_m, made.velocity_mps)


def _ours(
    folder, rng, kind, radars, baseline_m, yaw_deg, start_s, distance_m, blocked=None
) -> Case:
    if isinstance(radars, int):
        chosen = [mmgesture.random_radar(rng) for _ in range(radars)]
    else:
        chosen = [mmgesture.load_rig("dual-radar").radars[PAPER.index(name)] for name in radars]
    poses = [Pose(), Pose(x_m=baseline_m, y_m=0, yaw_deg=yaw_deg)]
    poses.append(Pose(x_m=baseline_m / 2, y_m=0, z_m=0.35, pitch_deg=-20))
    rig = Rig(tuple(chosen), tuple(poses[: len(chosen)]))
    script = {
        "wave": {"gestures": ["wave"]},
        "gestures": {},
        "two_hands": {"gestures": 1, "hands": 2},
        "fingertip": {"gestures": rng.permutation(FINGER_STROKES).tolist()},
    }[kind]
    made = mmgesture.random_scene(rng, rig=rig, distance_m=distance_m, **script)
    clocks = (Clock(), *(Clock(each, rng.normal(0, 30)) for each in start_s))
    made = replace(made, clocks=clocks, blocked_s=dict([blocked] if blocked else []))
    captures = mmgesture.write_captures(folder, made, rig, seed=rng)
    truth = made.truth or [max(made.segments, key=lambda item: item.end_s - item.start_s)]
    truth = [replace(item, gesture=item.gesture.removeprefix("finger_")) for item in truth]
    return Case(captures, rig, [0, *start_s], truth, made.hand_m, made.hand_mps)
