"""AutoGluon's medium preset, with Chronos-Bolt standing in for its pretrained models."""

import pandas as pd
from autogluon.timeseries import TimeSeriesDataFrame, TimeSeriesPredictor
from exchange import LEVELS, OUTPUT, SPEC, TASK, cutoffs, training

MODELS = {name: {} for name in ("SeasonalNaive", "ETS", "Theta", "RecursiveTabular", "DirectTabular")}
MODELS["Chronos"] = {"model_path": "amazon/chronos-bolt-small"}

static = pd.read_parquet(TASK / "static.parquet") if SPEC["static"] else None
predictor = TimeSeriesPredictor(
    target="y",
    known_covariates_names=SPEC["known"],
    prediction_length=SPEC["horizon"],
    freq=SPEC["frequency"],
    eval_metric="SQL",
    eval_metric_seasonal_period=SPEC["season"],
    quantile_levels=LEVELS,
    path=OUTPUT / "predictor",
)
for cutoff in cutoffs():
    history = TimeSeriesDataFrame.from_data_frame(cutoff.history, "id", "timestamp", static)
    if not cutoff.number:
        with training():
            predictor.fit(history, hyperparameters=MODELS, time_limit=600)
    future = TimeSeriesDataFrame.from_data_frame(cutoff.future, "id", "timestamp") if SPEC["known"] else None
    cutoff.save(predictor.predict(history, future).to_data_frame().drop(columns="mean").reset_index())
