"""The command scripts (.cfg) of TI's mmWave SDK."""

import re
from dataclasses import replace

from mmgesture.errors import InputError
from mmgesture.formats.commands import CALIBRATION, Choices, Commands, Config, bit_mask, interpret
from mmgesture.radar.channels import ChannelCalibration
from mmgesture.radar.radar import Radar

# The commands that bear on a capture, with how many values each may have. Others are harmless.
_VALUE_COUNTS = {
    "dfeDataOutputMode": (1,),
    "channelCfg": (2, 3, 4, 5),
    "adcCfg": (2,),
    "adcbufCfg": (4, 5),
    "profileCfg": (14,),
    "chirpCfg": (8,),
    "frameCfg": (6, 7, 8),
    "advFrameCfg": (5, 6),
    "subFrameCfg": (10,),
    "bpmCfg": (4,),
    "lvdsStreamCfg": (4,),
}
# These are only hints, so that an unknown form of one does no harm.
_HINTS = ("antGeometry0", "antGeometry1", "antPhaseRot", "clutterRemoval", "cfarCfg")
_SPELLINGS = {name.lower(): name for name in (*_VALUE_COUNTS, CALIBRATION, *_HINTS)}
_OTHERS = (
    *("sensorStop", "sensorStart", "flushCfg", "lowPower", "guiMonitor", "multiObjBeamForming"),
    *("calibDcRangeSig", "extendedMaxVelocity", "measureRangeBiasAndRxChanPhase", "aoaFovCfg"),
    *("cfarFovCfg", "CQRxSatMonitor", "CQSigImgMonitor", "analogMonitor", "calibData"),
)
_FIRMWARE_SPELLINGS = _SPELLINGS | {name.lower(): name for name in _OTHERS}
_CLAIMS = {
    "range resolution(m)": "range_resolution_m",
    "maximum unambiguous range(m)": "max_range_m",
    "maximum radial velocity(m/s)": "max_velocity_mps",
    "radial velocity resolution(m/s)": "velocity_resolution_mps",
    "frame duration(msec)": "frame_period_ms",
}
_COMMENT = re.compile(r"^[ \t]*%[ \t]*([\w ()/]{1,40}):[ \t]*([\w.,-]+)", re.M)


def is_cfg(text: str) -> bool:
    return bool(
        re.search(r'^[ \t"]*(channel|profile|chirp|chirpComn|frame)Cfg\b', text, re.I | re.M)
    )


def parse_cfg(text: str, choices: Choices | None = None) -> Config:
    if "chirpcomncfg" in text.lower():
        raise InputError(
            "is for the L-SDK (xWRL6432), whose raw data mmgesture cannot read. Record the board's "
            "UART points instead, and give --frame-period."
        )
    comments = {key.strip().lower(): value.lower() for key, value in _COMMENT.findall(text)}
    claims = {
        name: float(value.replace(",", "."))
        for key, name in _CLAIMS.items()
        if re.fullmatch(r"\d{1,6}([.,]\d+)?", value := comments.get(key, ""))
    }
    config = interpret(split_commands(text), choices or Choices())
    return replace(
        config, board_hint=comments.get("board", comments.get("platform")), claims=claims
    )


def _words(line: str) -> list[str]:
    line = re.split(r"[%#]|//", line)[0].replace('"', " ")
    # A spreadsheet parts the values with commas. Anywhere else a comma is a decimal one.
    line = line.replace(",", " " if re.match(r"\s*[a-z]\w*\s*,", line, re.I) else ".")
    return line.replace(";", " ").split()


def firmware_lines(text: str) -> list[str]:
    """As a firmware takes them: parted by spaces, without comments or a title."""
    lines = []
    for word, *fields in filter(None, map(_words, text.splitlines())):
        if word.lower() in _FIRMWARE_SPELLINGS or (fields and re.match(r"[-+.\d]", fields[0])):
            lines.append(" ".join([_FIRMWARE_SPELLINGS.get(word.lower(), word), *fields]))
    first = next((n for n, x in enumerate(lines) if x.split()[0].lower() in _FIRMWARE_SPELLINGS), 0)
    return lines[first:]


def split_commands(text: str) -> Commands:
    commands = Commands()
    for number, line in enumerate(text.splitlines(), start=1):
        word, *fields = _words(line) or [""]
        if word.lower() == "flushcfg":
            commands.clear()
        if (name := _SPELLINGS.get(word.lower())) is None:
            continue
        if name == "adcbufCfg" and len(fields) == 4:
            fields.insert(0, "-1")  # xWR14xx files have no subframe field
        try:
            commands.add(name, map(float, fields))
        except ValueError:
            if name in _HINTS:
                continue
            raise InputError(
                f"line {number}: {name} takes only numbers, parted by spaces."
            ) from None
        if name == CALIBRATION and (len(fields) < 3 or len(fields) % 2 == 0):
            raise InputError(f"line {number}: {name} needs a bias, then two values a channel.")
        if name in _VALUE_COUNTS and len(fields) not in _VALUE_COUNTS[name]:
            wanted = " or ".join(map(str, _VALUE_COUNTS[name]))
            raise InputError(f"line {number}: {name} has {len(fields)} values, but needs {wanted}.")
    return commands


def _line(name: str, *values: float) -> str:
    return " ".join([name, *(f"{value:z.10g}" for value in values)])


def format_calibration(calibration: ChannelCalibration) -> str:
    parts = (part for factor in calibration.factors for part in (factor.real, factor.imag))
    return _line(CALIBRATION, *(round(x, 5) for x in (calibration.range_bias_m, *parts)))


def format_cfg(radar: Radar, *more: str) -> str:
    """The commands that describe a radar's frames, once read. A firmware needs more to start."""
    settings, layout = radar.settings, radar.layout
    timing_us = (
        settings.idle_time_s * 1e6,
        settings.adc_start_time_s * 1e6,
        settings.ramp_time_s * 1e6,
    )
    start_ghz, slope_mhz_per_us = settings.start_frequency_hz / 1e9, settings.slope_hz_per_s / 1e12
    sampling = (settings.samples_per_chirp, settings.sample_rate_hz / 1e3)
    period_ms, is_real = settings.frame_period_s * 1e3, settings.sampling == "real"
    is_calibrated = radar.calibration or radar.range_bias_m
    lines = [
        f"% Board: {radar.board.name}",
        "sensorStop",
        "flushCfg",
        "dfeDataOutputMode 1",
        _line("channelCfg", bit_mask(settings.rx_indices), bit_mask(settings.tx_order), 0),
        _line("adcCfg", 2, ("real", "complex", "complex 2x").index(settings.sampling)),
        _line("adcbufCfg", -1, is_real, layout.q_first, layout.lanes == 2, layout.chirps_per_group),
        _line(
            "profileCfg", 0, start_ghz, *timing_us, 0, 0, slope_mhz_per_us, 1, *sampling, 0, 0, 30
        ),
        *(_line("chirpCfg", n, n, 0, 0, 0, 0, 0, 1 << x) for n, x in enumerate(settings.tx_order)),
        _line("frameCfg", 0, settings.tx_count - 1, settings.loops, 0, period_ms, 1, 0),
        *([format_calibration(ChannelCalibration.of(radar))] if is_calibrated else []),
        *(more or ["lvdsStreamCfg -1 0 1 0"]),
        "sensorStart",
    ]
    return "\n".join(lines) + "\n"
