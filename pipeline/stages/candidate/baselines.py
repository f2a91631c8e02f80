"""The scoring baselines, which are stored with a publication so that it can be scored later."""

import numpy as np
import polars as pl

from ...core.history import Flags
from ...core.prediction import Prediction
from ...evaluation.metrics import naive_error
from ...store.scoring import SCORED_LEVELS
from ..cleaning.origin import Origin


def baseline_rows(
    keys: pl.DataFrame, origin: Origin, prediction: Prediction, published: Flags, cutoff: int
) -> pl.DataFrame:
    """Lay the forecast beside seasonal naive, by `key`. Series with no history have no naive forecast, and no rows."""
    series = keys.with_columns(scale=pl.Series(naive_error(origin.history), dtype=pl.Float32).fill_nan(None))
    steps = pl.DataFrame({"step": np.arange(1, origin.history.layout.horizon + 1)})
    columns = {"mean": prediction.mean.ravel()}
    for prefix, forecast in (("", prediction), ("naive_", origin.naive_forecast())):
        quantiles = forecast.at(list(SCORED_LEVELS.values())).astype(prediction.mean.dtype)
        columns |= {prefix + name: quantiles[..., index].ravel() for index, name in enumerate(SCORED_LEVELS)}
    rows = series.join(steps, how="cross", maintain_order="left_right").with_columns(**columns)
    rows = rows.filter(pl.Series(published.ravel()), pl.col("naive_p50").is_not_nan())
    return rows.with_columns(period=pl.col("step") + cutoff, cutoff=pl.lit(cutoff, pl.Int64))
