"""The folders in which Infineon's tools record a BGT60TR13C."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmgesture.errors import InputError
from mmgesture.files import expecting
from mmgesture.formats.commands import Choices, Commands, Config, add_format, bit_mask, interpret

AXES = "frame,rx,loop,sample"


def find_recording(path: Path) -> Path | None:
    """The radar.npy of a recording, given a file of it, its folder or the folder above."""
    if path.is_dir():
        found = sorted([*path.glob("radar.npy"), *path.glob("RadarIfx*/radar.npy")])
        if len(found) > 1:
            raise InputError(f"{path}: holds several radars. Give one, such as {found[0].parent}.")
        return found[0] if found else None
    if path.name in ("meta.json", "format.version"):
        return find_recording(path.parent)
    return path if path.name == "radar.npy" and path.with_name("config.json").is_file() else None


def parse_infineon(document: Mapping[str, Any], choices: Choices) -> Config:
    """`document` is config.json, with its keys in lower case."""
    commands = Commands()
    with expecting(
        "the config.json of an Infineon recording with one chirp shape", "Record again."
    ):
        shape = document["device_config"]["fmcw_single_shape"]
        if list(shape["tx_antennas"]) != [1] or not set(shape["rx_antennas"]) <= {1, 2, 3}:
            raise InputError("is not a BGT60TR13C's, the only Infineon radar that is read.")
        samples, rate_hz = shape["num_samples_per_chirp"], shape["sample_rate_hz"]
        start_hz, ramp_us = shape["start_frequency_hz"], samples / rate_hz * 1e6
        # The band is taken to be the sampled one.
        slope = (shape["end_frequency_hz"] - start_hz) / 1e6 / ramp_us
        idle_us = shape["chirp_repetition_time_s"] * 1e6 - ramp_us
        commands.add("channelCfg", (bit_mask(rx - 1 for rx in shape["rx_antennas"]), 1))
        add_format(commands, 2, 0, 0, 1)
        timing_us = (idle_us, 0, ramp_us)
        commands.add(
            "profileCfg", (0, start_hz / 1e9, *timing_us, 0, 0, slope, 0, samples, rate_hz / 1e3)
        )
        commands.add("chirpCfg", (0, 0, 0, 0, 0, 0, 0, 1))
        period_ms = float(shape["frame_repetition_time_s"]) * 1e3
        commands.add("frameCfg", (0, 0, shape["num_chirps_per_frame"], 0, period_ms))
    return replace(
        interpret(commands, choices), kind="Infineon config.json", board_hint="bgt60tr13c"
    )
