"""Options and progress reports that several subcommands have in common."""

import functools
import inspect
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

import mmgesture
from mmgesture.errors import InputError
from mmgesture.inputs import note_inputs

if TYPE_CHECKING:
    from mmgesture.features.recipes import Recipe
    from mmgesture.sources.opening import AnyCapture
    from mmgesture.sources.rig_capture import RigCapture


Captures = Annotated[
    list[Path],
    Argument(help="A recording of samples or points; with --rig, one for each radar."),
]
Rig = Annotated[
    str | None, Option(metavar="FILE", help="A rig file, or dual-radar for that paper's rig.")
]
Start = Annotated[
    str | None,
    Option(
        metavar="SECONDS",
        help="When each later radar began, on the first one's clock, parted by commas. By default "
        "it is found from the movement.",
    ),
]
Radar = Annotated[int, Option(min=1, help="Which radar of the rig made the capture.")]
Board = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="awr1642, iwr6843isk, ... or a .toml file. Told from the configuration if possible.",
    ),
]
# What may be said of any capture, by the names of `mmgesture.open`.
_CAPTURE_OPTIONS = {
    "config": Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A .cfg, or a file of mmWave Studio. By default, the one beside the capture.",
        ),
    ],
    "board": Board,
    "lanes": Annotated[int | None, Option(min=2, max=4, help="2 or 4, if not the board's usual.")],
    "iq_order": Annotated[
        Literal["iq", "qi"] | None,
        Option(case_sensitive=False, help="Which comes first, if not as the configuration says."),
    ],
    "reordered": Annotated[
        bool | None,
        Option(help="Whether TI's recorder reordered the words. Told from the samples."),
    ],
    "subframe": Annotated[
        int | None, Option(min=0, help="Which one of an advanced frame to read.")
    ],
    "tx_order": Annotated[
        str | None, Option(metavar="LIST", help="Each chirp's TX, such as 0,2,1, for an .xml.")
    ],
    "calibration": Annotated[
        Path | None, Option(metavar="FILE", help="From calibrate --reflector, or a cascade's .mat.")
    ],
    "axes": Annotated[
        str | None, Option(metavar="NAMES", help="An array's axes, such as sample,chirp,rx,frame.")
    ],
    "variable": Annotated[
        str | None, Option(metavar="NAME", help="Which array of a file to read.")
    ],
    "frame_period_s": Annotated[
        float | None,
        Option("--frame-period", metavar="SECONDS", help="For points that carry no times."),
    ],
    "columns": Annotated[
        str | None, Option(metavar="PAIRS", help="A table's columns, such as x=PosX,y=PosY*0.001.")
    ],
}
FeatureKind = Annotated[
    Literal["default", "ddf-ct", "velocity", "dual-radar", "micro-doppler", "points"],
    Option(help="What a data set stores. By default maps or points, or velocity for a rig."),
]
ModelName = Annotated[
    str | None,
    Option(metavar="NAME|FILE", help="By default hand6, hand6-points or dual8. Or arm10."),
]
Threshold = Annotated[
    float | None, Option(help="The least confidence of an event. By default, the model's.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster, and not on this machine's cores."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output files that exist.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


def reads_captures(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a subcommand the options about captures, which it takes as `**options`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        if (listed := arguments["tx_order"]) is not None:
            arguments["tx_order"] = numbers(listed, int, "--tx-order takes numbers, such as 0,2,1")
        note_inputs(*filter(None, (arguments["config"], arguments["calibration"])))
        command(**arguments)

    *own, _ = inspect.signature(command).parameters.values()
    more = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _CAPTURE_OPTIONS.items()
    )
    run.__dict__["__signature__"] = inspect.Signature([*own, *more])
    run.__annotations__ = {each.name: each.annotation for each in own} | _CAPTURE_OPTIONS
    return run


def numbers[Number: (int, float)](
    listed: str, kind: Callable[[str], Number], rule: str
) -> list[Number]:
    try:
        return list(map(kind, names(listed)))
    except ValueError:
        raise InputError(f"{rule}, and not {listed!r}.") from None


def on_stop(handler: Callable[[int, Any], object]) -> None:
    """For kill, and for a terminal that closes, unless nohup has made that harmless."""
    signal.signal(signal.SIGTERM, handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handler)


def show(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(line)


def note(line: str) -> None:
    typer.echo(line, err=True)


def names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]


def recipe(features: str) -> Recipe | None:
    from mmgesture.features.recipes import RAW_RECIPES

    return RAW_RECIPES.get(features)


def open_captures(
    captures: list[Path], rig: str | None, start: str | None, **options: Any
) -> AnyCapture | RigCapture:
    start_s = numbers(start, float, "--start takes seconds, such as -0.25") if start else None
    return mmgesture.open(captures, rig=rig, start_s=start_s, **options)


def note_clocks(capture: AnyCapture | RigCapture) -> None:
    for number, clock in enumerate(getattr(capture, "clocks", ())[1:], start=2):
        note(f"Radar {number} began at {clock.start_s:+.3f} s.")


@contextmanager
def progress_bar(title: str, *, logged: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Away from a terminal it is silent, or if `logged`, writes a line each time."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if logged and not console.is_terminal:
        yield lambda done, total: note(f"{title}: {done} of {total}")
        return
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
