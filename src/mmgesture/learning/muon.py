"""Muon (Jordan et al., 2024): momentum, with each weight matrix's step made nearly orthogonal.

PyTorch's own takes no convolutions, and works in bfloat16, which most processors emulate slowly.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
_NARROWEST = 16


def is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.flatten(1).shape) >= _NARROWEST


class Muon:
    """Its steps are scaled to the size of Adam's, so that both can share a rate."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        groups: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for parameter in parameters:
            groups[parameter.flatten(1).shape].append(parameter)
        self._groups, self._weight_decay = list(groups.values()), weight_decay
        self._momenta = [own[0].new_zeros(len(own), *shape) for shape, own in groups.items()]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group, momentum in zip(self._groups, self._momenta, strict=True):
            slopes = torch.stack([x.grad.flatten(1) for x in group if x.grad is not None])
            momentum.lerp_(slopes, 1 - _MOMENTUM)
            steps = _orthogonal(slopes.lerp(momentum, _MOMENTUM))
            size = 0.2 * max(steps.shape[1:]) ** 0.5
            for parameter, step in zip(group, steps, strict=True):
                parameter.mul_(1 - rate * self._weight_decay)
                parameter.sub_(step.reshape(parameter.shape), alpha=rate * size)


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    one, three, five = _NEWTON_SCHULZ
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    for _ in range(5):
        square = matrices @ matrices.mT
        factor = torch.baddbmm(square, square, square, beta=three, alpha=five)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=one)
    return matrices
