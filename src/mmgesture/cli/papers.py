"""The subcommand that runs a paper's comparison."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import mmgesture
from mmgesture.cli import shared
from mmgesture.outputs import text


@shared.reads_captures
def reproduce(
    paper: Annotated[Literal["dual-radar", "ddf-ct"], Argument()],
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="For the report and the cache. By default, PAPER-report."),
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="SOURCE", help="Your data set, folder or manifest. By default, simulated."),
    ] = None,
    architectures: Annotated[
        list[str] | None,
        Option("--arch", metavar="NAME", help="Add a network, such as FILE.py:CLASS. Repeatable."),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="A few clips and one epoch, only to see that it runs.")
    ] = False,
    folds: Annotated[
        int | None,
        Option(min=2, help="With --data: groups of people (4), or else of clips, to leave out."),
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="The most for every method.")] = None,
    rig: shared.Rig = None,
    scheduler: shared.Scheduler = None,
    seed: shared.Seed = 0,
    overwrite: shared.Overwrite = False,
    **options: Any,
) -> None:
    """Run a paper's methods, baselines and ablations, and write a report. Needs the train extra."""
    from mmgesture.outputs.report import check_report

    out = out or Path(f"{paper}-report{'-quick' * quick}")
    check_report(out, overwrite=overwrite)
    with mmgesture.cluster(scheduler), ExitStack() as stack:
        bars: dict[str, Any] = {}

        def progress(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                stack.close()
                bars[stage] = stack.enter_context(shared.progress_bar(stage, logged=True))
            bars[stage](done, total)

        found = mmgesture.reproduce(
            paper,
            out / "cache",
            data=data,
            architectures=architectures or (),
            quick=quick,
            folds=folds,
            epochs=epochs,
            seed=seed,
            progress=progress,
            rig=rig,
            **options,
        )
    page = mmgesture.write_report(found, out, overwrite=overwrite)
    shared.show([*text.comparison_lines(found.comparison), f"\nReport: {page}"])
