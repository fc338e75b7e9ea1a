"""The dual-radar paper's baselines: small CNNs on micro-Doppler images, and on a drawn path."""

import math

import torch
from torch import Tensor, nn

from mmgesture.arrays import Floats
from mmgesture.features.timeline import ENCODER_STEPS, WINDOW_STEPS
from mmgesture.learning.networks.base import Network, Shape, normalised
from mmgesture.learning.networks.velocity import active_stretch

_PIXELS, _DOTS_A_VECTOR = 32, 4


def _two_layers(filters: int, kernel: int) -> nn.Sequential:
    """Each halves the image."""
    layers = (nn.Conv2d(inputs, filters, kernel, 2, kernel // 2) for inputs in (1, filters))
    return nn.Sequential(*(normalised(layer, filters) for layer in layers), nn.Flatten())


def _head(filters: int, height: int, width: int, classes: int) -> nn.Sequential:
    cells = math.ceil(height / 4) * math.ceil(width / 4)
    return nn.Sequential(nn.Dropout(0.2), nn.Linear(filters * cells, classes))


class TwoChannelCnn(Network):
    """A branch for each radar's image, joined before the last layer."""

    takes = "spectra"
    radars, filters, kernel = slice(None), 32, 5

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        count, speeds = len(range(shape[0])[self.radars]), shape[2]
        self.embedding_size = count * speeds
        self.branches = nn.ModuleList(_two_layers(self.filters, self.kernel) for _ in range(count))
        self.head = _head(count * self.filters, WINDOW_STEPS, speeds, classes)

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        return maps[ENCODER_STEPS - 1 :, self.radars].flatten(1)

    def classify(self, windows: Tensor) -> Tensor:
        images = torch.unflatten(windows[:, None], 3, (len(self.branches), -1))
        found = [branch(images[..., n, :]) for n, branch in enumerate(self.branches)]
        logits: Tensor = self.head(torch.cat(found, dim=1))
        return logits[:, None]


class FirstDopplerCnn(TwoChannelCnn):
    radars, filters, kernel = slice(0, 1), 16, 3


class LastDopplerCnn(FirstDopplerCnn):
    radars = slice(-1, None)


def motion_image(windows: Tensor) -> Tensor:
    """(clip, step, vx or vy) to (clip, y, x): the vectors head to tail, filling the picture.

    Nothing shows which end was drawn first, so opposite strokes look alike.
    """
    vectors = active_stretch(windows)
    path = vectors[:, :, None].expand(-1, -1, _DOTS_A_VECTOR, -1).flatten(1, 2).cumsum(dim=1)
    low, high = path.amin(dim=1, keepdim=True), path.amax(dim=1, keepdim=True)
    size = (high - low).amax(dim=2, keepdim=True) + 1e-6
    places = (path - (low + high) / 2) / size * (_PIXELS - 5) + (_PIXELS - 1) / 2
    ink = torch.exp(-(places[..., None] - torch.arange(_PIXELS, device=path.device)).square())
    return (ink[:, :, 1].transpose(1, 2) @ ink[:, :, 0]).clamp(max=1)


def drawn_path(vectors: Floats) -> Floats:
    """`motion_image` of one window, for a picture."""
    return motion_image(torch.from_numpy(vectors)[None])[0].numpy()


class MotionCnn(Network):
    takes = "vectors"
    embedding_size = 2

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.cnn = nn.Sequential(_two_layers(16, 3), _head(16, _PIXELS, _PIXELS, classes))

    def encode(self, maps: Tensor, profile: Tensor) -> Tensor:
        return maps[ENCODER_STEPS - 1 :, :2].flatten(1)

    def classify(self, windows: Tensor) -> Tensor:
        logits: Tensor = self.cnn(motion_image(windows)[:, None])
        return logits[:, None]
