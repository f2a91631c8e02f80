"""The one training loop."""

import copy
import logging
import math

import torch
from torch import Tensor

from nightcast.pipeline.models.networks.network import Network, NetworkSettings
from nightcast.pipeline.models.networks.sampler import Sampler
from nightcast.pipeline.progress import with_progress

WARM_UP_STEPS = 20
VALIDATED_SHARE = 0.5
VALIDATION_WINDOWS = 512
TOLERANCE = 0.02  # weights at full learning rate wobble by this much loss
FIRST_CHECK, CHECK_GROWTH = 20, 1.5
logger = logging.getLogger(__name__)


class EarlyStopping:
    """Remembers the weights that did best on the `held_out` steps."""

    def __init__(self, sampler: Sampler, held_out: Tensor, patience: int) -> None:
        self.training_steps = ~held_out
        self._batch, self._patience = sampler.draw(VALIDATION_WINDOWS, held_out), patience
        self._lowest, self._misses, self._next_check = math.inf, 0, float(FIRST_CHECK)
        self.best_step, self.best_weights = 0, dict[str, Tensor]()

    def should_stop(self, network: Network, step: int) -> bool:
        if step < self._next_check:
            return False
        self._next_check *= CHECK_GROWTH
        with torch.no_grad():
            loss = float(network.eval().loss(self._batch))
        network.train()
        self._misses += loss > self._lowest + TOLERANCE
        if loss < self._lowest or not self.best_weights:
            self._lowest, self._misses = loss, 0
            self.best_step, self.best_weights = step, copy.deepcopy(network.state_dict())
        return self._misses >= self._patience


def train(
    network: Network,
    sampler: Sampler,
    settings: NetworkSettings,
    steps: int,
    rate: float,
    stopping: EarlyStopping | None = None,
) -> int:
    """The rate warms up and then falls to zero, so the weights end settled. Returns the steps that were kept.

    A network that still improves on validation halfway gets the held-out steps for the second half.
    """
    optimizer = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
    )
    network.train()
    for step in with_progress(range(steps), "steps"):
        stopping = stopping if step < VALIDATED_SHARE * steps else None
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
        optimizer.zero_grad()
        network.loss(sampler.draw(settings.batch_size, stopping.training_steps if stopping else None)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step()
        if stopping and stopping.should_stop(network, step + 1):
            logger.info("  stopped early, with the weights of step %d of %d", stopping.best_step, steps)
            network.load_state_dict(stopping.best_weights)
            steps = stopping.best_step
            break
    network.eval()
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise FloatingPointError("training diverged; try a lower `learning_rate`")
    return steps
