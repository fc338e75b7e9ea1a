"""Where each sample lies among the 16-bit words of a frame."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mmgesture.arrays import Indices
from mmgesture.radar.settings import ChirpSettings


@dataclass(frozen=True, kw_only=True)
class SampleLayout:
    """2 lanes: one RX after another, as I(n) I(n+1) Q(n) Q(n+1).
    4 lanes: one sample after another, as I of RX0..3, then Q of RX0..3.
    Cascaded: each chip's whole frame in turn, one sample after another, as I Q of each of 4 RX.

    With `chirps_per_group` above 1, each RX sends that many chirps before the next RX's turn.
    """

    lanes: int = 2
    q_first: bool = False
    chirps_per_group: int = 1
    cascaded: bool = False  # with 4 lanes

    @property
    def run(self) -> int:
        """How many samples of one RX lie side by side. Runs recur every 2 * lanes words."""
        return 2 if self.lanes == 2 else 1

    @property
    def iq_offsets(self) -> tuple[int, int]:
        apart = 1 if self.cascaded else self.lanes
        return (apart, 0) if self.q_first else (0, apart)

    @property
    def rx_offsets(self) -> tuple[int, ...]:
        """Of the RX whose samples are interleaved."""
        return (0,) if self.lanes == 2 else (0, 2, 4, 6) if self.cascaded else (0, 1, 2, 3)

    def words_per_frame(self, settings: ChirpSettings) -> int:
        # Four lanes always carry four RX, with zeros for those that are off.
        rx_count = max(settings.rx_count, len(self.rx_offsets))
        return 2 * settings.loops * settings.tx_count * rx_count * settings.samples_per_chirp

    def chirp_starts(self, settings: ChirpSettings) -> Indices:
        """(loop, channel): each chirp's first word. Channels run over TX slots, then RX."""
        chirp = np.arange(settings.loops * settings.tx_count)[:, None]
        rx = np.arange(settings.rx_count)
        if self.lanes == 4:
            position = rx // 4 * len(chirp) + chirp
            starts = position * 8 * settings.samples_per_chirp + np.take(self.rx_offsets, rx % 4)
        else:
            group, within = np.divmod(chirp, self.chirps_per_group)
            position = (group * settings.rx_count + rx) * self.chirps_per_group + within
            starts = position * 2 * settings.samples_per_chirp
        return np.reshape(starts, (settings.loops, -1))

    def sample_offsets(self, settings: ChirpSettings) -> Indices:
        """(I or Q, sample): words from a chirp's start."""
        run, within = np.divmod(np.arange(settings.samples_per_chirp), self.run)
        return np.asarray(np.add.outer(self.iq_offsets, run * 2 * self.lanes + within))


@lru_cache(2)
def word_indices(layout: SampleLayout, settings: ChirpSettings) -> Indices:
    """(loop, channel, sample, I or Q): the word that holds each value."""
    return np.ascontiguousarray(
        np.add.outer(layout.chirp_starts(settings), layout.sample_offsets(settings).T)
    )
