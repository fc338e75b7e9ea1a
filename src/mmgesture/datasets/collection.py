"""A data set that grows clip by clip, and keeps each clip's raw frames with their configuration."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmgesture.datasets.store import Dataset, Recording, Take
from mmgesture.datasets.takes import make_take
from mmgesture.errors import InputError
from mmgesture.features.recipes import MapRecipe, Recipe
from mmgesture.files import check_writable, staged
from mmgesture.formats.manifest import ManifestRow, edit_manifest, read_manifest
from mmgesture.formats.packing import pack
from mmgesture.formats.rig_file import write_rig
from mmgesture.formats.uart import format_packet
from mmgesture.inputs import unguarded
from mmgesture.radar.frames import AdcFrame, RadarFrame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE

log = logging.getLogger(__name__)

ORIGIN = "recorded"
_LEAST_CHANGE_LEVELS = 15  # 6 dB, twice what noise does to a map
_BLIP_FRAMES = 2


class Collection:
    """Each change is whole or absent, however the program ends. Several may add to one data set.

    Its manifest is the user's to correct: rows are added and removed, and never rewritten.
    """

    def __init__(self, path: Path, rig: Rig, recipe: Recipe) -> None:
        self._rig, self._manifest = rig, path / "manifest.csv"
        self.dataset, self._own = Dataset(path, ORIGIN, recipe, ()), list[Recording]()
        if Dataset.is_at(path):
            self.dataset = self._stored()  # before a lock file is put into another's folder
            with self._changing():
                pass  # which takes the manifest's corrections
        else:
            check_writable(path)

    def take_of(self, frames: Sequence[RadarFrame], gesture: str, person: str) -> Take:
        """An InputError says why this clip is of no use, though the next may be."""
        recipe = self.dataset.recipe
        take = make_take(frames, recipe, self._rig, gesture, name="the clip", person=person)
        maps = take.features.maps
        if isinstance(recipe, MapRecipe):
            # Noise and clutter leave levels in an empty room too, but steady ones.
            levels = np.sort(maps[:, 1].max(axis=-1), axis=0)
            has_moved = np.ptp(levels[:-_BLIP_FRAMES], axis=0).max() > _LEAST_CHANGE_LEVELS
        else:
            has_moved = maps.any()
        if gesture != NONE and not has_moved:
            raise InputError("nothing moved.")
        return take

    def add(self, take: Take, frames: Sequence[RadarFrame]) -> None:
        path = self.dataset.path
        path.mkdir(parents=True, exist_ok=True)
        with self._changing() as rows:
            if not Dataset.is_at(path):
                self.dataset.with_takes([])
            numbers = [int(x.name) for x in path.glob("clips/[0-9]*") if x.name.isdecimal()]
            name = f"clips/{max(numbers, default=0) + 1:05d}"
            with staged(path / name) as folder:
                folder.mkdir()
                self._write(folder, frames)
            recording = take.recording.model_copy(update={"name": name})
            if not rows:
                self._manifest.unlink(missing_ok=True)
            unlisted = [recording] if rows else [*self.dataset.recordings, recording]
            edit_manifest(self._manifest, add=map(self._row, unlisted))
            self.dataset = self.dataset.with_takes([take._replace(recording=recording)])
            self._own.append(self.dataset.recordings[-1])

    def undo(self) -> None:
        """Delete the last clip that was added here, whatever others have added since."""
        with self._changing() as rows:
            last = self._own.pop()
            self.dataset = self.dataset.without([last])
            edit_manifest(self._manifest, remove=rows.get(last.name, ()))
            shutil.rmtree(self.dataset.path / last.name, ignore_errors=True)

    @contextmanager
    def _changing(self) -> Iterator[dict[str, list[ManifestRow]]]:
        """With the data set as it is on disk by now. Gives each clip's rows of the manifest."""
        path, rows = self.dataset.path, dict[str, list[ManifestRow]]()
        with unguarded(), self.dataset.lock():
            if Dataset.is_at(path):
                self.dataset = self._stored()
            if self._manifest.exists() and self.dataset.recordings:
                for row in read_manifest(self._manifest):
                    rows.setdefault("/".join(row.captures[0].parts[-3:-1]), []).append(row)
            self._take_corrections(rows)
            yield rows

    def _stored(self) -> Dataset:
        stored = Dataset.open(self.dataset.path)
        if (stored.origin, stored.recipe) != (ORIGIN, self.dataset.recipe):
            raise InputError(
                f"{stored.path}: holds other data than this rig records. Choose another name."
            )
        return stored

    def _take_corrections(self, rows: dict[str, list[ManifestRow]]) -> None:
        corrected = []
        for item in self.dataset.recordings:
            match rows.get(item.name), item.segments:
                case [row], [segment] if "\N{REPLACEMENT CHARACTER}" not in f"{row}":
                    gesture = NONE if row.gesture.lower() == NONE else row.gesture
                    labels = {
                        "segments": (replace(segment, gesture=gesture),),
                        "person": row.person or item.person,
                    }
                    if (new := item.model_copy(update=labels)) != item:
                        corrected.append(new)
        if corrected:
            self.dataset = self.dataset.with_recordings_replaced(corrected)
            log.warning(
                "%d clips now have the labels that %s gives.", len(corrected), self._manifest
            )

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

    def _row(self, item: Recording) -> dict[str, str]:
        """For importing the clip again, with other features."""
        files = sorted(self.dataset.path.glob(f"{item.name}/radar*"))
        row = {f"capture_{n}": f"{item.name}/{file.name}" for n, file in enumerate(files, start=1)}
        labels = {"gesture": item.segments[0].gesture, "person": item.person or ""}
        return row | labels | {"rig": f"{item.name}/rig.toml"}


def _capture_name(index: int, is_raw: bool) -> str:
    return f"radar{index + 1}.{'bin' if is_raw else 'dat'}"
