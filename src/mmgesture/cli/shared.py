"""Options and progress reports that several subcommands have in common."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

import mmgesture
from mmgesture.errors import InputError

if TYPE_CHECKING:
    from mmgesture.features.recipes import Recipe
    from mmgesture.sources.capture import Capture
    from mmgesture.sources.rig_capture import RigCapture

Captures = Annotated[
    list[Path],
    Argument(help="A DCA1000's file or a cascade's folder; with --rig, one for each radar."),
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
Config = Annotated[
    Path | None,
    Option(metavar="FILE", help="A .cfg or a Studio log. By default, the one beside the capture."),
]
Board = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="awr1642, iwr6843isk, ... or a .toml file. Told from the .cfg if possible.",
    ),
]
Lanes = Annotated[int | None, Option(min=2, max=4, help="2 or 4, if not the board's usual.")]
IqOrder = Annotated[
    Literal["iq", "qi"] | None,
    Option(case_sensitive=False, help="Which comes first, if not as the .cfg says."),
]
FeatureKind = Annotated[
    Literal["default", "ddf-ct", "velocity", "dual-radar"],
    Option(help="What a data set stores. By default maps, or velocity for several radars."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output files that exist.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


def show(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(line)


def note(line: str) -> None:
    typer.echo(line, err=True)


def names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]


def recipe(features: str) -> "Recipe | None":
    from mmgesture.features.recipes import RAW_RECIPES

    return RAW_RECIPES.get(features)


def open_captures(
    captures: list[Path], rig: str | None, start: str | None, **options: Any
) -> "Capture | RigCapture":
    try:
        start_s = [float(name) for name in names(start)] if start else None
    except ValueError:
        raise InputError(f"--start is {start!r}, but takes seconds, such as -0.25.") from None
    return mmgesture.open(captures, rig=rig, start_s=start_s, **options)


def note_clocks(capture: "Capture | RigCapture") -> None:
    for number, clock in enumerate(getattr(capture, "clocks", ())[1:], start=2):
        note(f"Radar {number} began at {clock.start_s:+.3f} s.")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
