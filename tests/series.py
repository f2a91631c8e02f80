"""Histories for testing models directly. It needs only what the networks need."""

import numpy as np

from nightcast.pipeline.core.history import Future, History, Layout
from nightcast.pipeline.models.registry import ModelSpec
from nightcast.pipeline.stages.cleaning.origin import Origin


def inputs(target, horizon=7, season=7, known=None, past=None, static=None, **layout):
    """A history and its future. Covariates are mappings from a `Covariate` to its values."""
    target = np.atleast_2d(np.asarray(target, np.float32))
    rows, steps = target.shape

    def stacked(covariates, *shape):
        arrays = [np.broadcast_to(values, shape) for values in (covariates or {}).values()]
        return np.stack(arrays, -1).astype(np.float32) if arrays else np.empty((*shape, 0), np.float32)

    seasons = (season,) if season > 1 else ()
    names = {"known": tuple(known or ()), "past": tuple(past or ()), "static": tuple(static or ())}
    layout = Layout(horizon=horizon, season=season, seasons=seasons, cycles=seasons, **names, **layout)
    phases = (np.arange(steps + horizon)[:, None] / np.array(seasons) % 1).astype(np.float32)
    known = stacked(known, rows, steps + horizon)
    history = History(
        layout, target, known[:, :steps], stacked(past, rows, steps), stacked(static, rows), phases[:steps]
    )
    return history, Future(known[:, steps:], phases[steps:])


def waves(rows=12, steps=120, seed=0, noise=0.05):
    """Weekly waves of very different sizes."""
    random = np.random.default_rng(seed)
    wave = 1 + 0.4 * np.sin(2 * np.pi * np.arange(steps) / 7 + random.uniform(0, 6, (rows, 1)))
    return np.exp(random.uniform(3, 8, (rows, 1))) * (wave + random.normal(0, noise, (rows, steps)))


NETWORKS = ["deepar", "lstm", "cnn", "tide"]
LEARNERS = ["ridge", "lightgbm", *NETWORKS]
QUICK = {name: {"steps": 10, "batch_size": 16} for name in NETWORKS} | {
    "ridge": {"windows": 500},
    "lightgbm": {"rows": 1000, "trees": 5},
    "random_walk": {"paths": 100},
    "arima": {"context": 14},
}


def fitted(name, history, device="cpu", seed=0, **settings):
    model = ModelSpec(type=name, settings=QUICK.get(name, {}) | settings).create(device)
    model.fit(history, None, seed)
    return model


def forecast(name, history, future, **settings):
    return origin_of(history, future).forecast(fitted(name, history, **settings), 0)


def origin_of(history, future):
    """An origin at which the cleaning stage found nothing to do."""
    rows, steps = len(history.target), history.target.shape[1] + history.layout.horizon
    factors, bounds = np.ones((rows, steps), np.float32), np.full((rows, 2), np.nan)
    return Origin(history, future, factors, np.zeros(rows), bounds, np.arange(steps))


def save_tiny_chronos(folder):
    """Save a Chronos-3 with random weights."""
    import torch
    from chronos import Chronos3Config, Chronos3Model, Chronos3Pipeline

    torch.manual_seed(0)
    patches = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 8)
    forecasting = patches | {"context_length": 64, "max_output_patches": 8, "quantiles": [n / 10 for n in range(1, 10)]}
    config = Chronos3Config(d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, chronos_config=forecasting)
    Chronos3Pipeline(Chronos3Model(config)).save_pretrained(folder)
    return folder
