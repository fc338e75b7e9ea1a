"""The command scripts (.cfg) of TI's mmWave SDK."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from mmgesture.errors import InputError
from mmgesture.radar.layout import SampleLayout
from mmgesture.radar.radar import Radar
from mmgesture.radar.settings import ChirpSettings

# The commands that shape a capture, with how many values each may have. Others are harmless.
_VALUE_COUNTS = {
    "dfeDataOutputMode": (1,),
    "channelCfg": (2, 3, 4, 5),
    "adcCfg": (2,),
    "adcbufCfg": (4, 5),
    "profileCfg": (14,),
    "chirpCfg": (8,),
    "frameCfg": (6, 7, 8),
    "bpmCfg": (4,),
    "lvdsStreamCfg": (4,),
}
_SPELLINGS = {name.lower(): name for name in _VALUE_COUNTS}
_MAX_CHIRP_INDEX = 511
_ADC_BUFFER_BYTES = 32 * 1024

_Values = tuple[float, ...]
_Commands = dict[str, list[_Values]]


@dataclass(frozen=True)
class SdkConfig:
    """What a .cfg says. The number of lanes comes from the board."""

    settings: ChirpSettings
    q_first: bool
    chirps_per_group: int
    rx_interleaved: bool  # only 4-lane devices order their samples this way
    board_hint: str | None  # from a "% Board:" or "% Platform:" comment

    def layout(self, lanes: int, *, cascaded: bool = False) -> SampleLayout:
        if self.rx_interleaved and lanes == 2:
            raise InputError(
                "adcbufCfg interleaves the RX channels, as 4-lane boards do, but this board has "
                "2 lanes. Check --board."
            )
        group = self.chirps_per_group if lanes == 2 else 1
        return SampleLayout(
            lanes=lanes, q_first=self.q_first, chirps_per_group=group, cascaded=cascaded
        )


def parse_cfg(text: str) -> SdkConfig:
    commands = _split_commands(text)
    _refuse_unsupported(text, commands)
    settings = _settings(commands)
    # Without adcbufCfg, assume mmWave Studio's order. xWR14xx files have no subframe field.
    swap, separate_rx, threshold = _only(commands, "adcbufCfg", default=(0, 1, 1))[-3:]
    hint = re.search(r"^%[ \t]*(?:board|platform)[ \t]*:[ \t]*(\S+)", text, re.I | re.M)
    return SdkConfig(
        settings=settings,
        q_first=bool(swap),
        chirps_per_group=_whole(threshold, "adcbufCfg") or _automatic_group(settings),
        rx_interleaved=not separate_rx,
        board_hint=hint[1].lower() if hint else None,
    )


def _split_commands(text: str) -> _Commands:
    commands: _Commands = defaultdict(list)
    for number, line in enumerate(text.splitlines(), start=1):
        word, *fields = re.split(r"[%#]|//", line)[0].split() or [""]
        if word.lower() == "flushcfg":
            commands.clear()
        if (name := _SPELLINGS.get(word.lower())) is None:
            continue
        try:
            # Spaces part the values, so a comma can only be a decimal one.
            values = tuple(float(field.replace(",", ".")) for field in fields)
        except ValueError:
            values = (math.nan,)
        if not all(map(math.isfinite, values)):
            raise InputError(f"line {number}: {name} takes only numbers, parted by spaces.")
        if len(values) not in _VALUE_COUNTS[name]:
            wanted = " or ".join(map(str, _VALUE_COUNTS[name]))
            raise InputError(f"line {number}: {name} has {len(values)} values, but needs {wanted}.")
        commands[name].append(values)
    return commands


def _refuse_unsupported(text: str, commands: _Commands) -> None:
    def uses(name: str, field: int, usual: float) -> bool:
        return any(values[field] != usual for values in commands[name])

    for used, feature, usual in (
        ("chirpcomncfg" in text.lower(), "the L-SDK (xWRL6432)", "an SDK 1 to 3 device"),
        (uses("dfeDataOutputMode", 0, 1), "advanced or continuous frames", "dfeDataOutputMode 1"),
        (uses("adcCfg", 0, 2), "12- or 14-bit samples", "adcCfg 2 1"),
        (uses("adcCfg", 1, 1), "real or complex 2x samples", "adcCfg 2 1"),
        (uses("bpmCfg", 1, 0), "BPM", "one TX a chirp and bpmCfg off"),
        (uses("lvdsStreamCfg", 1, 0), "HSI headers", "lvdsStreamCfg -1 0 1 0"),
    ):
        if used:
            raise InputError(f"uses {feature}, which mmgesture cannot read. Record with {usual}.")
    if any(values[-4] != 0 for values in commands["adcbufCfg"]):
        raise InputError(
            "adcbufCfg asks for real samples, and only complex ones are read. Record with "
            "adcCfg 2 1 and adcbufCfg -1 0 1 1 1."
        )


def _only(commands: _Commands, name: str, *, default: _Values | None = None) -> _Values:
    return _single(set(commands[name]), name, default)


def _single(found: set[_Values], what: str, default: _Values | None = None) -> _Values:
    if len(found) > 1:
        raise InputError(f"{what} is given twice with different values. Keep the one that ran.")
    if not found and default is None:
        raise InputError(f"{what} is missing. Give the whole .cfg that was sent to the radar.")
    return found.pop() if found else default or ()


def _whole(value: float, name: str) -> int:
    if value % 1 or not 0 <= value < 1 << 32:
        raise InputError(f"{name} has {value:g} where a whole number belongs.")
    return int(value)


def _bits(mask: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)


def bit_mask(indices: Iterable[int]) -> int:
    return sum(1 << index for index in set(indices))


def _settings(commands: _Commands) -> ChirpSettings:
    rx_mask, tx_mask = (_whole(mask, "channelCfg") for mask in _only(commands, "channelCfg")[:2])
    frame = _only(commands, "frameCfg")
    first, last, loops = (_whole(value, "frameCfg") for value in frame[:3])
    if not first <= last <= _MAX_CHIRP_INDEX:
        raise InputError(f"frameCfg runs from chirp {first} to {last}; chirps go from 0 to 511.")
    defined = set(commands["chirpCfg"])
    chirps = [
        _single({row[2:] for row in defined if row[0] <= n <= row[1]}, f"chirpCfg for chirp {n}")
        for n in range(first, last + 1)
    ]
    profile_id = chirps[0][0]
    if any(chirp[0] != profile_id or any(chirp[1:5]) for chirp in chirps):
        raise InputError(
            "the chirps differ in profile, frequency or timing, which mmgesture cannot read. "
            "Record with one profile and no offsets in chirpCfg."
        )
    masks = [_whole(chirp[5], "chirpCfg") for chirp in chirps]
    for mask in masks:
        if not mask or mask & ~tx_mask:
            raise InputError(
                f"a chirpCfg has TX mask {mask}, but channelCfg enables mask {tx_mask}. "
                "Make them agree."
            )
    if len(set(masks)) > 1 and any(mask.bit_count() > 1 for mask in masks):
        raise InputError(
            "the chirps mix several TX at once with taking turns. Record with one TX a chirp."
        )
    # Chirps that repeat within a loop are really more loops.
    slots = next(n for n in range(1, len(masks) + 1) if masks == masks[:n] * (len(masks) // n))
    profile = _single(
        {row for row in commands["profileCfg"] if row[0] == profile_id},
        f"profileCfg {profile_id:g}",
    )
    return ChirpSettings(
        start_frequency_hz=profile[1] * 1e9,
        idle_time_s=profile[2] / 1e6,
        adc_start_time_s=profile[3] / 1e6,
        ramp_time_s=profile[4] / 1e6,
        slope_hz_per_s=profile[7] * 1e12,
        samples_per_chirp=_whole(profile[9], "profileCfg"),
        sample_rate_hz=profile[10] * 1e3,
        loops=loops * len(masks) // slots,
        # The AWR294x puts a sample count before the period.
        frame_period_s=frame[5 if len(frame) == 8 else 4] / 1e3,
        # Several TX firing together act as one.
        tx_order=tuple(_bits(mask)[0] for mask in masks[:slots]),
        rx_indices=_bits(rx_mask),
    )


def _automatic_group(settings: ChirpSettings) -> int:
    """Chirp threshold 0: as many chirps, up to 8, as fit the ADC buffer and divide the frame."""
    fitting = _ADC_BUFFER_BYTES // (4 * settings.rx_count * settings.samples_per_chirp)
    chirps = settings.loops * settings.tx_count
    return max((n for n in range(1, min(fitting, 8) + 1) if chirps % n == 0), default=1)


def format_cfg(radar: Radar) -> str:
    """The commands that describe a radar's captures. A firmware needs more to start."""
    settings, layout = radar.settings, radar.layout

    def line(name: str, *values: float) -> str:
        return " ".join([name, *(f"{value:.10g}" for value in values)])

    timing_us = (
        settings.idle_time_s * 1e6,
        settings.adc_start_time_s * 1e6,
        settings.ramp_time_s * 1e6,
    )
    start_ghz, slope_mhz_per_us = settings.start_frequency_hz / 1e9, settings.slope_hz_per_s / 1e12
    sampling = (settings.samples_per_chirp, settings.sample_rate_hz / 1e3)
    period_ms = settings.frame_period_s * 1e3
    lines = [
        f"% Board: {radar.board.name}",
        "sensorStop",
        "flushCfg",
        "dfeDataOutputMode 1",
        line("channelCfg", bit_mask(settings.rx_indices), bit_mask(settings.tx_order), 0),
        "adcCfg 2 1",
        line("adcbufCfg", -1, 0, layout.q_first, layout.lanes == 2, layout.chirps_per_group),
        line(
            "profileCfg", 0, start_ghz, *timing_us, 0, 0, slope_mhz_per_us, 1, *sampling, 0, 0, 30
        ),
        *(line("chirpCfg", n, n, 0, 0, 0, 0, 0, 1 << tx) for n, tx in enumerate(settings.tx_order)),
        line("frameCfg", 0, settings.tx_count - 1, settings.loops, 0, period_ms, 1, 0),
        "lvdsStreamCfg -1 0 1 0",
        "sensorStart",
    ]
    return "\n".join(lines) + "\n"
