"""The blend stage, which fits the ensemble's weights and calibration, and backtests them out of sample."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from ...evaluation.blend import Blend
from ...evaluation.fitting import fit_blend
from ...store.cache import Output
from ...store.run import Run
from ..backtest.scorer import ROWS, SUMS, Scorer
from ..backtest.stage import Backtest, Scores
from ..cleaning.output import CleanPanel
from ..training.selection import BLEND, publishable
from .cross_fitting import BlendBacktest, cross_fit, sample_predictions


class Blending(Output):
    """The blend, and the backtest of it and of every model. The folder holds the blend's own scores."""

    name = "blend"
    version = 3

    blend: Blend  # It is fitted on all windows.
    tested_as: str  # The scores hold what is to be published under this name.
    scores: dict[str, str]
    failed: dict[str, str]

    @property
    def uses(self) -> Iterable[str]:
        return self.scores.values()

    @property
    def tested_in(self) -> Path:
        """This folder holds the backtest predictions of what is to be published."""
        return self.folder if self.tested_as == BLEND else self.other(Scores, self.scores[self.tested_as]).folder

    def rows(self) -> pl.LazyFrame:
        """Read each model's forecast of each point of the backtest."""
        return self._scan_all(ROWS)

    def sums(self) -> pl.LazyFrame:
        """Read each model's sums of errors, for each series and window."""
        return self._scan_all(SUMS)

    def tested_points(self, panel: CleanPanel, *others: str) -> pl.LazyFrame:
        """Read the rows that have an actual, with their `scale`, for what is published and for any other models."""
        keys = [*panel.key_columns, "model", "backtest_window"]
        points = self.rows().filter(pl.col("model").is_in([self.tested_as, *others]), pl.col("actual").is_not_null())
        return points.join(self.sums().select(*keys, "scale"), on=keys, maintain_order="left")

    def _scan_all(self, pattern: str) -> pl.LazyFrame:
        outputs = [*(self.other(Scores, key) for key in self.scores.values()), self]
        return pl.concat(output.scan(pattern) for output in outputs if output.has(pattern))


def blend_models(run: Run, folder: Path, panel: CleanPanel, backtest: Backtest) -> Blending:
    project, calibrate = run.project, run.project.calibrates
    names = [name for name in backtest.done if publishable(project, name)]
    if not panel.windows or (len(names) == 1 and not calibrate):
        return Blending(blend=Blend.equal(names), tested_as=names[0], scores=backtest.done, failed=backtest.failed)

    files = panel.chunk_files(kept=(), most=project.sampled_series)
    members = {name: backtest.scores(name).folder for name in names}
    predictions = sample_predictions(files, members, panel.windows)
    blends = cross_fit(names, predictions, panel.windows, calibrate)
    list(run.executor.map(BlendBacktest(Scorer.of(BLEND, panel, project.quantiles), members, blends, folder), files))
    blend = fit_blend(names, predictions, calibrate)
    return Blending(blend=blend, tested_as=BLEND, scores=backtest.done, failed=backtest.failed)
