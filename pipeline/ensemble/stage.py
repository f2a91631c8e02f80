"""The ensemble stage: weigh the models by their backtest, and continue the chosen ones to the cutoff."""

import logging
import shutil
from pathlib import Path

from nightcast.pipeline.backtest.metrics import leaderboard
from nightcast.pipeline.backtest.stage import BACKTEST, scan_scores
from nightcast.pipeline.ensemble.blend import Blend
from nightcast.pipeline.ensemble.predictor import Ensemble
from nightcast.pipeline.models.lineup import publishable
from nightcast.pipeline.models.stage import MODELS, WEIGHTS, fit_model, training_history
from nightcast.pipeline.panel.stage import PANEL
from nightcast.pipeline.run import Run
from nightcast.pipeline.store.cache import Output, Stage

logger = logging.getLogger(__name__)
ENSEMBLE = Stage("ensemble", 1, Ensemble)


def build_ensemble(run: Run) -> Output[Ensemble]:
    backtest = BACKTEST.output(run)
    names = [name for name in backtest.summary.done if publishable(run.project, name)]

    def write(folder: Path) -> Ensemble:
        ensemble = _choose(run, names)
        history = training_history(run, 0)
        for number, name in enumerate(ensemble.blend.weights):
            member = WEIGHTS.open(run.store, MODELS.output(run).summary.done[name])
            if PANEL.output(run).summary.held_out:
                member = fit_model(run, name, member.summary.spec, history, parent=member)
            shutil.copytree(member.folder, folder / str(number))
        return ensemble

    ensemble = ENSEMBLE.build(run, (backtest.fingerprint, names), write)
    logger.info("The forecast comes from %s. %s", ensemble.summary.label, ensemble.summary.reason)
    return ensemble


def _choose(run: Run, names: list[str]) -> Ensemble:
    ranking = leaderboard(scan_scores(run, "sums"))["model"].to_list() if PANEL.output(run).summary.windows else []
    for best in (name for name in ranking if name in names):
        return Ensemble(blend=Blend(weights={best: 1.0}), reason="It has the lowest loss in the backtest.")
    weights = dict.fromkeys(names, 1 / len(names))
    return Ensemble(blend=Blend(weights=weights), reason="With no backtest, the models count equally.")
