"""What a GPU needs of the networks, as far as a CPU can show it."""

from itertools import product

import numpy as np
import pytest
import torch
from series import NETWORKS, fitted, inputs, waves
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.models.features.sampler import Sampler
from nightcast.pipeline.models.features.tensors import Tensors
from nightcast.pipeline.models.networks.acceleration import tensor_cores
from nightcast.pipeline.models.networks.deepar import DeepARNetwork
from nightcast.pipeline.models.networks.heads import DISTRIBUTIONS
from nightcast.pipeline.models.networks.trainer import training_step

HISTORY, FUTURE = inputs(waves(), known={Covariate(name="price"): waves(steps=127, seed=1)})
META = torch.device("meta")
# These read a value on the host, or copy one from it.
WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "_linalg_check_errors", "equal"}


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.names.add(func.overloadpacket.__name__)
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("name", "distribution"), [*((name, None) for name in NETWORKS), *(("deepar", name) for name in DISTRIBUTIONS)]
)
def test_neither_a_training_step_nor_a_forecast_waits_for_the_device(name, distribution):
    model = fitted(name, HISTORY, steps=1, **({"distribution": distribution} if distribution else {}))
    data = Tensors(HISTORY, FUTURE, model.shape, torch.device("cpu"))
    step = training_step(
        model.network, Sampler(data, model.shape, joint=model.network.joint), model.settings, torch.tensor(0.01), None
    )
    forecast, rows = model.forecaster(data, 4), torch.arange(4)
    step(), forecast(rows)
    with Recording() as recording:
        step(), forecast(rows)
    assert "_fused_adamw_" in recording.names
    assert not recording.names & WAITING


class NoHost(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        tensors = (each for each in tree_leaves((args, kwargs, result)) if isinstance(each, torch.Tensor))
        assert all(tensor.is_meta for tensor in tensors), f"{func} has a tensor on the CPU"
        return result


class MadeUpValues(TorchDispatchMode):
    """A meta tensor has no values, so what is read from it while setting up is made up."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
            return 1
        if func is torch.ops.aten._to_copy.default and args[0].is_meta and kwargs.get("device") == torch.device("cpu"):
            return torch.ones_like(args[0], device="cpu")
        return func(*args, **(kwargs or {}))


def test_even_a_scalar_on_the_cpu_is_noticed():
    on_device, on_host = torch.ones(3, device=META), torch.tensor(2.0)
    with pytest.raises(AssertionError, match="on the CPU"), NoHost():
        on_device * on_host


@pytest.mark.parametrize(
    ("name", "distribution"),
    [*((name, None) for name in NETWORKS), *product(["deepar", "tide"], DISTRIBUTIONS)],
)
def test_sampling_learning_and_forecasting_stay_on_the_device(name, distribution):
    history, future = inputs(
        waves(steps=40),
        horizon=3,
        known={Covariate(name="price"): waves(steps=43, seed=1)},
        past={Covariate(name="visits"): waves(steps=40, seed=2)},
        static={Covariate(name="kind", categories=("a", "b")): np.arange(12) % 2},
    )
    model = fitted(name, history, steps=1, context=8, **({"distribution": distribution} if distribution else {}))
    network, data = model.network.to(META), Tensors(history, future, model.shape, META)
    with MadeUpValues():
        sampler = Sampler(data, model.shape, 0.1, network.joint)
    with NoHost():
        network.zero_grad()
        network.train().loss(sampler.draw(4, torch.ones(data.steps, dtype=torch.bool, device=META))).backward()
        network.eval()
        with torch.no_grad():
            mean, *_ = model.forecaster(data, 4)(torch.arange(4, device=META))
    assert mean.shape == (4, 3)
    assert any(weights.grad is not None for weights in network.parameters())


@pytest.fixture
def precision_flags():
    conv, matmul = torch.backends.cudnn.conv, torch.backends.cuda.matmul
    usual = conv.fp32_precision, matmul.fp32_precision
    yield conv, matmul
    conv.fp32_precision, matmul.fp32_precision = usual


def test_a_programs_precision_flags_are_left_alone(monkeypatch, precision_flags):
    (conv, matmul), seen = precision_flags, set()
    conv.fp32_precision, matmul.fp32_precision = "ieee", "tf32"
    loss = DeepARNetwork.loss
    monkeypatch.setattr(DeepARNetwork, "loss", lambda *given: seen.add(conv.fp32_precision) or loss(*given))
    assert fitted("deepar", HISTORY, steps=1).predict(HISTORY, FUTURE, 0).finite.all()
    assert (seen, matmul.fp32_precision, torch.backends.cudnn.deterministic) == ({"ieee"}, "tf32", False)
    matmul.fp32_precision = "ieee"
    with tensor_cores():
        assert matmul.fp32_precision == "tf32"
    assert matmul.fp32_precision == "ieee"


def test_running_out_of_memory_lowers_the_batch_size(monkeypatch):
    gather = DeepARNetwork._inputs

    def small_device(network, batch):
        if len(batch) > 5:
            raise torch.OutOfMemoryError
        return gather(network, batch)

    monkeypatch.setattr(DeepARNetwork, "_inputs", small_device)
    model = fitted("deepar", HISTORY, patience=0)
    assert model.settings.batch_size == 4
    assert model.predict(HISTORY, FUTURE, 0).finite.all()
