"""What the checks of samples refuse, what they catch, and what they cost.

Everything but the first row is simulated, by our simulator and by the independent one that the
tests keep. The checks' limits were set on other seeds than these.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import batched, product
from pathlib import Path
from unittest.mock import patch

import numpy as np

import mmgesture
from mmgesture import AdcFrame, Radar
from mmgesture.dsp import concealment
from mmgesture.dsp.sample_monitor import SampleMonitor
from mmgesture.formats.sdk_cfg import format_cfg
from mmgesture.simulation.scene import Scene
from mmgesture.sources.sampled import SampledCapture

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import second_faults
import second_simulator
from real_captures import real_captures

FIRST_SEED = 900_000
MISTAKEN_FOR = {"iwr6843aop": "iwr6843isk", "iwr6843ods": "iwr6843aop", "iwr6843isk": "iwr6843aop"}


def score(radar: Radar, scene: Scene, frames: Iterable[AdcFrame]) -> tuple[int, int]:
    """The gestures that are right, and the events that are not."""
    events = list(mmgesture.Recognizer(radar).run(frames))
    right = sum(x.is_right for x in mmgesture.score_stream(scene.truth, events).matches)
    return right, len(events) - right


def sound_capture(seed: int, folder: Path) -> tuple[str, SampledCapture]:
    rng, kind = np.random.default_rng(seed), seed % 20
    if kind < 2:
        path, _, board, _ = second_simulator.write_scene(folder, seed, gestures=1)
        return "independent simulator", mmgesture.open(path, board=board)
    radar, scene = mmgesture.random_radar(rng), mmgesture.random_scene(rng, gestures=2)
    name = "any radar"
    if kind < 4:
        name, radar = "DDF-CT radar", mmgesture.ddf_ct_radar()
    elif kind < 5:
        name, radar = "cascade", mmgesture.ddf_ct_radar("mmwcas")
        scene = replace(scene, duration_s=1.3)
    elif kind < 7:
        name, scene = "empty room", replace(scene, moving=(), duration_s=3.0)
    elif kind < 9:
        near_m = rng.uniform(0.1, 0.2)
        name, scene = "near hand", mmgesture.random_scene(rng, gestures=1, distance_m=near_m)
    elif kind < 11:
        name, scene = "short clip", replace(scene, duration_s=rng.uniform(0.1, 1))
    elif kind < 13:
        name, scene = "standing", mmgesture.random_scene(rng, gestures=1, standing=True, idle_s=3)
    return name, mmgesture.open(mmgesture.write_capture(folder, scene, radar, seed=rng))


def first_alarm_s(radar: Radar, frames: Iterable[AdcFrame]) -> float | None:
    monitor = SampleMonitor(radar)
    return next((frame.time_s for frame in frames if monitor.push(frame)), None)


def sound(seeds: range, captures: Path) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)

    def count(name: str, capture: SampledCapture, subject: object) -> None:
        fatal = [x.kind for x in capture.troubles if x.is_fatal]
        overruled = [x for x in capture.reasons if "is read with" in x]
        is_alarmed = first_alarm_s(capture.radar, capture) is not None
        if fatal or overruled or is_alarmed:
            print(subject, name, fatal, overruled, "live" * is_alarmed, file=sys.stderr)
        counts[name].update(
            captures=1,
            refused=bool(fatal),
            overruled=bool(overruled),
            live=is_alarmed,
            frames=len(capture),
            changed=sum(concealment.mended(frame) is not frame for frame in capture),
        )

    with tempfile.TemporaryDirectory() as folder:
        for capture in real_captures(captures, Path(folder)) if captures.is_dir() else ():
            count("real", capture, capture.path)
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            count(*sound_capture(seed, Path(folder)), seed)
    print(
        "| Sound | Captures | Refused | Read otherwise | Refused live | Frames | Frames changed |"
    )
    print("|---" * 7 + "|")
    for name, row in counts.items():
        print("|", " | ".join(map(str, [name, *row.values()])), "|")


def mistakes(radar: Radar) -> Iterator[tuple[str, str, Radar]]:
    """Each with the kind of trouble that names it, and the radar that is stated."""
    settings, layout, order = radar.settings, radar.layout, radar.settings.tx_order

    def chirping(**changes: object) -> Radar:
        return replace(radar, settings=replace(settings, **changes))

    yield "IQ order", "iq_order", replace(radar, layout=replace(layout, q_first=not layout.q_first))
    yield "lanes", "lanes", replace(radar, layout=replace(layout, lanes=6 - layout.lanes))
    twice = {"samples_per_chirp": 2 * settings.samples_per_chirp}
    yield "samples", "frame_shape", chirping(**twice, sample_rate_hz=2 * settings.sample_rate_hz)
    if len(order) > 1:
        yield "TX order", "tx_order", chirping(tx_order=(*order[:-2], order[-1], order[-2]))
    if name := MISTAKEN_FOR.get(radar.board.name):
        yield "board", "board", replace(radar, board=mmgesture.load_board(name))


def faults(seeds: range) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    delays_s = defaultdict(list)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        radar = mmgesture.random_radar(rng) if seed % 5 else mmgesture.ddf_ct_radar()
        if seed % 4 == 0:
            radar = replace(radar, layout=replace(radar.layout, lanes=4))
        scene = mmgesture.random_scene(rng, gestures=2)
        frames = list(mmgesture.simulate(scene, radar, rng))
        sound_score = score(radar, scene, frames)
        gains = np.where(np.arange(4)[:, None] == seed % 4, 10 ** rng.uniform(1.3, 2.5), 1)
        saturated = [changed(x, lambda y, by=gains: second_faults.clipped(y * by)) for x in frames]
        cases = [(*each, frames) for each in mistakes(radar)]
        for name, kind, stated, data in [*cases, ("saturated RX", "clipping", radar, saturated)]:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "take.bin")
                path.write_bytes(words := b"".join(x.words for x in data))
                plain = replace(stated, layout=replace(stated.layout, lanes=2))
                path.with_suffix(".cfg").write_text(format_cfg(plain))
                board = stated.board.model_copy(update={"lanes": stated.layout.lanes})
                capture = mmgesture.open(path, board=board)
                if fatal := [x.kind for x in capture.troubles if x.is_fatal]:
                    outcome = "named" if fatal == [kind] else "misnamed"
                elif capture.radar.layout == radar.layout != stated.layout:
                    outcome = "mended"
                else:
                    right, wrong = score(capture.radar, scene, capture)
                    is_harmless = right >= sound_score[0] and wrong <= sound_score[1]
                    outcome = "harmless" if is_harmless else "missed"
            if outcome in ("misnamed", "missed"):
                print(seed, name, outcome, fatal, file=sys.stderr)
            counts[name][outcome] += 1
            size, period_s = stated.words_per_frame, stated.frame_period_s
            rows = np.frombuffer(words, np.int16, len(words) // (2 * size) * size).reshape(-1, size)
            stream = (AdcFrame(stated, n * period_s, row) for n, row in enumerate(rows))
            if (time_s := first_alarm_s(stated, stream)) is not None:
                delays_s[name].append(time_s)
    print("| Fault | Scenes | Read rightly | Refused and named | Refused as another ", end="")
    print("| Passed, events as good | Passed, events worse | Refused live | After (median) |")
    print("|---" * 9 + "|")
    for name, row in counts.items():
        cells = [row[x] for x in ("mended", "named", "misnamed", "harmless", "missed")]
        live = [len(delays_s[name]), f"{np.median(delays_s[name]):.1f} s"]
        print("|", " | ".join(map(str, [name, row.total(), *cells, *live])), "|")


def changed(frame: AdcFrame, change: Callable[[np.ndarray], np.ndarray]) -> AdcFrame:
    return AdcFrame.from_samples(frame.radar, frame.time_s, change(frame.samples))


def interference(seeds: range, share: float) -> None:
    """Bursts are 300 to 30,000 counts strong, and cover 3 to 100% of a chirp."""
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(7, int))
    for seed in seeds:
        rng, kind = np.random.default_rng(seed), ("chirp", "noise")[seed % 2]
        radar = mmgesture.random_radar(rng) if seed % 7 else mmgesture.ddf_ct_radar()
        scene = mmgesture.random_scene(rng)
        frames = list(mmgesture.simulate(scene, radar, rng))
        counts, length = 10 ** rng.uniform([2.5, -1.5], [4.5, 0])
        how = {"counts": counts, "length": length, "share": share, "in_a_row": seed % 5 == 0}
        hit = [
            changed(x, lambda y: second_faults.interfered(y, rng, kind=kind, **how))  # noqa: B023
            for x in frames
        ]
        sound_score, cut_score = score(radar, scene, frames), score(radar, scene, hit)
        with patch.object(concealment, "excised", lambda frame: frame):
            uncut_score = score(radar, scene, hit)
        totals[kind] += [len(scene.truth), *sound_score, *uncut_score, *cut_score]
    print(f"| In {share:.0%} of the chirps | Gestures | Without | Left in | Cut out |")
    print("|---" * 5 + "|")
    for kind, (count, *scores) in (totals | {"both": sum(totals.values())}).items():
        cells = (f"{x / count:.1%}, {wrong} wrong" for x, wrong in batched(scores, 2, strict=True))
        print("|", " | ".join([kind, str(count), *cells]), "|")


# Runs the command, and times the checks and the mending within it, their first use included.
TIMED = """
import atexit, runpy, sys, time
from mmgesture.features import feeds
from mmgesture.sources.card import CardCapture
spent = [0.0]
def timed(owner, name):
    function = getattr(owner, name)
    def run(*arguments):
        before, start = time.process_time(), time.process_time()
        result = function(*arguments)
        spent[0] += time.process_time() - start - (start - before)  # less the clock's own cost
        return result
    setattr(owner, name, run)
timed(feeds, "mended")
for name in ("_choose_order", "settle_iq_order", "check"):
    timed(CardCapture, name)
# Whichever kernel comes first pays for starting Numba, and recognition would in any case.
from mmgesture.features.levels import levels
import numpy
levels(numpy.ones(1, "f4"), 1.0)
atexit.register(lambda: print(spent[0], time.process_time()))
runpy.run_module("mmgesture", run_name="__main__")
"""


def cost() -> None:
    print("| Radar | Capture | `recognize`, CPU | Checks and excision | Added |")
    print("|---" * 5 + "|")
    radars = {"DDF-CT": mmgesture.ddf_ct_radar(), "random": mmgesture.random_radar(FIRST_SEED)}
    for (name, radar), length_s in product(radars.items(), (3, 30, 120)):
        scene = replace(mmgesture.random_scene(FIRST_SEED, gestures=60), duration_s=length_s)
        with tempfile.TemporaryDirectory() as folder:
            path = mmgesture.write_capture(folder, scene, radar, seed=0)
            line = [sys.executable, "-c", TIMED, "recognize", path]
            runs = (subprocess.run(line, capture_output=True, check=True) for _ in range(4))
            times_s = [list(map(float, x.stdout.split()[-2:])) for x in runs]
        own_s, all_s = np.median(times_s[1:], axis=0)  # the first may compile
        added = own_s / (all_s - own_s)
        print(f"| {name} | {length_s} s | {all_s:.2f} s | {1e3 * own_s:.0f} ms | {added:.1%} |")


def main() -> None:
    parts = ("sound", "faults", "interference", "cost")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="by default all")
    parser.add_argument("--captures", type=Path, default=Path("../shared/data/captures"))
    parser.add_argument("--scenes", type=int, help="by default 300 sound ones, and else 100")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--share", type=float, default=0.1, help="of the chirps with interference")
    options = parser.parse_args()
    logging.disable(logging.WARNING)

    def seeds(number: int, count: int) -> range:
        first = options.first_seed + 10_000 * number * (options.first_seed == FIRST_SEED)
        return range(first, first + (options.scenes or count))

    jobs = {
        "sound": lambda: sound(seeds(0, 300), options.captures),
        "faults": lambda: faults(seeds(1, 100)),
        "interference": lambda: interference(seeds(2, 100), options.share),
        "cost": cost,
    }
    for part in options.parts or parts:
        jobs[part]()
        print(flush=True)


if __name__ == "__main__":
    main()
