"""A data set that grows clip by clip, and keeps each clip's raw frames with their configuration."""

import csv
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from mmgesture.datasets.store import Dataset
from mmgesture.datasets.takes import make_take
from mmgesture.errors import InputError
from mmgesture.features.recipes import Recipe
from mmgesture.files import check_writable, staged
from mmgesture.formats.packing import pack
from mmgesture.formats.rig_file import write_rig
from mmgesture.formats.uart import format_packet
from mmgesture.radar.frames import AdcFrame, RadarFrame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE

ORIGIN = "recorded"
_MANIFEST = "manifest.csv"


class Collection:
    """Each change is whole or absent, however the program ends."""

    def __init__(self, path: Path, rig: Rig, recipe: Recipe) -> None:
        self._rig, self._captures = rig, cache(self._find_captures)
        if Dataset.is_at(path):
            self.dataset = Dataset.open(path)
            if (self.dataset.origin, self.dataset.recipe) != (ORIGIN, recipe):
                raise InputError(
                    f"{path}: holds other data than this rig records. Choose another name."
                )
        else:
            check_writable(path)
            self.dataset = Dataset(path, ORIGIN, recipe, ())

    def add(self, frames: Sequence[RadarFrame], gesture: str, person: str) -> None:
        dataset = self.dataset
        if not Dataset.is_at(dataset.path):
            dataset = Dataset.create(dataset.path, dataset.recipe, [], origin=ORIGIN)
        elif Dataset.open(dataset.path).recordings != dataset.recordings:
            raise InputError(f"{dataset.path}: another program is recording into it. Stop one.")
        numbers = [int(x.name) for x in dataset.path.glob("clips/[0-9]*") if x.name.isdecimal()]
        name = f"clips/{max(numbers, default=0) + 1:05d}"
        take = make_take(frames, dataset.recipe, self._rig, gesture, name=name, person=person)
        if gesture != NONE and not take.features.maps.any():
            raise InputError("nothing moved.")
        with staged(dataset.path / name) as folder:
            folder.mkdir()
            self._write(folder, frames)
        self.dataset = dataset.with_takes([take])
        self._list()

    def undo(self) -> None:
        folder = self.dataset.path / self.dataset.recordings[-1].name
        self.dataset = self.dataset.without_last()
        self._list()
        if folder.resolve().parent == (self.dataset.path / "clips").resolve():
            shutil.rmtree(folder)

    def _write(self, folder: Path, frames: Sequence[RadarFrame]) -> None:
        rig = self._rig
        tables = [
            {} if isinstance(x, Radar) else {"frame_period_s": x.frame_period_s} for x in rig.radars
        ]
        write_rig(folder / "rig.toml", rig.radars, rig.poses, tables)
        for index, radar in enumerate(rig.radars):
            own = [frame for frame in frames if frame.radar_index == index]
            with (folder / _capture_name(index, isinstance(radar, Radar))).open("wb") as file:
                written = 0
                for frame in own:
                    number = round((frame.time_s - own[0].time_s) / radar.frame_period_s)
                    if isinstance(frame, AdcFrame):
                        # Such a file has no times, so a frame stands in for those lost before it.
                        file.writelines([pack(frame).data] * (number + 1 - written))
                    else:
                        file.write(format_packet(number, frame.points))
                    written = number + 1

    def _find_captures(self, clip: str) -> dict[str, str]:
        files = sorted(self.dataset.path.glob(f"{clip}/radar*"))
        return {f"capture_{n}": f"{clip}/{file.name}" for n, file in enumerate(files, start=1)}

    def _list(self) -> None:
        """For importing the clips again, with other features."""
        path, rows = self.dataset.path, []
        for item in self.dataset.recordings:
            row = dict(self._captures(item.name))
            rows.append(row | {"gesture": item.segments[0].gesture, "person": item.person or ""})
            rows[-1]["rig"] = f"{item.name}/rig.toml"
        with (
            staged(path / _MANIFEST, overwrite=True) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            table = csv.DictWriter(file, sorted({key for row in rows for key in row}))
            table.writeheader()
            table.writerows(rows)


def _capture_name(index: int, is_raw: bool) -> str:
    return f"radar{index + 1}.{'bin' if is_raw else 'dat'}"
