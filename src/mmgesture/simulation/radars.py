"""Radars and rigs to simulate with."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mmgesture.formats.board_file import load_board
from mmgesture.radar.board import Board
from mmgesture.radar.layout import SampleLayout
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.radar.settings import (
    DDF_CT_SETTINGS,
    DUAL_RADAR_AOP_SETTINGS,
    DUAL_RADAR_CASCADE_SETTINGS,
    SPEED_OF_LIGHT_MPS,
    ChirpSettings,
)
from mmgesture.simulation.people import log_uniform

# Board, TX order and how often it is drawn. The last three have only four elements in a row.
_ARRAYS = (
    ("awr1642", (0, 1), 0.5),
    ("iwr6843isk", (0, 2, 1), 0.2),
    ("awr1843", (0, 1, 2), 0.1),
    ("iwr6843aop", (0, 1, 2), 0.08),
    ("iwr6843ods", (0, 1, 2), 0.06),
    ("awr1642", (0,), 0.06),
)


def ddf_ct_radar(board: str | Path | Board | None = None) -> Radar:
    """The DDF-CT paper's chirps on its AWR1642, or on the first and last TX of another board.

    A cascade gets the dual-radar paper's.
    """
    chosen = load_board(board or "awr1642")
    if chosen.cascaded:
        return dual_radar_rig().raw_radars[1]
    settings = replace(DDF_CT_SETTINGS, tx_order=(0, len(chosen.tx) - 1))
    return Radar(settings, chosen, SampleLayout(lanes=chosen.lanes, q_first=True))


def dual_radar_rig() -> Rig:
    """The dual-radar paper's two radars, 45 cm apart. It does not give their yaw."""
    aop = Radar(DUAL_RADAR_AOP_SETTINGS, load_board("iwr6843aop"))
    layout = SampleLayout(lanes=4, cascaded=True)
    cascade = Radar(DUAL_RADAR_CASCADE_SETTINGS, load_board("mmwcas"), layout)
    return Rig((aop, cascade), (Pose(), Pose(x_m=0.45, y_m=0.0, yaw_deg=-20.0)))


def random_radar(seed: int | Generator | None = None, *, for_points: bool = False) -> Radar:
    """64 to 256 samples, 32 to 128 loops, 10 to 30 frames a second, 60 or 77 GHz, and bins of up
    to 12.5 cm and 0.26 m/s.

    Boards that send points mostly run TI's demo settings: 16 to 64 loops, and bins of 4 to 7 cm and
    up to 0.65 m/s.
    """
    rng = np.random.default_rng(seed)
    name, tx_order, _ = _ARRAYS[rng.choice(len(_ARRAYS), p=[array[2] for array in _ARRAYS])]
    samples = int(rng.choice([64, 96, 128, 192, 256], p=[0.45, 0.2, 0.25, 0.05, 0.05]))
    loops = int(rng.choice([32, 48, 64, 96, 128], p=[0.4, 0.15, 0.25, 0.08, 0.12]))
    frame_period_s = 1 / rng.choice(
        [10, 12.5, 15, 20, 25, 30], p=[0.25, 0.1, 0.15, 0.25, 0.1, 0.15]
    )
    start_frequency_hz = float(rng.choice([60e9, 77e9]))
    bandwidth_hz = SPEED_OF_LIGHT_MPS / (2 * log_uniform(rng, 0.038, 0.125))
    bins_mps = 0.03, 0.26
    if for_points:
        loops, bins_mps = int(rng.choice([16, 32, 64], p=[0.6, 0.3, 0.1])), (0.06, 0.65)
        bandwidth_hz = SPEED_OF_LIGHT_MPS / (2 * log_uniform(rng, 0.038, 0.07))
    wavelength_m = SPEED_OF_LIGHT_MPS / (start_frequency_hz + bandwidth_hz / 2)
    active_s = min(wavelength_m / (2 * log_uniform(rng, *bins_mps)), 0.98 * frame_period_s)
    chirp_s = active_s / (loops * len(tx_order))
    sampling_s = min(0.7 * chirp_s, 50e-6)
    settings = ChirpSettings(
        start_frequency_hz=start_frequency_hz,
        slope_hz_per_s=bandwidth_hz / sampling_s,
        sample_rate_hz=samples / sampling_s,
        samples_per_chirp=samples,
        loops=loops,
        adc_start_time_s=0.1 * sampling_s,
        ramp_time_s=1.15 * sampling_s,
        idle_time_s=chirp_s - 1.15 * sampling_s,
        frame_period_s=float(frame_period_s),
        tx_order=tx_order,
    )
    return Radar(settings, load_board(name), SampleLayout(q_first=bool(rng.integers(2))))


def random_rig(
    seed: int | Generator | None = None, *, radars: int = 2, baseline_m: float | None = None
) -> Rig:
    """Random radars, or the dual-radar paper's, 25 to 100 cm apart and more or less turned inward.

    Any after the second stand between those two, 20 to 40 cm higher.
    """
    rng = np.random.default_rng(seed)
    half_m = (baseline_m or rng.uniform(0.25, 1.0)) / 2 * rng.choice([-1, 1])
    places_m = rng.normal([[-half_m, 0, 0], [half_m, 0, 0]], [0, 0.04, 0.02])
    above_m = rng.uniform([-abs(half_m), -0.1, 0.2], [abs(half_m), 0.1, 0.4], (radars - 2, 3))
    poses = []
    for place_m in np.vstack([places_m, above_m]):
        yaw_deg, pitch_deg = -np.degrees(np.arctan(place_m[[0, 2]] / 0.8)) * rng.uniform(0, 1.4, 2)
        poses.append(Pose(yaw_deg=float(yaw_deg), pitch_deg=float(pitch_deg)).moved_to(place_m))
    paper = dual_radar_rig().raw_radars
    kinds = rng.choice(3, radars, p=[0.25, 0.02, 0.73])
    return Rig(
        tuple(paper[kind] if kind < 2 else random_radar(rng) for kind in kinds), tuple(poses)
    )
