import numpy as np
import pytest
import torch
from series import fitted, forecast, inputs, waves

from nightcast.pipeline.core.errors import NightcastError
from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.core.prediction import LEVELS, MEDIAN
from nightcast.pipeline.models.pfn.inputs import _earlier_seasons, _moving_mean
from nightcast.pipeline.models.pfn.pretraining import __main__ as pretraining
from nightcast.pipeline.models.pfn.pretraining.prior import SAMPLINGS, generate

RANDOM = np.random.default_rng(0)
GAPPED = np.where((RANDOM.random(45) < 0.2) | (np.arange(45) < 4), np.nan, RANDOM.normal(size=45))
VALUES, PRESENT = (torch.tensor(part[None], dtype=torch.float32) for part in (np.nan_to_num(GAPPED), ~np.isnan(GAPPED)))


def test_a_seasonal_profile_is_the_weighted_mean_of_earlier_seasons_alone():
    expected = []
    for step in range(45 + 16):
        earlier = [each for each in range(step % 7, min(step, 45), 7) if not np.isnan(GAPPED[each])]
        weights = [0.6 ** ((step - each) // 7) for each in earlier]
        expected.append(np.average(GAPPED[earlier], weights=weights) if earlier else 0)
    assert _earlier_seasons(VALUES, PRESENT, 7, 0.6, 16)[0][0].numpy() == pytest.approx(expected, abs=1e-5)


def test_a_moving_mean_keeps_its_width_at_both_ends_of_a_series():
    first = np.isnan(GAPPED).argmin()
    expected = [np.nanmean(GAPPED[(start := np.clip(step - 3, first, 38)) : start + 7]) for step in range(45)]
    assert _moving_mean(VALUES, PRESENT, 7)[0].numpy() == pytest.approx(expected, abs=1e-5)


def test_a_forecast_depends_neither_on_other_series_nor_on_the_units():
    series = waves(rows=2, steps=200)
    series[0, :150] = np.nan
    together, alone = forecast("pfn", *inputs(series)), forecast("pfn", *inputs(1e6 * series[0, 150:]))
    assert alone.quantiles[0] / 1e6 == pytest.approx(together.quantiles[0], rel=1e-4)


@pytest.mark.parametrize("memory", [0, 1], ids=["noise", "random walk"])
def test_the_intervals_cover_whether_shocks_pass_or_stay(memory):
    shocks = np.random.default_rng(0).normal(size=(300, 212))
    values = 100 + (shocks.cumsum(axis=1) if memory else shocks)
    quantiles = forecast("pfn", *inputs(values[:, :200], 12, season=1)).quantiles
    low, high = (quantiles[..., LEVELS.index(level)] for level in (0.1, 0.9))
    assert ((low <= values[:, 200:]) & (values[:, 200:] <= high)).mean() == pytest.approx(0.8, abs=0.08)


def test_a_season_and_a_trend_are_carried_on():
    steps = np.arange(72)
    clean = 200 + 2 * steps + 40 * np.sin(steps * np.pi / 6)
    noisy = clean[:60] + np.random.default_rng(0).normal(0, 3, (20, 60))
    assert np.abs(forecast("pfn", *inputs(noisy, 12, 12)).quantiles[..., MEDIAN] - clean[60:]).mean() < 5


def test_intervals_widen_with_the_time_since_the_last_value():
    values = 500 + np.random.default_rng(0).normal(size=(100, 237)).cumsum(axis=1)
    late = np.pad(values[:, :200], [(0, 0), (0, 30)], constant_values=np.nan)
    quantiles = forecast("pfn", *inputs(late, season=1)).quantiles
    low, high = (quantiles[..., LEVELS.index(level)] for level in (0.1, 0.9))
    assert ((low <= values[:, 230:]) & (values[:, 230:] <= high)).mean() > 0.65


def test_a_negative_series_is_the_mirror_image_of_a_positive_one():
    positive, negative = (forecast("pfn", *inputs(sign * waves())).quantiles for sign in (1, -1))
    assert -negative[..., ::-1] == pytest.approx(positive, rel=1e-5)


def test_an_idle_covariate_does_not_slow_a_trend():
    random, clean = np.random.default_rng(0), 100 + 2 * np.arange(112)
    history = inputs(clean[:100] + random.normal(0, 3, (20, 100)), 12, 1, {Covariate(name="x"): random.random(112)})
    assert forecast("pfn", *history).mean[:, -1].mean() == pytest.approx(clean[-1], abs=5)


@pytest.mark.parametrize("earlier", [1, 100])
def test_a_series_that_fell_long_ago_is_forecast_at_its_new_level(earlier):
    values = np.random.default_rng(0).normal(10, 1, (20, 300)) * np.where(np.arange(300) < 100, earlier, 1)
    assert forecast("pfn", *inputs(values)).mean.mean() == pytest.approx(10, abs=1)


def test_the_mean_of_a_slow_seller_is_its_rate():
    prediction = forecast("pfn", *inputs(np.random.default_rng(0).poisson(0.1, (100, 300))))
    assert prediction.mean.mean() == pytest.approx(0.1, abs=0.025)
    assert not prediction.quantiles[..., MEDIAN].any()


def test_a_shop_that_is_known_to_close_sells_nothing():
    is_open = (np.random.default_rng(0).random(127) > 0.1) & (np.arange(127) != 123)
    prediction = forecast("pfn", *inputs(waves() * is_open[:120], known={Covariate(name="open"): is_open}))
    assert (prediction.mean[:, 3] < 0.01 * prediction.mean.max(axis=1)).all()


def test_a_horizon_beyond_the_networks_is_refused():
    with pytest.raises(NightcastError, match="at most 384 periods"):
        fitted("pfn", inputs(waves(), horizon=385)[0])


@pytest.mark.parametrize("sampling", SAMPLINGS, ids=lambda sampling: str(sampling.seasons))
def test_generated_series_are_finite_or_missing(sampling):
    torch.manual_seed(0)
    values, effect = generate(sampling, 64, 128, 16)
    assert values.shape == effect.shape == (64, 144)
    assert effect.isfinite().all()
    assert not values.isinf().any()
    assert 0.05 < values.isnan().float().mean() < 0.5


def test_pretraining_repeats_exactly_and_moves_the_weights(monkeypatch):
    monkeypatch.setattr(pretraining, "CALLS_SHUFFLED", 2)
    first, second = (pretraining.pretrain(3, 256, torch.device("cpu")) for _ in range(2))
    assert first.output.weight.any()
    assert all(map(torch.equal, first.parameters(), second.parameters()))
