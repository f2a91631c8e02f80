"""The models stage: fit each chosen model on the data before the backtest, and record how it went."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.fingerprint import derive_seed
from nightcast.pipeline.history import History
from nightcast.pipeline.models.lineup import choose_models, publishable
from nightcast.pipeline.models.registry import ModelSpec, load_model, read_spec, save_model
from nightcast.pipeline.panel.stage import PANEL
from nightcast.pipeline.run import Run
from nightcast.pipeline.screening.stage import SCREENING
from nightcast.pipeline.store.cache import Output, Stage
from nightcast.pipeline.windows import training_file

logger = logging.getLogger(__name__)


class Weights(BaseModel):
    """One fitted model."""

    spec: ModelSpec  # with the settings that were worked out from the data
    parent: str | None
    seconds: float


class Outcomes(BaseModel):
    """The fingerprint of each model's output, and why the others have none."""

    done: dict[str, str] = {}
    failed: dict[str, str] = {}

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """A model that fails, in whatever way, must not stop the others."""
        try:
            yield
        except Exception as error:
            self.failed[name] = str(error) or type(error).__name__
            logger.warning("%s failed: %s", name, self.failed[name])
            logger.debug("The failure of %s", name, exc_info=error)

    def require_any(self, run: Run) -> None:
        if not any(publishable(run.project, name) for name in self.done):
            raise NightcastError("Every model failed. " + " ".join(f"{n}: {why}." for n, why in self.failed.items()))


WEIGHTS = Stage("weights", 1, Weights)
MODELS = Stage("models", 1, Outcomes)


def fit_models(run: Run) -> Output[Outcomes]:
    panel, outcomes = PANEL.output(run).summary, Outcomes()
    history = training_history(run, panel.held_out)
    for name, spec in choose_models(run.project, history, panel.rows * (len(panel.windows) + 1)).items():
        with outcomes.attempt(name):
            outcomes.done[name] = fit_model(run, name, spec, history).fingerprint
    outcomes.require_any(run)
    return MODELS.build(run, outcomes, lambda _: outcomes)


def training_history(run: Run, back: int) -> History:
    return training_file(run, SCREENING.output(run).summary.kept).load().history(back)


def fit_model(
    run: Run, name: str, spec: ModelSpec, history: History, parent: Output[Weights] | None = None
) -> Output[Weights]:
    seed, device = derive_seed(run.project.seed, name), run.project.device
    lineage = parent.fingerprint if parent else None

    def write(folder: Path) -> Weights:
        logger.info("%s %s", "Continuing" if parent else "Fitting", name)
        started, model = time.monotonic(), spec.create(device)
        model.fit(history, load_model(parent.folder, device) if parent else None, seed)
        save_model(model, spec.type, folder)
        return Weights(spec=read_spec(folder), parent=lineage, seconds=time.monotonic() - started)

    inputs = (PANEL.output(run).summary.digest, history.layout, history.target.shape, spec, seed, device, lineage)
    return WEIGHTS.build(run, inputs, write, slot=f"{name}{'+' * bool(parent)}")
