"""The predictor: the saved models and their blend, which everything after the backtest calls."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ...config.project import Project
from ...core.errors import NightcastError
from ...core.fingerprint import derive_seed
from ...core.prediction import Prediction
from ...evaluation.blend import Blend
from ...models.registry import load_model, model_class, read_spec
from ..cleaning.origin import Origin
from ..training.outcomes import Outcomes, reasons

RESERVE_WEIGHT = 1e-9  # It counts only in the rows that no other member can forecast.


class MemberError(NightcastError):
    """Some members failed to forecast. Its argument says why each did so."""

    def __str__(self) -> str:
        return f"A model failed. {reasons(self.args[0])}"


@dataclass(frozen=True)
class Predictor:
    blend: Blend
    folders: Mapping[str, Path]  # Each model is saved in its folder.
    seed: int
    project: Project  # Only its operating settings are read, so a publication outlasts changes to the others.

    @property
    def members(self) -> list[str]:
        return list(self.blend.weights)

    @property
    def weighted(self) -> list[str]:
        return [name for name, weight in self.blend.weights.items() if weight > RESERVE_WEIGHT]

    @property
    def label(self) -> str:
        return " + ".join(self.weighted)

    @property
    def types(self) -> list[str]:
        return [read_spec(self.folders[name]).type for name in self.members]

    @property
    def uses_covariates(self) -> bool:
        types = (read_spec(self.folders[name]).type for name in self.weighted)
        return any(model_class(name, self.project.folder).uses_covariates for name in types)

    def without(self, failed: Mapping[str, str]) -> Self:
        """Return a predictor in which the others share the weight of the members that have failed."""
        if not failed.keys() & self.members:
            return self
        weights = {name: weight for name, weight in self.blend.weights.items() if name not in failed}
        if not weights:
            raise NightcastError(f"Every model of the ensemble failed. {reasons(failed)}")
        blend = self.blend.model_copy(update={"weights": {n: w / sum(weights.values()) for n, w in weights.items()}})
        return replace(self, blend=blend)

    def member_forecast(self, name: str, origin: Origin, chunk: int) -> Prediction:
        model = load_model(self.folders[name], self.project.device, self.project.folder)
        return origin.forecast(model, derive_seed(derive_seed(self.seed, chunk), name))

    def __call__(self, origin: Origin, chunk: int) -> Prediction:
        """Forecast one chunk. The same chunk always gets the same random draws."""
        predictions, outcomes = {}, Outcomes()
        for name in self.members:
            with outcomes.attempt(name, self.project):
                predictions[name] = self.member_forecast(name, origin, chunk)
        if outcomes.failed:
            raise MemberError(outcomes.failed)
        if len(self.members) == 1 and self.blend == Blend.equal(self.members):
            return predictions[self.members[0]]
        return origin.constrained(self.blend.combine(predictions))
