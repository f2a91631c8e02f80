"""DeepAR's training windows a second on `m4_hourly`, at the same network and batch size, beside the peers'.

python benchmarks/gpu.py [--device cpu] [--steps STEPS] [--batch-size SIZE]

Of Nightcast it needs only what the networks need.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peers import run_peer
from workbench import DATA, print_table

from nightcast.pipeline.core.history import Future, History, Layout, changes, mean_of_present
from nightcast.pipeline.core.prediction import DECILES
from nightcast.pipeline.models.registry import ModelSpec

TASK = DATA / "tasks/m4_hourly"
SPEC = json.loads((TASK / "task.json").read_text())
HORIZON, SEASONS, SEEDS = SPEC["horizon"], (24, 168), (0, 1, 2)


def own(target: pd.DataFrame, device: str, **settings: Any) -> list[str]:
    """The rate counts all of `fit`, as it does for the peers."""
    values = target.pivot(index="id", columns="timestamp", values="y").to_numpy("f4")
    (rows, steps), layout = values.shape, Layout(horizon=HORIZON, season=SEASONS[0], seasons=SEASONS, cycles=SEASONS)
    phases, none = (np.arange(steps)[:, None] / SEASONS % 1).astype("f4"), np.empty((rows, steps, 0), "f4")
    past = slice(-HORIZON)
    history = History(layout, values[:, past], none[:, past], none[:, past], none[:, 0], phases[past])
    rates, losses = [], []
    for seed in SEEDS:
        model, started = ModelSpec(type="deepar", settings=settings | {"patience": 0}).create(device), time.monotonic()
        model.fit(history, None, seed)
        rates.append(settings["steps"] * settings["batch_size"] / (time.monotonic() - started))
        prediction = model.predict(history, Future(none[:, -HORIZON:], phases[-HORIZON:]), seed)
        error = values[:, -HORIZON:, None] - prediction.at(DECILES)
        loss = 2 * (error * (np.array(DECILES) - (error < 0))).mean(axis=(1, 2))
        losses.append((loss / mean_of_present(np.abs(changes(history.target, SPEC["season"])))).mean())
    return [f"{np.median(rates):,.0f}", ", ".join(f"{loss:.3f}" for loss in losses)]


def peer(name: str, target: pd.DataFrame, **options: Any) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        target[target.timestamp <= SPEC["cutoffs"][0]].to_parquet(Path(folder, "target.parquet"))
        seconds = run_peer(name, TASK, [Path(folder)], Path(folder), **options)["training seconds"]
    return [f"{options['steps'] * options['batch_size'] / seconds:,.0f}", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--steps", type=int, default=1000, help="a multiple of 50")
    parser.add_argument("--batch-size", type=int, default=32)
    options, table = vars(parser.parse_args()), pd.read_parquet(TASK / "target.parquet")
    variants: dict[str, dict[str, Any]] = {"Nightcast on the CPU": {"device": "cpu"}}
    if options["device"] == "cuda":
        variants |= {"Nightcast": {}, "with `cuda_graphs`": {"cuda_graphs": True}}
        variants["and `mixed_precision`"] = {"cuda_graphs": True, "mixed_precision": True}
    results = [[name, *own(table, **options | changed)] for name, changed in variants.items()]
    results += [[name, *peer(name, table, **options)] for name in ("gluonts", "neuralforecast")]
    print_table(["DeepAR", "windows a second", "loss by seed"], results)
