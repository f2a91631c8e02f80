"""Run the shipped network on arrays of series."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from ...core.history import Floats, Layout, last_present, mean_of_present
from ...core.prediction import Prediction
from ...core.progress import with_progress
from ..device import seeded
from . import LONGEST_CONTEXT, LONGEST_HORIZON, PATCH
from .inputs import Inputs
from .network import PfnNetwork

WEIGHTS = Path(__file__).with_name("weights.safetensors")
FAR_BELOW_ZERO = 3  # It is in mean absolute deviations.
STEPS_AT_ONCE = 16_384  # Larger batches fall out of the processor's cache.


def forecast(target: Floats, effect: Floats, layout: Layout, context: int) -> Floats:
    """Return the quantiles of each row, or NaN if it has no value within the network's reach.

    A series whose last values are missing is forecast from its last value, across as much of the gap as it can.
    """
    quantiles = Prediction.blank(len(target), layout.horizon).quantiles
    (last, ages), starts = last_present(target), np.isnan(target).argmin(axis=1)
    gaps = ages.clip(max=LONGEST_HORIZON - layout.horizon)
    rows = np.flatnonzero(~np.isnan(last) & (ages - gaps < context))
    rows = rows[np.argsort(starts[rows], kind="stable")]  # A batch costs as much as its longest series.
    size = STEPS_AT_ONCE // (min(context, target.shape[1]) + layout.horizon)
    groups = (rows[gaps[rows] == gap] for gap in np.unique(gaps[rows]))
    batches = [group[first : first + size] for group in groups for first in range(0, len(group), size)]
    seasons = [season for season in layout.seasons if season <= LONGEST_CONTEXT]
    with seeded(0, torch.device("cpu")), torch.inference_mode():
        for batch in with_progress(batches, "batches"):
            end = target.shape[1] - gaps[batch[0]]
            start = max(starts[batch[0]], end - context)
            ahead = _forecast_batch(target[batch, start:end], effect[batch, start:], seasons)
            quantiles[batch] = ahead[:, -layout.horizon :]
    return quantiles


def _forecast_batch(target: Floats, effect: Floats, seasons: list[int]) -> Floats:
    """Pad the series to whole patches. The network has seen few far below zero, so it gets their mirror image."""
    horizon, centre = effect.shape[1] - target.shape[1], mean_of_present(target)[:, None]
    signs = np.where(centre < -FAR_BELOW_ZERO * mean_of_present(np.abs(target - centre))[:, None], -1, 1)
    before, after = -target.shape[1] % PATCH, -horizon % PATCH
    inputs = Inputs.of(
        torch.tensor(np.pad(signs * target, [(0, 0), (before, 0)], constant_values=np.nan), dtype=torch.float32),
        torch.tensor(np.pad(signs * effect, [(0, 0), (before, after)], mode="edge"), dtype=torch.float32),
        seasons,
    )
    remainder = _network()(inputs) * inputs.scaling.scale[..., None] + inputs.scaling.centre[..., None]
    return np.sort(signs[..., None] * remainder[:, :horizon].numpy(), axis=2) + effect[:, -horizon:, None]


@cache
def _network() -> PfnNetwork:
    network = PfnNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval()
