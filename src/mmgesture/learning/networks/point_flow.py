"""The network for points. It describes each frame's set about where the movement is, so that a
gesture learned in one place is known in the others, and follows those descriptions over time.
"""

import torch
from torch import Tensor, nn

from mmgesture.learning.networks.base import Network, TcnClassifier

_POINT_FEATURES, _EMBEDDING = 48, 64
_ARM_M = 0.3


class PointFlow(Network):
    takes = "points"

    def __init__(self, shape: tuple[int, int, int], classes: int) -> None:
        super().__init__(shape, classes)
        self.embedding_size = _EMBEDDING
        self.points = nn.Sequential(
            nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, _POINT_FEATURES), nn.ReLU()
        )
        # Unpadded: with the anchor, this uses up the five steps of history.
        self.cnn = nn.Sequential(
            nn.Conv1d(2 * _POINT_FEATURES + 6, _EMBEDDING, 3), nn.BatchNorm1d(_EMBEDDING), nn.ReLU()
        )
        self.classifier = TcnClassifier(_EMBEDDING, classes)

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        sets = maps[..., 0].transpose(1, 2)
        present, place_m, velocity_mps, strength, crowd = torch.split(sets, [1, 3, 1, 1, 1], dim=2)
        # Ghosts lie behind what casts them, so the nearer points count more.
        depth_m = place_m[..., 1:2]
        usual_m = depth_m.sum(dim=1, keepdim=True) / (present.sum(dim=1, keepdim=True) + 1e-4)
        weights = present * (strength + 0.2) * torch.sigmoid((usual_m - depth_m) / 0.15 + 1)
        sums = torch.cat([(weights * place_m).mean(dim=1), weights.mean(dim=1)], dim=1)
        recent = sums[3:] + sums[2:-1] + sums[1:-2] + sums[:-3]
        anchor_m = recent[:, :3] / (recent[:, 3:] + 1e-4)
        shift_m = (sums[3:, :3] - sums[3:, 3:] * anchor_m) / (sums[3:, 3:] + 1e-4)

        present, place_m, velocity_mps = present[3:], place_m[3:], velocity_mps[3:]
        measures = [
            2 * torch.tanh((place_m - anchor_m[:, None]) / (2 * _ARM_M)),
            torch.tanh(velocity_mps / 1.5) * 2,
            torch.tanh(velocity_mps * 5),
            torch.tanh(place_m / place_m.new_tensor([1.0, 3.0, 1.0])),
            strength[3:],
            weights[3:],
        ]
        learned = self.points(torch.cat(measures, dim=2)) * present
        whole = [torch.tanh(3 * shift_m / _ARM_M), anchor_m[:, 1:2] / 2]
        whole += [crowd[3:].mean(dim=1), present.mean(dim=1)]
        steps = torch.cat([learned.max(dim=1).values, learned.mean(dim=1), *whole], dim=1)
        features: Tensor = self.cnn(steps.T[None])
        return features[0].T

    def classify(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.classifier(windows)
        return logits
