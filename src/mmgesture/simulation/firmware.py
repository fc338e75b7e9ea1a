"""From simulated samples to the points that TI's demo firmware would send."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats
from mmgesture.dsp.points import PointDetector, Points
from mmgesture.errors import InputError
from mmgesture.formats.commands import Commands
from mmgesture.radar.frames import AdcFrame, PointFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar

_ANGLE_BINS = 64
_PORT_BYTES_PER_S, _PACKET_BYTES, _POINT_BYTES = 92_160, 88, 20


@dataclass(frozen=True, kw_only=True)
class Firmware:
    """Its points lie on the bins of its transforms, and speeds are not unwrapped."""

    threshold_db: float = 10.0
    removes_clutter: bool = True
    groups_peaks: bool = False
    grouped_axes: tuple[bool, bool] = (True, True)  # range, Doppler

    @classmethod
    def random(cls, rng: Generator) -> Self:
        return cls(
            threshold_db=rng.uniform(8, 16),
            removes_clutter=rng.random() < 0.55,
            groups_peaks=rng.random() < 0.6,
            grouped_axes=((True, True), (True, False), (False, True))[rng.choice([0, 0, 1, 2])],
        )

    @classmethod
    def of(cls, commands: Commands) -> Self:
        """As far as an SDK 3 configuration says."""
        usual = cls()
        removal = commands["clutterRemoval"] or [(usual.removes_clutter,)]
        cfar = [row for row in commands["cfarCfg"] if len(row) == 9 and not row[1]]
        threshold_db, groups = cfar[-1][7:] if cfar else (usual.threshold_db, usual.groups_peaks)
        return cls(
            threshold_db=min(max(threshold_db, 3), 100),
            removes_clutter=any(removal[-1][-1:]),
            groups_peaks=bool(groups),
        )

    @property
    def cfg_lines(self) -> list[str]:
        return [
            "guiMonitor -1 1 0 0 0 0 0",
            f"cfarCfg -1 0 0 8 4 4 0 {self.threshold_db:g} {self.groups_peaks:d}",
            f"clutterRemoval -1 {self.removes_clutter:d}",
        ]

    def run(self, frames: Iterable[AdcFrame]) -> Iterator[PointFrame]:
        detectors: dict[int, PointDetector] = {}
        for frame in frames:
            if (index := frame.radar_index) not in detectors:
                factor = 10 ** (self.threshold_db / 10)
                detectors[index] = PointDetector(
                    frame.radar,
                    guard=4,
                    training=8,
                    factor=factor,
                    remove_static=self.removes_clutter,
                )
            yield PointFrame(frame.time_s, self._sent(detectors[index](frame), frame.radar), index)

    def _sent(self, found: Points, radar: Radar) -> Floats:
        kept = np.lexsort((found.doppler_bin, found.range_bin))
        if self.groups_peaks:
            cells = np.column_stack([found.range_bin, found.doppler_bin])[kept]
            is_beside = np.abs(cells[:, None] - cells) @ np.where(self.grouped_axes, 1, 2) == 1
            kept = kept[~np.any(is_beside & (found.power[kept] > found.power[kept, None]), axis=1)]
        kept = kept[
            : max(int(_PORT_BYTES_PER_S * radar.frame_period_s) - _PACKET_BYTES, 0) // _POINT_BYTES
        ]
        sines = np.sin(np.radians([found.azimuth_deg, found.elevation_deg]))
        azimuth, elevation = np.degrees(
            np.arcsin(np.rint(sines * _ANGLE_BINS / 2) * 2 / _ANGLE_BINS)
        )
        points = replace(found, azimuth_deg=azimuth, elevation_deg=elevation).table[kept]
        return points[points[:, 1] > 0]  # two angles may together point nowhere


def sending_points(radar: Radar) -> PointRadar:
    if radar.layout.cascaded:
        raise InputError("the cascade has no firmware that sends points. Choose another board.")
    return PointRadar(radar.frame_period_s, bool(radar.elevation_columns), radar.settings)
