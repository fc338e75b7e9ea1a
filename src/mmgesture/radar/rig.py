"""A radar is a board running chirp settings. A rig is the radars that watch one scene."""

from dataclasses import dataclass, field

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.errors import InputError
from mmgesture.radar.board import Board
from mmgesture.radar.layout import SampleLayout
from mmgesture.radar.settings import ChirpSettings


@dataclass(frozen=True)
class Radar:
    settings: ChirpSettings
    board: Board
    layout: SampleLayout = field(default_factory=SampleLayout)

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
        if layout.lanes not in (2, 4) or (layout.lanes == 4 and settings.rx_count > 4):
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

    @property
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
    def channel_signs(self) -> Floats:
        signs = np.array(self.board.rx_signs or [1] * len(self.board.rx), dtype=float)
        return np.tile(signs[list(self.settings.rx_indices)], self.settings.tx_count)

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
    def azimuth_elements(self) -> int:
        return len(set(self.channel_positions[self.azimuth_rows[0], 0]))


@dataclass(frozen=True)
class Rig:
    radars: tuple[Radar, ...]
