"""Data sets from labelled raw captures: in folders, or listed in a manifest."""

import glob
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from mmgesture.datasets.store import Dataset, Progress, Take, sort_people
from mmgesture.datasets.takes import make_take
from mmgesture.errors import InputError, concerning
from mmgesture.features.recipes import Recipe, default_recipe
from mmgesture.formats.cascade import is_cascade
from mmgesture.formats.dca1000 import is_continuation
from mmgesture.formats.manifest import ManifestRow, read_manifest
from mmgesture.radar.board import Board
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE, Segment
from mmgesture.sources.capture import Capture
from mmgesture.sources.config import IqOrder, find_config, load_radar
from mmgesture.sources.rig import PAPER_RIG, load_rig
from mmgesture.sources.rig_capture import RigCapture, open_captures

MAX_CLIP_S = 120.0


@dataclass
class _Labelled:
    name: str
    capture: Capture | RigCapture
    labels: str | list[Segment]
    person: str | None = None
    room: str | None = None

    def take(self, recipe: Recipe) -> Take:
        frames, name = self.capture, self.name
        return make_take(
            frames, recipe, frames.rig, self.labels, name=name, person=self.person, room=self.room
        )


@dataclass
class _Spellings:
    """`Push` and `push` are one name: the first that was met."""

    known: dict[tuple[str, str], str] = field(default_factory=dict)

    def __call__(self, kind: str, name: str) -> str:
        name = NONE if kind == "gesture" and name.lower() == NONE else name
        return self.known.setdefault((kind, name.casefold()), name)


def find_files(source: Path, suffix: str) -> list[Path]:
    """Sorted, and without the hidden files that operating systems leave behind."""
    if not source.is_dir():
        raise InputError(f"{source}: not a folder. Unpack it first if it is an archive.")
    # Unlike Path.rglob, this follows linked folders.
    names = glob.glob("**/*", root_dir=source, recursive=True)  # noqa: PTH207
    found = sorted(source / name for name in names if name.lower().endswith(suffix))
    if not found:
        raise InputError(f"{source}: holds no {suffix} files. Check the folder and --layout.")
    return found


def import_folders(
    source: str | Path,
    path: str | Path,
    *,
    recipe: Recipe | None = None,
    rig: str | Path | Rig | None = None,
    config: str | Path | None = None,
    board: str | Path | Board | None = None,
    iq_order: IqOrder | None = None,
    lanes: int | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """From `source/[person/]gesture/clip.bin`, each clip holding one gesture, or from a manifest.

    With a rig of several radars, a clip is a folder with a capture of each, in order of name.
    """
    source, shared_rig = Path(source), load_rig(rig) if rig else None
    radar_of: Callable[[str | Path], Radar] = cache(
        partial(load_radar, board=board, iq_order=iq_order, lanes=lanes)
    )

    def opened(paths: Sequence[Path], own_rig: Rig | None = None) -> Capture | RigCapture:
        if chosen := own_rig or shared_rig:
            given = {"config": config, "board": board, "iq_order": iq_order, "lanes": lanes}
            return open_captures(paths, rig=chosen, **given)  # type: ignore[arg-type]
        root = source if source.is_dir() else source.parent
        return open_captures(paths, config=radar_of(config or find_config(paths[0], root=root)))

    if source.suffix.lower() in (".csv", ".tsv") and not source.is_dir():
        clips = _from_manifest(source, opened)
    else:
        clips = _from_folders(source, len(shared_rig.radars) if shared_rig else 1, opened)
    for clip in clips:
        if isinstance(clip.labels, str) and clip.capture.longest_s > MAX_CLIP_S:
            raise InputError(
                f"{clip.name}: lasts {clip.capture.longest_s:.0f} s, but a clip holds one gesture "
                f"and lasts at most {MAX_CLIP_S:.0f} s. Cut it up, or give its times in a manifest."
            )
    recipe = recipe or default_recipe(clips[0].capture.rig)
    jobs = [partial(clip.take, recipe) for clip in clips]
    return Dataset.create(path, recipe, jobs, origin="imported captures", progress=progress)


def _from_folders(
    source: Path, radars: int, opened: Callable[..., Capture | RigCapture]
) -> list[_Labelled]:
    files = (file for file in find_files(source, ".bin") if not is_continuation(file))
    clips: dict[Path, list[Path]] = {}
    for capture in dict.fromkeys(file.parent if is_cascade(file) else file for file in files):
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


def _from_manifest(manifest: Path, opened: Callable[..., Capture | RigCapture]) -> list[_Labelled]:
    """Rows with the same captures are the gestures of one recording."""
    spell, rig_of = _Spellings(), cache(load_rig)
    found: dict[tuple[Path, ...], _Labelled] = {}
    for row in read_manifest(manifest):
        with concerning(f"{manifest}: line {row.line}"):
            gesture = spell("gesture", row.gesture)
            person, room = row.person and spell("person", row.person), row.room
            if (clip := found.get(row.captures)) is None:
                rig = None
                if row.rig:
                    rig = rig_of(row.rig if row.rig == PAPER_RIG else manifest.parent / row.rig)
                name = row.captures[0].name
                labels: str | list[Segment] = [] if row.span_s else gesture
                clip = _Labelled(
                    f"{name} (line {row.line})", opened(row.captures, rig), labels, person, room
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
