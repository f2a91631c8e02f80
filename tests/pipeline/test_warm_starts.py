from datetime import date

import polars as pl
import pytest
from workspace import TINY_DEEPAR, sales_before

from nightcast import api
from nightcast.pipeline.stages.ensemble.stage import Ensemble
from nightcast.pipeline.stages.screening.stage import Screening
from nightcast.pipeline.stages.training.stage import Training
from nightcast.pipeline.stages.warm_start import WarmStart

MODELS = TINY_DEEPAR | {"lightgbm": {"rows": 1000, "trees": 5}}


def parent(workspace, day):
    state = workspace.outputs(f"2024-03-{day:02}")[WarmStart].parent
    return state and state.as_of.day


def test_nights_continue_from_the_last_backtest_weights_and_start_afresh_at_the_interval(workspace, caplog):
    workspace.configure({"past": "promo"}, models=MODELS, retrain_every=3, keep_runs=1)
    parents, tested = [], []
    for day in (10, 11, 12, 13):
        workspace.night(day)
        outputs = workspace.outputs()
        parents.append(parent(workspace, day))
        tested.append((outputs[Training].done["deepar"], outputs[Screening].scan("regressions-*").collect().rows()))
        assert outputs[Ensemble].weights("deepar").parent == tested[-1][0]
        assert workspace.value("SELECT day(min(timestamp)) FROM latest_forecast") == day
    assert parents == [None, 10, 11, None]
    assert [weights == tested[0][0] for weights, _ in tested] == [True, True, True, False]
    assert [screening == tested[0][1] for _, screening in tested] == [True, True, True, False]
    assert "failed" not in caplog.text


def test_a_night_with_nothing_new_after_a_warm_one_trains_nothing(workspace, caplog):
    workspace.configure(models=TINY_DEEPAR, keep_runs=1)
    workspace.night(10), workspace.night(11)
    with caplog.at_level("INFO", "nightcast"):
        caplog.clear()
        assert not workspace.night(12, sales_before(11)).published
    assert "Continuing" not in caplog.text
    assert "Fitting" not in caplog.text


def test_new_settings_start_afresh_but_a_new_series_and_category_do_not(workspace):
    roles = {"past": "kind", "categorical": "kind"}
    workspace.configure(roles, models=MODELS, screening={"keep": "kind"})
    workspace.night(10, sales_before(10).with_columns(kind="promo"))
    newcomer = sales_before(11).filter(shop="a").tail(9).with_columns(shop=pl.lit("new"), kind=pl.lit(7, pl.Int64))
    table = pl.concat([sales_before(11).with_columns(kind="promo"), newcomer])
    workspace.night(11, table)
    assert (parent(workspace, 11), workspace.failed_checks().get("models_ran")) == (10, None)
    assert workspace.value("SELECT status FROM series_status WHERE shop = 'new'") == "forecast"
    workspace.configure(roles, models=MODELS, screening={"keep": "kind"}, seed=1)
    workspace.night(12, table)
    assert parent(workspace, 12) is None


def test_a_parent_is_never_later_or_better_informed_and_a_rerun_keeps_its_own(workspace):
    workspace.night(10)
    workspace.night(12)
    workspace.stages("2024-03-11")
    workspace.stages("2024-03-09")
    assert (parent(workspace, 11), parent(workspace, 9)) == (10, None)
    workspace.night(12, sales_before(12).with_columns(pl.col("sales") + 1))
    assert parent(workspace, 12) == 10

    workspace.stages("2024-03-05")  # reconstructed, and so from a snapshot that the 10th could not see
    (workspace.store.date_folder(date(2024, 3, 10)) / "parent.json").unlink()
    workspace.configure(retrain_every=30, keep_runs=9)
    workspace.stages("2024-03-10")
    assert parent(workspace, 10) is None


@pytest.mark.parametrize("later_first", [False, True])
def test_data_from_a_date_onwards_changes_nothing_in_its_forecast_even_after_a_later_run(workspace, later_first):
    forecasts = []
    for factor in (1, 1000):
        workspace.set_clock("2024-03-20 02:00")
        workspace.configure({"past": "visits"}, models=MODELS, store=f"store{factor}", screening={"keep": "visits"})
        wild = pl.when(pl.col("date") >= date(2024, 3, 10)).then(factor).otherwise(1)
        workspace.write(sales_before(20).with_columns(sales=pl.col("sales") * wild, visits=pl.col("sales") % 7 * wild))
        if later_first and factor > 1:
            with pytest.raises(api.BlockedError):
                workspace.stages("2024-03-14")
            assert api.publish(workspace.path, "2024-03-14").published
        for day in ("2024-03-09", "2024-03-10"):
            workspace.stages(day)
        assert parent(workspace, 10) == 9
        forecasts.append(workspace.query("FROM forecasts WHERE as_of = '2024-03-10' ORDER BY ALL"))
    assert forecasts[0].equals(forecasts[1])
