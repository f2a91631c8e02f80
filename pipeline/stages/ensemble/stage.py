"""The ensemble stage, which continues the blend's members to the cutoff."""

import logging

from ...config.project import Project
from ...evaluation.blend import Blend
from ...models.registry import model_class
from ...store.run import Run
from ..blend.stage import Blending
from ..cleaning.output import CleanPanel
from ..screening.stage import Screening
from ..training.fitting import Fitter
from ..training.outcomes import Outcomes
from ..training.stage import Training
from ..warm_start import WarmStart
from ..windows import Windows
from .predictor import RESERVE_WEIGHT, Predictor

logger = logging.getLogger(__name__)


class Ensemble(Training):
    """The weights of the members at the cutoff, and how their forecasts are blended."""

    name = "ensemble"
    version = 2

    blend: Blend
    seed: int

    def predictor(self, project: Project) -> Predictor:
        folders = {name: self.weights(name).folder for name in self.done}
        return Predictor(self.blend, folders, self.seed, project).without(self.failed)


def build_ensemble(
    run: Run,
    panel: CleanPanel,
    windows: Windows,
    warm_start: WarmStart,
    screening: Screening,
    training: Training,
    blending: Blending,
) -> Ensemble:
    project, blend = run.project, blending.blend
    specs = {name: training.weights(name).spec for name in blending.scores}

    # A model that has no weight may still be the only one that forecasts a new series.
    able = (
        [name for name, spec in specs.items() if model_class(spec.type, project.folder).forecasts_new_series]
        if panel.new_rows
        else []
    )
    if reserve := max(able, key=lambda name: blending.blend.weights.get(name, 0), default=None):
        blend = blend.model_copy(update={"weights": {reserve: RESERVE_WEIGHT} | blend.weights})

    members = {name: spec for name, spec in specs.items() if name in blend.weights}
    outcomes = Outcomes(done={name: training.done[name] for name in members})
    if panel.held_out:
        outcomes = Fitter(run, windows, screening, warm_start, back=0).fit_each(members, training.done)
    shares = (f"{name} ({weight:.0%})" for name, weight in blend.weights.items() if name in outcomes.done)
    logger.info("The forecast comes from %s", ", ".join(shares))
    return Ensemble(blend=blend, seed=project.seed, done=outcomes.done, failed=outcomes.failed)
