"""A data set is a folder: `dataset.json`, and one .npz of features for each recording."""

import hashlib
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, Field

from mmgesture.arrays import Array, Floats
from mmgesture.errors import InputError
from mmgesture.features.recipes import Features, Recipe, fits
from mmgesture.files import check_writable, parse_header, staged
from mmgesture.formats.npz import DAMAGE, read_member
from mmgesture.inputs import note_inputs, unguarded
from mmgesture.parallel import run_many
from mmgesture.radar.resolution import Resolution
from mmgesture.radar.segments import NONE, Segment

SIMULATED = "simulated"  # an origin
_INDEX = "dataset.json"
_LOCK = ".lock"
_HANDS = "hands.npy"
SHORTEST_PERIOD_S, LONGEST_PERIOD_S = 1e-5, 60.0

Progress = Callable[[int, int], None]  # done, total


def sort_people(names: Iterable[str]) -> list[str]:
    """Shorter names first, so that numbers sort as numbers."""
    return sorted(names, key=lambda name: (len(name), name))


class Recording(BaseModel, frozen=True):
    """A run of frames: one clip, or a continuous stream of many. Outside its segments, nothing
    is a gesture.
    """

    name: str
    person: str | None = None
    room: str | None = None
    frames: int = Field(gt=0)
    frame_period_s: float = Field(ge=SHORTEST_PERIOD_S, le=LONGEST_PERIOD_S)
    segments: tuple[Segment, ...]
    resolution: Resolution | None = None  # of the radar; ready-made maps have none
    number: int = Field(default=0, ge=0)  # names its file

    @property
    def key(self) -> tuple[int, str]:
        """What tells it from others in its data set, where a number can be used again."""
        return self.number, self.name

    @property
    def duration_s(self) -> float:
        return self.frames * self.frame_period_s

    @property
    def gestures(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.gesture != NONE]

    @property
    def frame_edges_s(self) -> Floats:
        return np.arange(self.frames + 1) * self.frame_period_s


class Take(NamedTuple):
    recording: Recording
    features: Features  # of a rig, those of the hand that moves more
    hands: Array | None = None  # of a rig, every hand's: see `takes.hand_ticks`


class _Index(BaseModel):
    format_version: int = 1
    origin: str
    recipe: Recipe
    recordings: tuple[Recording, ...]


@dataclass(frozen=True)
class Dataset:
    path: Path
    origin: str  # where the data came from, and whether it is real or simulated
    recipe: Recipe
    recordings: tuple[Recording, ...]

    @staticmethod
    def is_at(path: Path) -> bool:
        return (path / _INDEX).is_file()

    @classmethod
    def open(cls, path: str | Path) -> Self:
        path = Path(path)
        if not cls.is_at(path):
            raise InputError(
                f"{path}: not a data set, since it has no {_INDEX}. Make one with mmgesture import."
            )
        index = parse_header(_Index, (path / _INDEX).read_bytes(), path / _INDEX)
        note_inputs(*(_file(path, item.number) for item in index.recordings))
        return cls(path, index.origin, index.recipe, index.recordings)

    @classmethod
    def create(
        cls,
        path: str | Path,
        recipe: Recipe,
        jobs: Sequence[Callable[[], Take]],
        *,
        origin: str,
        progress: Progress | None = None,
    ) -> Self:
        """Run each job and store its take. Nothing appears at `path` unless all succeed."""
        if Path(path).is_file():
            raise InputError(f"{path}: is a file, and a data set is a folder. Choose another name.")
        with staged(Path(path)) as folder:
            folder.mkdir()
            recordings = []
            for number, made in enumerate(run_many([partial(_packed, job) for job in jobs])):
                _file(folder, number).write_bytes(made.data)
                recordings.append(made.numbered(number))
                if progress:
                    progress(len(recordings), len(jobs))
            dataset = cls(folder, origin, recipe, tuple(recordings))._saved()
        return replace(dataset, path=Path(path))

    def lock(self) -> FileLock:
        """Held while the index is changed. Whoever holds it may take it again."""
        return FileLock(self.path.resolve() / _LOCK, is_singleton=True)

    def with_takes(self, takes: Iterable[Take]) -> Self:
        """Store some more, after whatever is on disk by now. Gives this view, with them last.

        The index is replaced last, so an interruption loses nothing else.
        """
        packed, added = list(map(_Packed.of, takes)), []
        with self._stored() as stored:
            first = max((item.number for item in stored.recordings), default=-1) + 1
            for number, made in enumerate(packed, start=first):
                with staged(_file(self.path, number), overwrite=True) as scratch:
                    scratch.write_bytes(made.data)
                added.append(made.numbered(number))
            stored.subset([*stored.recordings, *added])._saved()
        return self.subset([*self.recordings, *added])

    def without(self, recordings: Iterable[Recording]) -> Self:
        """Delete these from the disk, and no others. One that is gone already is passed over."""
        keys = {item.key for item in recordings}
        with self._stored() as stored:
            stored.subset(item for item in stored.recordings if item.key not in keys)._saved()
            for item in stored.recordings:
                if item.key in keys:
                    _file(self.path, item.number).unlink(missing_ok=True)
        return self.subset(item for item in self.recordings if item.key not in keys)

    def without_last(self) -> Self:
        """Delete this view's last recording from the disk."""
        return self.without(self.recordings[-1:])

    def with_recordings_replaced(self, recordings: Iterable[Recording]) -> Self:
        """Store new labels or people for these. One that is gone already stays gone."""
        changed = {item.key: item for item in recordings}
        with self._stored() as stored:
            stored.subset(changed.get(item.key, item) for item in stored.recordings)._saved()
        return self.subset(changed.get(item.key, item) for item in self.recordings)

    @contextmanager
    def _stored(self) -> Iterator[Self]:
        """All that is on disk, of which this may be a part, or an outdated view."""
        with unguarded():
            check_writable(self.path / _INDEX, overwrite=True)
            with self.lock():
                stored = self.open(self.path) if self.is_at(self.path) else self.subset([])
                if stored.recipe != self.recipe:
                    raise InputError(f"{self.path}: now holds other features. Open it again.")
                yield stored

    def _saved(self) -> Self:
        index = _Index(origin=self.origin, recipe=self.recipe, recordings=self.recordings)
        with staged(self.path / _INDEX, overwrite=True) as scratch:
            scratch.write_text(index.model_dump_json(), encoding="utf-8")
        return self

    @property
    def labels(self) -> list[str]:
        return sorted({segment.gesture for item in self.recordings for segment in item.segments})

    @property
    def people(self) -> list[str]:
        """Empty unless every recording's person is known."""
        people = {item.person or "" for item in self.recordings}
        return [] if "" in people else sort_people(people)

    @property
    def clip_count(self) -> int:
        return sum(len(item.segments) for item in self.recordings)

    def subset(self, recordings: Iterable[Recording]) -> Self:
        return replace(self, recordings=tuple(recordings))

    def of_people(self, people: Iterable[str]) -> Self:
        wanted = self._known(people)
        return self.subset(item for item in self.recordings if item.person in wanted)

    def without_people(self, people: Iterable[str]) -> Self:
        unwanted = self._known(people)
        return self.subset(item for item in self.recordings if item.person not in unwanted)

    def _known(self, people: Iterable[str]) -> set[str]:
        names = set(map(str, people))
        if unknown := sorted(names - set(self.people)):
            raise InputError(
                f"{self.path}: has no person {', '.join(unknown)}. "
                f"Its people are: {', '.join(self.people[:30]) or 'not known'}."
            )
        return names

    def renamed(self, names: Mapping[str, str]) -> Self:
        """A view with other labels in place of these."""

        def changed(item: Recording) -> Recording:
            segments = (replace(x, gesture=names.get(x.gesture, x.gesture)) for x in item.segments)
            return item.model_copy(update={"segments": tuple(segments)})

        return self.subset(map(changed, self.recordings))

    def take(self, recording: Recording) -> Take:
        with self._archive(recording) as archive:
            maps, profile = (read_member(archive, f"{name}.npy") for name in Features._fields)
            hands = read_member(archive, _HANDS) if _HANDS in archive.namelist() else None
            is_whole = maps.ndim == 4 and profile.shape == (len(maps), maps.shape[2])
            if not is_whole or (hands is not None and hands.shape[1:] != (maps.shape[1] + 4,)):
                raise ValueError("its arrays do not fit together")
        if len(maps) != recording.frames or not fits(self.recipe, maps.shape[1:]):
            raise InputError(
                f"{_file(self.path, recording.number)}: holds {len(maps):,} frames of "
                f"{maps.shape[1:]}, but {_INDEX} lists {recording.frames:,} frames of "
                f"{self.recipe.kind} features. Import the data again."
            )
        # Radars' clocks differ a little, so a label may end just after the last frame.
        duration_s = recording.duration_s
        for item in recording.segments:
            if not -duration_s - 1 <= item.start_s <= item.end_s <= 2 * duration_s + 1:
                raise InputError(
                    f"{self.path / _INDEX}: puts {item.gesture} at {item.start_s:g} to "
                    f"{item.end_s:g} s of {recording.name}, which lasts {duration_s:g} s. "
                    "Correct it, or import the data again."
                )
        return Take(recording, Features(maps, profile), hands)

    def features(self, recording: Recording) -> Features:
        return self.take(recording).features

    def digest(self, recording: Recording) -> str:
        """The same for equal features, under any name and in any data set."""
        with self._archive(recording) as archive:
            sums = [archive.getinfo(f"{name}.npy").CRC for name in Features._fields]
        return hashlib.sha256(repr(sums).encode()).hexdigest()[:12]

    @contextmanager
    def _archive(self, recording: Recording) -> Iterator[zipfile.ZipFile]:
        file = _file(self.path, recording.number)
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except DAMAGE as error:
            raise InputError(f"{file}: missing or damaged. Import the data again.") from error


def as_dataset(dataset: str | Path | Dataset) -> Dataset:
    """For a job that needs some recordings."""
    dataset = dataset if isinstance(dataset, Dataset) else Dataset.open(dataset)
    if not dataset.recordings:
        raise InputError(f"{dataset.path}: no recordings are there to use. Record or import some.")
    return dataset


def _file(folder: Path, number: int) -> Path:
    return folder / f"{number:06d}.npz"


class _Packed(NamedTuple):
    """A take as it is stored. Workers send these back, and so need not share a disk."""

    recording: Recording
    data: bytes

    @classmethod
    def of(cls, take: Take) -> Self:
        arrays = take.features._asdict() | ({} if take.hands is None else {"hands": take.hands})
        np.savez_compressed(file := BytesIO(), allow_pickle=False, **arrays)
        return cls(take.recording, file.getvalue())

    def numbered(self, number: int) -> Recording:
        return self.recording.model_copy(update={"number": number})


def _packed(job: Callable[[], Take]) -> _Packed:
    return _Packed.of(job())
