"""Two radars at the DDF-CT data rate through replay and live, with the page open in Chromium.

The radars are simulated, and so is the network: loopback. It needs Linux, for the memory figures.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import mmgesture
from mmgesture.evaluation.streams import Tally
from mmgesture.outputs.text import health_lines
from mmgesture.web.server import Page
from mmgesture.workflows.session import Session

QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")


class Everything(deque):
    """The latest delays, as the page reads them, and all of them besides."""

    def __init__(self, like: deque) -> None:
        super().__init__(maxlen=like.maxlen)
        self.all: list[float] = []

    def append(self, delay_s: float) -> None:
        super().append(delay_s)
        self.all.append(delay_s)


def two_radars() -> mmgesture.Rig:
    radar = mmgesture.ddf_ct_radar()
    other = replace(radar, settings=replace(radar.settings, start_frequency_hz=60e9))
    return mmgesture.Rig(
        (radar, other), (mmgesture.Pose(), mmgesture.Pose(x_m=0.45, y_m=0, yaw_deg=-20))
    )


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def soak(folder: Path, seconds: float) -> None:
    rig = two_radars()
    scene = mmgesture.random_scene(1, rig=rig, distance_m=0.8)
    paths = mmgesture.write_captures(folder, replace(scene, clocks=()), rig, seed=1)
    line = [sys.executable, "-m", "mmgesture", "replay", *paths, "--rig", folder / "rig.toml"]
    line += ["--start", "0.01", "--loop", "--write-rig", folder / "live.toml"]
    with subprocess.Popen(line) as replay, sync_playwright() as playwright:
        while not (folder / "live.toml").exists():
            time.sleep(0.1)
        live = mmgesture.LiveRig(folder / "live.toml", seconds=seconds)
        session = Session(live, mmgesture.Recognizer(live.rig), folder / "recordings")
        session.delays_s, events, memory_mb = Everything(session.delays_s), [], []
        session.warm_up()
        flags = [f"--disable-{name}" for name in QUIET]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        with closing(Page(session, port=0)) as page:
            browser.new_page().goto(page.url)
            with live:
                (thread := threading.Thread(target=session.run, args=[[events.append]])).start()
                while thread.is_alive():
                    thread.join(seconds / 10)
                    memory_mb.append(round(resident_mb()))
        replay.terminate()
    delays_ms = (1e3 * np.quantile(session.delays_s.all, [0.5, 0.99, 1])).round(1)
    print(*health_lines(session), f"{len(events)} events", sep="\n")
    print(f"delay in ms (median, 99th percentile, most): {delays_ms}; memory in MB: {memory_mb}")


def lossy(scenes: int) -> None:
    """Through the stand-in card's packets and the assembler, without waiting for the clock."""
    from mmgesture.devices.assembly import Assembler
    from mmgesture.devices.stand_ins import StandInCard

    radar, tallies = mmgesture.ddf_ct_radar(), {"whole": Tally(), "1% lost and 1% late": Tally()}
    for seed in range(600_000, 600_000 + scenes):
        scene = mmgesture.random_scene(seed)
        whole, holed = list(mmgesture.simulate(scene, radar, seed)), []
        assembler = Assembler(size := whole[0].words.nbytes)
        with closing(StandInCard(np.random.default_rng(seed), 0.01, 0.01)) as card:
            for packet in (x for frame in whole for x in card.packets(frame.words.tobytes())):
                for each in assembler.push(packet, 0):
                    words, share = np.frombuffer(each.data, "<i2"), each.missing_bytes / size
                    holed.append(replace(whole[each.index], words=words, lost_share=share))
        for name, frames in zip(tallies, (whole, holed), strict=True):
            events = list(mmgesture.Recognizer(radar).run(frames))
            tallies[name] += Tally.of(mmgesture.score_stream(scene.truth, events), scene.duration_s)
    print(json.dumps({name: tally.as_dict() for name, tally in tallies.items()}, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--lossy-scenes", type=int, help="measure accuracy under loss instead")
    options = parser.parse_args()
    if options.lossy_scenes:
        lossy(options.lossy_scenes)
    else:
        with tempfile.TemporaryDirectory() as name:
            soak(Path(name), options.seconds)
