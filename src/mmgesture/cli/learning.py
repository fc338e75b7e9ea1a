"""Subcommands that make data sets and models, and measure them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import mmgesture
from mmgesture.cli import shared
from mmgesture.cli.shared import note, show
from mmgesture.errors import InputError
from mmgesture.inputs import refuse_input
from mmgesture.outputs import text

if TYPE_CHECKING:
    from mmgesture.learning.trainer import Epoch

DatasetPath = Annotated[Path, Argument(help="A data set's folder.")]
Architecture = Annotated[
    str | None,
    Option(
        "--arch",
        metavar="NAME",
        help="range-flow, ddf-ct, stroke-tcn, lstm, point-flow, a baseline, or FILE.py:CLASS.",
    ),
]
Preset = Annotated[
    str | None, Option(metavar="NAME", help="The training recipe: default, or one of the papers'.")
]
Epochs = Annotated[int | None, Option(min=1, help="By default, to suit the preset and the data.")]
By = Annotated[
    Literal["person", "random"] | None,
    Option(help="How clips are held out. By person whenever people are known."),
]


@shared.reads_captures
def import_(
    source: Annotated[Path, Argument(help="A folder of clips, or a manifest CSV.")],
    dataset: Annotated[Path, Argument(help="The data set's folder, which must be new or empty.")],
    layout: Annotated[
        Literal["folders", "soli", "mhomeges"],
        Option(help="folders is SOURCE/[PERSON/]GESTURE/CLIP."),
    ] = "folders",
    features: shared.FeatureKind = "default",
    rig: shared.Rig = None,
    scheduler: shared.Scheduler = None,
    **options: Any,
) -> None:
    """Make a data set from labelled clips."""
    has_options = features != "default" or rig or any(x is not None for x in options.values())
    if layout != "folders" and has_options:
        raise InputError(
            f"--layout {layout} knows its data. Drop the options about features and radars."
        )
    with mmgesture.cluster(scheduler), shared.progress_bar("Importing") as progress:
        if layout == "soli":
            made = mmgesture.import_soli(source, dataset, progress=progress)
        elif layout == "mhomeges":
            made = mmgesture.import_mhomeges(source, dataset, progress=progress)
        else:
            made = mmgesture.import_folders(
                source,
                dataset,
                recipe=shared.recipe(features),
                rig=rig,
                progress=progress,
                **options,
            )
    show([text.dataset_line(made)])


def _report_epoch(epoch: Epoch) -> None:
    line = f"epoch {epoch.number:3d}/{epoch.most}  loss {epoch.loss:.3f}  "
    if epoch.validation_loss is None:
        note(f"{line}validation clips included")
    else:
        note(f"{line}validation {epoch.validation_loss:.3f}, {epoch.validation_accuracy:.1%} right")


def train(
    dataset: DatasetPath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    architecture: Architecture = None,
    preset: Preset = None,
    epochs: Epochs = None,
    by: By = None,
    leave_out: Annotated[
        str | None, Option(metavar="PEOPLE", help="Keep these people for testing, such as 2,3.")
    ] = None,
    augment: Annotated[
        bool, Option(help="Vary the clips. A large simulated set does better without.")
    ] = True,
    threshold: Annotated[
        float | None, Option(help="The model's default. Otherwise it follows from calibration.")
    ] = None,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
) -> None:
    """Train a model. Needs the train extra."""
    from mmgesture.files import check_writable

    check_writable(out, overwrite=overwrite)
    clips = mmgesture.Dataset.open(dataset).without_people(shared.names(leave_out or ""))
    refuse_input(out)  # now, and not after the training
    model = mmgesture.train(
        clips,
        architecture=architecture,
        preset=preset,
        epochs=epochs,
        augment=augment,
        threshold=threshold,
        seed=seed,
        by_person=by != "random",
        progress=_report_epoch,
    )
    model.save(out, overwrite=overwrite)
    made = model.card.trained_on
    show([f"{out}: {made.architecture}, {made.parameters:,} parameters, {made.clips} clips."])


def evaluate(
    dataset: DatasetPath,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Test this model. Without it, train and test.")
    ] = None,
    people: Annotated[
        str | None, Option(metavar="NAMES", help="Use only these people, such as 2,3.")
    ] = None,
    architecture: Architecture = None,
    preset: Preset = None,
    epochs: Epochs = None,
    by: By = None,
    folds: Annotated[
        int | None,
        Option(min=2, help="Groups of people (4), or else of clips, each left out once."),
    ] = None,
    seed: shared.Seed = 0,
    stream: Annotated[
        bool, Option("--stream", help="Spot gestures in whole recordings, and not name cut clips.")
    ] = False,
    threshold: shared.Threshold = None,
    plot: Annotated[
        Path | None, Option(metavar="PNG", help="Draw the confusion matrix, or the trade-off.")
    ] = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.Json = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Test a model, or cross-validate a way of training."""
    from mmgesture.outputs import charts, pictures

    if plot:
        pictures.check_picture(plot, overwrite=overwrite)
    if threshold is not None and not stream:
        raise InputError("--threshold is for spotting. Add --stream, or drop it.")
    clips = mmgesture.Dataset.open(dataset)
    if people:
        clips = clips.of_people(shared.names(people))
    options: dict[str, Any] = {"threshold": threshold} if stream else {}
    report: Any
    if model is None:
        note("Training a model for each fold. Each reports once it is over.")
        with mmgesture.cluster(scheduler):
            report = (mmgesture.cross_validate_stream if stream else mmgesture.cross_validate)(
                clips,
                by=by,
                folds=folds,
                seed=seed,
                on_fold=lambda name: note(f"Leaving out {name}"),
                architecture=architecture,
                preset=preset,
                epochs=epochs,
                progress=_report_epoch,
                **options,
            )
    elif architecture or preset or epochs or folds or scheduler or by == "random":
        raise InputError("--model is tested as it is. Drop it, or the options about training.")
    else:
        test = mmgesture.evaluate_stream if stream else mmgesture.evaluate
        with shared.progress_bar("Evaluating") as progress:
            report = test(clips, mmgesture.Model.load(model), progress=progress, **options)
    lines = text.stream_lines if stream else text.report_lines
    show([json.dumps(report.as_dict())] if as_json else lines(report))
    if plot:
        (charts.draw_trade_off if stream else charts.draw_confusion)(
            report, plot, overwrite=overwrite
        )


def adapt(
    dataset: Annotated[Path, Argument(help="A data set of a few examples.")],
    model: Annotated[str, Option(metavar="NAME|FILE", help="The model to start from.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    people: Annotated[
        str | None, Option(metavar="NAMES", help="Use only these people, such as 2,3.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Fit a model to a person, or teach it a gesture, from a few examples."""
    from mmgesture.files import check_writable

    examples, before = mmgesture.Dataset.open(dataset), mmgesture.Model.load(model)
    check_writable(out, overwrite=overwrite)
    if people:
        examples = examples.of_people(shared.names(people))
    with shared.progress_bar("Adapting") as progress:
        after = mmgesture.adapt(examples, before, progress=progress)
    after.save(out, overwrite=overwrite)
    added = ", ".join(after.card.labels[len(before.card.labels) :])
    clips = after.card.adapted_to[-1].clips
    show([f"{out}: {model}, adapted to {clips} clips{f'; new: {added}' if added else ''}."])


def quantize(
    model: Annotated[str, Argument(metavar="NAME|FILE", help="The model to shrink.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a model with int8 weights, for small devices. Needs the train extra."""
    mmgesture.quantize(mmgesture.Model.load(model)).save(out, overwrite=overwrite)
    show([f"{out}: {model} in int8, {out.stat().st_size / 1000:.0f} kB."])
