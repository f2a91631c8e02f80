"""The models stage: fit each chosen model on the data before the backtest, and record how it went."""

import logging
import time
from pathlib import Path

from pydantic import BaseModel

from nightcast.pipeline.fingerprint import derive_seed
from nightcast.pipeline.history import History
from nightcast.pipeline.models.lineup import choose_models
from nightcast.pipeline.models.outcomes import Outcomes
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


WEIGHTS = Stage("weights", 1, Weights)
MODELS = Stage("models", 1, Outcomes)


def fit_models(run: Run) -> Output[Outcomes]:
    panel, outcomes = PANEL.output(run).summary, Outcomes()
    history, inherited = training_history(run, panel.held_out), run.plan.parent.weights if run.plan.parent else {}
    if run.plan.parent:
        logger.info("Starting from the weights of %s", run.plan.parent.as_of)
    for name, spec in choose_models(run.project, history, panel.rows * (len(panel.windows) + 1)).items():
        with outcomes.attempt(name, run.project):
            key = inherited.get(name)
            # The pointer keeps the parent's weights for as long as this date may be rerun.
            parent = WEIGHTS.adopt(run, WEIGHTS.open(run.store, key), slot=f"parent/{name}") if key else None
            outcomes.done[name] = fit_model(run, name, spec, history, parent, slot=f"tested/{name}").fingerprint
    outcomes.require_any(run.project)
    return MODELS.build(run, outcomes, lambda _: outcomes)


def training_history(run: Run, back: int) -> History:
    return training_file(run, SCREENING.output(run).summary.kept).load().history(back)


def fit_model(
    run: Run, name: str, spec: ModelSpec, history: History, parent: Output[Weights] | None, slot: str
) -> Output[Weights]:
    seed, device = derive_seed(run.project.seed, name), run.project.device
    lineage = parent.fingerprint if parent else None
    brief = bool(run.plan.parent and name in run.plan.parent.weights)

    def write(folder: Path) -> Weights:
        logger.info("%s %s", "Continuing" if parent else "Fitting", name)
        started, model = time.monotonic(), spec.create(device)
        model.fit(history, load_model(parent.folder, device) if parent else None, seed, brief)
        save_model(model, spec.type, folder)
        return Weights(spec=read_spec(folder), parent=lineage, seconds=time.monotonic() - started)

    inputs = (
        PANEL.output(run).summary.digest,
        history.layout,
        history.target.shape,
        spec,
        seed,
        device,
        lineage,
        brief,
    )
    return WEIGHTS.build(run, inputs, write, slot)
