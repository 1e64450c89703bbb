"""Muon (Jordan et al., 2024): each weight matrix steps along its momentum, with the singular values evened out.

torch's own always works in bf16. On a CPU without it, that makes a whole training run about ten times as long.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from pcc_ros.models.products import has_bf16

_QUINTIC = 3.4445, -4.7750, 2.0315  # five rounds of it take all but the tiniest values to about 1
_ROUNDS = 5


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[nn.Parameter], rate: float, weight_decay: float, momentum: float) -> None:
        super().__init__(weights, {"lr": rate, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            state = self.state[weight]
            if not state:
                state["momentum_buffer"] = torch.zeros_like(weight)
            average = state["momentum_buffer"].lerp_(weight.grad, 1 - group["momentum"])
            direction = _orthogonalised(weight.grad.lerp(average, group["momentum"]))
            rate = group["lr"] * max(1, len(weight) / weight.shape[1]) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=rate)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T.contiguous()).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    if has_bf16(matrix.device):
        matrix = matrix.bfloat16()
    first, third, fifth = _QUINTIC
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix
