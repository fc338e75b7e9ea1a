"""Measure the checks of points: on sound recordings, for their cost, and on planted faults.

FOLDER holds the unpacked markovic/, grobelny/, mhomeges/ and background/. A planted fault is right
if the events are those of the sound recording, wrong if another gesture is given, and lost if
gestures are only missing.
"""

import argparse
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import mmgesture
from mmgesture.dsp.point_monitor import PointMonitor
from mmgesture.formats.point_log import PointLog
from mmgesture.radar.point_radar import firmware_bin_mps
from mmgesture.simulation.radars import random_radar
from mmgesture.sources.opening import Opener
from mmgesture.sources.point_pooling import follow_pool, pool_doppler
from mmgesture.sources.points import PointCapture

FIRST_SEED = 820_000
SETS = {"markovic": None, "grobelny": None, "mhomeges": 0.1, "background": None}  # frame periods
PLANTED_CLIPS, PLANTED_SCENES = 200, 60
MODEL = mmgesture.Model.load("hand6-points")


def real(folder: Path, name: str) -> Iterator[PointCapture]:
    opener = Opener({"frame_period_s": SETS[name]}, folder / name)
    return map(opener, sorted((folder / name).rglob("*.csv")))


def uart(folder: Path) -> Iterator[PointCapture]:
    for path in sorted(folder.glob("uart-*/*.dat")):
        capture = mmgesture.open(path)
        yield capture if capture.settings else mmgesture.open(path, frame_period_s=0.1)


def simulated(seed: int) -> PointCapture:
    rng = np.random.default_rng(seed)
    radar, firmware = random_radar(rng, for_points=True), mmgesture.Firmware.random(rng)
    scene = mmgesture.random_scene(rng, idle_s=rng.choice([0, 5]), standing=rng.random() < 0.3)
    frames = [x.points for x in firmware.run(mmgesture.simulate(scene, radar, rng))]
    numbers = np.arange(len(frames))
    log = PointLog(
        description="simulated points",
        points=np.concatenate(frames),
        frames=np.repeat(numbers, list(map(len, frames))),
        numbers=numbers,
        skips_empty_frames=True,
    )
    return PointCapture(Path(f"seed {seed}"), log, radar.settings, None)


def gestures(capture: PointCapture) -> list[str]:
    return [event.gesture for event in mmgesture.Recognizer(capture.rig, MODEL).run(capture)]


def monitored(radar: mmgesture.PointRadar, frames: Iterable[mmgesture.PointFrame]) -> str:
    monitor = PointMonitor(radar)
    trouble = next(filter(None, map(monitor.push, frames)), None) or monitor.flush()
    return trouble.message if trouble else ""


def sound(title: str, captures: Iterable[PointCapture], every: int) -> list[PointCapture]:
    """Prints what the checks do to them, and returns a sample."""
    counts, sample = Counter(files=0, refused=0, altered=0, monitor=0), []
    for number, capture in enumerate(captures):
        found = {
            "refused": next((x.message for x in capture.troubles if x.is_fatal), ""),
            "altered": capture.doppler.mending,
            "monitor": monitored(capture.radar, capture),
        }
        for kind, message in found.items():
            if message:
                print(f"  {kind}: {capture.path}: {message}")
        counts.update(["files", *filter(found.get, found)])
        sample += [capture] * (number % every == every - 1)
    checks_s = cpu_s(lambda x: (x.mend_doppler(), x.troubles), sample)
    # A command also starts, and loads the model, which makes the share smaller still.
    rest_s = cpu_s(lambda x: gestures(reopened(x)), sample) - checks_s
    print(f"{title}: {dict(counts)}, the checks add {checks_s / rest_s:.1%}", flush=True)
    return sample


def reopened(capture: PointCapture) -> PointCapture:
    if not capture.path.exists():
        return PointCapture(capture.path, capture.log, capture.settings, None)
    config = mmgesture.PointRadar(capture.frame_period_s, settings=capture.settings)
    return mmgesture.open(capture.path, config=config)


def cpu_s(call: Callable[[PointCapture], object], captures: list[PointCapture]) -> float:
    start_s = time.process_time()
    for capture in captures:
        call(capture)
    return time.process_time() - start_s


def planted(capture: PointCapture) -> Iterator[tuple[str, PointLog, bool]]:
    """Each fault's name, the faulty points, and whether the configuration is at hand."""
    numbers, (x, y, z, v, snr) = np.arange(len(capture)), capture.points.T
    whole = replace(
        capture.log,
        frames=capture.point_frames,
        numbers=numbers,
        points=capture.points,
        has_doppler_bins=False,
    )
    bins = np.rint(v / firmware_bin_mps(capture.settings))
    for name, columns in {
        "opposite sign": (x, y, z, -v),
        "unsigned": (x, y, z, np.abs(v)),
        "absent": (x, y, z, v * np.nan),
        "zeros": (x, y, z, v * 0),
        "bins": (x, y, z, bins),
        "bins, no .cfg": (x, y, z, bins),
        "cm/s": (x, y, z, v * 100),
        "centimetres": (x * 100, y * 100, z * 100, v),
        "millimetres": (x * 1000, y * 1000, z * 1000, v),
        "ROS axes": (y, -x, z, v),
    }.items():
        yield name, replace(whole, points=np.column_stack([*columns, snr])), "no .cfg" not in name
    period_s, is_late = capture.frame_period_s, numbers > len(numbers) // 2
    for name, times_s in {
        "clock steps back": numbers * period_s - 3 * is_late,
        "stamped in pairs": numbers // 2 * 2 * period_s,
        "midnight": numbers * period_s - 86_400 * is_late,
    }.items():
        yield name, replace(whole, times_s=times_s), True


def outcome(wanted: list[str], find: Callable[[], list[str]]) -> str:
    try:
        found = find()
    except mmgesture.InputError:
        return "refused"
    return "right" if found == wanted else "wrong" if Counter(found) - Counter(wanted) else "lost"


def unchecked(log: PointLog, radar: mmgesture.PointRadar) -> list[str]:
    frames = (
        mmgesture.PointFrame(n * radar.frame_period_s, log.points[log.frames == n])
        for n in log.numbers
    )
    recognizer = mmgesture.Recognizer(radar, MODEL)
    return [event.gesture for event in recognizer.run(_Checked(frames))]


class _Checked(list):
    """Frames that claim to have passed the checks."""

    def check(self) -> None:
        pass


def faults(title: str, captures: list[PointCapture]) -> None:
    """Into those that give a gesture when sound."""
    table, flipped, noticed = defaultdict(lambda: (Counter(), Counter())), [], 0
    for capture in captures:
        period_s = capture.frame_period_s
        for name, log, has_config in planted(capture) if (wanted := gestures(capture)) else ():
            given = (capture.settings, None) if has_config else (None, period_s)

            def reopen(log=log, given=given, path=capture.path):
                return PointCapture(path, log, *given)

            table[name][0][outcome(wanted, lambda: gestures(reopen()))] += 1
            if log.times_s is None:
                table[name][1][outcome(wanted, lambda x=log, c=capture: unchecked(x, c.radar))] += 1
            flipped += [(wanted, reopen)] * (name == "opposite sign")
            if name == "opposite sign":
                frames = (replace(x, points=x.points * [1, 1, 1, -1, 1]) for x in capture)
                noticed += bool(monitored(capture.radar, frames))
    pool = pool_doppler([reopen for _, reopen in flipped])
    for wanted, reopen in flipped:
        follow_pool(capture := reopen(), pool)
        table["opposite sign, pooled"][0][outcome(wanted, lambda x=capture: gestures(x))] += 1
    print(f"{title}, {len(flipped)} with a gesture: right/refused/wrong/lost (without the checks)")
    for name, counts in table.items():
        cells = ["/".join(str(x[n]) for n in ("right", "refused", "wrong", "lost")) for x in counts]
        print(f"  {name:22}{cells[0]:16}", f"({cells[1]})" if counts[1] else "", flush=True)
    print(f"  The monitor notices the opposite sign in {noticed}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--captures", type=Path, help="a folder with uart-*/*.dat")
    parser.add_argument("--scenes", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in SETS:
        files = len(list((options.folder / name).rglob("*.csv")))
        is_clips = SETS[name] is None and name != "background"
        every = 2 * max(files // (2 * PLANTED_CLIPS if is_clips else 20), 1)
        sample = sound(f"{name} (real)", real(options.folder, name), every)
        if is_clips:
            faults(f"{name} (real)", sample)
    if options.captures:
        sound("UART captures (real)", uart(options.captures), 1)
    seeds = range(options.first_seed, options.first_seed + options.scenes)
    sample = sound("simulated", map(simulated, seeds), max(options.scenes // PLANTED_SCENES, 1))
    faults("simulated", sample)


if __name__ == "__main__":
    main()
