"""Finding where a rig's radars stand, from captures of a waving hand."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Unpack

from mmgesture.errors import InputError
from mmgesture.files import check_writable
from mmgesture.formats.rig_file import write_poses
from mmgesture.inputs import guarding_inputs, unguarded
from mmgesture.radar.rig import Rig
from mmgesture.sources.options import Options
from mmgesture.sources.rig_capture import RigCapture, open_captures
from mmgesture.tracking.alignment import Calibration


@guarding_inputs()
def calibrate(
    captures: Sequence[str | Path],
    rig: str | Path | Rig,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Unpack[Options],
) -> Calibration:
    """With `out`, the rig file is saved there with the new poses. It may be the rig file itself."""
    source = None if isinstance(rig, Rig) or not Path(rig).is_file() else Path(rig)
    capture = open_captures(captures, rig=rig, **options)
    if not isinstance(capture, RigCapture):
        raise InputError("calibration needs two or more radars. Add a [[radar]] to the rig.")
    if out is not None and source is None:
        raise InputError("only a rig file can be saved again. Write one for these radars.")
    is_in_place = bool(out and source and Path(out).resolve() == source.resolve())
    if out is not None and not is_in_place:
        check_writable(Path(out), overwrite=overwrite)
    for each in capture.captures:
        each.check()
    found = capture.survey.calibrate()
    if source and out is not None:
        with unguarded() if is_in_place else nullcontext():
            write_poses(source, found.rig.poses, Path(out), overwrite=overwrite or is_in_place)
    return found
