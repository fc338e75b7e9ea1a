"""The default network. It describes each range of a map, and follows those over time.

The same filters serve every range, so a gesture learned at one distance is known at the others,
and a hand is told from the torso behind it by how it moves before ranges are pooled.
"""

import torch
from torch import Tensor, nn

from mmgesture.learning.networks.base import Network, TcnClassifier, normalised

_ROW_FEATURES, _EMBEDDING = 28, 64


def column_flow(maps: Tensor) -> Tensor:
    """(step - 1, channel, range): how many columns each row has shifted since the step before.

    This is Lucas and Kanade's estimate. A far swipe moves a fraction of a column a step, which
    learned filters pick up only slowly.
    """
    both = maps[1:] + maps[:-1]
    slope = (both[..., 2:] - both[..., :-2]) / 4
    change = (maps[1:] - maps[:-1])[..., 1:-1]
    return -(change * slope).sum(dim=-1) / ((slope * slope).sum(dim=-1) + 2e-3)


class RangeFlow(Network):
    distance: Tensor

    def __init__(self, shape: tuple[int, int, int], classes: int) -> None:
        super().__init__(shape, classes)
        channels, ranges, columns = shape
        self.embedding_size = _EMBEDDING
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
            normalised(nn.Conv2d(48, _EMBEDDING, (1, 3), 1, (0, 1)), _EMBEDDING),
        )
        self.classifier = TcnClassifier(_EMBEDDING, classes)

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        flow, maps = column_flow(maps), maps[1:]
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

    def classify(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.classifier(windows)
        return logits
