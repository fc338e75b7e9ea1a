"""The default network. It describes each range of a map, and follows those over time.

The same filters serve every range, so a gesture learned at one distance is known at the others,
and a hand is told from the torso behind it by how it moves before ranges are pooled.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmgesture.learning.networks.base import Shape, TcnNetwork, normalised

_ROW_FEATURES = 28


def column_flow(maps: Tensor) -> Tensor:
    """(step - 1, channel, range): how many columns each row has shifted since the step before.

    This is Lucas and Kanade's estimate. A far swipe moves a fraction of a column a step, which
    learned filters pick up only slowly.
    """
    rows = maps.flatten(1)
    both, change = rows[1:] + rows[:-1], rows[1:] - rows[:-1]
    # Along whole maps, which vectorises far better than along rows; their ends are then left out.
    slope = both.roll(-1, dims=1) - both.roll(1, dims=1)
    inner = functional.pad(maps.new_ones(maps.shape[-1] - 2), (1, 1))
    moved, steep = ((x * slope).view(-1, *maps.shape[1:]) @ inner for x in (change, slope))
    return -4 * moved / (steep + 0.032)


class RangeFlow(TcnNetwork):
    distance: Tensor

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        channels, ranges, columns = shape
        self.register_buffer("distance", torch.linspace(0, 1, ranges), persistent=False)
        self.rows = nn.Sequential(
            nn.Linear(channels * columns, _ROW_FEATURES, bias=False),
            nn.BatchNorm1d(_ROW_FEATURES),
            nn.ReLU(),
        )
        # Unpadded in time: with the flow, these use up the five steps of history.
        self.cnn = nn.Sequential(
            normalised(nn.Conv2d(_ROW_FEATURES + 3 * channels + 1, 32, 3, (1, 2), (0, 1)), 32),
            normalised(nn.Conv2d(32, 48, 3, (1, 2), (0, 1)), 48),
            normalised(nn.Conv2d(48, self.embedding_size, (1, 3), 1, (0, 1)), self.embedding_size),
        )

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        if maps.is_cuda or torch.compiler.is_exporting():
            flow = column_flow(maps)
        else:  # in parts that stay in the processor's cache
            flow = torch.cat([column_flow(maps[n : n + 49]) for n in range(0, len(maps) - 1, 48)])
        maps = maps[1:]
        steps, _, ranges, _ = maps.shape
        # An angle's rate times its range is a sideways speed.
        sideways = torch.tanh(3 * flow * self.distance)
        measures = [maps.amax(dim=-1), torch.tanh(flow / 2), sideways]
        measures.append(self.distance.expand(steps, 1, ranges))
        learned = self.rows(maps.transpose(1, 2).reshape(steps * ranges, -1))
        rows = [learned.reshape(steps, ranges, -1), torch.cat(measures, dim=1).transpose(1, 2)]
        image = torch.cat(rows, dim=2)[None].permute(0, 3, 1, 2)
        features: Tensor = self.cnn(image)
        return features[0].permute(1, 2, 0).max(dim=1).values
