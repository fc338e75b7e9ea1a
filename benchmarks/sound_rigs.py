"""Short scenes before all kinds of rigs, kept as their echoes, for `rig_checks.py`."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import mmgesture
from mmgesture import Pose, Rig
from mmgesture.radar.segments import Segment
from mmgesture.simulation.bodies import Bystander
from mmgesture.simulation.echo import recordings
from mmgesture.simulation.everyday import EVERYDAY
from mmgesture.simulation.fingers import FINGER_STROKES
from mmgesture.simulation.firmware import sending_points
from mmgesture.simulation.shapes import DUAL8
from mmgesture.tracking.point_echoes import echo_finder

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from second_rig import GESTURES, write_rig_scene

OURS = ["one"] * 6 + ["three"] * 2 + ["two_hands"] * 2
OURS += ["wave", "bystander", "fingertip", "idle", "standing"]
INDEPENDENT = ["one"] * 5 + ["two_hands", "crossing", "fast", "fingertip", "line", "three"]
STEP_S = 0.02


class Scene(NamedTuple):
    kind: str
    rig: Rig  # with its true poses
    echoes: list  # for each radar, (time on its own clock, echoes) of each frame
    start_s: list[float]
    truth: list[Segment]
    velocity_mps: np.ndarray  # of the first hand, every STEP_S


def sound_scene(seed: int) -> Scene:
    """A quarter are from the independent simulator, and a third are points."""
    rng = np.random.default_rng(seed)
    firmware = mmgesture.Firmware.random(rng) if seed % 3 == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        made = _independent(rng, Path(folder)) if seed % 4 == 0 else _ours(rng, firmware)
        kind, rig, streams, start_s, truth, velocity_mps = made
        if firmware:
            streams = map(firmware.run, streams)
            rig = replace(rig, radars=tuple(map(sending_points, rig.radars)))
        echoes = []
        for radar, frames in zip(rig.radars, streams, strict=True):
            find = echo_finder(radar)
            own = (replace(x, time_s=n * radar.frame_period_s) for n, x in enumerate(frames))
            echoes.append([(frame.time_s, find(frame)) for frame in own])
    times_s = np.arange(0, echoes[0][-1][0] + 1, STEP_S)
    return Scene(kind, rig, echoes, start_s, truth, velocity_mps(times_s))


def _independent(rng, folder: Path):
    kind, count = str(rng.choice(INDEPENDENT)), 2 + (rng.random() < 0.15)
    made = write_rig_scene(
        folder,
        int(rng.integers(1 << 30)),
        kind="gestures" if kind in ("one", "three") else kind,
        radars=rng.choice(["awr1642", "isk", "aop"], count).tolist(),
        gestures=rng.choice(GESTURES, 3).tolist() if kind == "three" else 1,
        baseline_m=rng.uniform(0.3, 0.9),
        distance_m=0.4 if kind == "fingertip" else rng.uniform(0.6, 1.0),
        yaw_deg=-rng.uniform(5, 45),
        given="pose",
    )
    rig = mmgesture.load_rig(made.rig)
    streams = [mmgesture.open(x, config=y) for x, y in zip(made.captures, rig.radars, strict=True)]
    truth = [Segment(*item) for item in made.gestures]
    return kind, rig, streams, made.start_s, truth, made.velocity_mps


def _ours(rng, firmware):
    kind, style = str(rng.choice(OURS)), rng.random()
    rig = mmgesture.random_rig(rng, radars=2 + (rng.random() < 0.15))
    if firmware:
        radars = [mmgesture.random_radar(rng, for_points=True) for _ in rig.radars]
        rig = replace(rig, radars=tuple(radars))
    if style < 0.08 and not firmware:
        rig = mmgesture.load_rig("dual-radar")
    elif style < 0.5:  # equal boards, of which the first looks straight ahead
        second = Pose(x_m=rng.uniform(0.3, 0.7), y_m=0, yaw_deg=-rng.uniform(10, 45))
        rig = Rig(rig.radars[:1] * 2, (Pose(), second))
    elif style < 0.6:
        poses = [replace(x, roll_deg=180.0 * (rng.random() < 0.7)) for x in rig.poses]
        rig = replace(rig, poses=tuple(poses))
    script = {
        "three": {"gestures": 3},
        "two_hands": {"gestures": 1, "hands": 2},
        "wave": {"gestures": ["wave"]},
        "fingertip": {"gestures": rng.choice(FINGER_STROKES, 2).tolist(), "distance_m": 0.45},
        "idle": {"gestures": 0, "idle_s": 5.0},
        "standing": {"gestures": [str(rng.choice(list(EVERYDAY))), str(rng.choice(DUAL8[:4]))]},
    }.get(kind, {"gestures": 1})
    scene = mmgesture.random_scene(rng, rig=rig, **script)
    if kind == "bystander":
        depth_m = np.linalg.norm(scene.limbs[0].centre_m(np.zeros(1))) + rng.uniform(0.2, 0.7)
        walker = Bystander(np.array([rng.choice([-0.7, 0.7]), depth_m, 0]), rng)
        scene = replace(scene, moving=(*scene.moving, walker))
    start_s = [clock.start_s for clock in scene.clocks]
    return kind, rig, recordings(scene, rig, rng), start_s, scene.truth, scene.hand_mps
