"""Forecasts from later origins by a predictor that was fitted once."""

from pathlib import Path

from nightcast.api.running import ingest_now
from nightcast.pipeline import clock
from nightcast.pipeline.executors import InlineExecutor
from nightcast.pipeline.panel.chunk import Chunk
from nightcast.pipeline.panel.stage import build_panel, chunk_files
from nightcast.pipeline.prediction import Prediction
from nightcast.pipeline.project.file import ProjectFile
from nightcast.pipeline.publication.candidate import published_predictor
from nightcast.pipeline.run import Run
from nightcast.pipeline.screening.stage import SCREENING


class Replay:
    """The saved predictor of the project `fitted`, on the panel of the project `later`."""

    def __init__(self, fitted: Path, later: Path) -> None:
        files = ProjectFile(fitted), ProjectFile(later)
        old, new = (Run(file.project, file.store, clock.today(file.project), InlineExecutor()) for file in files)
        ingest_now(files[1])
        parts = chunk_files(build_panel(new), SCREENING.output(old).summary.kept)
        self.chunk, self.plan = Chunk.concatenate([part.load() for part in parts]), new.plan
        self._predictor = published_predictor(old)

    def predict(self, back: int) -> Prediction:
        """From `back` periods before the later cutoff."""
        history, future = self.chunk.history(back), self.chunk.future(back)
        return self._predictor(history, future, back)
