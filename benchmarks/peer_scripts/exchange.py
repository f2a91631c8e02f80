"""The files through which a peer's script, in its own environment, gets a task and returns its forecasts.

SCRIPT TASK OPTIONS_JSON OUTPUT_FOLDER CUTOFF_FOLDER ...
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

TASK, OPTIONS, OUTPUT, FOLDERS = Path(sys.argv[1]), json.loads(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:]
SPEC = json.loads((TASK / "task.json").read_text())
LEVELS = [level / 10 for level in range(1, 10)]
KEYS = ["id", "timestamp"]


@dataclass(frozen=True)
class Cutoff:
    number: int
    history: pd.DataFrame  # every period since a series began; a missing target is NaN
    future: pd.DataFrame

    def save(self, forecast: pd.DataFrame) -> None:
        """`forecast` has the keys and then the quantiles."""
        forecast = forecast.set_axis([*KEYS, *(f"p{level * 100:.0f}" for level in LEVELS)], axis=1)
        forecast.assign(cutoff=pd.Timestamp(SPEC["cutoffs"][self.number])).to_parquet(OUTPUT / f"{self.number}.parquet")


def cutoffs(standardised: bool = False) -> Iterator[Cutoff]:
    """Missing covariates are zero. For networks, they are standardised numbers."""
    for number, folder in enumerate(map(Path, FOLDERS)):
        target, cutoff = pd.read_parquet(folder / "target.parquet"), pd.Timestamp(SPEC["cutoffs"][number])
        end = pd.date_range(cutoff, periods=SPEC["horizon"] + 1, freq=SPEC["frequency"])[-1]
        times = pd.DataFrame({"timestamp": pd.date_range(target.timestamp.min(), end, freq=SPEC["frequency"])})
        grid = target.groupby("id").timestamp.min().rename("start").reset_index().merge(times, how="cross")
        table = grid[grid.timestamp >= grid.start][KEYS].merge(target, how="left", on=KEYS)
        if covariates := SPEC["known"] + SPEC["past"]:
            table = table.merge(pd.read_parquet(folder / "related.parquet"), how="left", on=KEYS)
        for name in covariates:
            numeric = pd.api.types.is_numeric_dtype(table[name])
            table[name] = column = table[name].astype(float).fillna(0) if numeric else table[name].fillna("0")
            if standardised:
                column = column if numeric else column.astype("category").cat.codes
                table[name] = (column - column.mean()) / (column.std() or 1)
        yield Cutoff(number, table[table.timestamp <= cutoff], table[table.timestamp > cutoff][KEYS + SPEC["known"]])


@contextmanager
def training() -> Iterator[None]:
    started = time.monotonic()
    yield
    (OUTPUT / "training-seconds.txt").write_text(str(time.monotonic() - started))
