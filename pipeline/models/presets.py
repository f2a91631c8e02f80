"""Select the models of each `effort` from the size and kind of the data."""

import logging
import math
from typing import Any

from ..core.history import History, Layout
from . import pfn
from .pfn.regression.effects import LONGEST_HISTORY

ModelSelection = dict[str, dict[str, Any]]

FEWEST_OBSERVATIONS_TO_LEARN_FROM = 30
FEWEST_OBSERVATIONS_FOR_A_NETWORK = 500
PFN_STEPS = {"standard": 5_000_000, "best": 50_000_000}  # A run reads at most this many steps.
PFN_CONTEXTS = (2048, 512)
REGRESSION_STEPS = 400  # Setting up one series' regression takes as long as reading this many steps.
FEWEST_HORIZONS_FOR_TIDE = 400  # With fewer horizons' worth of observations, it only memorises them.
DECODED_STEPS = 32_000  # A training step scores the whole horizon, so a long horizon gets fewer.
CHRONOS_TOKENS = {"cpu": 120_000, "cuda": 20_000_000}  # A run reads at most this many tokens.
STEPS_IN_A_TOKEN = 16
CHRONOS_CONTEXTS = (2048, 1024, 512, 256, 128)
SHORT_SERIES = 10 * STEPS_IN_A_TOKEN
logger = logging.getLogger(__name__)


def preset(effort: str, training: History, forecasts: int, device: str) -> ModelSelection:
    """Return the model selection for an `effort`, as the settings of each model type.

    `forecasts` is how many each model must make: one for each series and backtest window, and the final ones.
    """
    layout, observations, selection = training.layout, int(training.counts.sum()), ModelSelection()
    length = int(training.counts[training.counts > 0].mean()) if observations else 0
    if effort == "fast":
        return {"lightgbm": {"rows": 30_000, "trees": 50}} if observations >= FEWEST_OBSERVATIONS_TO_LEARN_FROM else {}
    best = effort == "best"
    if observations >= FEWEST_OBSERVATIONS_TO_LEARN_FROM:
        selection["lightgbm"] = {}
    selection |= _pfn(layout, PFN_STEPS[effort] / max(forecasts, 1), length)
    most_steps = min(DECODED_STEPS // layout.horizon, 1200)
    steps = max(min(round(2 * math.sqrt(observations)), most_steps), 200) * (2 if best else 1)
    if observations >= max(FEWEST_OBSERVATIONS_FOR_A_NETWORK, FEWEST_HORIZONS_FOR_TIDE * layout.horizon):
        selection["tide"] = {"steps": steps}
    sparse = (training.target == 0).sum() > observations / 3
    if observations >= FEWEST_OBSERVATIONS_FOR_A_NETWORK and sparse:
        selection["deepar"] = {"steps": steps} if best else {}
    return selection | (_chronos(training, forecasts, length, device) if best else {})


def _pfn(layout: Layout, budget: float, length: int) -> ModelSelection:
    """Select the PFN with the longest context at which a forecast costs at most `budget` steps, if there is one."""
    regression = REGRESSION_STEPS + 2 * min(length, LONGEST_HISTORY) if layout.known else 0
    for context in PFN_CONTEXTS:
        if layout.horizon <= pfn.LONGEST_HORIZON and min(context, length) + 3 * layout.horizon + regression <= budget:
            return {"pfn": {"context": context}}
    return {}


def _chronos(training: History, forecasts: int, length: int, device: str) -> ModelSelection:
    """Select Chronos with the longest context that the device can afford, if there is one.

    Short series learn more from each other than from covariates.
    """
    from .device import torch_device  # Importing torch is slow.

    layout, short = training.layout, length < SHORT_SERIES and len(training.target) > 1
    variates = 1 if short else 1 + len(layout.known) + len(layout.past)
    for context in CHRONOS_CONTEXTS:
        tokens = forecasts * variates * (2 + (min(context, length) + layout.horizon) / STEPS_IN_A_TOKEN)
        if tokens <= CHRONOS_TOKENS[torch_device(device).type]:
            return {"chronos": {"context": context, "covariates": not short, "cross_learning": short}}
    logger.info("Chronos is left out: it would take too long on this device. To use it anyway, name it under `models`.")
    return {}
