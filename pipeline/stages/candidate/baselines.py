"""The scoring baselines, which are stored with a publication so that it can be scored later."""

import numpy as np
import polars as pl

from ...core.history import History
from ...core.prediction import Prediction
from ...evaluation.metrics import naive_error
from ...models.postprocessing import postprocess
from ...models.seasonal_naive import seasonal_naive
from ...store.scoring import SCORED_LEVELS


def baseline_rows(keys: pl.DataFrame, history: History, prediction: Prediction, cutoff: int) -> pl.DataFrame:
    """Lay the forecast beside seasonal naive. Series with no history have no naive forecast, so they are left out."""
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
