"""What a backtest keeps of one model's forecasts for one chunk of series."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from ...core.calendar import Calendar
from ...core.forecast_rows import forecast_rows
from ...core.prediction import DECILES, Prediction
from ...evaluation.metrics import error_sums, scoring_scale
from ...evaluation.splits import Window
from ..cleaning.chunk import CleanChunk
from ..cleaning.output import CleanPanel

ROWS, SUMS = "rows-*.parquet", "sums-*.parquet"
PARTS = ("mean", "quantiles", "status")


@dataclass(frozen=True)
class Scorer:
    model: str
    windows: tuple[Window, ...]
    calendar: Calendar
    cutoff: int
    levels: tuple[float, ...]

    @classmethod
    def of(cls, model: str, panel: CleanPanel, quantiles: Sequence[float]) -> Self:
        return cls(model, panel.windows, panel.calendar, panel.cutoff, tuple(sorted({*DECILES, *quantiles})))

    def write(self, chunk: CleanChunk, predictions: Sequence[Prediction], folder: Path, name: str) -> None:
        """Write `ROWS` and `SUMS`. Series with no history at an origin are left out, so all models face the same."""
        rows, sums = [], []
        for number, (window, prediction) in enumerate(zip(self.windows, predictions, strict=True), 1):
            history, origin = chunk.history(window.back), self.cutoff - window.back
            started = history.counts > 0
            actual = np.where(started[:, None], chunk.actuals(window.back, window.steps), np.nan)
            keys = chunk.keys.with_columns(model=pl.lit(self.model), backtest_window=number)
            steps = range(chunk.layout.gap, window.steps)
            forecasts = forecast_rows(keys, prediction, self.calendar, origin, steps, self.levels).with_columns(
                step=np.tile(np.array(steps) + 1, len(keys)),
                actual=pl.Series(actual[:, steps].ravel(), dtype=pl.Float64).fill_nan(None),
            )
            rows.append(forecasts.filter(np.repeat(started, len(steps))))
            errors = keys.hstack(error_sums(actual, prediction, scoring_scale(history, actual)))
            errors = errors.with_columns(cutoff=self.calendar.labels([origin] * len(keys)))
            sums.append(errors.filter(pl.col("points") > 0))
        pl.concat(rows).write_parquet(folder / f"rows-{name}.parquet")
        pl.concat(sums).write_parquet(folder / f"sums-{name}.parquet")


def save_predictions(predictions: Sequence[Prediction], folder: Path, name: str) -> None:
    arrays = {part: np.stack([getattr(prediction, part) for prediction in predictions]) for part in PARTS}
    save_file({part: np.ascontiguousarray(array) for part, array in arrays.items()}, folder / f"{name}.safetensors")


def load_predictions(folder: Path, name: str) -> list[Prediction]:
    """Read a chunk's prediction for each window."""
    arrays = load_file(folder / f"{name}.safetensors")
    return [Prediction(*parts) for parts in zip(*(arrays[part] for part in PARTS), strict=True)]
