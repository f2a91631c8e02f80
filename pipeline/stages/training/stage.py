"""The training stage, which fits each selected model on the data before the backtest."""

import logging

from ...store.run import Run
from ..cleaning.output import CleanPanel
from ..screening.stage import Screening
from ..warm_start import WarmStart
from ..windows import Windows
from .fitting import Fitter, Weights
from .outcomes import Outcomes
from .selection import choose_models

logger = logging.getLogger(__name__)


class Training(Outcomes):
    """The weights of each model that is to be backtested."""

    name = "training"

    def weights(self, model: str) -> Weights:
        return self.other(Weights, self.done[model])


def train_models(
    run: Run, panel: CleanPanel, windows: Windows, warm_start: WarmStart, screening: Screening
) -> Training:
    fitter, inherited = Fitter(run, windows, screening, warm_start, panel.held_out), {}
    if warm_start.parent:
        logger.info("Starting from the weights of %s", warm_start.parent.as_of)
        inherited = warm_start.parent.weights
    forecasts = panel.rows * (len(panel.windows) + 1)
    specs = choose_models(run.project, fitter.file.load().origin(panel.held_out).model_history, forecasts)

    # Weights that are only backtested need no update: the ensemble stage brings them to the cutoff.
    taken_over = inherited if panel.held_out else {}
    fitted = fitter.fit_each({name: spec for name, spec in specs.items() if name not in taken_over}, inherited)
    keys = taken_over | fitted.done
    training = Training(done={name: keys[name] for name in specs if name in keys}, failed=fitted.failed)
    training.require_any(run.project)
    return training
