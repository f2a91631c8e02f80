"""The blend's own backtest: each point is forecast by a blend that was fitted without it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.prediction import Prediction
from ...evaluation.blend import Blend
from ...evaluation.fitting import BacktestPredictions, fit_blend
from ...evaluation.metrics import scoring_scale
from ...evaluation.splits import Window
from ...models.bounds import is_signed
from ..backtest.scorer import Scorer, load_predictions, save_predictions
from ..cleaning.chunk import CleanFile

MOST_POINTS = 30_000
MOST_CHUNKS = 10
MOST_TIME_FOLDS = 5


def sample_predictions(
    files: Sequence[CleanFile], members: dict[str, Path], windows: Sequence[Window]
) -> BacktestPredictions:
    """Draw an even sample of the points that have an actual and a scale."""
    files, random, parts = files[:: math.ceil(len(files) / MOST_CHUNKS)], np.random.default_rng(0), []
    for file in files:
        chunk, predictions = file.load(), [load_predictions(folder, file.name) for folder in members.values()]
        for index, window in enumerate(windows):
            history, actual = chunk.history(window.back), chunk.actuals(window.back, window.steps)
            scale = scoring_scale(history, actual).astype(np.float32)
            points = np.argwhere(~np.isnan(actual + scale[:, None]))
            rows, steps = random.permutation(points)[: MOST_POINTS // (len(files) * len(windows))].T
            parts.append(
                BacktestPredictions(
                    quantiles=np.stack([member[index].quantiles[rows, steps] for member in predictions], axis=1),
                    means=np.stack([member[index].mean[rows, steps] for member in predictions], axis=1),
                    actual=actual[rows, steps],
                    scale=scale[rows],
                    signed=is_signed(history.target)[rows],
                    window=np.full(len(rows), index),
                    period=steps - window.back,
                    series=rows // len(chunk.layout.variables),
                )
            )
    return BacktestPredictions.concatenate(parts)


def cross_fit(
    names: Sequence[str], backtest: BacktestPredictions, windows: Sequence[Window], calibrate: bool
) -> list[tuple[Blend, Blend]]:
    """Fit, for each window, the blends for its even and its odd series.

    They are fitted on the periods outside it and its neighbours; or, with one window, on the other half of the series.
    """
    if len(windows) == 1:
        even, odd = (fit_blend(names, backtest.take(backtest.series % 2 != half), calibrate) for half in (0, 1))
        return [(even, odd)]
    blends = []
    for fold in np.array_split(np.arange(len(windows)), min(len(windows), MOST_TIME_FOLDS)):
        first, last = windows[fold[0]], windows[fold[-1]]
        outside = (backtest.period < -first.back) | (backtest.period >= last.steps - last.back)
        blend = fit_blend(names, backtest.take(outside), calibrate)
        blends += [(blend, blend)] * len(fold)
    return blends


@dataclass(frozen=True)
class BlendBacktest:
    scorer: Scorer
    members: dict[str, Path]
    blends: list[tuple[Blend, Blend]]
    folder: Path

    def __call__(self, file: CleanFile) -> None:
        chunk, predictions = file.load(), []
        members = {name: load_predictions(folder, file.name) for name, folder in self.members.items()}
        is_odd = np.arange(len(chunk.keys)) // len(chunk.layout.variables) % 2 == 1
        for index, (window, (even, odd)) in enumerate(zip(self.scorer.windows, self.blends, strict=True)):
            given: dict[str, Prediction] = {name: member[index] for name, member in members.items()}
            prediction = even.combine(given)
            if odd != even:
                prediction = prediction.overwritten(is_odd, odd.combine(given).take(is_odd))
            predictions.append(chunk.origin(window.back).constrained(prediction))
        self.scorer.write(chunk, predictions, self.folder, file.name)
        save_predictions(predictions, self.folder, file.name)
