"""The contract of every network, and the layers that they share."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmgesture.features.recipes import Form


class Network(nn.Module, ABC):
    """Split in two, so that a stream pays for each step once and classifies only when asked."""

    embedding_size: int
    takes: Form = "maps"

    def __init__(self, shape: tuple[int, int, int], classes: int) -> None:
        """`shape` is the maps' (channel, range, column)."""
        super().__init__()

    @abstractmethod
    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        """maps (step, channel, range, column) and profile (step, range) to (step, embedding).

        The first ENCODER_STEPS - 1 steps are only history, and get no embedding.
        """

    @abstractmethod
    def classify(self, windows: Tensor) -> Tensor:
        """(clip, WINDOW_STEPS, embedding) to logits (clip, stream, class). The streams vote."""


def normalised(layer: nn.Module, channels: int) -> nn.Sequential:
    """A 2D convolution with batch norm and ReLU."""
    return nn.Sequential(layer, nn.BatchNorm2d(channels), nn.ReLU())


class Tcn(nn.Sequential):
    """Causal, dilated, residual convolutions over (batch, channel, step)."""

    def __init__(self, inputs: int, width: int, levels: int, dropout: float) -> None:
        blocks = (_TcnBlock(width, 2**level, dropout) for level in range(levels))
        super().__init__(nn.Conv1d(inputs, width, 1), *blocks)


class TcnClassifier(nn.Module):
    """`Network.classify`, as one stream: a TCN, pooled over the window."""

    def __init__(self, inputs: int, classes: int, width: int = 56) -> None:
        super().__init__()
        self.tcn = Tcn(inputs, width, levels=4, dropout=0.1)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, classes))

    def forward(self, windows: Tensor) -> Tensor:
        steps = self.tcn(windows.transpose(1, 2))
        logits: Tensor = self.head(torch.cat([steps.mean(dim=2), steps.amax(dim=2)], dim=1))
        return logits[:, None]


class _TcnBlock(nn.Module):
    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.history = 2 * dilation
        self.layers = nn.Sequential(
            nn.Conv1d(width, width, 3, dilation=dilation, bias=False),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Dropout(dropout),
        )

    def forward(self, steps: Tensor) -> Tensor:
        change: Tensor = self.layers(functional.pad(steps, (self.history, 0)))
        return steps + change
