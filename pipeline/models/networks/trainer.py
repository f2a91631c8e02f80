"""The one training loop."""

import logging
import time

import torch

from nightcast.pipeline.models.networks.network import Network
from nightcast.pipeline.models.networks.sampler import Sampler

WARM_UP_SHARE = 0.05
SECONDS_BETWEEN_REPORTS = 10
logger = logging.getLogger(__name__)


def train(
    network: Network, sampler: Sampler, steps: int, batch_size: int, learning_rate: float, weight_decay: float
) -> None:
    """The rate warms up and then falls to zero, so a fixed number of steps ends on settled weights."""
    optimizer = torch.optim.AdamW(
        network.parameters(), learning_rate, (0.9, 0.98), weight_decay=weight_decay, fused=True
    )
    reported = time.monotonic()
    network.train()
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = learning_rate * min((step + 1) / (WARM_UP_SHARE * steps), 1 - step / steps)
        optimizer.zero_grad()
        network.loss(sampler.draw(batch_size)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step()
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            logger.info("  step %d of %d", step + 1, steps)
    network.eval()
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise FloatingPointError("training diverged; try a lower `learning_rate`")
