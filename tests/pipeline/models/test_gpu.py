"""These need only what the networks need, so they also run with `--noconftest` on a bare GPU host."""

import numpy as np
import pytest
import torch
from series import NETWORKS, fitted, inputs, save_tiny_chronos, waves

from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.models.networks.heads import DISTRIBUTIONS
from nightcast.pipeline.models.registry import ModelSpec, load_model, save_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
each_network = pytest.mark.parametrize("name", NETWORKS)
TARGET = waves(steps=127).round()
HISTORY, FUTURE = inputs(
    TARGET[:, :120],
    known={Covariate(name="price"): np.random.default_rng(0).random((12, 127))},
    static={Covariate(name="kind", categories=("a", "b")): np.arange(12) % 2},
)


def error(model, rows=slice(None)):
    return np.abs(model.predict(HISTORY.take(rows), FUTURE.take(rows), 0).mean / TARGET[rows, 120:] - 1).mean()


@each_network
@pytest.mark.parametrize("cuda_graphs", [False, True])
def test_a_network_trains_on_cuda_by_default_and_repeats_exactly(name, cuda_graphs):
    first, second = (fitted(name, HISTORY, "auto", steps=60, cuda_graphs=cuda_graphs) for _ in range(2))
    assert next(first.network.parameters()).is_cuda
    assert np.array_equal(first.predict(HISTORY, FUTURE, 0).quantiles, second.predict(HISTORY, FUTURE, 0).quantiles)


@each_network
def test_a_network_trained_on_cuda_forecasts_and_continues_on_either_device(name, tmp_path):
    save_model(model := fitted(name, HISTORY, "cuda", steps=100), ModelSpec(type=name), tmp_path)
    assert error(model) < 0.1
    for device in ("cpu", "cuda"):
        loaded, continued = load_model(tmp_path, device), load_model(tmp_path, device)
        continued.fit(HISTORY, loaded, 0)
        assert max(error(loaded), error(continued)) < 0.1


@each_network
@pytest.mark.parametrize("mixed_precision", [False, True])
def test_a_network_learns_and_forecasts_from_cuda_graphs(name, mixed_precision):
    model = fitted(name, HISTORY, "cuda", steps=100, patience=3, cuda_graphs=True, mixed_precision=mixed_precision)
    model.windows_at_once = 2  # Most batches are then replays.
    assert error(model, np.arange(12).repeat(40)) < 0.1


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_each_distribution_is_sampled_from_a_cuda_graph(distribution):
    model = fitted("deepar", HISTORY, "cuda", steps=100, cuda_graphs=True, distribution=distribution)
    model.windows_at_once = 2
    assert error(model, np.arange(12).repeat(40)) < 0.1


@pytest.mark.parametrize("name", ["cnn", "lstm"])
def test_a_replayed_step_learns_the_same_weights_as_an_eager_one(name):
    eager, replayed = (fitted(name, HISTORY, "cuda", steps=20, cuda_graphs=graphs) for graphs in (False, True))
    assert replayed.predict(HISTORY, FUTURE, 0).mean == pytest.approx(eager.predict(HISTORY, FUTURE, 0).mean, rel=1e-3)


@pytest.mark.parametrize("cuda_graphs", [False, True])
def test_a_full_device_lowers_the_batch_size(cuda_graphs):
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties(0).total_memory)
    try:
        model = fitted("tide", HISTORY, "cuda", steps=60, batch_size=2**18, cuda_graphs=cuda_graphs)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert model.settings.batch_size < 2**18
    assert error(model) < 0.1


def test_chronos_forecasts_on_cuda_as_on_the_cpu(tmp_path):
    folder = str(save_tiny_chronos(tmp_path))
    on_cpu, on_gpu = (fitted("chronos", HISTORY, device, model=folder) for device in ("cpu", "cuda"))
    expected = on_cpu.predict(HISTORY, FUTURE, 0).quantiles
    assert on_gpu.predict(HISTORY, FUTURE, 0).quantiles == pytest.approx(expected, rel=1e-3)
