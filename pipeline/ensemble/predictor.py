"""The saved ensemble: the one predictor that everything after the backtest calls."""

from pathlib import Path

from pydantic import BaseModel

from nightcast.pipeline.ensemble.blend import Blend
from nightcast.pipeline.fingerprint import derive_seed
from nightcast.pipeline.history import Future, History
from nightcast.pipeline.models.registry import load_model
from nightcast.pipeline.models.safeguards import safeguarded
from nightcast.pipeline.prediction import Prediction


class Ensemble(BaseModel):
    """Its folder holds a copy of each member, numbered in the order of the weights."""

    blend: Blend
    reason: str

    @property
    def label(self) -> str:
        return " + ".join(self.blend.weights)

    def predict(self, folder: Path, history: History, future: Future, device: str, seed: int) -> Prediction:
        predictions = {}
        for number, name in enumerate(self.blend.weights):
            model = load_model(folder / str(number), device)
            predictions[name] = safeguarded(model.predict(history, future, derive_seed(seed, name)), history)
        return safeguarded(self.blend.combine(predictions), history)
