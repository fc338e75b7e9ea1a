"""A radar is a board running chirp settings."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from mmgesture.arrays import Complexes, Floats, Indices
from mmgesture.errors import InputError
from mmgesture.radar.board import Board
from mmgesture.radar.encoding import Encoding
from mmgesture.radar.layout import SampleLayout
from mmgesture.radar.settings import SPEED_OF_LIGHT_MPS, ChirpSettings


@dataclass(frozen=True)
class Radar:
    settings: ChirpSettings
    board: Board
    layout: SampleLayout = field(default_factory=SampleLayout)
    calibration: tuple[complex, ...] | None = None  # to multiply each channel by
    range_bias_m: float = 0.0  # how much too far everything seems
    encoding: Encoding = field(default=Encoding(), compare=False)  # its frames do not show it

    def __post_init__(self) -> None:
        settings, board, layout = self.settings, self.board, self.layout
        for kind, used, fitted in (
            ("TX", settings.tx_order, board.tx),
            ("RX", settings.rx_indices, board.rx),
        ):
            if not 0 <= min(used) <= max(used) < len(fitted):
                raise InputError(
                    f"the chirps use {kind}{max(used)}, counting from 0, but {board.name} has "
                    f"{len(fitted)} {kind}. Check --board and the configuration."
                )
        if layout.cascaded:
            if layout.lanes != 4 or settings.rx_count != len(board.rx) or len(board.rx) % 4:
                raise InputError(
                    f"{board.name} is read on 4 lanes with all {len(board.rx)} RX on, but the "
                    f"configuration has {settings.rx_count}. Check that it is the cascade's."
                )
        elif layout.lanes not in (2, 4) or (layout.lanes == 4 and settings.rx_count > 4):
            raise InputError("a DCA1000 records 2 lanes, or 4 lanes with at most 4 RX.")
        if settings.samples_per_chirp % layout.run:
            raise InputError(
                f"2 lanes carry samples in pairs, but a chirp has {settings.samples_per_chirp}. "
                "Check --board and the configuration."
            )
        chirps = settings.loops * settings.tx_count
        if layout.chirps_per_group < 1 or chirps % layout.chirps_per_group:
            raise InputError(
                f"{chirps} chirps a frame do not divide into groups of {layout.chirps_per_group}. "
                "Check the chirp threshold in adcbufCfg."
            )
        channels = settings.tx_count * settings.rx_count
        if self.calibration is not None and len(self.calibration) != channels:
            raise InputError(f"the calibration needs a factor for each of {channels} channels.")

    @property
    def frame_period_s(self) -> float:
        return self.settings.frame_period_s

    @property
    def active_time_s(self) -> float:
        return self.settings.active_time_s

    def turned_over(self) -> Self:
        """With its antennas where they are once the board is upside down."""
        turned = {
            key: tuple(map(tuple, (np.max(places, axis=0) - np.array(places)).tolist()))
            for key, places in (("tx", self.board.tx), ("rx", self.board.rx))
        }
        return replace(self, board=self.board.model_copy(update=turned))

    def range_axis_m(self, bins: int | None = None) -> Floats:
        """Of a range transform's bins; by default, of those that hold ranges."""
        steps = np.arange(bins or self.settings.range_bins)
        return np.maximum(steps * self.settings.range_resolution_m - self.range_bias_m, 0)

    @cached_property
    def words_per_frame(self) -> int:
        return self.layout.words_per_frame(self.settings)

    @property
    def tx_positions(self) -> Floats:
        """(TX slot, column or row), in half wavelengths."""
        return np.array([self.board.tx[tx] for tx in self.settings.tx_order])

    @property
    def rx_positions(self) -> Floats:
        """(RX, column or row), in half wavelengths."""
        return np.array([self.board.rx[rx] for rx in self.settings.rx_indices])

    @property
    def channel_positions(self) -> Floats:
        """(channel, column or row) of the virtual array. Channels run over TX slots, then RX."""
        positions: Floats = self.tx_positions[:, None] + self.rx_positions
        return positions.reshape(-1, 2)

    @property
    def spacing(self) -> float:
        """The true length of the board's unit, in half wavelengths."""
        design_hz = self.board.design_frequency_hz
        return SPEED_OF_LIGHT_MPS / self.settings.wavelength_m / design_hz if design_hz else 1.0

    @property
    def channel_factors(self) -> Complexes:
        """What each channel is multiplied by, to make the array an ideal one."""
        signs = np.array(self.board.signs, dtype=float)
        each = np.tile(signs[list(self.settings.rx_indices)], self.settings.tx_count)
        return np.asarray(each * np.array(self.calibration or 1, complex))

    @property
    def azimuth_rows(self) -> list[Indices]:
        """The channels of each of the array's widest rows.

        Within a row elevation shifts every phase alike, so it cannot bias the azimuth.
        """
        columns, heights = self.channel_positions.T
        rows = [np.flatnonzero(heights == height) for height in np.unique(heights)]
        widths = [len(set(columns[row])) for row in rows]
        return [row for row, width in zip(rows, widths, strict=True) if width == max(widths)]

    @property
    def elevation_columns(self) -> list[Indices]:
        """The channels of each column that has some height; for a cascade, whose TX heights have
        no known sign, none. Within a column azimuth cannot bias the elevation.
        """
        columns, heights = self.channel_positions.T
        stacks = (np.flatnonzero(columns == column) for column in np.unique(columns))
        return [stack for stack in stacks if np.ptp(heights[stack]) and not self.layout.cascaded]

    @property
    def map_rows(self) -> list[Indices]:
        """`azimuth_rows`, but for a cascade each TX with the longest run of adjacent RX.

        Its whole row has a beam narrower than a map's column, and out of focus at arm's length.
        """
        if not self.layout.cascaded:
            return self.azimuth_rows
        columns, count = self.rx_positions[:, 0], self.settings.rx_count
        order = np.argsort(columns)
        run = max(np.split(order, np.flatnonzero(np.diff(columns[order]) > 1) + 1), key=len)
        slots = np.unique(np.concatenate(self.azimuth_rows) // count)
        return [slot * count + np.sort(run) for slot in slots]

    @property
    def azimuth_elements(self) -> int:
        return len(set(self.channel_positions[self.azimuth_rows[0], 0]))
