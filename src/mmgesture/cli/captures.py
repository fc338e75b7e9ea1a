"""Subcommands that read or make captures."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import mmgesture
from mmgesture.cli import shared
from mmgesture.cli.shared import note, show
from mmgesture.errors import InputError
from mmgesture.outputs import text


def demo(
    seed: Annotated[int | None, Option(min=0, help="Repeat an earlier scene.")] = None,
    radars: Annotated[int, Option(min=1, max=2, help="2 shows the dual-radar paper's rig.")] = 1,
    plot: Annotated[Path | None, Option(metavar="PNG", help="By default, demo-SEED.png.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Simulate a fresh scene, recognise it and draw the result."""
    from mmgesture.outputs import pictures

    if plot:
        pictures.check_picture(plot, overwrite=overwrite)
    note("Simulating and recognising...")
    result = mmgesture.run_demo(seed, radars=radars)
    show(text.demo_lines(result))
    path = plot or Path(f"demo-{result.seed}{'-dual' if radars == 2 else ''}.png")
    # The default name can only hold this same picture.
    pictures.draw_demo(result, path, overwrite=overwrite or plot is None)
    show([f"Picture: {path}"])


@shared.reads_captures
def inspect(
    file: Annotated[
        Path, Argument(help="A capture, a configuration, or a cascade's index or .mat.")
    ],
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Draw the frame's maps, or the points.")
    ] = None,
    frame: Annotated[int, Option(help="The frame to look into.")] = 0,
    rig: shared.Rig = None,
    radar: shared.Radar = 1,
    as_json: shared.Json = False,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Show what a file holds, how it is read, and what may be wrong."""
    found = mmgesture.inspect(file, frame=frame, rig=rig, radar_index=radar - 1, **options)
    if plot:
        from mmgesture.outputs import pictures

        if found.points is not None:
            pictures.draw_points(found.points, plot, overwrite=overwrite)
        elif found.frame is None:
            raise InputError(f"{file}: has no frames to draw. Give a capture.")
        else:
            pictures.draw_frame(found.frame, plot, overwrite=overwrite)
    show([json.dumps(found.as_dict())] if as_json else text.inspection_lines(found))


@shared.reads_captures
def recognize(
    captures: shared.Captures,
    model: shared.ModelName = None,
    threshold: shared.Threshold = None,
    rig: shared.Rig = None,
    start: shared.Start = None,
    as_json: shared.Json = False,
    **options: Any,
) -> None:
    """Print a line for each gesture in a capture."""
    frames = shared.open_captures(captures, rig, start, **options)
    events = mmgesture.Recognizer(frames.rig, model, threshold=threshold).run(frames)
    shared.note_clocks(frames)
    count = 0
    for event in events:
        show([text.event_json(event) if as_json else text.event_line(event)])
        count += 1
    note(f"{count} gesture{'' if count == 1 else 's'} in {frames.duration_s:.1f} s.")


@shared.reads_captures
def export(
    capture: Annotated[Path, Argument(help="A recording of samples or points.")],
    out: Annotated[Path, Argument(help="A .npz or .mat; a .npy for a cube; a .csv for points.")],
    what: Annotated[
        Literal["cube", "maps", "points"] | None,
        Option(help="By default the cube, or the points of a file that has only those."),
    ] = None,
    frames: Annotated[
        str, Option(metavar="FIRST:STOP", help="Such as 100:200, which leaves out frame 200.")
    ] = ":",
    rig: shared.Rig = None,
    radar: shared.Radar = 1,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Save samples, maps or points with their physical axes, for NumPy or MATLAB."""
    if (ends := re.fullmatch(r"(-?\d+)?:(-?\d+)?", frames)) is None:
        raise InputError(f"--frames takes FIRST:STOP, such as 100:200, and not {frames!r}.")
    chosen = slice(*(end and int(end) for end in ends.groups()))
    shapes = mmgesture.export(
        capture,
        out,
        what,
        frames=chosen,
        rig=rig,
        radar_index=radar - 1,
        overwrite=overwrite,
        **options,
    )
    name, shape = next(iter(shapes.items()))
    show([f"{out}: {shapes['frame'][0]} frames; {name} is {' x '.join(map(str, shape))}."])


def simulate(
    out: Annotated[Path, Argument(help="A .bin file, a .dat for points, or a folder.")],
    gestures: Annotated[
        str | None,
        Option(help="How many (one of each by default), or their names, parted by commas."),
    ] = None,
    idle: Annotated[
        float | None, Option(metavar="SECONDS", help="Time spent sitting, after the gestures.")
    ] = None,
    distance: Annotated[
        float | None, Option(metavar="METRES", help="By default, at random.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="By default, the DDF-CT paper's settings.")
    ] = None,
    board: shared.Board = None,
    rig: shared.Rig = None,
    hands: Annotated[int, Option(min=1, max=2, help="Two hands make gestures at once.")] = 1,
    standing: Annotated[
        bool, Option("--standing", help="Use the whole arm, and move about when idle.")
    ] = False,
    motion: Annotated[
        Path | None,
        Option(metavar="CSV", help="Play measured movement. --gestures may give its name."),
    ] = None,
    scenes: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            help="Make a data set of this many scenes. Each has its own radar, unless --config, "
            "--board or --rig is given.",
        ),
    ] = None,
    points: Annotated[
        bool, Option("--points", help="Send points over UART, as the board's firmware would.")
    ] = False,
    features: shared.FeatureKind = "default",
    scheduler: shared.Scheduler = None,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a simulated capture, or a data set of many scenes."""
    from numpy.random import default_rng

    from mmgesture.files import read_text
    from mmgesture.formats.sdk_cfg import split_commands

    if rig and (config or board):
        raise InputError(
            "a rig names its own configurations and boards. Drop --config and --board."
        )
    radar = mmgesture.load_radar(config, board=board) if config else mmgesture.ddf_ct_radar(board)
    loaded = mmgesture.load_rig(rig) if rig else mmgesture.Rig((radar,))
    firmware = None
    if points or features == "points" or out.suffix.lower() == ".dat":
        commands = split_commands(read_text(config) if config else "")
        firmware = mmgesture.Firmware.of(commands)
    count = int(gestures) if gestures and gestures.isdecimal() else None
    named = shared.names(gestures) if gestures and count is None else None
    if (scenes or motion) and (count, idle, hands, standing) != (None, None, 1, False):
        raise InputError(
            "--scenes and --motion take no number of gestures, --idle, --hands or --standing. "
            "Drop those."
        )
    if motion and (scenes or len(named or ()) > 1):
        raise InputError("--motion makes one scene. Drop --scenes, and name at most one gesture.")
    if scenes:
        is_given = bool(config or board or rig)
        recipe = shared.recipe(
            "points" if points and features == "default" and not rig else features
        )
        with mmgesture.cluster(scheduler), shared.progress_bar("Simulating") as progress:
            dataset = mmgesture.simulate_dataset(
                out,
                scenes=scenes,
                seed=seed,
                radar=loaded if is_given else None,
                recipe=recipe,
                gestures=named,
                distance_m=distance,
                firmware=firmware if is_given or features == "velocity" else None,
                progress=progress,
            )
        show([text.dataset_line(dataset)])
        return
    if features != "default" or scheduler:
        raise InputError("--features and --scheduler are for a data set. Add --scenes.")
    rng = default_rng(seed)
    where: dict[str, Any] = {"distance_m": distance, "rig": loaded}
    if motion:
        scene = mmgesture.measured_scene(motion, rng, gesture=(named or ["none"])[0], **where)
    else:
        scene = mmgesture.random_scene(
            rng, gestures=named or count, idle_s=idle or 0, hands=hands, standing=standing, **where
        )
    how: dict[str, Any] = {"seed": rng, "firmware": firmware, "overwrite": overwrite}
    if len(loaded.radars) > 1:
        paths = mmgesture.write_captures(out, scene, loaded, **how)
    else:
        paths = [mmgesture.write_capture(out, scene, loaded, **how)]
    boards = " and ".join(each.board.name for each in loaded.raw_radars)
    summary = f"{len(scene.truth)} gestures in {scene.duration_s:.1f} s, {boards}"
    show([f"{' '.join(map(str, paths))}: {summary}."])
