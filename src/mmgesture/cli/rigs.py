"""Subcommands for several radars."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import mmgesture
from mmgesture.cli import shared
from mmgesture.cli.shared import note, show
from mmgesture.errors import InputError
from mmgesture.outputs import text


@shared.reads_captures
def track(
    captures: shared.Captures,
    rig: shared.Rig = None,
    start: shared.Start = None,
    preset: Annotated[
        Literal["default", "dual-radar"], Option(help="dual-radar is that paper's chain.")
    ] = "default",
    out: Annotated[Path | None, Option(metavar="CSV", help="By default, standard output.")] = None,
    plot: Annotated[Path | None, Option(metavar="PNG", help="Draw the path.")] = None,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Print each hand's path and velocity, as CSV."""
    from mmgesture.files import staged
    from mmgesture.outputs.tracks import write_track

    if plot:
        from mmgesture.outputs import pictures

        pictures.check_picture(plot, overwrite=overwrite)
    frames = shared.open_captures(captures, rig, start, **options)
    tracker = (mmgesture.Tracker if preset == "default" else mmgesture.PaperTracker)(frames.rig)
    with ExitStack() as stack:
        file = sys.stdout
        if out:
            scratch = stack.enter_context(staged(out, overwrite=overwrite))
            file = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        shared.note_clocks(frames)
        states = list(tracker.run(frames)) if plot else None
        count = write_track(tracker.run(frames) if states is None else states, file)
    note(f"{count} rows in {frames.duration_s:.1f} s." if count else "No moving hand was found.")
    if plot and states is not None:
        pictures.draw_track(states, frames.rig, tracker.positions_m, plot, overwrite=overwrite)


@shared.reads_captures
def calibrate(
    captures: shared.Captures,
    rig: Annotated[
        str | None, Option(metavar="FILE", help="The rig. It needs no poses yet.")
    ] = None,
    reflector: Annotated[
        float | None,
        Option(
            metavar="METRES",
            help="Measure one board's channels, from a corner reflector this far straight ahead.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save here, and leave --rig as it is.")
    ] = None,
    as_json: shared.Json = False,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Find each radar's position and yaw from ten seconds of waving, and save them in the rig."""
    if reflector is not None and rig is None and len(captures) == 1:
        board = mmgesture.calibrate_channels(
            captures[0], reflector, out=out, overwrite=overwrite, **options
        )
        show([json.dumps(board.as_dict()) if as_json else board.line])
        note(
            f"Pass --calibration {out}."
            if out
            else "Put this line in the .cfg, or save it with --out."
        )
        return
    if rig is None or reflector is not None:
        raise InputError("give --rig and a capture of each radar, or --reflector and one capture.")
    if out is None and Path(rig).is_file():
        out = Path(rig)
    found = mmgesture.calibrate(captures, rig, out=out, overwrite=overwrite, **options)
    show([json.dumps(found.as_dict())] if as_json else text.calibration_lines(found))
    note(f"Saved in {out}." if out else "Not saved, since the rig is not a file.")
