"""From the files and options that a user has to the Radar that made a capture."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from mmgesture.errors import InputError, concerning
from mmgesture.files import files_in, read_text
from mmgesture.formats.board_file import load_board
from mmgesture.formats.cascade_calibration import read_calibration
from mmgesture.formats.commands import CALIBRATION, Choices, Config, channel_calibration
from mmgesture.formats.config_text import parse_config
from mmgesture.formats.recorder import RecorderNotes
from mmgesture.formats.sdk_cfg import split_commands
from mmgesture.radar.radar import Radar
from mmgesture.sources.boards import tell_board
from mmgesture.sources.options import RadarOptions, given


@dataclass(frozen=True)
class Setup:
    """A radar, and where its description came from."""

    radar: Radar
    config: Config | None = None
    reasons: tuple[str, ...] = ()


def choices_of(options: RadarOptions) -> Choices:
    return Choices(options.get("subframe"), options.get("tx_order"))


def read_any_config(path: Path, choices: Choices) -> Config | RecorderNotes:
    """A .setup.json stands for the .mmwave.json that it names, if that lies beside it."""
    text = read_text(path)
    with concerning(path):
        found = parse_config(text, choices)
    if isinstance(found, RecorderNotes) and found.config_name:
        for other in files_in(path.parent, ".json"):
            if other.name.lower() == found.config_name.lower():
                with concerning(other):
                    named = parse_config(read_text(other), choices)
                if isinstance(named, Config):
                    return replace(named, board_hint=found.device)
    return found


def read_config(path: Path, choices: Choices) -> Config:
    found = read_any_config(path, choices)
    if isinstance(found, RecorderNotes):
        wanted = f"{found.config_name}, which it names," if found.config_name else "the .cfg"
        raise InputError(
            f"{path}: is a {found.kind}, which says nothing of the chirps. Put {wanted} beside it."
        )
    return found


def load_radar(config: str | Path, **options: Unpack[RadarOptions]) -> Radar:
    """The radar of any configuration. The options override it, or say what it cannot."""
    given(options)
    return set_up(read_config(Path(config), choices_of(options)), Path(config), options).radar


def set_up(config: Config, path: Path, options: RadarOptions) -> Setup:
    if (iq_order := options.get("iq_order")) not in (None, "iq", "qi"):
        raise InputError(f"iq_order is {iq_order!r}, but must be 'iq' or 'qi'.")
    if iq_order is not None:
        config = replace(config, q_first=iq_order == "qi")
    named, reason = (x, "as given") if (x := options.get("board")) else tell_board(config, path)
    board = load_board(named)
    reasons = [f"Chirps from {path.name} ({config.kind}).", f"Board {board.name}: {reason}."]
    with concerning(path):
        lanes = options.get("lanes") or config.lanes or board.lanes
        layout = config.layout(lanes, cascaded=board.cascaded)
        encoding = replace(config.encoding, reordered=options.get("reordered"))
        radar = Radar(config.settings, board, layout, encoding=encoding)
        if config.calibration and not options.get("calibration"):
            radar = config.calibration.applied_to(radar)
    if calibration := options.get("calibration"):
        radar = calibrated(radar, Path(calibration))
    if radar.calibration or radar.range_bias_m:
        reasons.append(f"Channels and range corrected by {Path(calibration or path).name}.")
    return Setup(radar, config, tuple(reasons))


def calibrated(radar: Radar, path: Path) -> Radar:
    if radar.layout.cascaded:
        return replace(radar, calibration=read_calibration(path).factors(radar.settings))
    text = "" if path.suffix.lower() == ".mat" else read_text(path, "calibration")
    with concerning(path):
        if (found := channel_calibration(split_commands(text))) is None:
            raise InputError(
                f"has no {CALIBRATION} line, which is what {radar.board.name} takes; only a "
                "cascade takes a .mat. Make one with mmgesture calibrate --reflector."
            )
        return found.applied_to(radar)
