"""The settings with which a user overrules the cleaning stage."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from ..core.settings import Settings
from .source import Names


def _blank_is_none(given: Any) -> Any:
    return None if given in ("", "null", "none", "~") else given


def _in_order(bounds: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    low, high = bounds
    if low is not None and high is not None and low > high:
        raise ValueError("give the lower bound first.")
    return bounds


Bound = Annotated[float | None, BeforeValidator(_blank_is_none)]
Bounds = Annotated[tuple[Bound, Bound], AfterValidator(_in_order)]


class Span(Settings):
    """A span is a range of dates in some series. What it does not limit is all included."""

    start: str | None = Field(None, alias="from")
    end: str | None = Field(None, alias="to")
    where: dict[str, Names] = Field(default_factory=dict)

    @field_validator("start", "end", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return given if given is None else str(given)


class CleaningSettings(Settings):
    trading: bool = True
    incomplete: bool = True
    outliers: bool = True
    calendar: bool = True
    keep: tuple[Span, ...] = ()
