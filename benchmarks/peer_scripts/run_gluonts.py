"""GluonTS's DeepAR with its defaults: two layers of 40, and 5,000 steps of 32 windows."""

import numpy as np
import pandas as pd
from exchange import KEYS, LEVELS, OPTIONS, SPEC, Cutoff, cutoffs, training
from gluonts.torch import DeepAREstimator

STEPS_IN_AN_EPOCH = 50


def dataset(cutoff: Cutoff, with_future: bool) -> list[dict[str, object]]:
    entries = []
    for (_, history), (_, future) in zip(cutoff.history.groupby("id"), cutoff.future.groupby("id"), strict=True):
        entry = {"start": pd.Period(history.timestamp.iloc[0], SPEC["frequency"]), "target": history.y.to_numpy("f4")}
        if SPEC["known"]:
            known = [rows[SPEC["known"]].to_numpy("f4") for rows in (history, future)[: 1 + with_future]]
            entry["feat_dynamic_real"] = np.concatenate(known).T
        entries.append(entry)
    return entries


estimator = DeepAREstimator(
    SPEC["frequency"],
    SPEC["horizon"],
    num_feat_dynamic_real=len(SPEC["known"]),
    batch_size=OPTIONS.get("batch_size", 32),
    trainer_kwargs={
        "max_epochs": OPTIONS.get("steps", 5000) // STEPS_IN_AN_EPOCH,
        "accelerator": OPTIONS.get("device", "cpu"),
        "enable_progress_bar": False,
        "logger": False,
    },
)
for cutoff in cutoffs(standardised=True):
    if not cutoff.number:
        with training():
            predictor = estimator.train(dataset(cutoff, with_future=False), cache_data=True)
    samples = np.concatenate([forecast.samples.T for forecast in predictor.predict(dataset(cutoff, with_future=True))])
    quantiles = pd.DataFrame(np.quantile(samples, LEVELS, axis=1).T, index=cutoff.future.index)
    cutoff.save(cutoff.future[KEYS].join(quantiles))
