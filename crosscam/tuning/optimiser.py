"""Muon for the layers' matrices, and Adam for all else.

Muon gives every direction of a matrix's update the same length, and so needs fewer steps. The one
in torch takes no convolutions and computes in bfloat16, which most processors only emulate.
"""

import math
from collections import defaultdict

import torch
from torch import Tensor

from crosscam.tuning.network import Network

#: At the peak, a step changes a matrix by this share of the size that it began with.
_MATRIX_STEP = 0.008
_OTHER_STEP = 0.003
#: Each step shrinks a matrix by this share of the step's own size.
_DECAY = 0.05
_MOMENTUM = 0.9
#: Jordan et al.'s polynomial, which moves all singular values towards 1.
_POLYNOMIAL, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5


class Optimiser:
    """Its moments are soon learned again, so a run that resumes starts them afresh."""

    def __init__(self, network: Network) -> None:
        self._network = network
        parameters = dict(network.named_parameters())
        #: Matrices of one shape are treated as one batch.
        self._groups: dict[tuple[int, int], list[Tensor]] = defaultdict(list)
        for name, rows in network.matrices.items():
            matrix = parameters.pop(name)
            self._groups[rows, matrix.numel() // rows].append(matrix)
        self._sizes = {
            shape: torch.stack([each.detach().norm() for each in group]).view(-1, 1, 1)
            for shape, group in self._groups.items()
        }
        self._moments: dict[tuple[int, int], Tensor | float] = dict.fromkeys(self._groups, 0.0)
        self._adam = torch.optim.Adam(parameters.values(), betas=(0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Follow the gradients at this share of the peak's pace, and clear them."""
        self._adam.param_groups[0]["lr"] = rate * _OTHER_STEP
        self._adam.step()
        for shape, group in self._groups.items():
            gradients = torch.stack([each.grad.reshape(shape) for each in group])  # type: ignore[union-attr]
            moments = self._moments[shape] = _MOMENTUM * self._moments[shape] + gradients
            updates = _orthogonal(gradients + _MOMENTUM * moments)
            updates *= self._sizes[shape] * (rate * _MATRIX_STEP / math.sqrt(min(shape)))
            for matrix, update in zip(group, updates, strict=True):
                matrix.mul_(1 - rate * _MATRIX_STEP * _DECAY).sub_(update.reshape(matrix.shape))
        self._network.zero_grad()


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    first, second, third = _POLYNOMIAL
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = first * x + (second * gram + third * gram @ gram) @ x
    return x
