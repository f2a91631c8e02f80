"""Forecasts from later origins by a predictor that was fitted once."""

from pathlib import Path

from nightcast.api.running import ingest_now
from nightcast.pipeline.config import clock
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.core.executors import InlineExecutor
from nightcast.pipeline.core.prediction import Prediction
from nightcast.pipeline.stages.candidate.stage import published_predictor
from nightcast.pipeline.stages.panel.chunk import Chunk
from nightcast.pipeline.stages.panel.stage import build_panel, chunk_files
from nightcast.pipeline.stages.screening.stage import SCREENING
from nightcast.pipeline.store.run import Run
from nightcast.pipeline.store.store import Store


class Replay:
    """The saved predictor of the project `fitted`, on the panel of the project `later`."""

    def __init__(self, fitted: Path, later: Path) -> None:
        files = ProjectFile(fitted), ProjectFile(later)
        old, new = (Run(file.project, Store.of(file), clock.today(file.project), InlineExecutor()) for file in files)
        ingest_now(files[1])
        parts = chunk_files(build_panel(new), SCREENING.output(old).summary.kept)
        self.chunk, self.plan = Chunk.concatenate([part.load() for part in parts]), new.plan
        self._predictor = published_predictor(old)

    def predict(self, back: int) -> Prediction:
        """From `back` periods before the later cutoff."""
        history, future = self.chunk.history(back), self.chunk.future(back)
        return self._predictor(history, future, back)
