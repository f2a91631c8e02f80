"""Forecasts from later origins by a predictor that was fitted once."""

from pathlib import Path

from in_process import todays_run

from nightcast.api.published import newest_publication
from nightcast.pipeline.core.prediction import Prediction
from nightcast.pipeline.stages.cleaning.chunk import CleanChunk
from nightcast.pipeline.stages.cleaning.output import CleanPanel
from nightcast.pipeline.stages.graph import run_stages


class Replay:
    """The saved predictor of the project `fitted`, on the panel of the project `later`."""

    def __init__(self, fitted: Path, later: Path) -> None:
        self.panel = run_stages(todays_run(later), CleanPanel)[CleanPanel]
        with newest_publication(fitted) as published:
            self.chunk = CleanChunk.concatenate(
                [part.load() for part in self.panel.chunk_files(published.screening.kept)]
            )
            self._predictor = published.predictor

    def predict(self, back: int) -> Prediction:
        """Forecast from `back` periods before the later cutoff."""
        return self._predictor(self.chunk.origin(back), back)
