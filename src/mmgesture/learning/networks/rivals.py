"""The four networks that the DDF-CT paper compares itself with. It gives only their names, so they
take the widths of its own sequence stream, and have at least as many parameters.
"""

import math

import torch
from torch import Tensor, nn

from mmgesture.features.timeline import WINDOW_STEPS
from mmgesture.learning.networks.base import Network, Shape, normalised
from mmgesture.learning.networks.ddf_ct import WIDTH, FrameCnn

_UNITS = 96


class CnnGru(FrameCnn):
    cell: type[nn.GRU | nn.LSTM] = nn.GRU
    directions = 1

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.rnn = self.cell(WIDTH, _UNITS, batch_first=True, bidirectional=self.directions == 2)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(self.directions * _UNITS, classes))

    def classify(self, windows: Tensor) -> Tensor:
        # Pooled over the window, as the TCN is.
        logits: Tensor = self.head(self.rnn(windows)[0].mean(dim=1))
        return logits[:, None]


class CnnLstm(CnnGru):
    cell = nn.LSTM


class CnnBiGru(CnnGru):
    directions = 2


class _SpaceTimeConv(nn.Module):
    """A 3D convolution over (step, channel, range, column), unpadded in time and halving the map.

    Written as a 2D one over stacked steps, which trains several times as fast on a processor.
    """

    def __init__(self, inputs: int, outputs: int, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.layers = normalised(nn.Conv2d(steps * inputs, outputs, 3, 2, 1, bias=False), outputs)

    def forward(self, maps: Tensor) -> Tensor:
        stacked = torch.cat([maps[n : n + 1 - self.steps or None] for n in range(self.steps)], 1)
        found: Tensor = self.layers(stacked.contiguous(memory_format=torch.channels_last))
        return found


class Cnn3d(Network):
    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self._cube = (32, *(math.ceil(side / 8) for side in shape[1:]))
        self.embedding_size = math.prod(self._cube)
        # These use up the five steps of history.
        self.early = nn.Sequential(
            _SpaceTimeConv(shape[0], 16, 3), _SpaceTimeConv(16, 24, 3), _SpaceTimeConv(24, 32, 2)
        )
        cells = math.prod(math.ceil(side / 4) for side in (WINDOW_STEPS, *self._cube[1:]))
        late: list[nn.Module] = []
        for _ in range(2):
            late += [nn.Conv3d(32, 32, 3, 2, 1, bias=False), nn.BatchNorm3d(32), nn.ReLU()]
        self.late = nn.Sequential(
            *late, nn.Flatten(), nn.Dropout(0.2), nn.Linear(32 * cells, classes)
        )

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        features: Tensor = self.early(maps)
        return features.flatten(1)

    def classify(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.late(torch.unflatten(windows, 2, self._cube).transpose(1, 2))
        return logits[:, None]
