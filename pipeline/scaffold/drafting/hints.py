"""Hints are what the user tells `init` about the data, and no guess overrides them."""

from typing import Any

from pydantic import Field, field_validator

from ...config.source import Names
from ...core.settings import Settings

OF_EVERY_TABLE = ("encoding", "decimal", "missing", "sheet", "query", "password_env")
OF_TIMES = ("time_format", "time_label", "timezone")


class Hints(Settings):
    """Each hint stands for the project's or a source's setting of the same name."""

    name: str | None = None
    frequency: str | None = None
    horizon: int | None = Field(None, ge=1)
    quantiles: tuple[float, ...] = ()
    id: Names | None = None
    time: str | None = None
    target: Names = ()
    known: Names = ()
    past: Names = ()
    static: Names = ()
    ignore: Names = ()
    absent: str | None = None
    aggregate: str | None = None
    time_format: str | None = None
    time_label: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    missing: Names = ()
    sheet: str | None = None
    table: Names = ()
    query: str | None = None
    password_env: str | None = None

    @field_validator("quantiles", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | float) else given

    def given(self, *keys: str) -> dict[str, Any]:
        return {key: value for key in keys if (value := getattr(self, key))}
