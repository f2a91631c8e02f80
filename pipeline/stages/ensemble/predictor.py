"""The saved ensemble: the one predictor that everything after the backtest calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from ...config.project import Project
from ...core.errors import NightcastError
from ...core.fingerprint import derive_seed, fingerprint
from ...core.history import Future, History
from ...core.prediction import Prediction
from ...evaluation.blend import Blend, with_paths
from ...models.postprocessing import postprocess
from ...models.registry import UNIVARIATE_TYPES, load_model, read_spec
from ..training.outcomes import Outcomes, reasons

RESERVE_WEIGHT = 1e-9  # it counts only in the rows that no other member can forecast


class MemberError(NightcastError):
    """Its argument says why each member that failed did so."""

    def __str__(self) -> str:
        return f"A model failed. {reasons(self.args[0])}"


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

    def without(self, failed: Mapping[str, str]) -> "Ensemble":
        """The others share the weight of the members that have failed."""
        weights = {name: weight for name, weight in self.blend.weights.items() if name not in failed}
        if not weights:
            raise NightcastError(f"Every model of the ensemble failed. {reasons(failed)}")
        blend = self.blend.model_copy(update={"weights": {n: w / sum(weights.values()) for n, w in weights.items()}})
        return Ensemble(
            blend=blend,
            paths_from=None if self.paths_from in failed else self.paths_from,
            failed=self.failed | dict(failed),
        )


@dataclass(frozen=True)
class Predictor:
    ensemble: Ensemble
    folder: Path
    project: Project

    @property
    def types(self) -> list[str]:
        return [read_spec(member_folder(self.folder, name)).type for name in self.ensemble.members]

    @property
    def reads_covariates(self) -> bool:
        weights, types = self.ensemble.blend.weights, zip(self.ensemble.members, self.types, strict=True)
        return any(weights.get(name, 0) > RESERVE_WEIGHT and kind not in UNIVARIATE_TYPES for name, kind in types)

    def __call__(self, history: History, future: Future, chunk: int) -> Prediction:
        """The same chunk gets the same random draws."""
        ensemble, predictions, outcomes = self.ensemble, {}, Outcomes()
        for name in ensemble.members:
            with outcomes.attempt(name, self.project):
                model = load_model(member_folder(self.folder, name), self.project.device)
                seed = derive_seed(derive_seed(self.project.seed, chunk), name)
                predictions[name] = postprocess(model.predict(history, future, seed), history)
        if outcomes.failed:
            raise MemberError(outcomes.failed)
        if ensemble.blend == Blend.equal(ensemble.members[:1]) and len(ensemble.members) == 1:
            return predictions[ensemble.members[0]]
        blended = postprocess(ensemble.blend.combine(predictions), history)
        paths = predictions[ensemble.paths_from].paths if ensemble.paths_from else None
        return blended if paths is None else with_paths(blended, paths)


def member_folder(folder: Path, name: str) -> Path:
    """A model's name is the user's text, so it stays out of the path."""
    return folder / fingerprint(name)
