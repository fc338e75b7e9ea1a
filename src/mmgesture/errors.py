"""The one exception that users are meant to see."""

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy."""


def describe(error: Exception) -> str:
    """A parser's complaint on one line, for use inside an InputError."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return str(error)
