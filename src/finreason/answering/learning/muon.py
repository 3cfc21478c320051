"""Muon (Jordan et al., 2024) for the matrices of some groups, and AdamW for everything else.

PyTorch's own Muon computes in bfloat16, which is very slow on most CPUs.
"""

from typing import Any

import torch
from torch import Tensor

from finreason.modeling.products import multiply

MOMENTUM = 0.9
ITERATIONS = 5
COEFFICIENTS = (3.4445, -4.775, 2.0315)
# Gives an update the size of a typical one of AdamW's, so that both can share a learning rate.
ADAM_SIZE = 0.2


class Muon(torch.optim.AdamW):
    """A group with `orthogonal` set takes Muon's update."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"] if group.get("orthogonal") else ():
                if weight.grad is not None:
                    # Under AdamW's names, which its `load_state_dict` expects.
                    state = self.state[weight]
                    state.setdefault("step", torch.zeros(()))
                    momentum = state.setdefault("exp_avg", torch.zeros_like(weight)).lerp_(weight.grad, 1 - MOMENTUM)
                    update = orthogonalised(weight.grad.lerp(momentum, MOMENTUM))
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(update, alpha=group["lr"] * ADAM_SIZE * max(weight.shape) ** 0.5)
                    weight.grad = None
        super().step()


def orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz iterations, which bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = COEFFICIENTS
    matrix = matrix.contiguous() / (matrix.norm() + 1e-7)
    for _ in range(ITERATIONS):
        gram = multiply(matrix, matrix)
        matrix = linear * matrix + multiply(cubic * gram + quintic * multiply(gram, gram), matrix.T)
    return matrix
