"""The log of mmWave Studio, which is the only record of a cascade's settings."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from mmgesture.errors import InputError
from mmgesture.formats.commands import (
    MAX_CHIRP_INDEX,
    Choices,
    Commands,
    Config,
    add_format,
    bit_mask,
    interpret,
)
from mmgesture.radar.radar import Radar

_CALL = re.compile(r"API:(\w+),([\w.,-]*?)(?=$|[^\w.,-]|\d\d-[a-z]{3}-\d{4})", re.I | re.M)
_CHIPS, _TX_A_CHIP = 4, 3
_TICK_US, _FRAME_TICK_MS = 0.01, 5e-6
# Frequencies and slopes are counted in steps that depend on the band.
_STEP_GHZ_77, _STEP_GHZ_60 = 3.6 / 2**26, 2.7 / 2**26
_SLOPE_STEPS = 9e5  # from a step in GHz to one in MHz/us


def is_log(text: str) -> bool:
    return "api:profileconfig," in text.lower()


def parse_log(text: str, choices: Choices | None = None) -> Config:
    """The settings of the log's last capture. Its calls are those of a .cfg, in other units."""
    calls = [(name.lower(), values.lower().split(",")) for name, values in _CALL.findall(text)]
    starts = [at for at, (name, _) in enumerate(calls) if name == "sensorstart"]
    calls, logged = calls[: starts[-1] if starts else None], defaultdict(list)
    for name, values in calls:
        logged[name].append(values)

    def numbers(name: str, count: int) -> list[list[int]]:
        rows = [row[:count] for row in logged[name.lower()]]
        if not rows or not all(
            len(row) == count and all(re.fullmatch(r"-?\d{1,12}", x) for x in row) for row in rows
        ):
            raise InputError(f"{name} is missing or damaged. Give the whole log of the capture.")
        return [list(map(int, row)) for row in rows]

    def last_word(name: str) -> str:
        return str(logged[name][-1][0]) if logged[name] else ""

    if any("bpm" in name and "mon" not in name for name, _ in calls):
        raise InputError(
            "uses BPM, whose lines in a log mmgesture cannot read. Give the .mmwave.json that "
            "mmWave Studio exports."
        )
    is_cascade, chip = (
        last_word("select_capture_device") == "tda2xx",
        last_word("select_chip_version"),
    )
    step_ghz = _STEP_GHZ_60 if re.search("6[48]43", chip) else _STEP_GHZ_77
    chips = _CHIPS if is_cascade else 1
    tx_mask, rx_mask = numbers("ChannelConfig", 2)[-1]
    commands = Commands()
    commands.add(
        "channelCfg", (_joined([rx_mask] * chips, 4), _joined([tx_mask] * chips, _TX_A_CHIP))
    )
    add_format(commands, *numbers("AdcOutConfig", 2)[-1], *numbers("DataFmtConfig", 5)[-1][3:])

    # Studio logs an advanced frame after each plain one, too.
    framing = [name for name, _ in calls if name in ("frameconfig", "advancedframeconfig")]
    is_plain = framing[-2:-1] == ["frameconfig"] and last_word("advancedframeconfig") == "1"
    if is_plain or framing[-1:] != ["advancedframeconfig"]:
        first, last, _, loops, period = numbers("FrameConfig", 5)[-1]
        commands.add("frameCfg", (first, last, loops, 0, _ms(period), 1))
    else:
        count, forced, *fields = numbers("AdvancedFrameConfig", 2 + 4 * 9)[-1]
        commands.add("advFrameCfg", (count, forced & 1))
        for n in range(4):
            *row, period = fields[9 * n : 9 * n + 9]
            commands.add("subFrameCfg", (n, *row, _ms(period)))
    for row in {row[0]: row for row in numbers("ProfileConfig", 14)}.values():
        timing_us = (_rounded(ticks * _TICK_US) for ticks in row[2:5])
        start, slope = _rounded(row[1] * step_ghz), _rounded(row[7] * step_ghz * _SLOPE_STEPS)
        commands.add("profileCfg", (row[0], start, *timing_us, 0, 0, slope, *row[8:]))
    # A cascade logs each chirp once for each chip, master first, without naming the chip.
    chirps = np.array(numbers("ChirpConfig", 8))
    for n in range(MAX_CHIRP_INDEX + 1):
        rows = chirps[(chirps[:, 0] <= n) & (n <= chirps[:, 1])][-chips:].tolist()
        if len(rows) == chips:
            mask = _joined([row[7] for row in rows], _TX_A_CHIP)
            commands.add("chirpCfg", (n, n, *rows[0][2:7], mask))
    lanes = numbers("LaneConfig", 1)[-1][0].bit_count() if logged["laneconfig"] else None
    return replace(
        interpret(commands, choices or Choices()),
        kind="mmWave Studio log",
        lanes=None if is_cascade else lanes,
        board_hint="mmwcas" if is_cascade else chip or None,
        has_test_source=last_word("enabletestsource") == "1",
    )


def _rounded(value: float) -> float:
    return float(f"{value:.9g}")


def _ms(ticks: int) -> float:
    return _rounded(ticks * _FRAME_TICK_MS)


def _joined(masks: list[int], bits: int) -> int:
    return sum(mask << bits * chip for chip, mask in enumerate(masks))


def format_log(radar: Radar) -> str:
    """The calls that describe a cascade's captures."""
    s = radar.settings
    timing = (t * 1e6 / _TICK_US for t in (s.idle_time_s, s.adc_start_time_s, s.ramp_time_s))
    start = s.start_frequency_hz / 1e9 / _STEP_GHZ_77
    slope = s.slope_hz_per_s / 1e12 / (_STEP_GHZ_77 * _SLOPE_STEPS)
    sampling = (s.samples_per_chirp, s.sample_rate_hz / 1e3)
    calls = [
        ("ChannelConfig", 7, 15),
        ("AdcOutConfig", 2, 1),
        ("DataFmtConfig", 15, 2, 1, radar.layout.q_first, 0),
        ("ProfileConfig", 0, start, *timing, 0, 0, slope, 0, *sampling, 0, 0, 48),
        *(
            ("ChirpConfig", n, n, 0, 0, 0, 0, 0, bit_mask([tx]) >> _TX_A_CHIP * chip & 7)
            for chip in range(_CHIPS)
            for n, tx in enumerate(s.tx_order)
        ),
        ("FrameConfig", 0, s.tx_count - 1, 0, s.loops, s.frame_period_s * 1e3 / _FRAME_TICK_MS, 0),
        ("SensorStart",),
    ]
    lines = (",".join([str(name), *(f"{x:.0f}" for x in values)]) for name, *values in calls)
    return "".join(f"API:{line},0,\n" for line in ("select_capture_device,TDA2XX", *lines))
