"""The model protocol, once, for every network."""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.history import Future, History
from nightcast.pipeline.models.encoder import Encoder
from nightcast.pipeline.models.networks.network import Network, NetworkSettings, Shape
from nightcast.pipeline.models.networks.sampler import Sampler
from nightcast.pipeline.models.networks.tensors import Batch, Tensors
from nightcast.pipeline.models.networks.trainer import train
from nightcast.pipeline.models.protocol import Model
from nightcast.pipeline.prediction import Prediction

SettingsType = TypeVar("SettingsType", bound=NetworkSettings)
CONTINUED_STEPS = 0.25  # of the first training's steps
CONTINUED_RATE = 0.4


def torch_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not torch.cuda.is_available():
        raise NightcastError(f"The project asks for `device: {name}`, but PyTorch finds no CUDA device.")
    return torch.device(name)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Repeatable random numbers, without disturbing those of the caller's program."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def default_context(history: History) -> int:
    """Enough steps to see the level and the short season, but no more than most of the history."""
    layout = history.layout
    wanted = max(2 * layout.horizon, 2 * next(iter(layout.seasons), 1), 28)
    return max(min(wanted, 336, history.target.shape[1]), 1)


def describe(history: History, context: int) -> Shape:
    length = history.target.shape[1]
    return Shape(
        encoder=Encoder.fit(history),
        horizon=history.layout.horizon,
        context=context,
        seasons=tuple(season for season in history.layout.seasons if season < length),
        length=length,
        variables=len(history.layout.variables),
    )


class NetworkModel(Model[SettingsType]):
    shape: Shape
    network: Network
    windows_at_once = 1024  # when predicting, on a CPU

    @abstractmethod
    def build(self) -> Network:
        """A new network for `self.shape` and `self.settings`."""

    def defaults(self, history: History) -> dict[str, Any]:
        """The values of the settings that were left to the data."""
        steps = min(max(2 * math.sqrt(history.observed.sum()), 200), 1500)
        return {"context": default_context(history), "steps": round(steps)}

    def fit(self, history: History, parent: Self | None, seed: int) -> None:
        device = torch_device(self.device)
        with seeded(seed, device):
            if parent:
                self.settings, self.shape, self.network = (parent.settings, parent.shape, copy.deepcopy(parent.network))
            else:
                chosen = self.defaults(history) | self.settings.model_dump(exclude_none=True)
                self.settings = self.settings.model_validate(chosen)
                self.shape = describe(history, chosen["context"])
                self.network = self.build()
            self._train(Tensors(history, None, self.shape.encoder, device), continued=parent is not None)

    def _train(self, data: Tensors, continued: bool) -> None:
        settings, shape = self.settings, self.shape
        assert settings.steps
        half_life = max(4 * shape.context, 2 * max(shape.seasons, default=0), data.steps / 4)
        sampler = Sampler(data, shape.context, range(data.steps), settings.size_weight, half_life, self.network.joint)
        steps = math.ceil(settings.steps * (CONTINUED_STEPS if continued else 1))
        rate = settings.learning_rate * (CONTINUED_RATE if continued else 1)
        train(self.network.to(data.device), sampler, steps, settings.batch_size, rate, settings.weight_decay)

    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        device = torch_device(self.device)
        data = Tensors(history, future, self.shape.encoder, device)
        size = math.ceil(self.windows_at_once * (1 if device.type == "cpu" else 32) / data.variables) * data.variables
        parts = []
        with seeded(seed, device), torch.inference_mode():
            for rows in torch.arange(data.rows, device=device).split(size):
                outputs = self.network.forecast(
                    Batch(data, rows, torch.full_like(rows, data.steps), self.shape.context)
                )
                parts.append([output.cpu().numpy() for output in outputs if output is not None])
        return Prediction.of(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def save(self, folder: Path) -> None:
        (folder / "shape.json").write_text(self.shape.model_dump_json(), "utf-8")
        # cuDNN keeps an LSTM's weights in one buffer, and safetensors refuses tensors that share memory.
        weights = {name: tensor.cpu().clone() for name, tensor in self.network.state_dict().items()}
        save_file(weights, folder / "weights.safetensors")

    def load(self, folder: Path) -> None:
        self.shape = Shape.model_validate_json((folder / "shape.json").read_bytes())
        with seeded(0, torch.device("cpu")):
            self.network = self.build()
        self.network.load_state_dict(load_file(folder / "weights.safetensors"))
        self.network.to(torch_device(self.device)).eval()
