"""The networks for velocity vectors, which arrive as maps of one cell."""

import torch
from torch import Tensor, nn

from mmgesture.features.timeline import ENCODER_STEPS, WINDOW_STEPS
from mmgesture.learning.networks.base import Network, Shape, TcnNetwork

_PAPER_STEPS, _PAPER_UNITS = 20, 200


class StrokeTcn(TcnNetwork):
    """The default. Direction and turning are given apart from speed, so that size matters less."""

    takes = "vectors"

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        layers: list[nn.Module] = []
        # Unpadded: with the turning, these use up the five steps of history.
        for inputs in (2 * shape[0] + 3, self.embedding_size):
            layers += [
                nn.Conv1d(inputs, self.embedding_size, 3),
                nn.BatchNorm1d(self.embedding_size),
                nn.ReLU(),
            ]
        self.cnn = nn.Sequential(*layers)

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        vectors = maps.flatten(1)
        heading = vectors / (profile + 0.1)
        turning = heading[:-1, :1] * heading[1:, 1:2] - heading[:-1, 1:2] * heading[1:, :1]
        steady = torch.cat([vectors, heading, profile, torch.log1p(20 * profile) / 3], dim=1)
        features: Tensor = self.cnn(torch.cat([steady[1:], 2 * turning], dim=1).T[None])
        return features[0].T


def active_stretch(windows: Tensor) -> Tensor:
    """(clip, step, vector), cut to the steps that hold nearly all of its movement, as 20 steps."""
    effort = windows.square().sum(dim=2).cumsum(dim=1)
    first, last = (
        (effort < share * effort[:, -1:]).sum(dim=1, keepdim=True) for share in (0.005, 0.995)
    )
    places = first + (last - first) * torch.linspace(0, 1, _PAPER_STEPS, device=windows.device)
    weights = 1 - (places[..., None] - torch.arange(WINDOW_STEPS, device=windows.device)).abs()
    return weights.clamp(min=0) @ windows


class PaperLstm(Network):
    """Two LSTM layers of 200 units on 20 x 2 values, flattened (Mao et al., Sensors 2023)."""

    takes = "vectors"
    embedding_size = 2

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.lstm = nn.LSTM(2, _PAPER_UNITS, num_layers=2, batch_first=True)
        self.head = nn.Sequential(
            nn.Flatten(), nn.ReLU(), nn.Linear(_PAPER_STEPS * _PAPER_UNITS, classes)
        )

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        return maps[ENCODER_STEPS - 1 :, :2].flatten(1)

    def classify(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(self.lstm(active_stretch(windows))[0])
        return logits[:, None]
