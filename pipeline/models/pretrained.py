"""Forecast with pretrained Chronos models (Ansari et al.), which need no training on the user's data."""

import logging
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field

from ..core.executors import thread_limit
from ..core.extras import missing_extra
from ..core.history import Covariate, Floats, Future, History
from ..core.prediction import DECILES, LEVEL_WEIGHTS, LEVELS, Prediction, interpolate_quantiles
from ..core.progress import with_progress
from ..core.settings import Settings
from .device import seeded, torch_device
from .protocol import Model

VARIATES_AT_ONCE = 100  # Chronos-2 was trained on groups of up to this size.
logger = logging.getLogger(__name__)


class ChronosSettings(Settings):
    model: str = "amazon/chronos-2"  # It is a name on the Hugging Face Hub, or a folder.
    context: int = Field(2048, ge=1)
    covariates: bool = True
    cross_learning: bool = False  # If it is set, neighbouring series inform each other.


class Chronos(Model[ChronosSettings]):
    settings_type = ChronosSettings
    uses_covariates = True
    runs_on_gpu = True

    def fit(self, history: History, parent: Self | None, seed: int, brief: bool = False) -> None:
        """Load the weights. There is nothing to learn, but weights that cannot be had should fail here."""
        _load(self.settings.model, torch_device(self.device))

    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        layout, device = history.layout, torch_device(self.device)
        pipeline = _load(self.settings.model, device)
        # Models before Chronos-2 take bare series.
        grouped = type(pipeline).__name__ not in ("ChronosPipeline", "ChronosBoltPipeline")
        options = {"cross_learning": self.settings.cross_learning, "batch_size": VARIATES_AT_ONCE} if grouped else {}
        covariates = len(layout.known + layout.past) if grouped and self.settings.covariates else 0
        levels = list(getattr(pipeline, "quantiles", DECILES))

        prediction = Prediction.blank(len(history.target), layout.horizon)
        starts = np.maximum(history.observed.argmax(axis=1), history.target.shape[1] - self.settings.context)
        rows = np.flatnonzero(history.observed[:, -self.settings.context :].any(axis=1))
        rows = rows[np.argsort(starts[rows], kind="stable")]  # A batch costs as much as its longest series.
        size = max(VARIATES_AT_ONCE // (1 + covariates), 1)
        with seeded(seed, device, thread_limit.get()):
            for batch in with_progress(np.split(rows, range(size, len(rows), size)) if len(rows) else [], "batches"):
                inputs: list[Any] = [torch.tensor(history.target[row, starts[row] :]) for row in batch]
                if covariates:
                    inputs = [_with_covariates(history, future, row, starts[row]) for row in batch]
                quantiles, _ = pipeline.predict_quantiles(inputs, layout.horizon, levels, **options)
                given = torch.stack(list(quantiles)).float().sort().values.view(len(batch), layout.horizon, -1)
                prediction.quantiles[batch] = interpolate_quantiles(given.numpy(), levels, LEVELS)
        prediction.mean[:] = prediction.quantiles @ LEVEL_WEIGHTS
        return prediction


def _with_covariates(history: History, future: Future, row: int, start: int) -> dict[str, Any]:
    def columns(covariates: tuple[Covariate, ...], values: Floats) -> dict[str, Any]:
        # The library takes text for categories.
        return {c.name: values[:, i].astype(str if c.categories else np.float32) for i, c in enumerate(covariates)}

    known, past = history.layout.known, history.layout.past
    return {
        "target": history.target[row, start:],
        "past_covariates": columns(known, history.known[row, start:]) | columns(past, history.past[row, start:]),
        "future_covariates": columns(known, future.known[row]),
    }


@lru_cache(maxsize=1)
def _load(name: str, device: torch.device) -> Any:
    try:
        from chronos import BaseChronosPipeline
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise missing_extra("it", "pretrained") from None
    disable_progress_bar()  # It would draw over the run's own progress.
    logger.info("Loading %s", name)
    return BaseChronosPipeline.from_pretrained(name, device_map=str(device))
