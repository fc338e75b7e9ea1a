"""Data sets from labelled captures: in folders, or listed in a manifest."""

import glob
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Unpack

from mmgesture.datasets.store import Dataset, Progress, Take, sort_people
from mmgesture.datasets.takes import make_take
from mmgesture.errors import InputError, concerning
from mmgesture.features.recipes import Recipe, VelocityRecipe, default_recipe
from mmgesture.formats.cascade import is_cascade
from mmgesture.formats.dca1000 import is_continuation
from mmgesture.formats.infineon import find_recording
from mmgesture.formats.manifest import ManifestRow, read_manifest
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE, Segment
from mmgesture.sources.opening import AnyCapture
from mmgesture.sources.options import Options
from mmgesture.sources.rig import PAPER_RIG
from mmgesture.sources.rig_capture import RigCapture, RigOpener

MAX_CLIP_S = 120.0
_KINDS = ((".bin", ".pcap", ".pcapng"), (".dat",), (".npy", ".npz", ".mat"), (".csv", ".tsv"))
_NOTES = re.compile(r"(truth|logfile)\.csv$", re.IGNORECASE)


@dataclass
class _Labelled:
    name: str
    capture: AnyCapture | RigCapture
    labels: str | list[Segment]
    person: str | None = None
    room: str | None = None

    def take(self, recipe: Recipe) -> Take:
        frames, name, labels = self.capture, self.name, self.labels
        if recipe.kind == "dual-radar" and isinstance(labels, str):
            # That chain's false alarms would hide where the gesture is. The paper's clips were cut.
            labels = list(self.take(VelocityRecipe()).recording.segments)
        return make_take(
            frames, recipe, frames.rig, labels, name=name, person=self.person, room=self.room
        )


@dataclass
class _Spellings:
    """`Push` and `push` are one name: the first that was met."""

    known: dict[tuple[str, str], str] = field(default_factory=dict)

    def __call__(self, kind: str, name: str) -> str:
        name = NONE if kind == "gesture" and name.lower() == NONE else name
        return self.known.setdefault((kind, name.casefold()), name)


def find_files(source: Path, *suffixes: str) -> list[Path]:
    """Sorted, and without the hidden files that operating systems leave behind."""
    if not source.is_dir():
        raise InputError(f"{source}: not a folder. Unpack it first if it is an archive.")
    # Unlike Path.rglob, this follows linked folders.
    names = glob.glob("**/*", root_dir=source, recursive=True)  # noqa: PTH207
    found = sorted(source / name for name in names if name.lower().endswith(suffixes))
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
    source = Path(source)

    @cache
    def opener(own_rig: str | Path | None) -> RigOpener:
        return RigOpener(own_rig or rig, options, source if source.is_dir() else source.parent)

    if source.suffix.lower() in (".csv", ".tsv") and not source.is_dir():
        clips = _from_manifest(source, opener)
    else:
        clips = _from_folders(source, opener(None))
    for clip in clips:
        if isinstance(clip.labels, str) and clip.capture.longest_s > MAX_CLIP_S:
            raise InputError(
                f"{clip.name}: lasts {clip.capture.longest_s:.0f} s, but a clip holds one gesture "
                f"and lasts at most {MAX_CLIP_S:.0f} s. Cut it up, or give its times in a manifest."
            )
    recipe = recipe or default_recipe(clips[0].capture.rig)
    jobs = [partial(clip.take, recipe) for clip in clips]
    return Dataset.create(path, recipe, jobs, origin="imported captures", progress=progress)


def _captures_in(source: Path) -> list[Path]:
    """Of the first kind that there is, since exports and notes often lie beside recordings."""
    files = find_files(source, *itertools.chain(*_KINDS))
    files = [
        x
        for x in files
        if x.suffix.lower() == ".bin" or (x.parent != source and not _NOTES.search(x.name))
    ]
    for suffixes in _KINDS:
        if found := [file for file in files if file.suffix.lower() in suffixes]:
            whole = (
                x.parent if is_cascade(x) else _infineon_folder(x)
                for x in found
                if not is_continuation(x)
            )
            return list(dict.fromkeys(whole))
    raise InputError(
        f"{source}: has its files at the top. Put each in a folder named by its gesture."
    )


def _infineon_folder(file: Path) -> Path:
    if not find_recording(file):
        return file
    return file.parents[file.parent.name.startswith("RadarIfx")]


def _from_folders(source: Path, opened: RigOpener) -> list[_Labelled]:
    clips: dict[Path, list[Path]] = {}
    radars = len(opened.openers)
    for capture in _captures_in(source):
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
        found.append(_Labelled(name.as_posix(), opened(captures), gesture, person))
    if not found:
        raise InputError(f"{source}: holds only later parts of split captures. Add the first.")
    return found


def _from_manifest(
    manifest: Path, opener: Callable[[str | Path | None], RigOpener]
) -> list[_Labelled]:
    """Rows with the same captures are the gestures of one recording."""
    spell = _Spellings()
    found: dict[tuple[Path, ...], _Labelled] = {}
    for row in read_manifest(manifest):
        with concerning(f"{manifest}: line {row.line}"):
            gesture = spell("gesture", row.gesture)
            person, room = row.person and spell("person", row.person), row.room
            if (clip := found.get(row.captures)) is None:
                rig = row.rig if row.rig in (None, PAPER_RIG) else manifest.parent / str(row.rig)
                name = row.captures[0].name
                labels: str | list[Segment] = [] if row.span_s else gesture
                clip = _Labelled(
                    f"{name} (line {row.line})", opener(rig)(row.captures), labels, person, room
                )
                found[row.captures] = clip
            elif isinstance(clip.labels, str) or not row.span_s or person != clip.person:
                raise InputError(
                    "repeats a capture, so each of its rows needs start_s, end_s and one person."
                )
            _add_segment(clip, row, gesture)
    return list(found.values())


def _add_segment(clip: _Labelled, row: ManifestRow, gesture: str) -> None:
    if row.span_s and isinstance(clip.labels, list):
        if row.span_s[1] > clip.capture.longest_s + 0.1:
            raise InputError(
                f"ends at {row.span_s[1]:g} s, but the capture lasts {clip.capture.longest_s:.1f} "
                "s. Check that the times are in seconds."
            )
        clip.labels.append(Segment(gesture, *row.span_s))
