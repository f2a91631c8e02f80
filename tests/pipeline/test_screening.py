from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from workspace import daily_sales

from nightcast.pipeline.stages.graph import run_stages
from nightcast.pipeline.stages.screening.stage import Screening
from nightcast.pipeline.stages.screening.statistics import moments, regress

SHOPS = [f"s{number}" for number in range(40)]


def decide(workspace, table, screening=None, **roles):
    workspace.configure(roles, screening=screening, backtest_windows=0)
    workspace.write(table)
    return {decision.covariate: decision for decision in workspace.through(Screening)[Screening].decisions}


def publish_anyway(workspace):
    """These tables have no plan for the horizon, which a check would block."""
    run_stages(replace(workspace.stage_run(), publish_anyway=True))


def noise(table, seed):
    return np.random.default_rng(seed).normal(size=len(table))


def test_batched_regressions_agree_with_statsmodels():
    random = np.random.default_rng(0)
    numbers = random.normal(1000, [1, 50], (30, 60, 2))
    dummies = random.integers(0, 3, (30, 60, 1)) == [1, 2]
    target = 0.3 * numbers[..., 0] + 0.5 * dummies[..., 0] + random.normal(size=(30, 60))
    target[random.random(target.shape) < 0.1] = np.nan
    columns = np.concatenate([numbers, dummies, target[..., None]], axis=2)
    coefficients, p_values = regress(moments(columns), [[0], [1], [2, 3]])
    for series, found, p in zip(columns, coefficients, p_values, strict=True):
        fit = sm.OLS(series[:, -1], sm.add_constant(series[:, :-1]), missing="drop").fit()
        assert found[:2] == pytest.approx(fit.params[1:3], rel=1e-7)
        assert p == pytest.approx([*fit.pvalues[1:3], float(fit.f_test(np.eye(5)[3:]).pvalue)], rel=1e-6)


def test_batched_correlations_agree_with_numpy():
    columns = np.random.default_rng(0).normal(size=(5, 20, 4))
    assert moments(columns).correlation == pytest.approx(np.array([np.corrcoef(series.T) for series in columns]))


def test_constant_aliased_and_short_series_do_not_vote():
    columns = np.random.default_rng(0).normal(size=(4, 20, 3))
    columns[1, :, 1] = 0.1
    columns[2, :, 1] = 3 * columns[2, :, 0]
    columns[3, 4:, 2] = np.nan
    _, p_values = regress(moments(columns), [[0], [1]])
    assert (~np.isnan(p_values)).tolist() == [[True, True], [True, False], [True, False], [False, False]]


def test_noise_a_copy_and_a_weaker_twin_are_dropped_with_reasons(workspace):
    table = daily_sales(shops=SHOPS)
    table = table.with_columns(
        twin=pl.col("promo") + 0.3 * noise(table, 1), copy=-2 * pl.col("promo"), noise=noise(table, 2)
    )
    decisions = decide(workspace, table, known=["twin", "promo", "copy", "noise"])
    assert [name for name, decision in decisions.items() if decision.kept] == ["promo"]
    assert "correlation with promo is beyond ±0.7 in 100%" in decisions["copy"].reason
    assert decisions["noise"].reason.startswith("Irrelevant")
    publish_anyway(workspace)
    assert workspace.value("SELECT count(*) FROM screening_correlations WHERE flagged") == 3
    assert workspace.value(
        "SELECT avg(coefficient) FROM screening_regressions WHERE covariate = 'promo'"
    ) == pytest.approx(30, abs=2)


def test_a_covariate_is_judged_again_if_the_one_that_it_repeats_is_dropped(workspace):
    table = daily_sales(shops=SHOPS)
    table = table.with_columns(planned=noise(table, 1)).with_columns(paid=pl.col("planned") + 0.5 * noise(table, 2))
    table = table.with_columns(copy="paid")
    decisions = decide(workspace, table, known=["promo", "planned"], past=["paid", "copy"])
    assert [decision.reason.split(":")[0] for decision in decisions.values()] == ["Relevant", *["Irrelevant"] * 3]
    publish_anyway(workspace)
    counts = workspace.query("SELECT covariate, count(*) FROM screening_regressions GROUP BY ALL")
    assert dict(counts.rows()) == dict.fromkeys(decisions, len(SHOPS))


def test_a_known_covariate_never_gives_way_to_a_past_one(workspace):
    table = daily_sales(shops=SHOPS).with_columns(visits=pl.col("sales") * 2)
    decisions = decide(workspace, table, known="promo", past="visits")
    assert (decisions["promo"].kept, decisions["visits"].kept) == (True, False)
    assert "promo is known in advance" in decisions["visits"].reason


def test_the_user_can_force_a_covariate_in_and_move_the_thresholds(workspace):
    table = daily_sales(shops=SHOPS)
    table = table.with_columns(twin=pl.col("promo") + 0.3 * noise(table, 1), noise=noise(table, 2))
    decisions = decide(workspace, table, {"keep": "noise", "correlation": 0.99}, known=["promo", "twin", "noise"])
    assert decisions["noise"].kept
    assert decisions["twin"].reason.startswith("Irrelevant")


def test_a_category_is_tested_as_a_whole(workspace):
    table = daily_sales(shops=SHOPS).with_columns(day=pl.col("date").dt.strftime("%a"))
    assert decide(workspace, table, known=["promo", "day"])["day"].kept
    publish_anyway(workspace)
    assert workspace.value("SELECT count(*) FROM screening_regressions WHERE covariate = 'day'") == len(SHOPS)


def test_more_candidates_than_rows_still_finds_the_one_that_matters(workspace):
    table = daily_sales(days=50, shops=SHOPS)
    table = table.with_columns(**{f"n{seed}": noise(table, seed + 1) for seed in range(200)})
    decisions = decide(workspace, table, known=[*(f"n{seed}" for seed in range(200)), "promo"])
    assert [name for name, decision in decisions.items() if decision.kept] == ["promo"]


def test_a_rare_holiday_too_faint_for_any_one_series_is_kept(workspace):
    table = daily_sales(days=200, shops=[f"s{number}" for number in range(300)])
    table = table.with_columns(holiday=(pl.col("date").dt.ordinal_day() % 61 == 0).cast(int), noise=noise(table, 2))
    table = table.with_columns(sales=4 * pl.col("holiday") + 100 + 10 * noise(table, 1))
    decisions = decide(workspace, table, known=["holiday", "noise"])
    assert (decisions["holiday"].flagged, decisions["holiday"].kept, decisions["noise"].kept) == (True, True, False)
    assert "Kept all the same: pooled over all series" in decisions["holiday"].reason


def test_two_correlated_covariates_that_matter_through_their_difference_are_both_kept(workspace):
    table = daily_sales(shops=SHOPS)
    table = table.with_columns(ours=10 + noise(table, 1), gap=0.1 * noise(table, 2))
    table = table.with_columns(theirs=pl.col("ours") + pl.col("gap"), sales=50 + 20 * pl.col("gap") + noise(table, 3))
    decisions = decide(workspace, table, known=["ours", "theirs"])
    assert [(decision.flagged, decision.kept) for decision in decisions.values()] == [(True, True), (True, True)]


def test_noise_that_all_series_share_is_not_confirmed_by_their_shared_shocks(workspace):
    table, random = daily_sales(shops=SHOPS), np.random.default_rng(0)
    shared = {f"n{number}": np.tile(random.normal(size=70), len(SHOPS)) for number in range(10)}
    table = table.with_columns(sales=100 + np.tile(random.normal(size=70), len(SHOPS)) + 3 * noise(table, 1), **shared)
    decisions = decide(workspace, table, known=list(shared))
    assert sum(decision.flagged for decision in decisions.values()) >= 8
    assert not any(decision.flagged and decision.kept for decision in decisions.values())


def test_a_category_that_first_occurs_in_the_backtest_does_not_sway_screening(workspace):
    table = daily_sales(shops=SHOPS).with_columns(kind=pl.format("kind {}", "promo"))
    workspace.configure({"known": ["promo", "kind"]})
    workspace.write(
        table.with_columns(kind=pl.when(pl.col("date") < pl.date(2024, 3, 5)).then("kind").otherwise("shop"))
    )
    assert "correlation with promo" in workspace.through(Screening)[Screening].decisions[1].reason


def test_a_covariate_with_a_u_shaped_effect_is_kept(workspace):
    table = daily_sales(shops=["a"], days=300)
    temperature = noise(table, 1)
    temperature[150:] = -temperature[:150]
    table = table.with_columns(temperature=temperature, sales=100 + 20 * np.abs(temperature) + noise(table, 2))
    decision = decide(workspace, table, known="temperature")["temperature"]
    assert (decision.flagged, decision.kept) == (True, True)
