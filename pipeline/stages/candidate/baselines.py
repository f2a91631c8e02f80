"""What is stored with a publication so that it can be scored later."""

import numpy as np
import polars as pl

from ...core.history import History
from ...core.prediction import Prediction
from ...core.sql import connect, literal
from ...evaluation.metrics import naive_error
from ...models.postprocessing import postprocess
from ...models.seasonal_naive import seasonal_naive
from ...store.run import Run
from ...store.scoring import COVERAGE, SCORED_LEVELS, grid_name, scaled_loss
from ..backtest.stage import BACKTEST, tested_points
from ..panel.stage import PANEL
from ..training.selection import REFERENCE

PROMISES = ("promised_loss", "promised_naive_loss", "promised_coverage80")


def yardstick_rows(keys: pl.DataFrame, history: History, prediction: Prediction, cutoff: int) -> pl.DataFrame:
    """Series with no history have no naive forecast to be compared with, so they are left out."""
    layout, ids = history.layout, keys["series"].struct.unnest().to_dict() if "series" in keys.columns else {}
    key = pl.concat_list(*(ids[name] for name in sorted(ids)), keys["variable"])
    series = pl.select(key=key, scale=pl.Series(naive_error(history), dtype=pl.Float32).fill_nan(None))
    steps = pl.DataFrame({"step": np.arange(1, layout.horizon + 1)})
    columns = {"mean": prediction.mean.ravel()}
    for prefix, forecast in (("", prediction), ("naive_", postprocess(seasonal_naive(history), history))):
        quantiles = forecast.at(list(SCORED_LEVELS.values())).astype(np.float32)
        columns |= {prefix + name: quantiles[..., index].ravel() for index, name in enumerate(SCORED_LEVELS)}
    rows = series.join(steps, how="cross", maintain_order="left_right").with_columns(**columns)
    rows = rows.filter(pl.col("step") > layout.gap, pl.col("naive_p50").is_not_nan())
    return rows.with_columns(period=pl.col("step") + cutoff, cutoff=pl.lit(cutoff, pl.Int64))


def with_promises(run: Run, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Add the backtest's accuracy at each step. It is null for the steps that no window reached."""
    rows = rows.with_columns(grid=pl.lit(grid_name(run.plan.calendar, run.project.ids)))
    if not PANEL.output(run).summary.windows:
        return rows.with_columns(pl.lit(None, pl.Float64).alias(name) for name in PROMISES)
    own, points = BACKTEST.output(run).summary.tested_as, tested_points(run, REFERENCE)
    with run.store.scratch() as scratch, connect(scratch, run.project.budget) as database:
        database.register("points", points.select("model", "step", "scale", "actual", *SCORED_LEVELS).collect())
        is_own, is_naive = (f"FILTER (model = {literal(name)})" for name in (own, REFERENCE))
        measures = (f"{scaled_loss()} {is_own}", f"{scaled_loss()} {is_naive}", f"{COVERAGE} {is_own}")
        named = ", ".join(f"{measure} AS {name}" for measure, name in zip(measures, PROMISES, strict=True))
        promises = database.sql(f"SELECT step, {named} FROM points GROUP BY step").pl()
    return rows.join(promises.lazy(), on="step", how="left", maintain_order="left")
