"""The network for points. It describes each frame's set about where the movement is, so that a
gesture learned in one place is known in the others, and follows those descriptions over time.

It works in range and angles: a point's range is good to centimetres, and its angles are often wild.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softsign

from mmgesture.learning.networks.base import Shape, TcnNetwork

_POINT_FEATURES = 32


class PointFlow(TcnNetwork):
    takes = "points"

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes, width=72)
        self.points = nn.Sequential(
            nn.Linear(13, 32),
            nn.ReLU(inplace=True),
            nn.Linear(32, _POINT_FEATURES),
            nn.ReLU(inplace=True),
        )
        # Unpadded: with the anchor, this uses up the five steps of history.
        self.cnn = nn.Sequential(
            nn.Conv1d(2 * _POINT_FEATURES + 10, self.embedding_size, 3),
            nn.BatchNorm1d(self.embedding_size),
            nn.ReLU(),
        )

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        present, x_m, y_m, z_m, velocity_mps, strength, crowd = maps[..., 0].unbind(dim=1)
        range_m = torch.sqrt(x_m * x_m + y_m * y_m + z_m * z_m + 1e-6)
        place = torch.stack([range_m, x_m / range_m, z_m / range_m], dim=1)
        # Ghosts lie behind what casts them, or far to the side, so the others count more.
        weights = present * (strength + 0.2) * crowd * (y_m / range_m).square().clamp(min=0.05)
        usual_m = (weights * range_m).sum(1, keepdim=True) / (weights.sum(1, keepdim=True) + 1e-4)
        weights = (weights * torch.sigmoid((usual_m - range_m) / 0.1 + 2))[:, None]
        sums = torch.cat([(weights * place).mean(dim=2), weights.mean(dim=2)], dim=1)
        recent = sums[3:] + sums[2:-1] + sums[1:-2] + sums[:-3]
        anchor = recent[:, :3] / (recent[:, 3:] + 4e-5)
        to_m = torch.cat([torch.ones_like(anchor[:, :1]), anchor[:, :1], anchor[:, :1]], dim=1)
        shift_m = (sums[3:, :3] - sums[3:, 3:] * anchor) / (sums[3:, 3:] + 1e-4) * to_m
        offset_m = (place[3:] - anchor[..., None]) * to_m[..., None]

        velocity_mps, is_seen = velocity_mps[3:], present[3:].mean(dim=1, keepdim=True)
        own = [3 * softsign(velocity_mps / 2), softsign(5 * velocity_mps)]
        measures = [3 * softsign(2 * offset_m), softsign(12 * offset_m), place[3:, 1:]]
        measures.append(torch.stack([*own, strength[3:], crowd[3:], present[3:]], dim=1))
        points = torch.cat(measures, dim=1).transpose(1, 2)
        learned = self.points(points.flatten(0, 1)).view(*points.shape[:2], -1)
        whole = [
            torch.tanh(6 * shift_m),
            torch.tanh(2 * shift_m),
            crowd[3:].mean(dim=1, keepdim=True),
            is_seen,
        ]
        whole += [anchor[:, :1] / 2 * is_seen, anchor[:, 2:] * is_seen]
        steps = torch.cat([learned.max(dim=1).values, learned.mean(dim=1), *whole], dim=1)
        features: Tensor = self.cnn(steps.T[None])
        return features[0].T.contiguous()
