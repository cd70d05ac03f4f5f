"""Adam in the eigenbasis of each layer's gradients, known as SOAP.

The figures are strongly correlated, and plain Adam needs several times the updates to reach the same loss.
"""

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.93, 0.99  # of the gradient, and of its squares
BASIS_EVERY = 20  # updates
DECAY = 0.05


class Soap:
    """For one matrix or vector of weights."""

    def __init__(self, weights: Tensor) -> None:
        self._weights, self._updates = weights, 0
        rows, columns = weights.view(len(weights), -1).shape
        self._mean, self._squares = torch.zeros(rows, columns), torch.zeros(rows, columns)
        self._products = torch.zeros(rows, rows), torch.zeros(columns, columns)
        self._bases = [torch.eye(rows), torch.eye(columns)]

    def step(self, gradient: Tensor, rate: float) -> None:
        gradient = gradient.view(self._mean.shape)
        self._products[0].addmm_(gradient, gradient.T, beta=MEMORY)
        self._products[1].addmm_(gradient.T, gradient, beta=MEMORY)
        if self._updates % BASIS_EVERY == 0:
            self._bases = [torch.linalg.eigh(products.double())[1].float() for products in self._products]
        self._updates += 1
        left, right = self._bases
        self._mean.lerp_(gradient, 1 - MOMENTUM)
        self._squares.lerp_((left.T @ gradient @ right) ** 2, 1 - MEMORY)
        usual = (self._squares / (1 - MEMORY**self._updates)).sqrt() + 1e-8
        change = left @ (left.T @ self._mean @ right / usual).clamp(-1, 1) @ right.T
        self._weights.data.mul_(1 - rate * DECAY).sub_(change.view_as(self._weights), alpha=rate)
