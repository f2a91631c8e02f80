"""The models stage: fit each chosen model on the data before the backtest, and record how it went."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from ...core.executors import InlineExecutor
from ...core.fingerprint import derive_seed
from ...core.history import History
from ...models.registry import ModelSpec, load_model, read_spec, save_model
from ...store.cache import Output, Stage
from ...store.run import Run
from ..panel.stage import PANEL
from ..screening.stage import SCREENING
from ..windows import WINDOWS, training_file
from .outcomes import Outcomes
from .placement import executor_for
from .selection import choose_models

logger = logging.getLogger(__name__)


class Weights(BaseModel):
    """One fitted model."""

    spec: ModelSpec  # with the settings that were worked out from the data
    parent: str | None
    seconds: float


WEIGHTS = Stage("weights", 2, Weights)
MODELS = Stage("models", 1, Outcomes)


def fit_models(run: Run) -> Output[Outcomes]:
    panel, inherited = PANEL.output(run).summary, run.plan.parent.weights if run.plan.parent else {}
    if run.plan.parent:
        logger.info("Starting from the weights of %s", run.plan.parent.as_of)
    specs = choose_models(run.project, _training_history(run, panel.held_out), panel.rows * (len(panel.windows) + 1))
    parents = {name: key for name, key in inherited.items() if name in specs}
    _adopt(run, parents, "parent")  # this keeps them for as long as the date may be rerun
    # Weights that are only backtested need no update: the ensemble stage brings them to the cutoff.
    taken_over = parents if panel.held_out else {}
    new = {name: spec for name, spec in specs.items() if name not in taken_over}
    outcomes = fit_each(run, new, parents, panel.held_out, "tested")
    outcomes.done = {name: key for name in specs if (key := outcomes.done.get(name) or taken_over.get(name))}
    outcomes.require_any(run.project)
    return MODELS.build(run, outcomes, lambda _: outcomes)


def fit_each(run: Run, specs: Mapping[str, ModelSpec], parents: Mapping[str, str], back: int, role: str) -> Outcomes:
    """Fit the models side by side, up to `back` periods before the cutoff, each from its parent if it has one."""
    attempt, outcomes = partial(_attempt, replace(run, executor=InlineExecutor()), back), Outcomes()
    executor = executor_for(run, [spec.type for spec in specs.values()])
    for outcome in executor.map(attempt, specs, specs.values(), map(parents.get, specs)):
        outcomes.done |= outcome.done
        outcomes.failed |= outcome.failed
    _adopt(run, outcomes.done, role)
    return outcomes


def _adopt(run: Run, keys: Mapping[str, str], role: str) -> None:
    for name, key in keys.items():
        WEIGHTS.adopt(run, WEIGHTS.open(run.store, key), slot=f"{role}/{name}")


def _training_history(run: Run, back: int) -> History:
    return training_file(run, SCREENING.output(run).summary.kept).load().history(back)


def _attempt(run: Run, back: int, name: str, spec: ModelSpec, parent: str | None) -> Outcomes:
    seed, device, outcome = derive_seed(run.project.seed, name), run.project.device, Outcomes()
    brief = bool(run.plan.parent and name in run.plan.parent.weights)

    def write(folder: Path) -> Weights:
        logger.info("%s %s", "Continuing" if parent else "Fitting", name)
        started, model = time.monotonic(), spec.create(device)
        earlier = load_model(WEIGHTS.open(run.store, parent).folder, device) if parent else None
        model.fit(_training_history(run, back), earlier, seed, brief)
        save_model(model, spec.type, folder)
        return Weights(spec=read_spec(folder), parent=parent, seconds=time.monotonic() - started)

    data = WINDOWS.output(run).fingerprint, SCREENING.output(run).summary.kept, back
    with outcome.attempt(name, run.project):
        outcome.done[name] = WEIGHTS.compute(run, (data, spec, seed, device, parent, brief), write).fingerprint
    return outcome
