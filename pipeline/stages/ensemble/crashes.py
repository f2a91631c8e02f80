"""Finding the members to blame when a forecast ends its process."""

from collections.abc import Sequence
from functools import partial

from ...store.run import Run
from ..cleaning.chunk import CleanFile
from ..training.outcomes import Outcomes
from ..training.placement import executor_for
from .predictor import Predictor


def crashing_members(run: Run, predictor: Predictor, files: Sequence[CleanFile]) -> dict[str, str]:
    """Let each member forecast alone, and return why each of those that failed did so."""
    outcomes, executor = Outcomes(), executor_for(run, predictor.types)
    for name in predictor.members:
        with outcomes.attempt(name, run.project):
            list(executor.map(partial(_forecast, predictor, name), files))
    return outcomes.failed


def _forecast(predictor: Predictor, name: str, file: CleanFile) -> None:
    predictor.member_forecast(name, file.load().origin(), file.index)
