"""Reading small text files, and writing results without harming what is there."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mmgesture.errors import InputError
from mmgesture.inputs import refuse_input

MAX_TEXT_BYTES = 1 << 20
_SCRATCH = re.compile(r"(\.partial-\w{8})(\.lock)?")
_DOCUMENT_ERRORS = (
    *(ValueError, TypeError, AttributeError, IndexError),
    *(ArithmeticError, SyntaxError, RecursionError),
)


def describe(error: Exception) -> str:
    """A parser's complaint on one line, for use inside an InputError."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return str(error)


@contextmanager
def expecting(what: str, remedy: str) -> Iterator[None]:
    """Around code that picks fields from a document, any of which may be missing or wrong."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"not {what}: it lacks {error}. {remedy}") from None
    except _DOCUMENT_ERRORS as error:
        raise InputError(f"not {what} ({describe(error)}). {remedy}") from None


def read_text(path: Path, kind: str = "configuration", most_bytes: int = MAX_TEXT_BYTES) -> str:
    """A small file's text. Bytes that are not UTF-8, as in a comment, become marks."""
    if not os.path.isfile(path):  # noqa: PTH113 - a name that is too long would make Path's raise
        raise InputError(f"{path}: no such file. Check the path.")
    if path.stat().st_size > most_bytes:
        raise InputError(
            f"{path}: over {most_bytes >> 20} MB, too large for a {kind}. Check the path."
        )
    return path.read_text(encoding="utf-8-sig", errors="replace")


def read_toml(path: Path) -> str:
    """As valid TOML, if all that it lacks is a # before its title, or points in its numbers."""
    text = re.sub(r"(?m)^([ \t]*\w+[ \t]*=[ \t]*[-+]?\d+),(\d)", r"\1.\2", read_text(path))
    start = first.start() if (first := re.search(r"(?m)^[ \t]*(\[|\w+[ \t]*=)", text)) else 0
    return re.sub(r"(?m)^(?=[ \t]*[^#\s])", "# ", text[:start]) + text[start:]


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """Sorted, in any letter case, and without the hidden files that systems leave behind."""
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes)


def check_version(found: int, newest: int, path: Path) -> None:
    if found > newest:
        raise InputError(
            f"{path}: format version {found} is from a newer release. Upgrade mmgesture."
        )


def parse_header[Header: BaseModel](kind: type[Header], text: bytes, path: Path) -> Header:
    """A stored file's JSON header, refusing versions newer than `kind.format_version`."""
    try:
        fields = json.loads(text)
        check_version(fields["format_version"], kind.model_fields["format_version"].default, path)
        return kind.model_validate(fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged ({describe(error)}). Restore or rebuild it.") from error


def check_writable(path: Path, *, overwrite: bool = False) -> None:
    """Refuse an output path before the work, not after. Only an empty folder is ever replaced."""
    parent = next(folder for folder in path.resolve().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"{path}: cannot be written, since {parent} is not a writable folder.")
    refuse_input(path)
    if path.is_dir():
        _sweep(path)
        if any(path.iterdir()):
            raise InputError(f"{path}: is a folder that is not empty. Choose another name.")
    elif path.exists() and not overwrite:
        raise InputError(f"{path}: already exists. Choose another name, or pass --overwrite.")


@contextmanager
def staged(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """A scratch path, for a file or a folder, that becomes `path` only once it is whole."""
    check_writable(path, overwrite=overwrite)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep_once(path.parent)
    with _owning(folder := path.with_name(f".partial-{secrets.token_hex(4)}"), wait_s=-1):
        folder.mkdir()
        yield (scratch := folder / path.name)
        refuse_input(path)  # which the work may have read meanwhile
        if path.is_dir():
            path.rmdir()
        elif path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)


@contextmanager
def _owning(folder: Path, wait_s: float) -> Iterator[None]:
    """Holds a scratch folder's lock, which ends with its process, and then removes both."""
    from filelock import FileLock  # slow to load

    lock = FileLock(folder.with_suffix(".lock"), wait_s)
    lock.acquire()
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def _sweep(folder: Path) -> None:
    """Remove the scratch folders of processes that were killed."""
    for name in {m[1] for x in folder.glob(".partial-*") if (m := _SCRATCH.fullmatch(x.name))}:
        with suppress(OSError), _owning(folder / name, wait_s=0):  # a timeout is an OSError
            pass


_sweep_once = cache(_sweep)
