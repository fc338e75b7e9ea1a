"""DDF-CT: a deformable CNN-TCN on map sequences, a deformable CNN on the range-time map, and a
vote (Zhu et al., Sensors 2023). The paper gives no layer sizes; these are ours.
"""

import math

import torch
from torch import Tensor, nn

from mmgesture.features.timeline import ENCODER_STEPS, WINDOW_STEPS
from mmgesture.learning.networks.base import Network, Tcn, normalised
from mmgesture.learning.networks.deformable import DeformableConv2d

_WIDTH = 64


def _cnn(channels: int, size: tuple[int, int]) -> nn.Sequential:
    cells = math.prod(math.ceil(side / 8) for side in size)
    return nn.Sequential(
        normalised(DeformableConv2d(channels, 16, size, stride=2), 16),
        normalised(nn.Conv2d(16, 24, 3, 2, 1, bias=False), 24),
        normalised(nn.Conv2d(24, 32, 3, 2, 1, bias=False), 32),
        nn.Flatten(),
        nn.Linear(32 * cells, _WIDTH, bias=False),
        nn.BatchNorm1d(_WIDTH),
        nn.ReLU(),
    )


class FrameAttention(nn.Module):
    """Squeeze and excitation with the window's frames as its channels."""

    def __init__(self) -> None:
        super().__init__()
        self.excite = nn.Sequential(
            nn.Linear(WINDOW_STEPS, WINDOW_STEPS // 4),
            nn.ReLU(),
            nn.Linear(WINDOW_STEPS // 4, WINDOW_STEPS),
            nn.Sigmoid(),
        )

    def forward(self, frames: Tensor) -> Tensor:
        """(clip, feature, frame), reweighted."""
        weights: Tensor = self.excite(frames.mean(dim=1))
        return frames * weights[:, None]


class DdfCt(Network):
    def __init__(self, shape: tuple[int, int, int], classes: int) -> None:
        super().__init__(shape, classes)
        channels, ranges, columns = shape
        self.embedding_size = _WIDTH + ranges
        self.frame_cnn = _cnn(channels, (ranges, columns))
        self.tcn = Tcn(_WIDTH, 48, levels=4, dropout=0.1)
        self.attention = FrameAttention()
        self.sequence_head = nn.Linear(48, classes)
        self.range_time = nn.Sequential(
            _cnn(1, (WINDOW_STEPS, ranges)), nn.Dropout(0.2), nn.Linear(_WIDTH, classes)
        )

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        # Each frame stands alone, and its range profile passes through to the second stream.
        latest = slice(ENCODER_STEPS - 1, None)
        return torch.cat([self.frame_cnn(maps[latest]), profile[latest]], dim=1)

    def classify(self, windows: Tensor) -> Tensor:
        sequence = self.attention(self.tcn(windows[..., :_WIDTH]).transpose(1, 2)).mean(dim=2)
        range_time = self.range_time(windows[:, None, :, _WIDTH:])
        return torch.stack([self.sequence_head(sequence), range_time], dim=1)
