"""Define Muon (Jordan et al., 2024) in 32-bit floats. Torch's own uses bfloat16, which most processors must emulate."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM, ITERATIONS = 0.95, 5
LINEAR, CUBIC, QUINTIC = 3.4445, -4.7750, 2.0315
ADAM_SIZE = 0.2  # Updates get about the size of AdamW's, so that both can share a learning rate.


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                update = ADAM_SIZE * max(matrix.shape) ** 0.5 * _orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))
                matrix -= group["lr"] * (update + group["weight_decay"] * matrix)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1, by a Newton-Schulz iteration on the shorter side."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=CUBIC, alpha=QUINTIC), matrix, beta=LINEAR)
    return matrix
