import numpy as np
import polars as pl
import pytest
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.stages.windows import complete_windows


@pytest.mark.parametrize(("lags", "horizon"), [(1, 1), (3, 2), (10, 20), (25, 6)])
def test_complete_windows_agree_with_a_loop(lags, horizon):
    observed = np.random.default_rng(lags).random((20, 30)) > 0.04
    expected = [
        [lags - 1 <= t < 30 - horizon and row[t - lags + 1 : t + horizon + 1].all() for t in range(30)]
        for row in observed
    ]
    assert complete_windows(observed, lags, horizon).tolist() == expected


def test_the_view_is_the_lag_matrix_of_complete_windows(workspace):
    workspace.configure(horizon=2)
    table = daily_sales(days=10).with_columns(sales=pl.int_range(20))
    workspace.write(table.filter(pl.col("sales") != 14))
    workspace.stages()
    matrix = workspace.query("SELECT COLUMNS('^X') FROM windows ORDER BY ALL")
    assert matrix.columns == ["X(t-2)", "X(t-1)", "X(t)", "X(t+1)", "X(t+2)"]
    assert matrix.rows() == [tuple(range(start, start + 5)) for start in [0, 1, 2, 3, 4, 5, 15]]


def test_python_gets_the_views_windows_as_a_matrix_an_array_and_an_image(workspace):
    workspace.configure({"target": ["sales", "returns"], "known": "day"}, horizon=2)
    table = daily_sales(days=10).with_columns(sales=pl.int_range(20), returns=-pl.int_range(20))
    workspace.write(table.with_columns(day=pl.Series(["odd", "even"] * 10)))
    with pytest.raises(api.NightcastError, match="Run the project first"):
        api.windows(workspace.path)
    workspace.stages()
    one, view = (
        api.windows(workspace.path, "sales"),
        workspace.query("FROM windows WHERE variable = 'sales' ORDER BY ALL"),
    )
    assert one.index.hstack(one.matrix).to_dicts() == view.drop("variable", "as_of").to_dicts()
    several = api.windows(workspace.path, ["sales", "returns", "day"], lags=2, horizon=1)
    assert several.variables == ("sales", "returns", "day=even", "day=odd")
    assert several.array[0].tolist() == [[0, 0, 0, 1], [1, -1, 1, 0], [2, -2, 0, 1]]
    assert (several.image.shape, several.matrix["returns(t+1)"][0]) == ((16, 3, 4, 1), -2)
