"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy."""


class DeviceError(InputError):
    """A board or a card that cannot be reached, or does not do as it is told."""


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Put a file's name, or the like, in front of an InputError from code that does not know it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
