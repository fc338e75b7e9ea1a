"""Options and progress reports that several subcommands have in common."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

Config = Annotated[
    Path | None,
    Option(metavar="FILE", help="The radar's .cfg. By default, the one beside the capture."),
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
    Literal["default", "ddf-ct"], Option(help="What to store of each raw frame in a data set.")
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


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
