import numpy as np
import pytest
import torch
from scipy import stats
from series import LEARNERS, NETWORKS, fitted, forecast, inputs, waves

from nightcast.pipeline.core.errors import NightcastError
from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.models.features.sampler import Sampler
from nightcast.pipeline.models.features.shape import Shape
from nightcast.pipeline.models.features.tensors import Batch, Tensors
from nightcast.pipeline.models.networks.heads import DISTRIBUTIONS, choose_distribution

ENOUGH = {name: {"steps": 120, "batch_size": 32, "context": 14} for name in NETWORKS}
ENOUGH |= {"ridge": {"windows": 3000}, "lightgbm": {"rows": 5000, "trees": 40}}


def on_cpu(history, context=14):
    shape = Shape.of(history, context, window_only=False)
    return Tensors(history, None, shape, torch.device("cpu")), shape


def test_gathered_windows_agree_with_a_loop():
    history, _ = inputs(waves(rows=3, steps=20))
    data, shape = on_cpu(history)
    torch.manual_seed(0)
    batch = Sampler(data, shape).draw(200)
    assert batch.late.any()
    expected = [
        [
            history.target[row, step] if 0 <= step < 20 and not origin - late <= step < origin else np.nan
            for step in range(origin - 14, origin + 7)
        ]
        for row, origin, late in zip(batch.rows.tolist(), batch.origins.tolist(), batch.late.tolist(), strict=True)
    ]
    np.testing.assert_array_equal(batch.actual(batch.offsets(-14, 7)), np.array(expected, np.float32))


def test_windows_are_drawn_with_regard_to_scale_and_never_at_a_gap():
    target = np.array([[1.0], [9.0]]) * np.ones(50)
    target[:, 20:30] = np.nan
    torch.manual_seed(0)
    batch = Sampler(*on_cpu(inputs(target)[0]), size_weight=1).draw(4000)
    assert batch.rows.float().mean() == pytest.approx(0.9, abs=0.02)
    assert not ((batch.origins >= 20) & (batch.origins < 30)).any()


@pytest.mark.parametrize("head", DISTRIBUTIONS)
def test_the_samples_of_a_head_follow_the_distribution_that_its_loss_fits(head):
    """Fitted by its likelihood to draws from SciPy, each head gives back their quantiles."""
    truth = {
        "gaussian": stats.norm(10, 2),
        "student_t": stats.t(4, 10, 2),
        "gamma": stats.gamma(3, scale=3),
        "negative_binomial": stats.nbinom(4, 0.3),
    }[head]
    history, _ = inputs(truth.rvs(4000, random_state=0))
    data, shape = on_cpu(history)
    batch, head = Batch(data, torch.tensor([0]), torch.tensor([4000]), shape), DISTRIBUTIONS[head]
    raw = torch.zeros(1, 1, head.width, requires_grad=True)
    optimizer = torch.optim.Adam([raw], 0.05)
    for _ in range(150):
        optimizer.zero_grad()
        head.loss(raw, torch.tensor(history.target), batch).backward()
        optimizer.step()
    torch.manual_seed(0)
    drawn = head.sample(raw.detach().expand(-1, 20_000, -1), batch)
    assert np.quantile(drawn, [0.05, 0.5, 0.95]) == pytest.approx(truth.ppf([0.05, 0.5, 0.95]), rel=0.05)


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("negative_binomial", stats.poisson(2)),
        ("gamma", stats.gamma(1.5)),
        ("gaussian", stats.norm()),
        ("student_t", stats.t(3)),
    ],
)
def test_the_distribution_is_chosen_from_the_data(name, truth):
    assert choose_distribution(inputs(truth.rvs((20, 200), random_state=0))[0]) == name


def test_a_positive_distribution_refuses_negative_observations():
    with pytest.raises(NightcastError, match="cannot describe negative"):
        fitted("deepar", inputs(-waves())[0], distribution="gamma")


@pytest.mark.parametrize("name", LEARNERS)
def test_a_known_promotion_is_learnt(name):
    promotion = np.random.default_rng(0).random((12, 127)) < 0.3
    target = waves(steps=127) * np.where(promotion, 1.8, 1)
    given = inputs(target[:, :120], known={Covariate(name="promotion"): promotion})
    learnt, naive = forecast(name, *given, **ENOUGH[name]), forecast("seasonal_naive", *given)
    errors = [np.abs(prediction.mean / target[:, 120:] - 1).mean() for prediction in (learnt, naive)]
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize(("name", "joint"), [("ridge", True), ("lstm", True), ("tide", False)])
def test_only_ridge_and_the_lstm_read_one_target_to_forecast_another(name, joint):
    leader = np.random.default_rng(0).normal(size=(40, 102))
    target = np.stack([leader[:, 1:], leader[:, :-1]], axis=1).reshape(80, 101)  # the second follows the first
    given = inputs(target[:, :100], horizon=1, season=1, variables=("leader", "follower"))
    mean = forecast(name, *given, **ENOUGH[name] | {"context": 8}).mean
    assert (np.corrcoef(mean[1::2, 0], target[1::2, 100])[0, 1] > 0.7) == joint


def test_a_new_series_takes_its_size_from_its_static_category():
    large = np.arange(24) % 2
    target = np.random.default_rng(0).poisson(np.where(large, 500, 50)[:, None], (24, 60)).astype(float)
    target[-2:] = np.nan
    given = inputs(target, static={Covariate(name="format", categories=("small", "large")): large})
    assert forecast("deepar", *given, **ENOUGH["deepar"]).mean[-2:].mean(axis=1) == pytest.approx([50, 500], rel=0.3)


@pytest.mark.parametrize(
    "settings",
    [
        {"context": 90, "kernel_height": 14, "stride": 7, "filters": 300},
        {"layers": 3, "kernel_width": "one", "pooling": 2, "filters": 4},
        {"layers": 2, "stacks": "multi_head", "kernel_height": 200, "filters": 4},
    ],
)
def test_every_shape_of_cnn_forecasts(settings):
    known = {Covariate(name="day", categories=("a", "b", "c")): np.arange(127) % 3}
    assert not forecast("cnn", *inputs(waves(), known=known), steps=2, **settings).status.any()


def test_the_cnn_stops_early_on_noise(caplog):
    with caplog.at_level("INFO", "nightcast"):
        model = fitted("cnn", inputs(np.random.default_rng(0).normal(size=(2, 60)))[0], steps=5000)
    assert model.shape.trained_steps < 500
    assert "stopped early" in caplog.text


@pytest.mark.parametrize("name", ["ridge", "cnn"])
def test_window_only_reads_nothing_outside_the_window(name):
    target, price = waves(), np.random.default_rng(0).random((12, 127)) < 0.5
    history, future = inputs(target, known={Covariate(name="flag"): price})
    model = fitted(name, history, context=14, window_only=True)
    target[:, :-14], price[:, :106], price[:, 120:] = 5, False, True
    changed = model.predict(*inputs(target, known={Covariate(name="flag"): price}), 0)
    assert np.array_equal(changed.quantiles, model.predict(history, future, 0).quantiles)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("factor", [0, 4])
def test_a_rare_event_far_beyond_the_noise_is_forecast_at_its_full_size(name, factor):
    event = np.arange(407) % 101 == 100
    target = np.random.default_rng(0).normal(100, 4, (3, 407)) * np.where(event, factor, 1)
    mean = forecast(name, *inputs(target[:, :400], known={Covariate(name="event"): event})).mean
    assert mean == pytest.approx(np.tile(np.where(event[400:], 100 * factor, 100), (3, 1)), rel=0.1, abs=1)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_series_that_has_been_silent_for_longer_than_the_context_resumes_at_its_last_level(name):
    target = np.random.default_rng(0).normal(0, 1, (4, 200)) + np.where(np.arange(200) < 70, -5, -50)
    target[0, 100:] = np.nan
    assert forecast(name, *inputs(target)).mean[0] == pytest.approx(-50, rel=0.4)


def test_ridge_forecasts_a_horizon_longer_than_its_history():
    assert not forecast("ridge", *inputs(waves(steps=20), horizon=24)).status.any()


@pytest.mark.parametrize("flag", [np.nan, 0])
def test_a_series_that_sells_without_ever_being_marked_open_is_not_forecast_as_closed(flag):
    is_open = np.tile(np.arange(207) % 10 > 0, (6, 1)).astype(float)
    target = np.random.default_rng(0).normal(100, 4, (6, 207)) * is_open
    target[0], is_open[0] = target[1, 1:].max() - np.arange(207) % 3, flag
    mean = forecast("ridge", *inputs(target[:, :200], known={Covariate(name="open"): is_open})).mean
    assert (mean[0].min() > 80, mean[1, 0] < 1) == (True, True)
