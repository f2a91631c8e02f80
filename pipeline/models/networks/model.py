"""Implement the model protocol once for every network."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ...core.history import History
from ..device import seeded, within_memory
from ..features.sampler import Sampler, time_folds
from ..features.tensors import Batch, Tensors
from ..windowed import Outputs, WindowedModel
from .acceleration import Replayed
from .network import Network, NetworkSettings
from .trainer import EarlyStopping, train

SettingsType = TypeVar("SettingsType", bound=NetworkSettings)
CONTINUED_SHARE = 0.3  # A warm start takes this share of the first training's steps and learning rate.
BRIEF_SHARE = 0.08
FOLDS = 5
WEIGHTS = "weights.safetensors"


class NetworkModel(WindowedModel[SettingsType]):
    runs_on_gpu = True
    network: Network

    @abstractmethod
    def build(self) -> Network:
        """Build a new network for `self.shape` and `self.settings`."""

    def most_steps(self, history: History) -> int:
        return 1500

    def defaults(self, history: History) -> dict[str, Any]:
        windows = int(history.counts.sum())
        steps = self.settings.steps or min(max(round(2 * math.sqrt(windows)), 200), self.most_steps(history))
        repeats_windows = steps * self.settings.batch_size > windows  # Only then is there much to memorise.
        return super().defaults(history) | {"steps": steps, "patience": 3 if repeats_windows else 0}

    def learn(self, data: Tensors, parent: Self | None, brief: bool) -> None:
        within_memory(partial(self._learn, data, parent, brief), self.settings.batch_size)

    def _learn(self, data: Tensors, parent: Self | None, brief: bool, batch_size: int) -> None:
        settings = self.settings = self.settings.model_copy(update={"batch_size": batch_size})
        assert settings.steps
        self.network = (copy.deepcopy(parent.network) if parent else self.build()).to(data.device)
        sampler = Sampler(data, self.shape, settings.size_weight, self.network.joint)
        if not parent:
            held_out = time_folds(torch.arange(data.steps, device=data.device), data.steps, FOLDS) == 1
            stopping = EarlyStopping(sampler, held_out, settings.patience) if settings.patience else None
            kept = train(self.network, sampler, settings, settings.steps, settings.learning_rate, stopping)
            self.shape = self.shape.model_copy(update={"trained_steps": kept})
        # Weights that stopped early are not settled, and have not seen the held-out steps.
        if parent or self.shape.trained_steps < settings.steps:
            steps = math.ceil(self.shape.trained_steps * (BRIEF_SHARE if brief else CONTINUED_SHARE))
            train(self.network, sampler, settings, steps, settings.learning_rate * CONTINUED_SHARE)

    def forecast(self, batch: Batch) -> Outputs:
        return self.network.forecast(batch)

    def forecaster(self, data: Tensors, size: int) -> Callable[[Tensor], Outputs]:
        forecast = super().forecaster(data, size)
        if not (self.settings.cuda_graphs and data.device.type == "cuda"):
            return forecast
        slots = torch.zeros(size, dtype=torch.int64, device=data.device)
        replay = Replayed(partial(forecast, slots), data.device)

        def replay_for(rows: Tensor) -> Outputs:
            if len(rows) < size:
                return forecast(rows)
            slots.copy_(rows)
            return replay()

        return replay_for

    def save(self, folder: Path) -> None:
        super().save(folder)
        # cuDNN keeps an LSTM's weights in one buffer, and safetensors refuses tensors that share memory.
        save_file({name: tensor.cpu().clone() for name, tensor in self.network.state_dict().items()}, folder / WEIGHTS)

    def load(self, folder: Path) -> None:
        super().load(folder)
        with seeded(0, torch.device("cpu")):
            self.network = self.build()
        self.network.load_state_dict(load_file(folder / WEIGHTS))
        self.network.to(self.torch_device).eval()
