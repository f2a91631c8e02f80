"""Define the base of everything that users configure."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from .errors import suggestion


class Settings(BaseModel):
    """These settings are immutable, and an unknown key is an error that suggests the nearest one.

    A key with nothing after it counts as not given.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _given_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in keys:
                advice = suggestion(key, keys) if keys else "It takes no settings."
                raise ValueError(f"unknown key '{key}'. {advice}")
        return {key: value for key, value in given.items() if value != ""}


def first_problem(error: ValidationError) -> str:
    """Return one line that says where the first mistake is, counting list items from one."""
    problem = error.errors()[0]
    place = " > ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    text = "this key is required" if problem["type"] == "missing" else problem["msg"]
    return ": ".join(filter(None, [place, text.removeprefix("Value error, ")]))
