"""The ensemble stage: continue the blend's members to the cutoff, and save them with it."""

import logging
import shutil
from collections.abc import Collection
from pathlib import Path

from ...evaluation.blend import Blend
from ...models.registry import COLD_STARTING_TYPES, SAMPLING_TYPES
from ...store.cache import Output, Stage
from ...store.run import Run
from ..backtest.stage import BACKTEST
from ..panel.stage import PANEL
from ..training.outcomes import Outcomes
from ..training.stage import MODELS, WEIGHTS, fit_each
from .predictor import RESERVE_WEIGHT, Ensemble, member_folder

logger = logging.getLogger(__name__)
ENSEMBLE = Stage("ensemble", 1, Ensemble)


def build_ensemble(run: Run) -> Output[Ensemble]:
    backtest, keys = BACKTEST.output(run), MODELS.output(run).summary.done

    def write(folder: Path) -> Ensemble:
        specs = {name: WEIGHTS.open(run.store, keys[name]).summary.spec for name in backtest.summary.done}
        ensemble = _with_reserves(run, backtest.summary.blend, {name: spec.type for name, spec in specs.items()})
        outcomes = Outcomes(done={name: keys[name] for name in ensemble.members})
        if PANEL.output(run).summary.held_out:
            outcomes = fit_each(run, {name: specs[name] for name in ensemble.members}, keys, 0, "continued")
        for name, key in outcomes.done.items():
            shutil.copytree(WEIGHTS.open(run.store, key).folder, member_folder(folder, name))
        return ensemble.without(outcomes.failed) if outcomes.failed else ensemble

    ensemble = ENSEMBLE.build(run, backtest.fingerprint, write)
    shares = (f"{name} ({weight:.0%})" for name, weight in ensemble.summary.blend.weights.items())
    logger.info("The forecast comes from %s", ", ".join(shares))
    return ensemble


def _with_reserves(run: Run, blend: Blend, types: dict[str, str]) -> Ensemble:
    """A model that has no weight may still be the only one that samples paths, or forecasts a new series."""

    def heaviest(wanted: Collection[str]) -> str | None:
        names = (name for name, kind in types.items() if kind in wanted)
        return max(names, key=lambda name: blend.weights.get(name, 0), default=None)

    if PANEL.output(run).summary.new_rows and (reserve := heaviest(COLD_STARTING_TYPES)):
        blend = blend.model_copy(update={"weights": {reserve: RESERVE_WEIGHT} | blend.weights})
    return Ensemble(blend=blend, paths_from=heaviest(SAMPLING_TYPES) if run.project.store_paths else None)
