"""One entry of `sources`: where a table is, and the role of each column."""

import codecs
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from nightcast.pipeline.errors import suggestion
from nightcast.pipeline.settings import Settings


def _existing_zone(name: str) -> str:
    if name != "UTC" and name not in (zones := available_timezones()):
        raise ValueError(f"unknown time zone '{name}'. {suggestion(name, sorted(zones))}")
    return name


Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
Zone = Annotated[str, AfterValidator(_existing_zone)]


class Source(Settings):
    path: str = Field(min_length=1)
    name: str | None = None
    id: Names = ()
    time: str | None = None
    target: Names = ()
    known: Names = ()
    past: Names = ()
    static: Names = ()
    categorical: Names = ()
    available: str | None = None
    known_at: str | None = None
    mode: Literal["full", "upsert"] = "full"
    aggregate: Literal["sum", "mean", "min", "max", "first", "last"] | None = None
    fill: dict[str, str] = Field(default_factory=dict)
    time_format: str | None = None
    time_label: Literal["start", "end"] = "start"
    timezone: Zone | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None

    @property
    def label(self) -> str:
        """What identifies the source in the store and in messages."""
        return self.name or self.path

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.known + self.past + self.static

    @property
    def values(self) -> tuple[str, ...]:
        return self.target + self.covariates + tuple(filter(None, [self.available]))

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is read."""
        return self.id + tuple(filter(None, [self.time, self.known_at])) + self.values

    @field_validator("encoding")
    @classmethod
    def _existing_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"unknown encoding '{name}'. Use one such as utf-16 or cp1252.") from None

    @model_validator(mode="after")
    def _roles_make_sense(self) -> Self:
        folded = [column.casefold() for column in self.columns]
        for column in self.columns:
            if folded.count(column.casefold()) > 1:
                raise ValueError(f"column '{column}' is listed twice. Give each column one role.")
        if not self.values:
            raise ValueError("name at least one column under target, known, past or static.")
        if not self.time and (self.target or self.known or self.past or self.known_at or self.available):
            raise ValueError("name the time column: only a table of static covariates can do without one.")
        if not self.time and not self.id:
            raise ValueError("name the id columns that the static covariates belong to.")
        for column in self.categorical:
            if column not in self.covariates:
                raise ValueError(f"categorical names '{column}', which is not a covariate of this source.")
        for column in self.fill:
            if column not in self.known + self.past:
                raise ValueError(f"fill names '{column}', which is not under known or past in this source.")
        return self
