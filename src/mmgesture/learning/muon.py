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


class Muon(torch.optim.Optimizer):
    """Its steps are scaled to the size of Adam's, so that both can share a learning rate."""

    def __init__(self, parameters: Iterable[Tensor], lr: float = 1e-3, weight_decay: float = 0.0):
        # As a group, which unlike a list may be empty.
        super().__init__([{"params": list(parameters)}], {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """A parameter without a gradient, being frozen or unused, stays as it is."""
        for group in self.param_groups:
            # Matrices of one shape are made orthogonal together, which is faster.
            alike: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
            for parameter in group["params"]:
                if parameter.grad is not None:
                    gradient, state = parameter.grad.flatten(1), self.state[parameter]
                    if not state:
                        state["momentum"] = torch.zeros_like(gradient)
                    momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
                    alike[gradient.shape].append((parameter, gradient.lerp(momentum, _MOMENTUM)))
            for shape, pairs in alike.items():
                parameters, updates = zip(*pairs, strict=True)
                size = group["lr"] * 0.2 * max(shape) ** 0.5
                steps = _orthogonal(torch.stack(updates))
                for parameter, step in zip(parameters, steps, strict=True):
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.sub_(step.reshape(parameter.shape), alpha=size)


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
