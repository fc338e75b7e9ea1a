"""Data sets from labelled captures: in folders, or listed in a manifest."""

import glob
import logging
import os
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Unpack, cast
from uuid import UUID, uuid4

from mmgesture.datasets.store import Dataset, Progress, Take, sort_people
from mmgesture.datasets.takes import make_take
from mmgesture.errors import InputError, concerning
from mmgesture.features.recipes import Recipe, VelocityRecipe, default_recipe
from mmgesture.formats.cascade import is_cascade
from mmgesture.formats.dca1000 import is_continuation, recording_name
from mmgesture.formats.infineon import find_recording
from mmgesture.formats.manifest import read_manifest
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE, Segment, folded
from mmgesture.sources.opening import AnyCapture
from mmgesture.sources.options import Options
from mmgesture.sources.point_pooling import Pool, follow_pool, pool_doppler
from mmgesture.sources.rig import PAPER_RIG
from mmgesture.sources.rig_capture import RigCapture, RigOpener

log = logging.getLogger(__name__)

MAX_CLIP_S = 120.0
_KINDS = ((".bin", ".pcap", ".pcapng"), (".dat",), (".npy", ".npz", ".mat"), (".csv", ".tsv"))
_NOTES = re.compile(r"(truth|logfile)\.csv$", re.IGNORECASE)


@dataclass(frozen=True)
class _Reading:
    """How one import opens its captures. Each process keeps its openers, with their caches."""

    rig: str | Path | Rig | None = field(compare=False)
    options: Options = field(compare=False)
    root: Path
    identity: UUID = field(default_factory=uuid4)


@lru_cache(16)
def _opener(reading: _Reading, own_rig: str | Path | None) -> RigOpener:
    return RigOpener(own_rig or reading.rig, reading.options, reading.root)


@dataclass
class _Labelled:
    name: str
    paths: Sequence[Path]
    labels: str | list[Segment]
    person: str | None = None
    room: str | None = None
    rig: str | Path | None = None  # in place of the import's
    listed_at: str | None = None  # in a manifest

    def open(self, reading: _Reading) -> AnyCapture | RigCapture:
        with concerning(self.listed_at) if self.listed_at else nullcontext():
            capture = _opener(reading, self.rig)(self.paths)
            length_s = capture.longest_s
            if isinstance(self.labels, list):
                if (end_s := max(x.end_s for x in self.labels)) > length_s + 0.1:
                    raise InputError(
                        f"ends at {end_s:g} s, but the capture lasts {length_s:.1f} s. "
                        "Check that the times are in seconds."
                    )
            elif length_s > MAX_CLIP_S:
                raise InputError(
                    f"{self.name}: lasts {length_s:.0f} s, but a clip holds one gesture and lasts "
                    f"at most {MAX_CLIP_S:.0f} s. Cut it up, or give its times in a manifest."
                )
        return capture

    def take(self, reading: _Reading, recipe: Recipe, pool: Pool) -> Take:
        frames, labels = self.open(reading), self.labels
        follow_pool(frames, pool)
        make = partial(make_take, frames, name=self.name, person=self.person, room=self.room)
        if recipe.kind == "dual-radar" and isinstance(labels, str):
            # That chain's false alarms would hide where the gesture is. The paper's clips were cut.
            labels = list(make(VelocityRecipe(), frames.rig, labels).recording.segments)
        return make(recipe, frames.rig, labels)


@dataclass
class _Spellings:
    """`Push` and `push` are one name: the first that was met."""

    known: dict[tuple[str, str], str] = field(default_factory=dict)

    def __call__(self, kind: str, name: str) -> str:
        name = NONE if kind == "gesture" and name.lower() == NONE else name
        return self.known.setdefault((kind, folded(name)), name)


def find_files(source: Path, *suffixes: str) -> list[Path]:
    """Sorted, and without the hidden files that operating systems leave behind."""
    if not source.is_dir():
        raise InputError(f"{source}: not a folder. Unpack it first if it is an archive.")
    # Unlike Path.rglob, this follows linked folders.
    names = glob.glob("**/*", root_dir=source, recursive=True)  # noqa: PTH207
    found = sorted(source.absolute() / name for name in names if name.lower().endswith(suffixes))
    if not found:
        raise InputError(
            f"{source}: holds no {', '.join(suffixes)} files. Check the folder and --layout."
        )
    return found


def import_folders(
    source: str | Path,
    path: str | Path,
    *,
    recipe: Recipe | None = None,
    rig: str | Path | Rig | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Dataset:
    """From `source/[person/]gesture/clip`, each clip holding one gesture, or from a manifest.

    With a rig of several radars, a clip is a folder with a capture of each, in order of name.
    """
    # Workers have working folders of their own.
    source = Path(source).absolute()
    named = cast(Options, {key: _absolute(value) for key, value in options.items()})
    reading = _Reading(_absolute(rig), named, source if source.is_dir() else source.parent)
    if _is_manifest(source):
        clips = _from_manifest(source)
    else:
        clips = _from_folders(source, _opener(reading, None))
    first = clips[0].open(reading)  # whose checked rig would take a pass over its frames
    recipe = recipe or default_recipe(
        first.given_rig if isinstance(first, RigCapture) else first.rig
    )
    pool = pool_doppler([partial(clip.open, reading) for clip in clips])
    jobs = [partial(clip.take, reading, recipe, pool) for clip in clips]
    return Dataset.create(path, recipe, jobs, origin="imported captures", progress=progress)


def input_files(source: Path) -> list[Path]:
    """Those in a folder, or a manifest and all that lies in the folders of its captures."""
    if not _is_manifest(source):
        return [file for file in find_files(source, "") if file.is_file()]
    folders = {x if x.is_dir() else x.parent for row in read_manifest(source) for x in row.captures}
    return [source, *sorted(x for folder in folders for x in folder.glob("*") if x.is_file())]


def _is_manifest(source: Path) -> bool:
    return source.suffix.lower() in (".csv", ".tsv") and not source.is_dir()


def _absolute(value: Any) -> Any:
    is_file = isinstance(value, str | Path) and os.path.isfile(value)  # noqa: PTH113 - never raises
    return Path(value).absolute() if is_file else value


def _captures_in(source: Path, opener: RigOpener) -> list[Path]:
    """Of whatever kinds, but without the exports and notes that often lie among recordings."""
    ranks = {suffix: rank for rank, suffixes in enumerate(_KINDS) for suffix in suffixes}
    found: dict[Path, int] = {}
    for file in find_files(source, *ranks):
        rank = ranks[file.suffix.lower()]
        is_note = file.parent == source or _NOTES.search(file.name)
        if (file.suffix.lower() == ".bin" or not is_note) and not is_continuation(file):
            found[file.parent if is_cascade(file) else _infineon_folder(file)] = rank
    if not found:
        raise InputError(
            f"{source}: has only files at its top, or later parts of split captures. Put each "
            "whole capture in a folder named by its gesture."
        )
    first = min(found, key=found.__getitem__)
    folders: dict[Path, list[Path]] = {}
    clips, strays = list[Path](), list[Path]()
    for capture in sorted(found, key=found.__getitem__):
        if found[capture] == found[first] or len(capture.parts) == len(first.parts):
            folders.setdefault(capture.parent, []).append(capture)
        elif capture.parent not in found:  # as a cascade's calibration is
            strays.append(capture)
    if strays:
        log.warning("left out %d files that lie where no clip does: %s", len(strays), strays[0])
    for captures in folders.values():
        own = [x for x in captures if found[x] == found[captures[0]]]
        others = [x for x in captures[len(own) :] if not _is_named_after(x, own)]
        if len(opener.openers) == 1:
            own += [x for x in others if _is_clip_like(x, own[0], opener)]
        elif len(own) < len(opener.openers):
            own += others
        clips += own
    return sorted(clips)


def _is_named_after(file: Path, captures: Sequence[Path]) -> bool:
    """As take.csv and take-maps.npz are after take.bin, but take10.csv is not after take1.bin."""
    stem = file.stem.casefold()
    starts = {stem, *(stem[: mark.start()] for mark in re.finditer(r"[\W_]", stem))}
    return any(recording_name(capture).casefold() in starts for capture in captures)


def _is_clip_like(file: Path, clip: Path, opener: RigOpener) -> bool:
    """Whether it opens, and holds samples or points as the clip beside it does."""
    try:
        if type(opener.one(0)(file).radar) is type(opener.one(0)(clip).radar):
            return True
        reason = f"{file}: holds another kind of data than {clip.name}."
    except InputError as error:
        reason = str(error)
    log.warning("left out %s", reason)
    return False


def _infineon_folder(file: Path) -> Path:
    if not find_recording(file):
        return file
    return file.parents[file.parent.name.startswith("RadarIfx")]


def _from_folders(source: Path, opener: RigOpener) -> list[_Labelled]:
    clips, radars = dict[Path, list[Path]](), len(opener.openers)
    for capture in _captures_in(source, opener):
        clips.setdefault(capture.parent if radars > 1 else capture, []).append(capture)
    spell, found = _Spellings(), []
    depths = [len(clip.relative_to(source).parts) for clip in clips]
    for (clip, captures), depth in zip(clips.items(), depths, strict=True):
        if depth != depths[0] or depth not in (2, 3) or len(captures) != radars:
            each = f", each a folder of {radars} captures" if radars > 1 else ""
            raise InputError(
                f"{clip}: clips must all lie in {source}/GESTURE/ or all in "
                f"{source}/PERSON/GESTURE/{each}. Move it."
            )
        name = clip.relative_to(source)
        person = spell("person", name.parts[0]) if depth == 3 else None
        order = sort_people(capture.stem.casefold() for capture in captures)
        captures.sort(key=lambda capture: order.index(capture.stem.casefold()))
        gesture = spell("gesture", name.parts[-2])
        found.append(_Labelled(name.as_posix(), captures, gesture, person))
    return found


def _from_manifest(manifest: Path) -> list[_Labelled]:
    """Rows with the same captures are the gestures of one recording."""
    spell = _Spellings()
    found: dict[tuple[Path, ...], _Labelled] = {}
    for row in read_manifest(manifest):
        with concerning(where := f"{manifest}: line {row.line}"):
            gesture = spell("gesture", row.gesture)
            person = row.person and spell("person", row.person)
            if (clip := found.get(row.captures)) is None:
                if missing := [path for path in row.captures if not os.path.exists(path)]:  # noqa: PTH110
                    raise InputError(f"{missing[0]}: no such file. Check the path.")
                rig = row.rig if row.rig in (None, PAPER_RIG) else manifest.parent / str(row.rig)
                name = f"{row.captures[0].name} (line {row.line})"
                labels: str | list[Segment] = [] if row.span_s else gesture
                clip = _Labelled(name, row.captures, labels, person, row.room, rig, where)
                found[row.captures] = clip
            elif isinstance(clip.labels, str) or not row.span_s or person != clip.person:
                raise InputError(
                    "repeats a capture, so each of its rows needs start_s, end_s and one person."
                )
            if row.span_s and isinstance(clip.labels, list):
                if all(row.span_s[1] > x.end_s for x in clip.labels[-1:]):
                    clip.listed_at = where  # the row that may overrun the capture
                clip.labels.append(Segment(gesture, *row.span_s))
    return list(found.values())
