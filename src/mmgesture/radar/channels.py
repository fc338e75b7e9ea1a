"""A board's channel calibration, as TI's SDK keeps it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmgesture.errors import InputError
from mmgesture.radar.radar import Radar

_MOST_BIAS_M = 1.0


@dataclass(frozen=True)
class ChannelCalibration:
    range_bias_m: float  # how much too far everything seems
    factors: tuple[complex, ...]  # to multiply by; one for each RX of each physical TX
    # TI's demo measures the RX signs along with the rest, but its labs may hold them apart.
    surely_has_signs: bool = True

    def __post_init__(self) -> None:
        sizes = np.abs(self.factors)
        if not (abs(self.range_bias_m) <= _MOST_BIAS_M and 0 < sizes.max(initial=0) < 1e3):
            raise InputError(
                "compRangeBiasAndRxChanPhase has a bias over 1 m, or factors that are all 0 or "
                "huge. Measure it again, with mmgesture calibrate --reflector."
            )

    @classmethod
    def of(cls, radar: Radar) -> Self:
        settings = radar.settings
        factors = np.ones((len(radar.board.tx), 1), complex) * radar.board.signs
        used = radar.channel_factors.reshape(settings.shape[1:3])
        factors[np.ix_(settings.tx_order, settings.rx_indices)] = used / np.abs(used).max()
        return cls(radar.range_bias_m, tuple(factors.ravel().tolist()))

    @property
    def rx_signs(self) -> tuple[int, ...] | None:
        """If that is all that it holds, as in a stock configuration."""
        is_stock = all(factor in (1, -1) for factor in self.factors)
        return (
            tuple(int((x / self.factors[0]).real) for x in self.factors[:4]) if is_stock else None
        )

    def applied_to(self, radar: Radar) -> Radar:
        settings = radar.settings
        if self.rx_signs:
            return replace(radar, calibration=None, range_bias_m=self.range_bias_m)
        rows, rest = divmod(len(self.factors), len(radar.board.rx))
        if rest or max(settings.tx_order) >= rows:
            raise InputError(
                f"compRangeBiasAndRxChanPhase has {len(self.factors)} channels, not those of "
                f"{radar.board.name}. Measure it again, with mmgesture calibrate --reflector."
            )
        table = np.reshape(self.factors, (rows, -1))
        unsigned = table * radar.board.signs
        if self.surely_has_signs or np.abs(unsigned.sum(axis=1)).sum() > np.abs(table.sum(1)).sum():
            table = unsigned
        used = table[np.ix_(settings.tx_order, settings.rx_indices)].ravel()
        factors = tuple((used / max(np.abs(used).mean(), 1e-9)).tolist())
        return replace(radar, calibration=factors, range_bias_m=self.range_bias_m)
