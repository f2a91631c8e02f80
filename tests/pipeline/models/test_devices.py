"""What a GPU needs of the networks, as far as a CPU can show it."""

import pytest
import torch
from series import NETWORKS, fitted, inputs, waves
from torch.utils._python_dispatch import TorchDispatchMode

from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.models.features.sampler import Sampler
from nightcast.pipeline.models.features.tensors import Tensors
from nightcast.pipeline.models.networks.deepar import DeepARNetwork
from nightcast.pipeline.models.networks.heads import DISTRIBUTIONS
from nightcast.pipeline.models.networks.trainer import training_step

HISTORY, FUTURE = inputs(waves(), known={Covariate(name="price"): waves(steps=127, seed=1)})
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
