"""From a rig file to the devices that it names."""

import itertools
import logging
from pathlib import Path

from mmgesture.devices.card import CardLink
from mmgesture.devices.radars import CardRadar, Device, UartRadar
from mmgesture.errors import InputError, concerning
from mmgesture.files import read_text
from mmgesture.formats.commands import Config
from mmgesture.formats.rig_file import RigEntry, read_rig_file
from mmgesture.formats.sdk_cfg import firmware_lines, is_cfg
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.rig import Rig
from mmgesture.sources.config import choices_of, read_config, set_up
from mmgesture.sources.rig import options_of

log = logging.getLogger(__name__)


def load_devices(path: Path) -> tuple[Rig, list[Device]]:
    """Nothing is opened yet."""
    entries, devices = read_rig_file(path), []
    for number, entry in enumerate(entries, start=1):
        with concerning(f"{path}, radar {number}"):
            devices.append(_device(entry, path.parent))
    with concerning(path):
        _check_apart(entries)
        rig = Rig(tuple(device.radar for device in devices), tuple(x.pose for x in entries))
    for (one, first), (other, second) in itertools.combinations(enumerate(rig.radars, start=1), 2):
        if first.settings and second.settings:
            lows_hz, highs_hz = zip(first.settings.band_hz, second.settings.band_hz, strict=True)
            if max(lows_hz) < min(highs_hz):
                log.warning(
                    "radars %d and %d both sweep %.2f to %.2f GHz, and will interfere. Give each "
                    "its own half of the band, as mmgesture init does.",
                    *(one, other, max(lows_hz) / 1e9, min(highs_hz) / 1e9),
                )
    return rig, devices


def _check_apart(entries: tuple[RigEntry, ...]) -> None:
    names = [name for x in entries for name in (x.command_port, x.data_port) if name]
    for x in (x for x in entries if x.card_address):
        names.append(f"the card at {x.card_address}:{x.card_port}")
        ports = x.host_reply_port or x.card_port, x.host_data_port
        names += [f"UDP port {port} of {x.host_address}" for port in ports]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is used twice. Give each radar its own ports and address.")


def _device(entry: RigEntry, folder: Path) -> Device:
    if bool(entry.card_address) == bool(entry.data_port):
        raise InputError(
            "needs either card_address, for samples from a DCA1000, or data_port, for points over "
            "USB. mmgesture init writes such a rig."
        )
    options, lines, config = options_of(entry, folder), [], None
    if isinstance(path := options.get("config"), Path):
        config = read_config(path, choices_of(options))
        if config.subframes > 1:
            raise InputError(f"{path.name} has subframes, which are read only from files.")
        if entry.command_port:
            if not is_cfg(text := read_text(path)):
                raise InputError(f"{path.name} cannot be sent to a firmware. Give an SDK .cfg.")
            lines = firmware_lines(text)
    elif entry.command_port or not (entry.data_port and entry.frame_period_s):
        raise InputError("has no config. Add one.")
    if entry.data_port:
        settings = config.settings if config else None
        if any(x.startswith("guiMonitor") and x.split()[-6:][0] == "0" for x in lines):
            raise InputError("its guiMonitor line turns points off. Use guiMonitor -1 1 0 0 0 0 0.")
        period_s = entry.frame_period_s or (settings.frame_period_s if settings else 0)
        radar = PointRadar(period_s, not settings or settings.tx_count > 2, settings)
        return UartRadar(radar, entry.data_port, entry.command_port, lines)

    assert config and isinstance(path, Path)
    raw = set_up(config, path, options).radar
    if raw.layout.cascaded:
        raise InputError("the cascade records to its own disk. Give its files to recognize.")
    if entry.host_address is None:
        raise InputError("needs host_address, this computer's address on the card's cable.")
    if entry.command_port:
        _check_streaming(config, path)
    link = CardLink(
        card_address=str(entry.card_address),
        host_address=str(entry.host_address),
        card_port=entry.card_port,
        reply_port=entry.host_reply_port or entry.card_port,
        data_port=entry.host_data_port,
    )
    return CardRadar(raw, link, entry.command_port, lines)


def _check_streaming(config: Config, path: Path) -> None:
    header, data, software = config.commands.of_subframe("lvdsStreamCfg", 0, (0, 0, 0))
    if (header, data, software) != (0, 1, 0):
        fault = "sends more than samples over LVDS" if data else "has LVDS streaming off"
        raise InputError(f'{path.name} {fault}. Give it the line "lvdsStreamCfg -1 0 1 0".')
