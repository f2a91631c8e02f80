"""Train the weights that ship with Nightcast. It needs only what the networks need.

python -m nightcast.pipeline.models.pfn.pretraining OUTPUT.safetensors --steps STEPS --tokens TOKENS
"""

import argparse
import logging
import math
import random
from collections.abc import Iterator

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.optim import AdamW, Optimizer

from ....core.pinball import pinball
from ....core.prediction import LEVELS
from ....core.progress import with_progress
from ...device import torch_device
from .. import PATCH
from ..inputs import Inputs
from ..network import PfnNetwork
from .muon import Muon
from .prior import SAMPLINGS, generate

BATCHES_AT_ONCE = 4  # Generating takes many small operations, so one call makes several batches.
CALLS_SHUFFLED = 16
LEARNING_RATE, WEIGHT_DECAY, WARM_UP_STEPS = 2e-3, 0.02, 50
logger = logging.getLogger(__name__)
Batch = tuple[Tensor, Tensor, int, tuple[int, ...]]  # These are the series, their effect, the horizon and the seasons.


def batches(tokens: int) -> Iterator[Batch]:
    """Generate batches of about so many tokens, without end."""
    while True:
        made: list[Batch] = []
        for sampling in random.choices(SAMPLINGS, [each.share for each in SAMPLINGS], k=CALLS_SHUFFLED):
            context, horizon = random.choice(sampling.contexts), random.choice(sampling.horizons)
            # Each step of the horizon is decoded on its own, and so costs more than one of the context.
            rows = 2 ** round(math.log2(tokens * PATCH / (context + 3 * horizon)))
            series, effects = generate(sampling, BATCHES_AT_ONCE * rows, context, horizon)
            pairs = zip(series.split(rows), effects.split(rows), strict=True)
            made += [(values, effect, horizon, sampling.seasons) for values, effect in pairs]
        random.shuffle(made)
        yield from made


def loss(network: PfnNetwork, batch: Batch, levels: Tensor) -> Tensor:
    """Return the pinball loss as a share of a naive forecast's error at half the horizon, so that all count alike."""
    values, effect, horizon, seasons = batch
    inputs = Inputs.of(values[:, :-horizon], effect, seasons)
    scaling = inputs.scaling
    with torch.autocast(values.device.type, torch.bfloat16, enabled=values.is_cuda):
        quantiles = network(inputs)
    actual = ((values - effect)[:, -horizon:] - scaling.centre) / scaling.scale
    errors = [scaling.naive_error(math.ceil(horizon / 2 / lag) * lag) for lag in (1, *seasons)]
    scale = torch.cat(errors, dim=1).amin(dim=1, keepdim=True).clamp(min=0.02)
    losses = 2 * pinball(actual.nan_to_num().clamp(-50, 50)[..., None] - quantiles, levels).mean(dim=2) / scale
    counts = ~actual.isnan() & scaling.values.any(dim=1, keepdim=True)
    return (losses * counts).sum() / counts.sum().clamp(min=1)


def optimizers(network: PfnNetwork) -> list[Optimizer]:
    """Give the hidden matrices to Muon, which learns them in fewer steps, and the rest to AdamW."""
    outer = {network.positions, network.output.weight}
    hidden = [weights for weights in network.parameters() if weights.ndim == 2 and weights not in outer]
    others = [weights for weights in network.parameters() if weights.ndim == 1 or weights in outer]
    return [
        Muon(hidden, LEARNING_RATE, WEIGHT_DECAY),
        AdamW(others, LEARNING_RATE, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True),
    ]


def pretrain(steps: int, tokens: int, device: torch.device) -> PfnNetwork:
    random.seed(0)
    torch.manual_seed(0)
    network, levels = PfnNetwork().to(device), torch.tensor(LEVELS, device=device)
    source, both = batches(tokens), optimizers(network)
    for step in with_progress(range(steps), "steps"):
        with device:
            batch = next(source)
        network.zero_grad()
        loss(network, batch, levels).backward()
        if not torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5).isfinite():
            logger.warning("Step %d is left out, since its gradient is not finite", step)
            continue
        for optimizer in both:
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
            optimizer.step()
    return network.eval()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("output")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--tokens", type=int, required=True, help="in a batch")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    trained = pretrain(arguments.steps, arguments.tokens, torch_device("auto"))
    save_file({name: weights.half().cpu() for name, weights in trained.state_dict().items()}, arguments.output)
