"""From a file of points and its configuration to a capture."""

import logging
from pathlib import Path
from weakref import WeakKeyDictionary

from mmgesture.errors import InputError, concerning
from mmgesture.formats.commands import Choices
from mmgesture.formats.kinds import Kind
from mmgesture.formats.point_log import MAX_POINT_FILE_BYTES
from mmgesture.formats.point_table import read_point_table
from mmgesture.formats.uart import read_uart
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.sources.beside import Beside, NoConfigError
from mmgesture.sources.options import Options
from mmgesture.sources.points import PointCapture

log = logging.getLogger(__name__)

_SAID: WeakKeyDictionary[Beside, set[str]] = WeakKeyDictionary()


def open_points(
    path: Path,
    kind: Kind,
    options: Options,
    given: str | Path | Radar | PointRadar | None,
    beside: Beside,
    choices: Choices,
) -> PointCapture:
    config, settings, no_config = None, None, ""
    with concerning(path):
        if path.stat().st_size > MAX_POINT_FILE_BYTES:
            raise InputError("is over 2 GB, and points are held in memory. Split it.")
        if kind == "uart":
            found = read_uart(path, options.get("subframe"))
        else:
            found = read_point_table(path, options.get("columns"))
    if (period_s := options.get("frame_period_s")) is not None:
        PointRadar(period_s)
    if isinstance(given, Radar | PointRadar):
        settings = given.settings
        if isinstance(given, PointRadar):
            period_s = period_s or given.frame_period_s
    else:
        try:
            source = Path(given or beside.config(path))
            config = beside.read(source, choices)
            settings = config.settings
        except NoConfigError:
            no_config = "Name the .cfg with --config."
        except InputError as error:
            if given and not period_s:
                raise
            no_config = str(error)
    capture = PointCapture(path, found, settings, period_s, no_config)
    if capture.dropped_points or capture.damaged_packets > 1:  # the end may cut one
        log.warning(
            "%s: left out %d impossible points and %d damaged packets.",
            *(path, capture.dropped_points, capture.damaged_packets),
        )
    if found.short_rows:
        _warn_once(beside, path, f"{found.short_rows}, so its columns may be misread.")
    if capture.doppler.mending:
        _warn_once(beside, path, capture.doppler.mending)
    if config:
        capture.config = config
        capture.reasons.append(f"Chirps from {source.name} ({config.kind}).")
    return capture


def _warn_once(beside: Beside, path: Path, message: str) -> None:
    """An import opens thousands of clips through one `beside`, and all may have the same fault."""
    if (cause := message.partition(",")[0]) not in (said := _SAID.setdefault(beside, set())):
        said.add(cause)
        log.warning("%s: %s", path, message)
