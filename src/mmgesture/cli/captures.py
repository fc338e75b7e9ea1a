"""Subcommands that read or make captures."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import mmgesture
from mmgesture.cli import shared
from mmgesture.cli.shared import note, show
from mmgesture.errors import InputError
from mmgesture.outputs import text


def demo(
    seed: Annotated[int | None, Option(min=0, help="Repeat an earlier scene.")] = None,
    plot: Annotated[Path | None, Option(metavar="PNG", help="By default, demo-SEED.png.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Simulate a fresh scene, recognise it and draw the result."""
    from mmgesture.outputs import pictures

    if plot:
        pictures.check_picture(plot, overwrite=overwrite)
    note("Simulating and recognising...")
    result = mmgesture.run_demo(seed)
    show(text.demo_lines(result))
    path = plot or Path(f"demo-{result.seed}.png")
    # The default name can only hold this same picture.
    pictures.draw_demo(result, path, overwrite=overwrite or plot is None)
    show([f"Picture: {path}"])


def inspect(
    file: Annotated[Path, Argument(help="A DCA1000 capture, or a .cfg.")],
    plot: Annotated[Path | None, Option(metavar="PNG", help="Draw the frame's maps.")] = None,
    frame: Annotated[int, Option(help="The frame to look into.")] = 0,
    config: shared.Config = None,
    board: shared.Board = None,
    lanes: shared.Lanes = None,
    iq_order: shared.IqOrder = None,
    as_json: shared.Json = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Show what a capture or a configuration holds."""
    found = mmgesture.inspect(
        file, frame=frame, config=config, board=board, lanes=lanes, iq_order=iq_order
    )
    if plot:
        from mmgesture.outputs import pictures

        if found.frame is None:
            raise InputError(f"{file}: a configuration has no frames to draw. Give a capture.")
        pictures.draw_frame(found.frame, plot, overwrite=overwrite)
    show([json.dumps(found.as_dict())] if as_json else text.inspection_lines(found))


def recognize(
    capture: Annotated[Path, Argument(help="A DCA1000 capture.")],
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="By default, the bundled hand6.")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="The least confidence of an event. By default, the model's.")
    ] = None,
    config: shared.Config = None,
    board: shared.Board = None,
    lanes: shared.Lanes = None,
    iq_order: shared.IqOrder = None,
    as_json: shared.Json = False,
) -> None:
    """Print a line for each gesture in a capture."""
    frames = mmgesture.open(capture, config=config, board=board, lanes=lanes, iq_order=iq_order)
    events = mmgesture.Recognizer(frames.rig, model, threshold=threshold).run(frames)
    count = 0
    for event in events:
        show([text.event_json(event) if as_json else text.event_line(event)])
        count += 1
    note(f"{count} gesture{'' if count == 1 else 's'} in {frames.duration_s:.1f} s.")


def simulate(
    out: Annotated[Path, Argument(help="A .bin file, or a folder.")],
    gestures: Annotated[
        str | None, Option(help="How many (6 by default), or their names, parted by commas.")
    ] = None,
    idle: Annotated[
        float | None, Option(metavar="SECONDS", help="Time spent sitting, after the gestures.")
    ] = None,
    distance: Annotated[
        float | None, Option(metavar="METRES", help="By default, from 0.1 to 1.5 at random.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="By default, the DDF-CT paper's settings.")
    ] = None,
    board: shared.Board = None,
    scenes: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            help="Make a data set of this many scenes. Each has its own radar, unless --config or "
            "--board is given.",
        ),
    ] = None,
    features: shared.FeatureKind = "default",
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a simulated capture, or a data set of many scenes."""
    from numpy.random import default_rng

    from mmgesture.features.recipes import RAW_RECIPES

    radar = mmgesture.load_radar(config, board=board) if config else mmgesture.ddf_ct_radar(board)
    if scenes:
        if (gestures, idle, distance) != (None, None, None):
            raise InputError(
                "--scenes draws its own gestures, idle time and distances. Drop those."
            )
        with shared.progress_bar("Simulating") as progress:
            dataset = mmgesture.simulate_dataset(
                out,
                scenes=scenes,
                seed=seed,
                radar=radar if config or board else None,
                recipe=RAW_RECIPES[features],
                progress=progress,
            )
        show([text.dataset_line(dataset)])
        return
    rng, gestures = default_rng(seed), gestures or "6"
    script = int(gestures) if gestures.isdecimal() else shared.names(gestures)
    scene = mmgesture.random_scene(rng, gestures=script, idle_s=idle or 0, distance_m=distance)
    path = mmgesture.write_capture(out, scene, radar, seed=rng, overwrite=overwrite)
    show([f"{path}: {len(scene.truth)} gestures in {scene.duration_s:.1f} s, {radar.board.name}."])
