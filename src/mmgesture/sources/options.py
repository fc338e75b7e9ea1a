"""What a user may say about a capture, where its files do not."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict

from mmgesture.radar.board import Board
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar


class RadarOptions(TypedDict, total=False):
    board: str | Path | Board | None
    iq_order: Literal["iq", "qi"] | None
    lanes: int | None
    subframe: int | None
    tx_order: Sequence[int] | None
    reordered: bool | None
    calibration: str | Path | None


class Options(RadarOptions, total=False):
    config: str | Path | Radar | PointRadar | None
    frame_period_s: float | None
    columns: str | Mapping[str, str] | None
    axes: str | None
    variable: str | None


def given(options: Mapping[str, object]) -> set[str]:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}")
    return {name for name, value in options.items() if value is not None}
