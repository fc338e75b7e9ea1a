"""DDF-CT: a deformable CNN-TCN on map sequences, a deformable CNN on the range-time map, and a
vote (Zhu et al., Sensors 2023), with the parts of its ablation. The layer sizes are ours.
"""

import math

import torch
from torch import Tensor, nn

from mmgesture.features.timeline import ENCODER_STEPS, WINDOW_STEPS
from mmgesture.learning.networks.base import Network, Shape, Tcn, normalised
from mmgesture.learning.networks.deformable import DeformableConv2d

WIDTH = 64


def _cnn(channels: int, size: tuple[int, int], is_deformable: bool) -> nn.Sequential:
    cells = math.prod(math.ceil(side / 8) for side in size)
    first = (
        DeformableConv2d(channels, 16, size, stride=2)
        if is_deformable
        else nn.Conv2d(channels, 16, 3, 2, 1, bias=False)
    )
    layers = nn.Sequential(
        normalised(first, 16),
        normalised(nn.Conv2d(16, 24, 3, 2, 1, bias=False), 24),
        normalised(nn.Conv2d(24, 32, 3, 2, 1, bias=False), 32),
        nn.Flatten(),
        nn.Linear(32 * cells, WIDTH, bias=False),
        nn.BatchNorm1d(WIDTH),
        nn.ReLU(),
    )
    layers.to(memory_format=torch.channels_last)
    return layers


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


class FrameCnn(Network):
    """Describes each map by itself."""

    embedding_size = WIDTH
    is_deformable = False

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.frame_cnn = _cnn(shape[0], shape[1:], self.is_deformable)

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        embeddings: Tensor = self.frame_cnn(maps[ENCODER_STEPS - 1 :])
        return embeddings


class CnnTcn(FrameCnn):
    attends = False

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.tcn = Tcn(WIDTH, 48, levels=4, dropout=0.1)
        self.attention = FrameAttention() if self.attends else nn.Identity()
        self.head = nn.Linear(48, classes)

    def classify(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.attention(self.tcn(windows).transpose(1, 2)).mean(dim=2))
        return logits[:, None]


class DeformableTcn(CnnTcn):
    is_deformable = True


class AttentiveTcn(DeformableTcn):
    """The paper's sequence (SMS) stream."""

    attends = True


class RangeTimeCnn(Network):
    is_deformable = False

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.embedding_size = shape[1]
        image = _cnn(1, (WINDOW_STEPS, shape[1]), self.is_deformable)
        self.cnn = nn.Sequential(image, nn.Dropout(0.2), nn.Linear(WIDTH, classes))

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        return profile[ENCODER_STEPS - 1 :]

    def classify(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.cnn(windows[:, None])
        return logits[:, None]


class DeformableRangeTime(RangeTimeCnn):
    """The paper's range-time (TFM) stream."""

    is_deformable = True


class DdfCt(Network):
    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.sequence = AttentiveTcn(shape, classes)
        self.range_time = DeformableRangeTime(shape, classes)
        self.embedding_size = WIDTH + shape[1]

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        streams = (self.sequence, self.range_time)
        return torch.cat([stream.encode(maps, profile) for stream in streams], dim=1)

    def classify(self, windows: Tensor) -> Tensor:
        sequence = self.sequence.classify(windows[..., :WIDTH])
        return torch.cat([sequence, self.range_time.classify(windows[..., WIDTH:])], dim=1)
