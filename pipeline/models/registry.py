"""The model types by name, and how a model is made, saved and loaded."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from ..core.errors import suggestion
from .protocol import Model

# Named rather than imported, so that reading a project file does not load torch.
MODEL_TYPES = {
    "seasonal_naive": "seasonal_naive:SeasonalNaive",
    "random_walk": "random_walk:RandomWalk",
    "ets": "statistical:Ets",
    "theta": "statistical:Theta",
    "arima": "statistical:Arima",
    "ridge": "ridge:Ridge",
    "lightgbm": "boosting:Boosting",
    "deepar": "networks.deepar:DeepAR",
    "lstm": "networks.lstm:Lstm",
    "cnn": "networks.cnn:Cnn",
    "tide": "networks.tide:Tide",
    "chronos": "pretrained:Chronos",
}
SAMPLING_TYPES = ("deepar", "random_walk")
COLD_STARTING_TYPES = ("lightgbm", "ridge", "tide", "deepar", "lstm", "cnn")
UNIVARIATE_TYPES = ("seasonal_naive", "random_walk", "ets", "theta", "arima")
GPU_TYPES = ("tide", "deepar", "lstm", "cnn", "chronos")
SPEC = "model.json"


class ModelSpec(BaseModel, frozen=True):
    """A model type with its settings, which may be given beside `type` or under `settings`."""

    type: str
    settings: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_settings(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or not isinstance(nested := given.get("settings") or {}, dict):
            return given
        settings = {key: value for key, value in given.items() if key not in cls.model_fields} | nested
        # The context is the project's folder, to which a pretrained model's folder is relative.
        if info.context and settings.get("model"):
            folder = info.context / Path(str(settings["model"])).expanduser()
            settings["model"] = str(folder) if folder.is_dir() else settings["model"]
        return {"type": given.get("type"), "settings": settings}

    @field_validator("type")
    @classmethod
    def _registered(cls, name: str) -> str:
        if name not in MODEL_TYPES:
            raise ValueError(f"unknown model type '{name}'. {suggestion(name, MODEL_TYPES)}")
        return name

    def create(self, device: str = "auto") -> Model[Any]:
        model_type = resolve_name(f"{__package__}.{MODEL_TYPES[self.type]}")
        return model_type(model_type.settings_type.model_validate(self.settings), device)


def save_model(model: Model[Any], type_name: str, folder: Path) -> None:
    """Save the model with all its settings, so that its run can be repeated."""
    folder.mkdir(exist_ok=True)
    spec = ModelSpec(type=type_name, settings=model.settings.model_dump())
    (folder / SPEC).write_text(spec.model_dump_json(indent=1), "utf-8")
    model.save(folder)


def read_spec(folder: Path) -> ModelSpec:
    return ModelSpec.model_validate_json((folder / SPEC).read_bytes())


def load_model(folder: Path, device: str = "auto") -> Model[Any]:
    model = read_spec(folder).create(device)
    model.load(folder)
    return model
