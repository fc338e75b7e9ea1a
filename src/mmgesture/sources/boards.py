"""Telling the board from a configuration, where that can be done."""

import logging
from pathlib import Path

import numpy as np

from mmgesture.errors import InputError
from mmgesture.formats.board_file import board_names, load_board
from mmgesture.formats.commands import Config

log = logging.getLogger(__name__)

_60_GHZ_BOARDS = ("iwr6843isk", "iwr6843aop", "iwr6843ods")
# Platforms and chips that come on one kind of board.
_ONLY_BOARDS = {
    **dict.fromkeys(("xwr14xx", "iwr1443", "ar1443"), "awr1443"),
    **dict.fromkeys(("awr1243", "ar1243", "ar2243"), "awr2243"),
    **dict.fromkeys(("xwr16xx", "iwr1642"), "awr1642"),
    **dict.fromkeys(("xwr68xx_aop", "xwr64xx_aop"), "iwr6843aop"),
    "xwr18xx_aop": "awr1843aop",
}


def tell_board(config: Config, path: Path) -> tuple[str, str]:
    """Its name, and the reason."""
    hint = config.board_hint or ""
    if hint in board_names():
        return hint, "the configuration names it"
    if found := _by_antennas(config):
        return found
    order = config.settings.tx_order
    is_60_ghz = config.settings.start_frequency_hz < 70e9
    is_plain = "aop" not in hint and "294" not in hint
    if hint in _ONLY_BOARDS:
        name, reason = _ONLY_BOARDS[hint], f"the configuration is for {hint}"
    elif config.rx_interleaved and not is_60_ghz:
        name, reason = "awr1443", "it has 4 lanes, and those boards have the same antennas"
    elif order[:2] == (0, 2) and max(order) == 2 and is_plain:
        name = "iwr6843isk" if is_60_ghz else "awr1843"
        reason = "firing TX0 then TX2 makes sense only where those two form the azimuth row"
    elif order == (0,) and not is_60_ghz and is_plain:
        name, reason = "awr1642", "with one TX, the 77 GHz boards with a row of RX are alike"
    elif order == (0, 1) and not is_60_ghz and hint in ("", "ar1642"):
        name, reason = "awr1642", "only there do TX0 and TX1 form the azimuth row"
    else:
        raise InputError(
            f"{path}: fits several boards, whose angles differ. "
            f"Name yours with --board ({', '.join(board_names())})."
        )
    log.warning("%s looks like %s. If it is another board, pass --board.", path, name)
    return name, reason


def _by_antennas(config: Config) -> tuple[str, str] | None:
    """TI's labs list the virtual array, and its demo the RX signs."""
    if config.settings.start_frequency_hz > 70e9:
        return None
    listed = [rows[-1] for n in "01" if (rows := config.commands[f"antGeometry{n}"])]
    for board in map(load_board, _60_GHZ_BOARDS):
        array = -(np.array(board.tx)[:, None] + board.rx).reshape(-1, 2).T
        if listed == list(map(tuple, array.tolist())):
            return board.name, "antGeometry lists its antennas"
        if board.rx_signs and config.calibration and config.calibration.rx_signs == board.rx_signs:
            return board.name, "compRangeBiasAndRxChanPhase has its RX signs"
    return None
