"""The saved ensemble: the one predictor that everything after the backtest calls."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from nightcast.pipeline.ensemble.blend import Blend, with_paths
from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.fingerprint import derive_seed, fingerprint
from nightcast.pipeline.history import Future, History
from nightcast.pipeline.models.outcomes import Outcomes
from nightcast.pipeline.models.registry import load_model, read_spec
from nightcast.pipeline.models.safeguards import safeguarded
from nightcast.pipeline.prediction import Prediction
from nightcast.pipeline.project.project import Project

RESERVE_WEIGHT = 1e-9  # it counts only in the rows that no other member can forecast


class MemberError(Exception):
    """Its argument says why each member that failed did so."""


class Ensemble(BaseModel):
    """Its folder holds a copy of each of `members`."""

    blend: Blend
    paths_from: str | None = None
    failed: dict[str, str] = {}

    @property
    def members(self) -> list[str]:
        return list(dict.fromkeys([*self.blend.weights, *filter(None, [self.paths_from])]))

    @property
    def label(self) -> str:
        return " + ".join(name for name, weight in self.blend.weights.items() if weight > RESERVE_WEIGHT)

    def types(self, folder: Path) -> list[str]:
        return [read_spec(member_folder(folder, name)).type for name in self.members]

    def without(self, failed: Mapping[str, str]) -> "Ensemble":
        """The others share the weight of the members that have failed."""
        weights = {name: weight for name, weight in self.blend.weights.items() if name not in failed}
        if not weights:
            raise NightcastError(
                "Every model of the ensemble failed. " + " ".join(f"{n}: {why}." for n, why in failed.items())
            )
        blend = self.blend.model_copy(update={"weights": {n: w / sum(weights.values()) for n, w in weights.items()}})
        return Ensemble(
            blend=blend,
            paths_from=None if self.paths_from in failed else self.paths_from,
            failed=self.failed | dict(failed),
        )

    def predict(self, folder: Path, history: History, future: Future, project: Project, seed: int) -> Prediction:
        predictions, outcomes = {}, Outcomes()
        for name in self.members:
            with outcomes.attempt(name, project):
                model = load_model(member_folder(folder, name), project.device)
                predictions[name] = safeguarded(model.predict(history, future, derive_seed(seed, name)), history)
        if outcomes.failed:
            raise MemberError(outcomes.failed)
        if self.blend == Blend.equal(self.members[:1]) and len(self.members) == 1:
            return predictions[self.members[0]]
        blended = safeguarded(self.blend.combine(predictions), history)
        paths = predictions[self.paths_from].paths if self.paths_from else None
        return blended if paths is None else with_paths(blended, paths)


def member_folder(folder: Path, name: str) -> Path:
    """A model's name is the user's text, so it stays out of the path."""
    return folder / fingerprint(name)
