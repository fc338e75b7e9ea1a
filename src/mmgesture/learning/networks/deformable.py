"""Deformable convolution (Dai et al., 2017), on grid_sample so that it exports to ONNX."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class DeformableConv2d(nn.Module):
    """A 3 x 3 convolution, padded by 1, whose nine taps move by offsets learned at each place."""

    taps: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int, size: tuple[int, int], stride: int) -> None:
        super().__init__()
        self.offsets = nn.Conv2d(inputs, 18, 3, stride, 1)
        # It starts as a plain convolution.
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)
        self.mix = nn.Conv2d(9 * inputs, outputs, 1, bias=False)
        height, width = size
        near = torch.arange(-1.0, 2)
        places = (near, near, torch.arange(0.0, height, stride), torch.arange(0.0, width, stride))
        down, across, row, column = torch.meshgrid(*places, indexing="ij")
        # (tap, x or y, row, column), at pixel centres.
        taps = torch.stack([column + across, row + down], 2).flatten(0, 1) + 0.5
        self.register_buffer("taps", taps, persistent=False)
        self.register_buffer("scale", 2 / torch.tensor([width, height]), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        count, (_, _, rows, columns) = images.shape[0], self.taps.shape
        moved = self.taps + self.offsets(images).reshape(count, 9, 2, rows, columns)
        grid = moved.permute(0, 1, 3, 4, 2) * self.scale - 1
        sampled = functional.grid_sample(
            images, grid.reshape(count, 9 * rows, columns, 2), align_corners=False
        )
        mixed: Tensor = self.mix(sampled.reshape(count, -1, rows, columns))
        return mixed
