"""Measure the checks of a rig's poses on simulated scenes.

Each scene is told once as a careful user would tell it, and once with each fault. It is recognised
from files, from files with --start, and as a stream. Seeds under 800000 served to set the checks.
"""

import argparse
import heapq
import logging
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from joblib import Memory, Parallel, delayed
from sound_rigs import Scene, sound_scene

import mmgesture
from mmgesture import Rig
from mmgesture.radar.frames import EchoFrame
from mmgesture.sources.rig_capture import RigCapture
from mmgesture.tracking.alignment import Survey
from mmgesture.tracking.pose_monitor import PoseMonitor

WAYS = ("Files", "Files, --start", "Stream")
# What a refusal must say.
FAULTS = {"Swapped": "order", "Wrong sign": "sign", "No yaw": "yaw_deg"}
OUTCOMES = ("Right", "Refused", "Refused late", "Cause not named", "Lost", "Silently wrong")


class Echoes(list):
    """In place of a capture on disk."""

    path, first_timestamp_s = "capture", None

    @property
    def duration_s(self) -> float:
        return self[-1].time_s

    def check(self) -> None:
        pass


def as_told(scene: Scene, seed: int, fault: str | None, is_placed: bool) -> tuple[list[int], Rig]:
    """The order of the captures, and the rig: up to 5 degrees and 4 cm off, but for the fault."""
    rng, order = np.random.default_rng([seed, 1]), list(range(len(scene.echoes)))
    first, *others = scene.rig.poses
    poses = [first]
    for pose in others:
        yaw_deg, pitch_deg = rng.uniform(-1, 1, 2) * [5, 3] + [pose.yaw_deg, pose.pitch_deg]
        yaw_deg *= {"Wrong sign": -1, "No yaw": 0}.get(fault, 1)
        pose = pose.moved_to(pose.position_m + rng.uniform(-0.04, 0.04, 3))
        pose = replace(pose, yaw_deg=float(yaw_deg), pitch_deg=float(pitch_deg))
        poses.append(pose if is_placed else pose.unplaced())
    if fault == "Swapped":
        order[:2] = 1, 0
    return order, Rig(tuple(scene.rig.radars[n] for n in order), tuple(poses))


def recognise(scene: Scene, order: list[int], rig: Rig, way: str, model) -> tuple[list, str]:
    """The events, timed as the truth is, and the refusal. Without a model, only the latter."""
    captures = [
        Echoes(EchoFrame(scene.rig.radars[n], *frame, 0) for frame in scene.echoes[n])
        for n in order
    ]
    start_s, events = [scene.start_s[n] for n in order], []
    try:
        frames = RigCapture(captures, rig, None if way == "Files" else start_s)
        if way == "Stream":
            clocked = (frames.survey.frames(*each) for each in enumerate(frames.clocks))
            merged = heapq.merge(*clocked, key=lambda frame: frame.time_s)
            kept = (x for x in merged if x.time_s >= 0)
            frames = (EchoFrame(x.radar, x.time_s, x.echoes, x.radar_index) for x in kept)
        else:
            rig = frames.rig
        if not model:
            list(mmgesture.Tracker(rig).run(frames)) if way == "Stream" else frames.check()
        for x in mmgesture.Recognizer(rig, model).run(frames) if model else ():
            events.append(replace(x, start_s=x.start_s + start_s[0], end_s=x.end_s + start_s[0]))
    except mmgesture.InputError as error:
        return events, str(error)
    return events, ""


def is_among(event, others) -> bool:
    overlapping = (x for x in others if x.start_s < event.end_s and event.start_s < x.end_s)
    return any(x.gesture == event.gesture for x in overlapping)


def outcomes(seed: int, make, ways, faults) -> list[tuple]:
    """(way, whether the rig has positions, fault, outcome, refusal)."""
    logging.disable(logging.WARNING)
    scene, model, rows = make(seed), mmgesture.Model.load("dual8") if faults else None, []
    is_placed = bool(np.random.default_rng([seed, 2]).integers(2))
    for way in ways:
        sound, refusal = recognise(scene, *as_told(scene, seed, None, is_placed), way, model)
        outcome = "No clock" if "different movement" in refusal else "Refused"
        rows.append((way, is_placed, None, outcome if refusal else "Right", refusal))
        # A fault can only be judged where the sound rig gives some right event.
        due = [event for event in sound if is_among(event, scene.truth)]
        for fault in faults if due else ():
            events, refusal = recognise(scene, *as_told(scene, seed, fault, is_placed), way, model)
            is_wrong = not all(is_among(event, [*scene.truth, *sound]) for event in events)
            if refusal:
                outcome = "Refused" if FAULTS[fault] in refusal else "Cause not named"
                outcome = "Refused late" if is_wrong else outcome
            else:
                outcome = "Right" if all(is_among(event, events) for event in due) else "Lost"
                outcome = "Silently wrong" if is_wrong else outcome
            rows.append((way, is_placed, fault, outcome, refusal))
    return rows


def time_share(seed: int, is_points: bool, way: str) -> np.ndarray:
    """CPU seconds in the checks, and in all of opening and recognising files: the best of 3.

    Finding the clocks, which the checks share, counts as part of the rest.
    """
    rig = mmgesture.random_rig(seed)
    if is_points:
        rig = replace(rig, radars=(mmgesture.random_radar(seed, for_points=True),) * 2)
    scene = mmgesture.random_scene(seed, gestures=1 + seed % 4, rig=rig)
    start_s = None if way == "Files" else [scene.clocks[1].start_s]
    model = mmgesture.Model.load("dual8")
    owner, name = (PoseMonitor, "push") if way == "Stream" else (Survey, "_monitor")
    check = getattr(owner, name)

    def run_s() -> tuple[float, float]:
        parts_s = []

        def timed(*arguments):
            began_s = time.process_time()
            result = check(*arguments)
            parts_s.append(time.process_time() - began_s)
            return result

        began_s = time.process_time()
        with patch.object(owner, name, timed), suppress(mmgesture.InputError):
            capture = mmgesture.open(paths, rig=Path(folder) / "rig.toml", start_s=start_s)
            if way == "Stream":
                list(mmgesture.Recognizer(capture.given_rig, model).run(iter(capture)))
            else:
                list(mmgesture.Recognizer(capture.rig, model).run(capture))
        return sum(parts_s), time.process_time() - began_s

    with tempfile.TemporaryDirectory() as folder:
        firmware = mmgesture.Firmware() if is_points else None
        paths = mmgesture.write_captures(folder, scene, rig, seed=seed, firmware=firmware)
        return np.min([run_s() for _ in range(3)], axis=0)


def table(columns, rows) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def report(results: dict[int, list[tuple]], ways, faults) -> None:
    counts = Counter(row[:4] for rows in results.values() for row in rows)
    table(
        [f"Of {len(results)} sound scenes", *ways],
        (
            [why, *(sum(counts[way, x, None, why] for x in (True, False)) for way in ways)]
            for why in ("Refused", "No clock")
        ),
    )
    for seed, rows in results.items():
        for way, _, fault, outcome, refusal in rows:
            if outcome == "Refused" and not fault:
                print(f"Seed {seed}, {way}: {refusal}")
    cases = ((way, x, fault) for way in ways for x in (True, False) for fault in faults)
    table(
        ["Read as", "Positions", "Fault", *OUTCOMES],
        (
            [x[0], "Given" if x[1] else "No", x[2], *(counts[*x, y] for y in OUTCOMES)]
            for x in cases
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=300)
    parser.add_argument("--faulty", type=int, default=300, help="of them, to plant faults in")
    parser.add_argument("--timed", type=int, default=8, help="scenes for each figure of time")
    parser.add_argument("--first-seed", type=int, default=800_000, help="another, when tuning")
    parser.add_argument("--cache", help="a folder in which to keep the scenes")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    make = Memory(options.cache, verbose=0).cache(sound_scene)
    if seeds := range(options.first_seed, options.first_seed + options.scenes):
        results = Parallel(options.jobs)(
            delayed(outcomes)(n, make, WAYS, FAULTS if n in seeds[: options.faulty] else {})
            for n in seeds
        )
        report(dict(zip(seeds, results, strict=True)), WAYS, FAULTS)

    def added(is_points: bool, way: str) -> str:
        seeds = range(options.first_seed, options.first_seed + options.timed)
        checks_s, whole_s = np.sum([time_share(n, is_points, way) for n in seeds], axis=0)
        return f"{checks_s / (whole_s - checks_s):.1%} of {whole_s / options.timed * 1e3:.0f} ms"

    if options.timed:
        kinds = {"Samples": False, "Points": True}.items()
        table(["Time added", *WAYS], ([name, *(added(x, y) for y in WAYS)] for name, x in kinds))


if __name__ == "__main__":
    main()
