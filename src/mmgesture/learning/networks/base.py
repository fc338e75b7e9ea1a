"""The contract of every network, and the layers that they share."""

from abc import ABC, abstractmethod
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmgesture.errors import InputError
from mmgesture.features.recipes import Form
from mmgesture.features.timeline import ENCODER_STEPS, WINDOW_STEPS

Shape = tuple[int, int, int]  # of a step's maps: (channel, range, column)


class Network(nn.Module, ABC):
    """Split in two, so that a stream pays for each step once and classifies only when asked."""

    embedding_size: int
    takes: Form = "maps"

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__()

    @abstractmethod
    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        """maps (step, channel, range, column) and profile (step, range) to (step, embedding).

        The first ENCODER_STEPS - 1 steps are only history, and get no embedding.
        """

    @abstractmethod
    def classify(self, windows: Tensor) -> Tensor:
        """(clip, WINDOW_STEPS, embedding) to logits (clip, stream, class). The streams vote."""

    def describe(self, windows: Tensor) -> Tensor:
        """(clip, feature): enough about each window to tell apart gestures that have no label."""
        quarters = torch.unflatten(windows, 1, (4, -1)).mean(dim=2)
        return torch.cat([quarters.flatten(1), windows.amax(dim=1)], dim=1)


@torch.no_grad()
def check_contract(network: Network, shape: Shape, classes: int) -> None:
    """Before any training, so that a user's network fails at once, and with the reason."""
    name, size = type(network).__name__, getattr(network, "embedding_size", None)
    steps = ENCODER_STEPS + 1
    embeddings = network.eval().encode(torch.ones(steps, *shape), torch.ones(steps, shape[1]))
    if embeddings.shape != (2, size):
        raise InputError(
            f"{name}.encode gives {tuple(embeddings.shape)} for {steps} steps, and not (2, "
            f"embedding_size). Set embedding_size, and drop the first {ENCODER_STEPS - 1} steps."
        )
    logits = network.classify(embeddings[:, None].repeat(1, WINDOW_STEPS, 1))
    if logits.ndim != 3 or logits.shape[::2] != (2, classes):
        raise InputError(
            f"{name}.classify gives {tuple(logits.shape)} for 2 clips of {classes} classes. "
            "Return (clip, stream, class); for one stream, logits[:, None]."
        )


def normalised(layer: nn.Module, channels: int) -> nn.Sequential:
    """A 2D convolution with batch norm and ReLU."""
    return nn.Sequential(layer, nn.BatchNorm2d(channels), nn.ReLU())


class Tcn(nn.Sequential):
    """Causal, dilated, residual convolutions over (batch, step, channel)."""

    def __init__(self, inputs: int, width: int, levels: int, dropout: float) -> None:
        blocks = (_TcnBlock(width, 2**level, dropout) for level in range(levels))
        super().__init__(nn.Linear(inputs, width), *blocks)


class TcnNetwork(Network):
    """Classifies in one stream: a TCN, pooled over the window."""

    embedding_size = 64

    def __init__(self, shape: Shape, classes: int, width: int = 56) -> None:
        super().__init__(shape, classes)
        self.tcn = Tcn(self.embedding_size, width, levels=4, dropout=0.1)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, classes))

    def classify(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.head(_pooled(self.tcn(windows)))
        return logits[:, None]

    def describe(self, windows: Tensor) -> Tensor:
        # Earlier levels too, since the last has learned to drop what its own labels do not need.
        levels = list(accumulate(self.tcn, lambda steps, level: level(steps), initial=windows))
        return torch.cat([_pooled(steps) for steps in levels[1::2]], dim=1)


def _pooled(steps: Tensor) -> Tensor:
    return torch.cat([steps.mean(dim=1), steps.max(dim=1).values], dim=1)


class _TcnBlock(nn.Module):
    """Written as a matrix product, which trains in half the time of a dilated convolution."""

    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.dilation = dilation
        self.layers = nn.Sequential(
            nn.Linear(3 * width, width, bias=False),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Dropout(dropout),
        )

    def forward(self, steps: Tensor) -> Tensor:
        earlier = (
            functional.pad(steps, (0, 0, n * self.dilation, -n * self.dilation)) for n in (2, 1)
        )
        change: Tensor = self.layers(torch.cat([*earlier, steps], dim=2).flatten(0, 1))
        return steps + change.view_as(steps)
