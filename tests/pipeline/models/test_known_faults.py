"""Faults that forecasting tools are known to have, ruled out for every model.

Those of reading and of time are ruled out before any model is reached: see the ingestion, panel and time tests.
"""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from series import LEARNERS, NETWORKS, QUICK, fitted, forecast, inputs, origin_of, waves

from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.core.prediction import LEVELS, MEDIAN, Status
from nightcast.pipeline.evaluation.blend import Blend
from nightcast.pipeline.models.features.tensors import Batch, Tensors
from nightcast.pipeline.models.registry import MODEL_TYPES, ModelSpec, load_model, save_model

RANDOM = np.random.default_rng(0)
SPIKES = np.where(np.arange(365) % 30 == 5, RANDOM.poisson(80, 365), 0)
SMALL_COUNTS = RANDOM.integers(0, 5, (3, 110))


@pytest.fixture(params=MODEL_TYPES)
def name(request, monkeypatch):
    if request.param == "chronos":
        monkeypatch.setitem(QUICK, "chronos", {"model": str(request.getfixturevalue("tiny_chronos"))})
    return request.param


def test_a_year_of_zeros_with_monthly_spikes_gives_finite_forecasts(name):
    prediction = forecast(name, *inputs(SPIKES), **({"distribution": "negative_binomial"} if name in NETWORKS else {}))
    assert prediction.finite.all()
    assert prediction.status.tolist() == [Status.FORECAST]


@pytest.mark.parametrize("name", NETWORKS)
def test_weights_that_are_not_finite_are_never_kept(name):
    with pytest.raises(FloatingPointError, match="diverged"):
        fitted(name, inputs(SPIKES)[0], learning_rate=1e30)


@pytest.mark.parametrize("name", NETWORKS)
def test_padding_changes_neither_loss_nor_gradient(name):
    short, _ = inputs(waves(rows=1, steps=12), season=1)
    padded, _ = inputs(np.pad(short.target, [(0, 0), (50, 0)], constant_values=np.nan), season=1)
    model, results = fitted(name, short, distribution="gamma", context=40), []
    for history, origin in ((short, 8), (padded, 58)):
        data = Tensors(history, None, model.shape, torch.device("cpu"))
        loss = model.network.loss(Batch(data, torch.tensor([0]), torch.tensor([origin]), model.shape))
        gradients = torch.autograd.grad(loss, list(model.network.parameters()), materialize_grads=True)
        results.append(torch.cat([loss[None], *(gradient.flatten() for gradient in gradients)]))
    assert results[0].isfinite().all()
    assert torch.equal(*results)


def test_constant_series_are_forecast_as_their_constant(name):
    prediction = forecast(name, *inputs([[0] * 60, [7] * 60]))
    assert [np.unique(row).tolist() for row in prediction.quantiles] == [[0], [7]]


@pytest.mark.parametrize("name", ["deepar", "random_walk"])
def test_paths_of_small_counts_do_not_explode_over_a_year(name):
    quantiles = forecast(name, *inputs(SMALL_COUNTS, horizon=52, season=52)).quantiles
    assert 0 <= quantiles.min() < quantiles.max() < 100


def test_a_series_of_three_points_gets_a_forecast_and_a_status(name):
    target = waves(rows=2, steps=60)
    target[1, :-3] = np.nan
    prediction = forecast(name, *inputs(target))
    assert prediction.status[1] in (Status.SHORT_HISTORY, Status.FALLBACK)
    assert prediction.mean[1] == pytest.approx(np.nanmean(target[1]), rel=2)


@pytest.mark.parametrize("name", ["seasonal_naive", "ets", "theta", *LEARNERS])
def test_a_missing_day_does_not_shift_the_week(name):
    target = waves(rows=3, steps=77, noise=0.01)
    history = target[:, :70].copy()
    history[:, -4] = np.nan
    median = forecast(name, *inputs(history)).quantiles[..., MEDIAN]
    assert min(np.corrcoef(pair)[0, 1] for pair in zip(median, target[:, 70:], strict=True)) > 0.9


def test_missing_prices_and_a_new_category_lose_no_series(name):
    price, kind = RANDOM.uniform(1, 2, (3, 67)), RANDOM.integers(0, 2, (3, 67))
    price[0, -3:], price[1, 30], kind[:, -2:] = np.nan, np.nan, 2
    known = {Covariate(name="price"): price, Covariate(name="kind", categories=("a", "b", "new")): kind}
    assert forecast(name, *inputs(waves(rows=3, steps=60), known=known)).status.tolist() == [Status.FORECAST] * 3


@pytest.mark.parametrize("name", NETWORKS)
def test_the_unknown_category_is_trained(name):
    static = {Covariate(name="kind", categories=("a", "b")): np.arange(12) % 2}
    history, _ = inputs(waves(), static=static)
    before, after = (fitted(name, history, steps=steps, weight_decay=0).network.profile.embedding for steps in (1, 10))
    assert not torch.equal(before[0], after[0])


def test_quantiles_are_ordered_after_one_step_on_twenty_points_and_after_blending(name):
    history, future = inputs(waves(rows=1, steps=20))
    members = {name: forecast(name, history, future, **({"steps": 1} if name in NETWORKS else {}))}
    members["naive"] = forecast("seasonal_naive", history, future)
    blend = Blend(weights=dict.fromkeys(members, 0.5), calibration_factors=tuple(RANDOM.uniform(0.5, 3, len(LEVELS))))
    for prediction in (members[name], origin_of(history, future).constrained(blend.combine(members))):
        assert (np.diff(prediction.at(np.arange(1, 10) / 10)) >= 0).all()


def test_falling_counts_stay_above_zero_and_falling_prices_may_not(name):
    falling = np.linspace(60, 0, 60) + RANDOM.normal(0, 2, 60)
    quantiles = forecast(name, *inputs([falling.round().clip(0), falling - 40])).quantiles
    assert quantiles[0].min() >= 0 > quantiles[1].min()


@pytest.mark.parametrize("name", LEARNERS)
def test_memory_follows_the_data_and_the_batch_and_not_the_number_of_windows(name):
    steps, context = 20_000, 200
    known = {Covariate(name=f"x{index}"): RANDOM.normal(size=steps + 7) for index in range(10)}
    history, _ = inputs(waves(rows=2, steps=steps), known=known)
    fitted(name, inputs(waves())[0])  # imports take memory too
    tracemalloc.start()
    with torch.profiler.profile(profile_memory=True) as profile:
        fitted(name, history, context=context, **({"steps": 1} if name in NETWORKS else {}))
    in_numpy = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    largest_tensor = max(event.self_cpu_memory_usage for event in profile.events())
    assert max(in_numpy, largest_tensor) < history.known.nbytes * context / 10


def test_a_forecast_repeats_exactly_also_after_other_work_and_from_the_saved_model(name, tmp_path):
    history, future = inputs(waves(rows=2, steps=40))
    first = fitted(name, history).predict(history, future, 0)
    torch.rand(3), np.random.random(3)
    save_model(fitted(name, history), ModelSpec(type=name), tmp_path)
    assert np.array_equal(load_model(tmp_path, "cpu").predict(history, future, 0).quantiles, first.quantiles)


def test_a_series_with_no_history_gets_a_cold_start_or_a_reason(name):
    history, future = inputs(waves(rows=3, steps=40), static={Covariate(name="size"): [1, 2, 3]})
    history = replace(history, target=np.where([[True], [True], [False]], history.target, np.nan))
    prediction = forecast(name, history, future)
    assert prediction.status[2] == (Status.COLD_START if name in LEARNERS else Status.NOT_FORECAST)
    assert prediction.finite[2] == (name in LEARNERS)


@pytest.mark.parametrize(
    ("name", "settings"), [("lightgbm", {"rows": 20_000, "trees": 50}), ("tide", {"steps": 200}), ("pfn", {})]
)
def test_a_late_series_keeps_its_trend_across_the_gap(name, settings):
    clean = 100 + np.arange(207.0)
    target = clean[:200] + np.random.default_rng(0).normal(0, 2, (8, 200))
    target[:2, -14:] = np.nan
    assert forecast(name, *inputs(target), **settings).mean[:2].mean() == pytest.approx(clean[200:].mean(), abs=9)


@pytest.mark.parametrize("name", ["ridge", "lightgbm", "pfn"])
def test_a_category_that_was_never_seen_counts_as_the_commonest(name):
    random = np.random.default_rng(0)
    codes = np.where(np.arange(207) < 200, random.random((20, 207)) < 0.1, 2)
    target = 100 * (1 + codes[:, :200]) + random.normal(0, 5, (20, 200))
    known = {Covariate(name="offer", categories=("none", "sale", "new")): codes}
    assert forecast(name, *inputs(target, known=known)).mean.mean() == pytest.approx(100, abs=5)
