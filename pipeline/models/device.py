"""Choose where torch computes, make its results repeatable, and recover when its memory runs out."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

from ..core.errors import NightcastError

Result = TypeVar("Result")
logger = logging.getLogger(__name__)
_generator_lock = threading.RLock()  # The threads of a Dask worker share torch's random generator.


def torch_device(setting: str) -> torch.device:
    if setting == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if setting != "cpu" and not torch.cuda.is_available():
        raise NightcastError(f"the project asks for `device: {setting}`, but PyTorch finds no CUDA device")
    return torch.device(setting)


@contextmanager
def seeded(seed: int, device: torch.device, threads: int | None = 1) -> Iterator[None]:
    """Make random numbers and kernels repeatable, without disturbing the caller's program.

    The order of sums depends on the number of threads, so it is fixed. None leaves it as it is.
    """
    with _generator_lock, torch.random.fork_rng([device] if device.type == "cuda" else []), _repeatable_kernels():
        usual_threads = torch.get_num_threads()
        torch.set_num_threads(threads or usual_threads)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(usual_threads)


@contextmanager
def _repeatable_kernels() -> Iterator[None]:
    """Set only these two flags. `cudnn.flags` would reset the caller's precision too, or fail on it."""
    cudnn = torch.backends.cudnn
    usual = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        cudnn.deterministic, cudnn.benchmark = usual


def within_memory(work: Callable[[int], Result], batch_size: int) -> Result:
    """Do the work again with half the batch size for as long as the device runs out of memory."""
    while True:
        try:
            return work(batch_size)
        except torch.OutOfMemoryError:
            if batch_size == 1:
                raise
        batch_size //= 2
        logger.warning("The device ran out of memory, so batches are cut to %d windows", batch_size)
