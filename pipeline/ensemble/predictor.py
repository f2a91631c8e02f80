"""The saved ensemble: the one predictor that everything after the backtest calls."""

from pathlib import Path

from pydantic import BaseModel

from nightcast.pipeline.ensemble.blend import Blend, with_paths
from nightcast.pipeline.fingerprint import derive_seed
from nightcast.pipeline.history import Future, History
from nightcast.pipeline.models.registry import load_model
from nightcast.pipeline.models.safeguards import safeguarded
from nightcast.pipeline.prediction import Prediction


class Ensemble(BaseModel):
    """Its folder holds a copy of each of `members`, by number."""

    blend: Blend
    paths_from: str | None = None

    @property
    def members(self) -> list[str]:
        return list(dict.fromkeys([*self.blend.weights, *filter(None, [self.paths_from])]))

    @property
    def label(self) -> str:
        return " + ".join(self.blend.weights)

    def predict(self, folder: Path, history: History, future: Future, device: str, seed: int) -> Prediction:
        predictions = {}
        for number, name in enumerate(self.members):
            model = load_model(folder / str(number), device)
            predictions[name] = safeguarded(model.predict(history, future, derive_seed(seed, name)), history)
        if self.blend == Blend.equal(self.members[:1]) and len(self.members) == 1:
            return predictions[self.members[0]]
        blended = safeguarded(self.blend.combine(predictions), history)
        paths = predictions[self.paths_from].paths if self.paths_from else None
        return blended if paths is None else with_paths(blended, paths)
