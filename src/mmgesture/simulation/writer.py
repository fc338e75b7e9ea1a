"""A scene on disk, as a user's own captures would lie there."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from numpy.random import Generator

from mmgesture.errors import InputError
from mmgesture.files import staged
from mmgesture.formats.board_file import board_names, format_board
from mmgesture.formats.cascade import write_cascade
from mmgesture.formats.cascade_calibration import write_calibration
from mmgesture.formats.manifest import check_name
from mmgesture.formats.packing import pack
from mmgesture.formats.rig_file import format_rig
from mmgesture.formats.sdk_cfg import format_cfg
from mmgesture.formats.studio_log import format_log
from mmgesture.formats.uart import format_packet
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig, as_rig
from mmgesture.simulation.echo import recordings, simulate
from mmgesture.simulation.firmware import Firmware, sending_points
from mmgesture.simulation.scene import Scene

_Stage = Callable[[Path], Path]


@contextmanager
def _staging(overwrite: bool) -> Iterator[_Stage]:
    """Gives scratch paths, which all take their real names at the end."""
    with ExitStack() as stack:
        yield lambda path: stack.enter_context(staged(path, overwrite=overwrite))


def write_capture(
    path: str | Path,
    scene: Scene,
    radar: Radar | Rig,
    *,
    seed: int | Generator | None = None,
    firmware: Firmware | None = None,
    overwrite: bool = False,
) -> Path:
    """Write `NAME.bin`, `NAME.cfg` and `NAME.truth.csv`, and return the first.

    `path` is the .bin file, or a folder in which it is called `scene.bin`.
    A cascade's files go into a folder `NAME`, which is returned. With a `firmware`, or a path that
    ends in .dat, it is a UART recording of points, `NAME.dat`. A rig of one radar gives it a pose.
    """
    path, (own, *others) = Path(path), as_rig(radar).raw_radars
    if others:
        raise InputError("a rig of several radars has several captures. Use write_captures.")
    firmware = firmware or (Firmware() if path.suffix.lower() == ".dat" else None)
    capture = path if path.suffix.lower() in (".bin", ".dat") else path / _name("scene", firmware)
    with _staging(overwrite) as stage:
        _write_truth(stage(capture.with_suffix(".truth.csv")), scene)
        frames = simulate(scene, radar, seed)
        return _write(capture, own, frames, stage, 100.0, firmware)["capture"]


def write_captures(
    folder: str | Path,
    scene: Scene,
    rig: Rig,
    *,
    seed: int | Generator | None = None,
    firmware: Firmware | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write `rig.toml`, `truth.csv` and a capture for each radar, and return the captures."""
    folder, captures, tables = Path(folder), [], []
    with _staging(overwrite) as stage:
        rig_file = stage(folder / "rig.toml")
        _write_truth(stage(folder / "truth.csv"), scene)
        for index, frames in enumerate(recordings(scene, rig, seed)):
            radar, name = rig.raw_radars[index], folder / _name(f"radar{index + 1}", firmware)
            # No two capture boards share a clock.
            written = _write(name, radar, frames, stage, 100.0 + 1e4 * index, firmware)
            captures.append(written.pop("capture"))
            table = {key: path.relative_to(folder).as_posix() for key, path in written.items()}
            tables.append(table | {"board": radar.board.name})
            if radar.board.name not in board_names():
                tables[-1]["board"] = name.with_suffix(".toml").name
                stage(name.with_suffix(".toml")).write_text(format_board(radar.board), "utf-8")
        rig_file.write_text(format_rig(tables, rig.poses), encoding="utf-8")
    return captures


def _name(stem: str, firmware: Firmware | None) -> str:
    return f"{stem}.dat" if firmware else f"{stem}.bin"


def _write(
    capture: Path,
    radar: Radar,
    frames: Iterable[AdcFrame],
    stage: _Stage,
    first_time_s: float,
    firmware: Firmware | None,
) -> dict[str, Path]:
    pieces: Iterable[bytes | memoryview] = (pack(frame).data for frame in frames)
    if firmware:
        sending_points(radar)
        pieces = (format_packet(n, x.points) for n, x in enumerate(firmware.run(frames), start=1))
    if radar.layout.cascaded:
        folder = capture.with_suffix("")
        config, calibration = folder / "LogFile.txt", folder / "calibration.mat"
        stage(config).write_text(format_log(radar), encoding="utf-8")
        write_calibration(stage(calibration), radar)
        write_cascade(lambda name: stage(folder / name), frames, first_time_s=first_time_s)
        return {"capture": folder, "config": config, "calibration": calibration}
    stage(capture.with_suffix(".cfg")).write_text(
        format_cfg(radar, *(firmware.cfg_lines if firmware else ())), encoding="utf-8"
    )
    with stage(capture).open("wb") as file:
        file.writelines(pieces)
    return {"capture": capture, "config": capture.with_suffix(".cfg")}


def _write_truth(path: Path, scene: Scene) -> None:
    for segment in scene.truth:
        check_name(segment.gesture)
    columns = 4 if len(scene.limbs) > 1 else 3
    rows = [
        ("gesture", "start_s", "end_s", "hand"),
        *((x.gesture, f"{x.start_s:.3f}", f"{x.end_s:.3f}", x.hand) for x in scene.truth),
    ]
    with path.open("w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows(row[:columns] for row in rows)
