from datetime import date

import duckdb
import numpy as np
import polars as pl
import pytest
from workspace import sales_before

from nightcast import api


def test_live_accuracy_agrees_with_scoring_the_views_by_hand_and_keeps_backfills_apart(workspace):
    workspace.configure({"available": "stocked"})
    table = sales_before(14).with_columns(stocked=(pl.col("date") != date(2024, 3, 11)) | (pl.col("shop") == "b"))
    workspace.night(10, table.filter(pl.col("date") < date(2024, 3, 10)))
    with duckdb.connect(workspace.store.catalog, read_only=True) as client:
        assert client.sql("FROM live_accuracy").fetchall() == []
        workspace.night(14, table)
        workspace.stages("2024-03-08")
        counts = client.sql("SELECT day(as_of), kind, sum(points) FROM live_accuracy GROUP BY ALL ORDER BY 1")
        assert counts.fetchall() == [(8, "backfill", 11), (10, "live", 7)]

    rows = workspace.query("""
        SELECT sales, mean, p10, p50, p90 FROM forecasts JOIN observations USING (shop, timestamp)
        WHERE kind = 'live' AND day(timestamp) = 12 ORDER BY shop
    """)
    history = sales_before(10)["sales"].to_numpy().reshape(2, -1)
    scale, errors = (
        np.abs(history[:, 7:] - history[:, :-7]).mean(axis=1),
        rows[:, :1].to_numpy() - rows[:, 2:].to_numpy(),
    )
    levels = np.array([0.1, 0.5, 0.9])
    loss = (2 * np.maximum(levels * errors, (levels - 1) * errors).mean(axis=1) / scale).mean()
    bias = (rows["mean"] - rows["sales"]).sum() / rows["sales"].sum()
    coverage = rows["sales"].is_between(rows["p10"], rows["p90"]).mean()
    found = workspace.query("FROM live_accuracy WHERE kind = 'live' AND step = 3")
    assert found.select("loss", "naive_loss", "bias", "coverage80").row(0) == pytest.approx(
        (loss, loss, bias, coverage), 1e-4
    )
    assert 0 < found["promised_loss"].item() == found["promised_naive_loss"].item()


@pytest.mark.parametrize(("factor", "findings"), [(1, []), (2, ["has_not_drifted"])])
def test_drift_raises_a_warning(workspace, factor, findings):
    shops = list("abcdef")
    workspace.night(10, sales_before(10, shops))
    shift = pl.when(pl.col("date") >= date(2024, 3, 10)).then(factor).otherwise(1)
    workspace.night(16, sales_before(16, shops).with_columns(pl.col("sales") * shift))
    assert list(workspace.failed_checks()) == findings
    assert api.status(workspace.path).accuracy["points"] == 36
