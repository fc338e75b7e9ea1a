"""What users are told of bad input."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy."""


class DeviceError(InputError):
    """A board or a card that cannot be reached, or does not do as it is told."""


@dataclass(frozen=True)
class Trouble:
    """Something wrong with a radar's data."""

    kind: str
    message: str  # with its remedy
    is_fatal: bool = False  # events would be wrong or missing, so the data is refused


def require(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(
            f"{purpose} needs the {extra} extra. "
            f'In the project\'s folder, run: pip install ".[{extra}]"'
        )


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Put a file's name, or the like, in front of an InputError from code that does not know it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
