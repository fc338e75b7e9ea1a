"""A first rig file, with chirps that suit gestures and every command that TI's demo needs."""

from collections.abc import Sequence
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from mmgesture.errors import InputError
from mmgesture.formats.board_file import load_board
from mmgesture.formats.card_protocol import COMMAND_PORT, DATA_PORT
from mmgesture.formats.rig_file import write_rig
from mmgesture.formats.sdk_cfg import format_calibration
from mmgesture.radar.channels import ChannelCalibration
from mmgesture.radar.layout import SampleLayout
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar
from mmgesture.radar.settings import ChirpSettings

# The boards whose SDK 3 demo streams samples and points: start frequency, and TX order.
BOARDS = {
    "awr1642": (77e9, (0, 1)),
    "awr1843": (77e9, (0, 2, 1)),
    "awr1843aop": (77e9, (0, 1, 2)),
    "iwr6843isk": (60e9, (0, 2, 1)),
    "iwr6843aop": (60e9, (0, 1, 2)),
    "iwr6843ods": (60e9, (0, 1, 2)),
}
_NEED_BPM_CFG = ("awr1642", "iwr6843isk")  # the other boards' firmware images do not know it
_BAND_HZ, _SWEPT_SHARE = 4e9, 0.9
_RAMP_S, _LOOP_S = 60e-6, 390e-6


def init_rig(
    path: str | Path,
    boards: Sequence[str],
    *,
    command_ports: Sequence[str],
    data_ports: Sequence[str] = (),
    card_addresses: Sequence[str] = (),
    host_addresses: Sequence[str] = (),
    overwrite: bool = False,
) -> None:
    """Give `data_ports` for points over USB, or the addresses for samples through DCA1000 cards.

    One host address may serve all cards. Two boards of one band each get half of it.
    """
    names = [name.lower() for name in boards]
    if unknown := [name for name in names if name not in BOARDS]:
        raise InputError(
            f"cannot write a configuration for {unknown[0]}. Choose from {', '.join(BOARDS)}, or "
            "write a rig file with your own."
        )
    if bool(data_ports) == bool(card_addresses) or bool(card_addresses) != bool(host_addresses):
        raise InputError(
            "give --data-port for points over USB, or --card-address and --host-address for "
            "samples through a DCA1000. "
            "A new card is at 192.168.33.180, and sends to 192.168.33.30."
        )
    hosts = list(host_addresses) * (len(names) if len(host_addresses) == 1 else 1)
    if any(len(x) not in (0, len(names)) for x in (data_ports, card_addresses, hosts)) or not (
        len(command_ports) == len(names) > 0
    ):
        raise InputError("give each port and card address once for each --board.")
    try:
        list(map(IPv4Address, [*card_addresses, *hosts]))
    except ValueError as error:
        raise InputError(f"not an address ({error}).") from None

    radars, tables = [], []
    for index, name in enumerate(names):
        band = [n for n, other in enumerate(names) if BOARDS[other][0] == BOARDS[name][0]]
        if len(band) > 2:
            raise InputError("three boards cannot share a band and still see finely enough.")
        radars.append(_radar(name, band.index(index), len(band), for_points=bool(data_ports)))
        table: dict[str, Any] = {"command_port": command_ports[index]}
        if data_ports:
            table["data_port"] = data_ports[index]
        else:
            apart = 10 * hosts[:index].count(hosts[index])
            table |= {"card_address": card_addresses[index], "host_address": hosts[index]}
            table |= {"card_port": COMMAND_PORT + apart, "host_data_port": DATA_PORT + apart}
        tables.append(table)
    commands = [_commands(radar, for_points=bool(data_ports)) for radar in radars]
    poses = [Pose()] * len(radars)
    write_rig(Path(path), radars, poses, tables, commands=commands, overwrite=overwrite)


def _radar(name: str, place: int, sharing: int, *, for_points: bool) -> Radar:
    start_hz, tx_order = BOARDS[name]
    settings = ChirpSettings(
        start_frequency_hz=start_hz + place * _BAND_HZ / sharing,
        slope_hz_per_s=_SWEPT_SHARE * _BAND_HZ / sharing / _RAMP_S,
        sample_rate_hz=2.5e6,
        samples_per_chirp=128,
        loops=32 if for_points else 64,
        adc_start_time_s=7e-6,
        ramp_time_s=_RAMP_S,
        idle_time_s=_LOOP_S / len(tx_order) - _RAMP_S,
        frame_period_s=0.05,
        tx_order=tx_order,
    )
    return Radar(settings, load_board(name), SampleLayout(lanes=2, q_first=True))


def _commands(radar: Radar, *, for_points: bool) -> list[str]:
    name, fastest_mps = radar.board.name, radar.settings.max_velocity_mps
    return [
        f"lowPower 0 {name == 'awr1642':d}",
        *(["bpmCfg -1 0 0 1"] if name in _NEED_BPM_CFG else []),
        f"guiMonitor -1 {for_points:d} 0 0 0 0 0",
        "cfarCfg -1 0 2 8 4 3 0 12 0",
        "cfarCfg -1 1 0 4 2 3 1 12 1",
        "multiObjBeamForming -1 1 0.5",
        "clutterRemoval -1 1",
        "calibDcRangeSig -1 0 -5 8 256",
        "extendedMaxVelocity -1 0",
        format_calibration(ChannelCalibration.of(radar)),
        "measureRangeBiasAndRxChanPhase 0 1.5 0.2",
        "CQRxSatMonitor 0 3 5 101 0",
        "CQSigImgMonitor 0 63 4",
        "analogMonitor 0 0",
        "aoaFovCfg -1 -90 90 -90 90",
        "cfarFovCfg -1 0 0.1 3.5",
        f"cfarFovCfg -1 1 -{fastest_mps:.2f} {fastest_mps:.2f}",
        f"lvdsStreamCfg -1 0 {not for_points:d} 0",
        "calibData 0 0 0",
    ]
