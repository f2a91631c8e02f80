"""Define the base of every model that learns from batches of windows: the networks, ridge and boosting."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ..core.errors import NightcastError
from ..core.history import Future, History
from ..core.prediction import Prediction
from ..core.progress import with_progress
from ..core.settings import Settings
from .device import seeded, torch_device, within_memory
from .features.shape import Shape
from .features.tensors import Batch, Tensors
from .protocol import Model

SHAPE = "shape.json"
Outputs = tuple[Tensor, Tensor]  # These are the mean and the quantiles.


class WindowedSettings(Settings):
    """A setting left at None is worked out from the data."""

    context: int | None = Field(None, ge=1, le=10_000)
    threads: int = Field(1, ge=1)


SettingsType = TypeVar("SettingsType", bound=WindowedSettings)


class WindowedModel(Model[SettingsType]):
    shape: Shape
    uses_covariates = True
    forecasts_new_series = True
    windows_at_once = 512  # This is the batch size for predicting on a CPU.

    @abstractmethod
    def learn(self, data: Tensors, parent: Self | None, brief: bool) -> None: ...

    @abstractmethod
    def forecast(self, batch: Batch) -> Outputs: ...

    def defaults(self, history: History) -> dict[str, Any]:
        """Return the values of the settings that were left to the data."""
        layout = history.layout
        wanted = 4 * max(layout.horizon, next(iter(layout.seasons), 1), 14)
        return {"context": min(wanted, 336, history.target.shape[1])}

    @property
    def torch_device(self) -> torch.device:
        return torch_device(self.device if self.runs_on_gpu else "cpu")

    def fit(self, history: History, parent: Self | None, seed: int, brief: bool = False) -> None:
        if not history.counts.any():
            raise NightcastError("there are no observations before the backtest to learn from")
        if parent:
            self.settings, self.shape = parent.settings, parent.shape
        else:
            chosen = self.defaults(history) | self.settings.model_dump(exclude_none=True)
            self.settings = self.settings.model_validate(chosen)
            self.shape = Shape.of(history, chosen["context"], chosen.get("window_only", False))
        with seeded(seed, self.torch_device, self.settings.threads):
            self.learn(Tensors(history, None, self.shape, self.torch_device), parent, brief)

    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        device = self.torch_device
        data = Tensors(history, future, self.shape, device)
        size = self.windows_at_once * (1 if device.type == "cpu" else 32)
        with seeded(seed, device, self.settings.threads), torch.inference_mode():
            return within_memory(partial(self._predict, data), size)

    def forecaster(self, data: Tensors, size: int) -> Callable[[Tensor], Outputs]:
        """Return a function that forecasts up to `size` rows from the end of their history."""
        return lambda rows: self.forecast(Batch(data, rows, torch.full_like(rows, data.steps), self.shape))

    def _predict(self, data: Tensors, windows_at_once: int) -> Prediction:
        size = math.ceil(windows_at_once / data.variables) * data.variables
        forecast, parts = self.forecaster(data, size), []
        for rows in with_progress(torch.arange(data.rows, device=data.device).split(size), "batches"):
            (mean, quantiles), factors = forecast(rows), data.future_factors[rows]
            parts.append([output.cpu().numpy() for output in (mean * factors, quantiles * factors[..., None])])
        return Prediction.of(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def save(self, folder: Path) -> None:
        (folder / SHAPE).write_text(self.shape.model_dump_json(), "utf-8")

    def load(self, folder: Path) -> None:
        self.shape = Shape.model_validate_json((folder / SHAPE).read_bytes())
