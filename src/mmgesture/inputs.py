"""The guard that keeps a command from writing over a file that it reads.

An audit hook hears of every file that Python opens, so no reader can forget to tell it.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from mmgesture.errors import InputError

_inputs: ContextVar[set[str | bytes] | None] = ContextVar("inputs", default=None)


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Within this, or a function that it decorates, whatever is read cannot be replaced."""
    _listen()
    outer = _inputs.get()
    with _inputs.set(set() if outer is None else outer):
        yield


@contextmanager
def unguarded() -> Iterator[None]:
    """For a look at files that may be no inputs, and for changing a file in place on purpose."""
    with _inputs.set(None):
        yield


def note_inputs(*paths: str | bytes | Path) -> None:
    """For the parts of an input that are opened late, or never."""
    if (inputs := _inputs.get()) is not None:
        inputs.update(map(os.fspath, paths))


def refuse_input(path: Path) -> None:
    if path.is_file() and any(_is_same(path, name) for name in _inputs.get() or ()):
        raise InputError(
            f"{path}: is an input of this command, and would be lost. Choose another name for "
            "the output."
        )


def _is_same(path: Path, name: str | bytes) -> bool:
    with suppress(OSError):
        return path.samefile(os.fsdecode(name))
    return False


@cache
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and "r" in (arguments[1] or "") and not isinstance(arguments[0], int):
            note_inputs(arguments[0])

    sys.addaudithook(hear)
