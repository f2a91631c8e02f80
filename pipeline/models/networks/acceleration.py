"""Speed networks up on a GPU, by replaying their kernels from a CUDA graph and by using tensor cores."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import torch

Result = TypeVar("Result")
EAGER_CALLS = 3  # These calls make the optimizer's state and the libraries' workspaces, which a capture must not.


@contextmanager
def tensor_cores() -> Iterator[None]:
    """Compute matrix products in TF32. Sixteen-bit activations would lose the small errors of a very regular series."""
    matmul = torch.backends.cuda.matmul  # The older, global getter fails once a program has set `fp32_precision`.
    usual, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        yield
    finally:
        matmul.fp32_precision = usual


class Replayed(Generic[Result]):
    """This captures a function in a CUDA graph after a few calls, and replays the graph from then on.

    The function must not wait for the device, and must read whatever changes from tensors that stay in place.
    A replay writes its result into the tensors that the last one returned.
    """

    def __init__(self, function: Callable[[], Result], device: torch.device) -> None:
        self._function, self._device, self._calls = function, device, 0
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)

    def __call__(self) -> Result:
        self._calls += 1
        with torch.cuda.device(self._device):
            if self._calls <= EAGER_CALLS:
                return self._warm_up()
            if self._calls == EAGER_CALLS + 1:
                with torch.cuda.graph(self._graph, stream=self._stream):
                    self._result = self._function()
            self._graph.replay()  # Capturing runs nothing.
        return self._result

    def _warm_up(self) -> Result:
        """Call the function on the stream to be captured, since autograd ties a gradient to its first stream."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = self._function()
        torch.cuda.current_stream().wait_stream(self._stream)
        return result
