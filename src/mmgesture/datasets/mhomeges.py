"""The mHomeGes data set (Liu et al., IMWUT 2020): continuous point clouds of one gesture a file."""

import hashlib
import logging
import re
from functools import partial
from pathlib import Path

import numpy as np

from mmgesture.arrays import Indices
from mmgesture.datasets.captures import find_files
from mmgesture.datasets.store import Dataset, Progress, Take
from mmgesture.datasets.takes import make_take
from mmgesture.errors import InputError, concerning
from mmgesture.features.recipes import PointRecipe
from mmgesture.formats.point_table import read_point_table
from mmgesture.radar.frames import PointFrame
from mmgesture.radar.segments import NONE, Segment
from mmgesture.sources.points import PointCapture

log = logging.getLogger(__name__)

GESTURES = ("circle", "clap", "down", "knock", "lift", "pull", "push", "up", "yawn", "z")
FRAME_PERIOD_S = 0.1
_NAME = re.compile(r"point_(\d+)_(?:([\d.]+m)_(?:.*_)?(.*)|tiny)")
_LONGEST_GAP, _LEAST_FRAMES, _MOST_FRAMES = 5, 5, 40


def import_mhomeges(
    source: str | Path, path: str | Path, *, progress: Progress | None = None
) -> Dataset:
    """From a folder with its `point_<person>_<distance>_<gesture>.csv` files, at any depth."""
    jobs, digests, left_out = [], set(), 0
    for file in find_files(Path(source), ".csv"):
        if (match := _NAME.fullmatch(file.stem.lower())) is None:
            continue
        person, distance, gesture = match.groups()
        digest = hashlib.sha256(file.read_bytes()).digest()
        if digest in digests or (distance and gesture not in GESTURES):
            left_out += 1
        else:
            digests.add(digest)
            jobs.append(partial(_take, file, person, gesture or NONE))
    if not jobs:
        raise InputError(f"{source}: holds none of mHomeGes's point_*.csv files. Check --layout.")
    if left_out:
        log.warning("%s: left out %d files that are copies, or name no gesture.", source, left_out)
    origin = "real (mHomeGes)"
    return Dataset.create(path, PointRecipe(), jobs, origin=origin, progress=progress)


def runs(frames: Indices) -> list[Indices]:
    """The frames that have points, parted wherever they pause."""
    seen = np.unique(frames)
    return np.split(seen, np.flatnonzero(np.diff(seen) > _LONGEST_GAP) + 1) if len(seen) else []


def _take(file: Path, person: str, gesture: str) -> Take:
    with concerning(file):
        capture = PointCapture(file, read_point_table(file), None, FRAME_PERIOD_S)
    segments, is_blanked = [], np.zeros(len(capture), bool)
    for run in runs(capture.filled_frames) if gesture != NONE else ():
        first, last = run[[0, -1]].tolist()
        if last - first >= _MOST_FRAMES:
            # People walking off, or repetitions that ran together: neither label would be true.
            is_blanked[first : last + 1] = True
        elif len(run) >= _LEAST_FRAMES:
            segments.append(Segment(gesture, first * FRAME_PERIOD_S, (last + 1) * FRAME_PERIOD_S))
    frames = (
        PointFrame(frame.time_s, frame.points[:0]) if is_blank else frame
        for frame, is_blank in zip(capture, is_blanked, strict=True)
    )
    return make_take(frames, PointRecipe(), capture.rig, segments, name=file.name, person=person)
