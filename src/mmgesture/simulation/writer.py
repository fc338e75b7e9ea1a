"""A scene on disk, as a user's own capture would lie there."""

import csv
from contextlib import ExitStack
from pathlib import Path

from numpy.random import Generator

from mmgesture.files import staged
from mmgesture.formats.sdk_cfg import format_cfg
from mmgesture.radar.radar import Radar
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.scene import Scene


def write_capture(
    path: str | Path,
    scene: Scene,
    radar: Radar,
    *,
    seed: int | Generator | None = None,
    overwrite: bool = False,
) -> Path:
    """Write `NAME.bin`, `NAME.cfg` and `NAME.truth.csv`, and return the first.

    `path` is the .bin file, or a folder in which it is called `scene.bin`.
    """
    path = Path(path)
    capture = path if path.suffix.lower() == ".bin" else path / "scene.bin"
    with ExitStack() as stack:
        data, config, truth = (
            stack.enter_context(staged(capture.with_suffix(suffix), overwrite=overwrite))
            for suffix in (capture.suffix, ".cfg", ".truth.csv")
        )
        with data.open("wb") as file:
            file.writelines(frame.words.data for frame in simulate(scene, radar, seed))
        config.write_text(format_cfg(radar), encoding="utf-8")
        with truth.open("w", encoding="utf-8", newline="") as table:
            rows = [
                (item.gesture, f"{item.start_s:.3f}", f"{item.end_s:.3f}") for item in scene.truth
            ]
            csv.writer(table).writerows([("gesture", "start_s", "end_s"), *rows])
    return capture
