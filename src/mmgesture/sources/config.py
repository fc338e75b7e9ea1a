"""From the files and options that a user has to the Radar that made a capture."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal

from mmgesture.errors import InputError, concerning
from mmgesture.files import MAX_TEXT_BYTES, read_text
from mmgesture.formats.board_file import board_names, load_board
from mmgesture.formats.cascade_calibration import read_calibration
from mmgesture.formats.sdk_cfg import SdkConfig, parse_cfg
from mmgesture.formats.studio_log import is_log, parse_log
from mmgesture.radar.board import Board
from mmgesture.radar.radar import Radar

log = logging.getLogger(__name__)

IqOrder = Literal["iq", "qi"]

_PLATFORM_BOARDS = {"xwr14xx": "awr1443", "xwr16xx": "awr1642", "xwr68xx_aop": "iwr6843aop"}


def read_config(path: Path) -> SdkConfig:
    """An SDK .cfg, or a log of mmWave Studio."""
    text = read_text(path)
    with concerning(path):
        return parse_log(text) if is_log(text) else parse_cfg(text)


def files_in(folder: Path, suffix: str) -> list[Path]:
    """Sorted, in any letter case, and without the hidden files that systems leave behind."""
    visible = (path for path in folder.glob("[!.]*") if path.suffix.lower() == suffix)
    return sorted(visible)


def find_config(capture: Path, *, root: Path | None = None) -> Path:
    """The .cfg named like the capture, or else the only one beside it or above it, up to `root`.

    For a cascade's folder, the Studio log in it comes first.
    """
    folders = [capture.parent]
    if root is not None:
        folders = [folder for folder in capture.parents if folder.is_relative_to(root)]
    for folder in [capture, *folders] if capture.is_dir() else folders:
        found = files_in(folder, ".cfg")
        if capture.is_dir():
            texts = (p for p in files_in(folder, ".txt") if p.stat().st_size <= MAX_TEXT_BYTES)
            found = [path for path in texts if is_log(read_text(path))] or found
        stems = (capture.stem.lower(), capture.stem.lower().removesuffix("_raw_0"))
        found = [path for path in found if path.stem.lower() in stems] or found
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{capture}: several configurations lie beside it "
                f"({', '.join(path.name for path in found[:5])}). Choose one with --config."
            )
    raise InputError(
        f"{capture}: no .cfg lies beside it, and raw data cannot be read without one. "
        "Give the .cfg that was sent to the radar, or mmWave Studio's log, with --config."
    )


def load_radar(
    config: str | Path,
    *,
    board: str | Path | Board | None = None,
    iq_order: IqOrder | None = None,
    lanes: int | None = None,
    calibration: str | Path | None = None,
) -> Radar:
    """The radar of a .cfg or a Studio log. `iq_order` overrides the file, and `lanes` the board."""
    if iq_order not in (None, "iq", "qi"):
        raise InputError(f"iq_order is {iq_order!r}, but must be 'iq' or 'qi'.")
    parsed = read_config(Path(config))
    if iq_order is not None:
        parsed = replace(parsed, q_first=iq_order == "qi")
    chosen = load_board(board if board is not None else _tell_board(parsed, Path(config)))
    with concerning(config):
        layout = parsed.layout(lanes or chosen.lanes, cascaded=chosen.cascaded)
        radar = Radar(parsed.settings, chosen, layout)
    return calibrated(radar, Path(calibration)) if calibration else radar


def calibrated(radar: Radar, path: Path) -> Radar:
    if not radar.layout.cascaded:
        raise InputError(
            f"{path}: only a cascade takes a calibration, and not {radar.board.name}. Leave it out."
        )
    return replace(radar, calibration=read_calibration(path).factors(radar.settings))


def _tell_board(config: SdkConfig, path: Path) -> str:
    hint = config.board_hint or ""
    if hint in board_names():
        return hint
    order = config.settings.tx_order
    is_60_ghz = config.settings.start_frequency_hz < 70e9
    # Firing TX0 then TX2 makes sense only where those two form the azimuth row.
    has_line_array = order[:2] == (0, 2)
    if hint in _PLATFORM_BOARDS:
        name = _PLATFORM_BOARDS[hint]
    elif config.rx_interleaved and has_line_array:
        name = "awr1443"
    elif has_line_array and "aop" not in hint:
        name = "iwr6843isk" if is_60_ghz else "awr1843"
    elif order in ((0,), (0, 1)) and not (is_60_ghz or hint or config.rx_interleaved):
        name = "awr1642"
    else:
        raise InputError(
            f"{path}: fits several boards, whose angles differ. "
            f"Name yours with --board ({', '.join(board_names())})."
        )
    log.warning("%s looks like %s. If it is another board, pass --board.", path, name)
    return name
