"""The ensemble stage: continue the blend's members to the cutoff, and save them with it."""

import logging
import shutil
from pathlib import Path

from nightcast.pipeline.backtest.stage import BACKTEST
from nightcast.pipeline.ensemble.predictor import Ensemble, member_folder
from nightcast.pipeline.models.outcomes import Outcomes
from nightcast.pipeline.models.registry import SAMPLING_TYPES
from nightcast.pipeline.models.stage import MODELS, WEIGHTS, fit_model, training_history
from nightcast.pipeline.panel.stage import PANEL
from nightcast.pipeline.run import Run
from nightcast.pipeline.store.cache import Output, Stage

logger = logging.getLogger(__name__)
ENSEMBLE = Stage("ensemble", 1, Ensemble)


def build_ensemble(run: Run) -> Output[Ensemble]:
    backtest, keys = BACKTEST.output(run), MODELS.output(run).summary.done

    def write(folder: Path) -> Ensemble:
        fitted = {name: WEIGHTS.open(run.store, keys[name]) for name in backtest.summary.done}
        ensemble = Ensemble(blend=backtest.summary.blend)
        if run.project.store_paths:
            sampling = [name for name, model in fitted.items() if model.summary.spec.type in SAMPLING_TYPES]
            ensemble.paths_from = max(sampling, key=lambda name: ensemble.blend.weights.get(name, 0), default=None)
        history, outcomes = training_history(run, 0), Outcomes()
        for name in ensemble.members:
            with outcomes.attempt(name, run.project):
                member = fitted[name]
                if PANEL.output(run).summary.held_out:
                    member = fit_model(run, name, member.summary.spec, history, member, slot=f"continued/{name}")
                shutil.copytree(member.folder, member_folder(folder, name))
        return ensemble.without(outcomes.failed) if outcomes.failed else ensemble

    ensemble = ENSEMBLE.build(run, backtest.fingerprint, write)
    shares = (f"{name} ({weight:.0%})" for name, weight in ensemble.summary.blend.weights.items())
    logger.info("The forecast comes from %s", ", ".join(shares))
    return ensemble
