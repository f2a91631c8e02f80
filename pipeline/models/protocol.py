"""The one protocol that every model follows."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar

from ..core.history import Future, History
from ..core.prediction import Prediction
from ..core.settings import Settings

SettingsType = TypeVar("SettingsType", bound=Settings)


class Model(ABC, Generic[SettingsType]):
    """The base class of every forecasting model.

    A model that looks at each series only when it forecasts needs just `predict`. One that learns also has `fit`,
    `save` and `load`, since it is fitted in one process and may forecast in another.

    Attributes:
        settings_type: The class that validates the model's entry in the project file.
        uses_covariates: Whether covariates can change its forecast.
        forecasts_new_series: Whether it can forecast a row that has no history.
        runs_on_gpu: Whether it computes on `device`, and so must not share a GPU with other processes.
    """

    settings_type: ClassVar[type[Settings]] = Settings
    uses_covariates: ClassVar[bool] = False
    forecasts_new_series: ClassVar[bool] = False
    runs_on_gpu: ClassVar[bool] = False

    def __init__(self, settings: SettingsType, device: str = "auto") -> None:
        self.settings = settings
        self.device = device

    def fit(self, history: History, parent: Self | None, seed: int, brief: bool = False) -> None:
        """Learn from all series, or continue from an earlier fit.

        Settings that depend on the data are worked out here and written back to `self.settings`.

        Args:
            history: The series to learn from.
            parent: This model as it was fitted on less of the data, if it has been. A model may ignore it.
            seed: The seed of any random choice.
            brief: Whether this is a night between two fresh starts, on which a small update is enough.
        """

    @abstractmethod
    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        """Forecast every row over `history.layout.horizon` steps. A row that the model cannot forecast is NaN.

        Args:
            history: The series up to the origin of the forecast.
            future: The known covariates and the calendar of the steps to forecast.
            seed: The seed of any random choice.
        """

    def save(self, folder: Path) -> None:
        """Write what `fit` learnt, as safetensors, JSON or text."""

    def load(self, folder: Path) -> None:
        """Read what `save` wrote."""
