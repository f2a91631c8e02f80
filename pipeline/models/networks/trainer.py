"""Train every network with one loop."""

import copy
import logging
import math
from collections.abc import Callable
from contextlib import nullcontext

import torch
from torch import Tensor

from ...core.progress import with_progress
from ..features.sampler import Sampler
from .acceleration import Replayed, tensor_cores
from .network import Network, NetworkSettings

WARM_UP_STEPS = 20
VALIDATED_SHARE = 0.5
VALIDATION_WINDOWS = 512
TOLERANCE = 0.02  # Weights at full learning rate wobble by this much loss.
FIRST_CHECK, CHECK_GROWTH = 20, 1.5
logger = logging.getLogger(__name__)


class EarlyStopping:
    """This decides when training stops, and remembers the weights that did best on the `held_out` steps."""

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
        if loss > self._lowest + TOLERANCE:
            self._misses += 1
        if loss < self._lowest or not self.best_weights:
            self._lowest, self._misses = loss, 0
            self.best_step, self.best_weights = step, copy.deepcopy(network.state_dict())
        return self._misses >= self._patience


def training_step(
    network: Network, sampler: Sampler, settings: NetworkSettings, rate: Tensor, scored: Tensor | None
) -> Callable[[], None]:
    """Return a function that draws windows and updates the weights once. Nothing in it waits for the device."""
    on_gpu = sampler.device.type == "cuda"
    captured, mixed = on_gpu and settings.cuda_graphs, on_gpu and settings.mixed_precision
    optimizer = torch.optim.AdamW(
        network.parameters(), rate, (0.9, 0.98), weight_decay=settings.weight_decay, fused=True, capturable=captured
    )

    def step() -> None:
        optimizer.zero_grad()
        with tensor_cores() if mixed else nullcontext():
            network.loss(sampler.draw(settings.batch_size, scored)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step()

    return Replayed(step, sampler.device) if captured else step


def train(
    network: Network,
    sampler: Sampler,
    settings: NetworkSettings,
    steps: int,
    rate: float,
    stopping: EarlyStopping | None = None,
) -> int:
    """Train the network, and return the number of steps that were kept.

    The rate warms up and then falls to zero, so the weights end settled.
    A network that still improves on validation halfway gets the held-out steps for the second half.
    """
    # What changes between steps lies in tensors that stay in place, so that a captured step sees it.
    current_rate, scored = torch.tensor(rate, device=sampler.device), stopping.training_steps if stopping else None
    take_step = training_step(network.train(), sampler, settings, current_rate, scored)
    for step in with_progress(range(steps), "steps"):
        if stopping and step >= VALIDATED_SHARE * steps:
            stopping.training_steps.fill_(True)
            stopping = None
        current_rate.fill_(rate * min((step + 1) / WARM_UP_STEPS, 1 - step / steps))
        take_step()
        if stopping and stopping.should_stop(network, step + 1):
            logger.info("  stopped early, with the weights of step %d of %d", stopping.best_step, steps)
            network.load_state_dict(stopping.best_weights)
            steps = stopping.best_step
            break
    network.eval()
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise FloatingPointError("training diverged; try a lower `learning_rate`")
    return steps
