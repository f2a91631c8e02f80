"""The model types by name, and how a model is made, saved and loaded."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from ..core.errors import NightcastError, suggestion
from .protocol import Model
from .user_code import code_digest, load_class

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
    "pfn": "pfn.model:Pfn",
    "chronos": "pretrained:Chronos",
}
CLASS = r"\w+(\.\w+)*:\w+"
SPEC = "model.json"


class ModelSpec(BaseModel, frozen=True):
    """A model type with its settings, which may be given beside `type` or under `settings`."""

    type: str
    settings: dict[str, Any] = Field(default_factory=dict)
    code: str | None = None  # For a user's class, this fingerprints its source, so that an edit retrains it.

    @model_validator(mode="before")
    @classmethod
    def _gather_settings(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or not isinstance(nested := given.get("settings") or {}, dict):
            return given
        settings = {key: value for key, value in given.items() if key not in ("type", "settings")} | nested
        # The context is the project's folder, to which a pretrained model's folder is relative.
        if info.context and settings.get("model"):
            folder = info.context / Path(str(settings["model"])).expanduser()
            settings["model"] = str(folder) if folder.is_dir() else settings["model"]
        name = given.get("type")
        code = code_digest(name, info.context) if isinstance(name, str) and re.fullmatch(CLASS, name) else None
        return {"type": name, "settings": settings, "code": code}

    @field_validator("type")
    @classmethod
    def _registered(cls, name: str) -> str:
        if name not in MODEL_TYPES and not re.fullmatch(CLASS, name):
            advice = f"{suggestion(name, MODEL_TYPES)} Name a class of your own as module:Class."
            raise ValueError(f"unknown model type '{name}'. {advice}")
        return name

    def create(self, device: str = "auto", project_folder: Path | None = None) -> Model[Any]:
        kind = model_class(self.type, project_folder)
        return kind(kind.settings_type.model_validate(self.settings), device)


def model_class(name: str, project_folder: Path | None = None) -> type[Model[Any]]:
    """Import the class of a built-in type, or a user's own."""
    if name in MODEL_TYPES:
        return resolve_name(f"{__package__}.{MODEL_TYPES[name]}")
    return load_class(name, project_folder)


class SavedModel(BaseModel):
    """What `model.json` holds: every setting, so that the fit can be repeated."""

    type: str
    settings: dict[str, Any]
    code: str | None = None


def save_model(model: Model[Any], spec: ModelSpec, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    saved = SavedModel(type=spec.type, settings=model.settings.model_dump(), code=spec.code)
    (folder / SPEC).write_text(saved.model_dump_json(indent=1), "utf-8")
    model.save(folder)


def read_spec(folder: Path) -> ModelSpec:
    """Return the spec of a saved model, with the settings that were worked out from the data."""
    return ModelSpec.model_construct(**dict(SavedModel.model_validate_json((folder / SPEC).read_bytes())))


def load_model(folder: Path, device: str = "auto", project_folder: Path | None = None) -> Model[Any]:
    spec = read_spec(folder)
    if spec.code and spec.code != code_digest(spec.type, project_folder):
        raise NightcastError(f"the code of {spec.type} has changed since it was fitted. Run the project again")
    model = spec.create(device, project_folder)
    model.load(folder)
    return model
