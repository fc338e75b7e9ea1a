"""The log of mmWave Studio, which is the only record of a cascade's settings."""

import re
from collections import defaultdict

from mmgesture.errors import InputError
from mmgesture.formats.sdk_cfg import SdkConfig, bit_mask, parse_cfg
from mmgesture.radar.radar import Radar

_CALL = re.compile(r"API:(\w+),([\w.,-]*?)(?=$|[^\w.,-]|\d\d-[a-z]{3}-\d{4})", re.I | re.M)
_CHIPS, _TX_A_CHIP = 4, 3
_TICK_US, _FRAME_TICK_MS = 0.01, 5e-6
# Frequencies and slopes are counted in steps that depend on the band.
_STEP_GHZ_77, _STEP_GHZ_60 = 3.6 / 2**26, 2.7 / 2**26
_SLOPE_STEPS = 9e5  # from a step in GHz to one in MHz/us


def is_log(text: str) -> bool:
    return "api:profileconfig," in text.lower()


def parse_log(text: str) -> SdkConfig:
    """The settings of the log's last capture. Its calls are those of a .cfg, in other units."""
    calls = [(name.lower(), values.lower().split(",")) for name, values in _CALL.findall(text)]
    starts = [at for at, (name, _) in enumerate(calls) if name == "sensorstart"]
    logged = defaultdict(list)
    for name, values in calls[: starts[-1] if starts else None]:
        logged[name].append(values)

    def numbers(name: str, count: int) -> list[list[int]]:
        rows = [row[:count] for row in logged[name.lower()]]
        if not rows or not all(
            len(row) == count and all(re.fullmatch(r"-?\d{1,12}", x) for x in row) for row in rows
        ):
            raise InputError(f"{name} is missing or damaged. Give the whole log of the capture.")
        return [list(map(int, row)) for row in rows]

    if any("bpm" in name for name, _ in calls):
        raise InputError("uses BPM, which mmgesture cannot read. Record with one TX a chirp.")
    is_cascade = [row[0] for row in logged["select_capture_device"][-1:]] == ["tda2xx"]
    is_60_ghz = any(re.search("6[48]43", row[0]) for row in logged["select_chip_version"][-1:])
    step_ghz = _STEP_GHZ_60 if is_60_ghz else _STEP_GHZ_77
    chips = _CHIPS if is_cascade else 1
    tx_mask, rx_mask = numbers("ChannelConfig", 2)[-1]
    first, last, _, loops, period = numbers("FrameConfig", 5)[-1]
    swap, separate_rx = numbers("DataFmtConfig", 5)[-1][3:]
    lines = [
        ("channelCfg", _joined([rx_mask] * chips, 4), _joined([tx_mask] * chips, _TX_A_CHIP)),
        ("adcCfg", *numbers("AdcOutConfig", 2)[-1]),
        ("adcbufCfg", 0, swap, separate_rx, 1),
        ("frameCfg", first, last, loops, 0, period * _FRAME_TICK_MS, 1),
    ]
    for row in {row[0]: row for row in numbers("ProfileConfig", 14)}.values():
        timing_us = (ticks * _TICK_US for ticks in row[2:5])
        slope = row[7] * step_ghz * _SLOPE_STEPS
        lines.append(("profileCfg", row[0], row[1] * step_ghz, *timing_us, 0, 0, slope, *row[8:]))
    chirps = numbers("ChirpConfig", 8)
    for n in range(max(first, 0), min(last, 511) + 1):
        # A cascade logs each chirp once for each chip, master first, without naming the chip.
        rows = [row for row in chirps if row[0] <= n <= row[1]][-chips:]
        if len(rows) < chips:
            raise InputError(f"ChirpConfig for chirp {n} is missing. Give the whole log.")
        lines.append(("chirpCfg", n, n, *rows[0][2:7], _joined([r[7] for r in rows], _TX_A_CHIP)))
    script = "\n".join(" ".join([str(name), *(f"{x:.9g}" for x in row)]) for name, *row in lines)
    return parse_cfg(("% Board: mmwcas\n" if is_cascade else "") + script)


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
