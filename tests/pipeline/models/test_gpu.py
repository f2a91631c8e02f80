"""These need only what the networks need, so they also run with `--noconftest` on a bare GPU host."""

import numpy as np
import pytest
import torch
from series import NETWORKS, fitted, inputs, waves

from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.models.registry import ModelSpec, load_model, save_model

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device"),
    pytest.mark.parametrize("name", NETWORKS),
]
TARGET = waves(steps=127)
HISTORY, FUTURE = inputs(
    TARGET[:, :120],
    known={Covariate(name="price"): np.random.default_rng(0).random((12, 127))},
    static={Covariate(name="kind", categories=("a", "b")): np.arange(12) % 2},
)


def test_a_network_trains_on_cuda_by_default_and_repeats_exactly(name):
    first, second = (fitted(name, HISTORY, "auto", steps=60) for _ in range(2))
    assert next(first.network.parameters()).is_cuda
    assert np.array_equal(first.predict(HISTORY, FUTURE, 0).quantiles, second.predict(HISTORY, FUTURE, 0).quantiles)


def test_a_network_trained_on_cuda_forecasts_and_continues_on_the_cpu(name, tmp_path):
    save_model(model := fitted(name, HISTORY, "cuda", steps=100), ModelSpec(type=name), tmp_path)
    on_cpu, continued = load_model(tmp_path, "cpu"), load_model(tmp_path, "cpu")
    continued.fit(HISTORY, on_cpu, 0)
    for each in (model, on_cpu, continued):
        assert np.abs(each.predict(HISTORY, FUTURE, 0).mean / TARGET[:, 120:] - 1).mean() < 0.1


@pytest.mark.parametrize("mixed_precision", [False, True])
def test_a_network_learns_and_forecasts_from_cuda_graphs(name, mixed_precision):
    model = fitted(name, HISTORY, "cuda", steps=100, patience=3, cuda_graphs=True, mixed_precision=mixed_precision)
    rows = np.arange(12).repeat(40)
    model.windows_at_once = 2  # so that most batches are replays
    mean = model.predict(HISTORY.take(rows), FUTURE.take(rows), 0).mean
    assert np.abs(mean / TARGET[rows, 120:] - 1).mean() < 0.1
