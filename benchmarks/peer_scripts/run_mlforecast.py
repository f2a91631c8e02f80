"""mlforecast as its guides set it up: one recursive LightGBM on lags and dates, with conformal intervals.

It reads the files itself, since the grid that the slower peers are handed would be much of its time.
With the option `calls`, it forecasts that often, and the training time is that of the last call.
"""

from pathlib import Path

import pandas as pd
from exchange import FOLDERS, KEYS, OPTIONS, SPEC, Cutoff, training
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from mlforecast.target_transforms import LocalStandardScaler
from mlforecast.utils import PredictionIntervals
from utilsforecast.preprocessing import fill_gaps

FREQUENCY, SEASON, HORIZON, KNOWN = SPEC["frequency"], SPEC["season"], SPEC["horizon"], SPEC["known"]
MORE_LAGS = {"D": [14, 21, 28], "h": [48, 168]}
DATE_FEATURES = {"h": ["hour", "dayofweek"], "D": ["dayofweek", "day", "month"], "W": ["week"], "M": ["month"]}
WIDTHS = [20, 40, 60, 80]
DECILES = [*(f"model-lo-{width}" for width in WIDTHS[::-1]), "model", *(f"model-hi-{width}" for width in WIDTHS)]
COLUMNS = {"id_col": "id", "time_col": "timestamp"}


def without_gaps(table: pd.DataFrame, end: pd.Timestamp) -> pd.DataFrame:
    times = pd.date_range(table.timestamp.min(), end, freq=FREQUENCY)
    if (len(times) - times.searchsorted(table.groupby("id").timestamp.min())).sum() == len(table):
        return table
    return fill_gaps(table, FREQUENCY, end=end, **COLUMNS)


def read(folder: Path, cutoff: pd.Timestamp) -> Cutoff:
    """A missing target repeats the last, and a missing covariate is zero."""
    history, future = without_gaps(pd.read_parquet(folder / "target.parquet"), cutoff), None
    if history.y.isna().any():
        history["y"] = history.groupby("id").y.ffill().fillna(0)
    if KNOWN:
        end = pd.date_range(cutoff, periods=HORIZON + 1, freq=FREQUENCY)[-1]
        related = pd.read_parquet(folder / "related.parquet", columns=KEYS + KNOWN)
        for name in (name for name in KNOWN if not pd.api.types.is_numeric_dtype(related[name])):
            related[name] = related[name].astype("category").cat.codes
        related = without_gaps(related, end).fillna(0)
        history, future = history.merge(related, how="left", on=KEYS).fillna(0), related[related.timestamp > cutoff]
    return Cutoff(0, history, future)


def forecast(data: Cutoff) -> pd.DataFrame:
    forecaster = MLForecast(
        {"model": LGBMRegressor(n_estimators=200, verbosity=-1)},
        FREQUENCY,
        lags=sorted({1, 2, 3, SEASON, *MORE_LAGS.get(FREQUENCY, [])}),
        lag_transforms={1: [RollingMean(seasons * SEASON, min_samples=1) for seasons in (1, 4)]},
        date_features=DATE_FEATURES[FREQUENCY[0]],
        target_transforms=[LocalStandardScaler()],
    )
    intervals = PredictionIntervals(n_windows=2, h=HORIZON)
    forecaster.fit(data.history, **COLUMNS, static_features=[], prediction_intervals=intervals)
    return forecaster.predict(HORIZON, X_df=data.future, level=WIDTHS)[KEYS + DECILES]


(folder,), (cutoff,) = FOLDERS, SPEC["cutoffs"]
data = read(Path(folder), pd.Timestamp(cutoff))
for _ in range(OPTIONS.get("calls", 1)):
    with training():
        result = forecast(data)
data.save(result)
