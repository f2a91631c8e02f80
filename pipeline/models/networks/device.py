"""Where torch computes, and how its results are made repeatable."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nightcast.pipeline.errors import NightcastError


def torch_device(setting: str) -> torch.device:
    if setting == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if setting != "cpu" and not torch.cuda.is_available():
        raise NightcastError(f"the project asks for `device: {setting}`, but PyTorch finds no CUDA device")
    return torch.device(setting)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Repeatable random numbers and kernels, without disturbing the caller's program."""
    repeatable = torch.backends.cudnn.flags(enabled=True, deterministic=True)
    with torch.random.fork_rng([device] if device.type == "cuda" else []), repeatable:
        torch.manual_seed(seed)
        yield
