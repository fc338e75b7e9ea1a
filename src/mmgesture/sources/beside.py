"""The configurations and recorder's files that lie beside a capture."""

import contextlib
import itertools
import logging
import os
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from mmgesture.errors import InputError
from mmgesture.files import MAX_TEXT_BYTES, files_in, read_text
from mmgesture.formats.commands import Choices
from mmgesture.formats.config_text import CHIRP_KINDS, ConfigKind, config_kind
from mmgesture.formats.dca1000 import recording_name
from mmgesture.formats.recorder import RecorderNotes
from mmgesture.inputs import unguarded
from mmgesture.sources.config import read_any_config, read_config

log = logging.getLogger(__name__)

_FOLDERS_ABOVE = 3  # from SOURCE/PERSON/GESTURE/CLIP/, which is a rig's, to SOURCE
_SUFFIXES = (".cfg", ".txt", ".json", ".xml", ".lua", "")


class NoConfigError(InputError):
    pass


class Beside:
    """It looks in a capture's folder, and in those above it: up to `root` for a capture within
    that, and otherwise as far as the top of a tree of clips may be. Each file is read once, however
    many captures there are.
    """

    def __init__(self, root: Path | None = None) -> None:
        self._root = root and _absolute(root)
        self._kinds, self._kind, self.read = cache(_kinds_in), cache(_kind_of), cache(read_config)
        self._announced: set[Path] = set()

    def candidates(self, capture: Path, *kinds: ConfigKind) -> list[Path]:
        """From the nearest folder that has any."""
        own = [capture, capture.parent] if capture.is_dir() else [capture.parent]
        for folder in itertools.chain(own, self._above(capture)):
            found = [path for path, kind in self._kinds(folder).items() if kind in kinds]
            if found := [x for x in found if folder in own or self._kind(x)]:  # no setup.cfg
                return found
        return []

    def _above(self, capture: Path) -> Iterator[Path]:
        above = _absolute(capture).parents[1:]
        if self._is_in_root(capture):
            yield from filter(self._is_in_root, above)
            return
        # These hold everything, so what lies in them says nothing of a capture further down.
        common = os.path.expanduser("~"), tempfile.gettempdir()  # noqa: PTH111 - never raises
        yield from itertools.takewhile(lambda x: str(x) not in common, above[:_FOLDERS_ABOVE])

    def _is_in_root(self, capture: Path) -> bool:
        return self._root is not None and _absolute(capture).is_relative_to(self._root)

    def config(self, capture: Path) -> Path:
        """The one named like the capture, or else the only one of the most trustworthy kind."""
        found = self.candidates(capture, *CHIRP_KINDS)
        named = [path for path in found if recording_name(path) == recording_name(capture)]
        # Only Studio's log tells a cascade's settings.
        for kind in ("log", *CHIRP_KINDS) if capture.is_dir() else CHIRP_KINDS:
            paths = [path for path in named or found if self._kinds(path.parent)[path] == kind]
            paths = [path for path in paths if path.suffix.lower() == ".cfg"] or paths
            if len(paths) > 1:
                raise InputError(
                    f"{capture}: several configurations lie beside it "
                    f"({', '.join(path.name for path in paths[:5])}). Choose one with --config."
                )
            if paths:
                self._announce(paths[0], capture)
                return self._setup_of(paths[0]) if kind == "json" else paths[0]
        if scripts := self.candidates(capture, "lua"):
            return scripts[0]  # whose refusal names the way round
        raise NoConfigError(
            f"{capture}: no .cfg lies beside it, and samples cannot be read without one. Give the "
            ".cfg that was sent to the radar, or mmWave Studio's log, .mmwave.json or .xml, with "
            "--config."
        )

    def recorder(self, capture: Path, kind: ConfigKind) -> tuple[Path, RecorderNotes] | None:
        found = self.candidates(capture, kind)
        if kind == "record log":
            found = [path for path in found if recording_name(path) == recording_name(capture)]
        return (found[0], notes) if len(found) == 1 and (notes := _notes(found[0])) else None

    def _announce(self, config: Path, capture: Path) -> None:
        is_own = config.parent in (capture, capture.parent) or self._is_in_root(capture)
        if not is_own and config not in self._announced:
            self._announced.add(config)
            log.warning("%s is read with %s. If it is another's, pass --config.", capture, config)

    def _setup_of(self, config: Path) -> Path:
        """A .setup.json that names it also names the chip."""
        setups = (path for path, kind in self._kinds(config.parent).items() if kind == "setup")
        return next((x for x in setups if config.name.lower() in read_text(x).lower()), config)


def _notes(path: Path) -> RecorderNotes | None:
    """A damaged one is no reason to refuse the capture that it lies beside."""
    with contextlib.suppress(InputError):
        if isinstance(found := read_any_config(path, Choices()), RecorderNotes):
            return found
    return None


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - unlike resolve, it stays among the links


def _kinds_in(folder: Path) -> dict[Path, ConfigKind | None]:
    logs = (path for path in files_in(folder, ".csv") if path.stem.lower().endswith("logfile"))
    files = (path for path in (*files_in(folder, *_SUFFIXES), *logs) if path.is_file())
    return {
        path: _kind_of(path) or ("cfg" if path.suffix.lower() == ".cfg" else None)
        for path in files
        if path.stat().st_size <= MAX_TEXT_BYTES and os.access(path, os.R_OK)
    }


@unguarded()
def _kind_of(path: Path) -> ConfigKind | None:
    return config_kind(read_text(path))
