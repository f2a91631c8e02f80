"""Which models a run trains."""

from pydantic import ValidationError

from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.history import History
from nightcast.pipeline.models.registry import ModelSpec
from nightcast.pipeline.project.project import Project
from nightcast.pipeline.settings import first_problem

REFERENCE = "seasonal_naive"
FEWEST_TARGETS_FOR_A_NETWORK = 100


def check_model_settings(project: Project) -> None:
    """Reading the project file leaves this out, since it imports the models' libraries."""
    for name, spec in (project.models or {}).items():
        if name == REFERENCE and spec.type != REFERENCE:
            raise NightcastError(f"models > {name}: this name is reserved. Choose another.")
        try:
            spec.create()
        except ValidationError as error:
            raise NightcastError(f"models > {name} > {first_problem(error)}") from None


def choose_models(project: Project, training: History) -> dict[str, ModelSpec]:
    """The project's models, or those of its `effort`, and always the reference."""
    check_model_settings(project)
    return {REFERENCE: ModelSpec(type=REFERENCE)} | (project.models or _preset(project.effort, training))


def publishable(project: Project, name: str) -> bool:
    return project.models is None or name in project.models


def _preset(effort: str, training: History) -> dict[str, ModelSpec]:
    if effort == "fast" or training.observed.sum() < FEWEST_TARGETS_FOR_A_NETWORK:
        return {}
    return {"deepar": ModelSpec(type="deepar")}
