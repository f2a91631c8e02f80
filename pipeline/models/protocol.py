"""The one protocol that every model follows."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar

from ..core.history import Future, History
from ..core.prediction import Prediction
from ..core.settings import Settings

SettingsType = TypeVar("SettingsType", bound=Settings)


class Model(ABC, Generic[SettingsType]):
    """A local model, which looks at each series when it predicts, needs only `predict`."""

    settings_type: ClassVar[type[Settings]] = Settings

    def __init__(self, settings: SettingsType, device: str = "auto") -> None:
        self.settings = settings
        self.device = device

    def fit(self, history: History, parent: Self | None, seed: int, brief: bool = False) -> None:
        """Learn from all series, or continue from `parent`: `brief` on a night between two fresh starts.

        Settings that depend on the data are worked out here and written back to `self.settings`.
        """

    @abstractmethod
    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        """Forecast every row. A row that the model cannot forecast is NaN."""

    def save(self, folder: Path) -> None:
        """Write what `fit` learnt, as safetensors, JSON or text."""

    def load(self, folder: Path) -> None:
        """Read what `save` wrote."""
