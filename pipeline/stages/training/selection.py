"""Which models a run trains, and which of them it may publish."""

from pydantic import ValidationError

from ...config.project import Project
from ...core.errors import NightcastError
from ...core.history import History
from ...core.settings import first_problem
from ...models.presets import preset
from ...models.registry import ModelSpec

REFERENCE = "seasonal_naive"
BLEND = "ensemble"  # This is its name beside the models in the backtest.


def check_model_settings(project: Project) -> None:
    """Refuse mistakes under `models`. Reading the project file does not, since that imports the models' libraries."""
    for name, spec in (project.models or {}).items():
        if name == BLEND or (name == REFERENCE and spec.type != REFERENCE):
            raise NightcastError(f"models > {name}: this name is reserved. Choose another.")
        try:
            spec.create(project_folder=project.folder)
        except ValidationError as error:
            raise NightcastError(f"models > {name} > {first_problem(error)}") from None


def choose_models(project: Project, training: History, forecasts: int) -> dict[str, ModelSpec]:
    """Select the project's models, or those of its `effort`, and always the reference."""
    check_model_settings(project)
    chosen = project.models or {
        name: ModelSpec(type=name, settings=settings)
        for name, settings in preset(project.effort, training, forecasts, project.device).items()
    }
    return {REFERENCE: ModelSpec(type=REFERENCE)} | chosen


def publishable(project: Project, name: str) -> bool:
    return project.models is None or name in project.models
