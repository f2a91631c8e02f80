"""Define one entry of `sources`, which says where a table is and gives each column its role."""

import codecs
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from ..core.errors import suggestion
from ..core.settings import Settings
from .place import NEEDS_TABLE, Place


def _existing_zone(name: str) -> str:
    if name != "UTC" and name not in (zones := available_timezones()):
        raise ValueError(f"unknown time zone '{name}'. {suggestion(name, sorted(zones))}")
    return name


def as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Zone = Annotated[str, AfterValidator(_existing_zone)]
Role = Literal["target", "known", "past", "static"]
ROLES: tuple[Role, ...] = ("target", "known", "past", "static")


Rule = float | Literal["unknown", "mean", "median", "min", "max"]


class FillRules(Settings):
    """These rules say what fills a gap between a series' values, after its last one, and in the horizon."""

    middle: Rule = "unknown"
    back: Rule = "unknown"
    future: Rule = "unknown"


class CalendarTable(Settings):
    """A calendar table gives the dates that each code of a period, such as `d_1`, stands for."""

    path: str = Field(min_length=1)
    code: str
    time: str


class Source(Place):
    name: str | None = None
    sheet: str | None = None
    query: str | None = None
    id: Names = ()
    time: str | None = None
    time_parts: Names = ()
    target: Names = ()
    known: Names = ()
    past: Names = ()
    static: Names = ()
    categorical: Names = ()
    available: str | None = None
    known_at: str | None = None
    launch: str | None = None
    end: str | None = None
    replaces: str | None = None
    mode: Literal["full", "upsert", "append"] = "full"
    aggregate: Literal["sum", "mean", "min", "max", "first", "last"] | None = None
    absent: Literal["unknown", "zero"] = "unknown"
    fill: dict[str, FillRules | str] = Field(default_factory=dict)
    fill_window: int | None = Field(None, ge=1, le=1000)
    calendar: CalendarTable | None = None
    time_format: str | None = None
    time_label: Literal["start", "end"] = "start"
    timezone: Zone | None = None
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    missing: Names = ()
    names: Names = ()
    skip_rows: int | None = Field(None, ge=0, lt=50)
    footer: bool = False
    wide: str | None = None
    ignore: Names = ()
    ignore_rows: dict[str, Names] = Field(default_factory=dict)
    file_id: str | None = None
    sheet_id: str | None = None
    deps: Names = Field((), exclude=True)  # They change no row, so no snapshot or fingerprint has them.

    @property
    def label(self) -> str:
        """Return the name that identifies the source in the store and in messages."""
        return self.name or ":".join(filter(None, [self.path, self.table or self.sheet]))

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.known + self.past + self.static

    @property
    def values(self) -> tuple[str, ...]:
        return self.target + self.covariates + tuple(filter(None, [self.available]))

    @property
    def lifecycle_dates(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.launch, self.end]))

    @property
    def lifecycle(self) -> tuple[str, ...]:
        """Return the columns that say when a series trades, and which one it follows."""
        return self.lifecycle_dates + tuple(filter(None, [self.replaces]))

    @property
    def columns(self) -> tuple[str, ...]:
        """Return every column that is read."""
        return self.id + tuple(filter(None, [self.time, self.known_at])) + self.values + self.lifecycle

    @property
    def file_columns(self) -> tuple[str, ...]:
        """Return the columns that a file has under their own names."""
        implied = {self.file_id, self.sheet_id, *((self.wide, *self.target) if self.wide else ())}
        return tuple(name for name in self.columns + self.time_parts if name not in implied)

    @property
    def calendar_source(self) -> "Source | None":
        """Return the source that reads the codes and dates of this one's `calendar`."""
        if not (table := self.calendar):
            return None
        reading = Source(path=table.path, time="time", target=("target",), encoding=self.encoding)
        return reading.model_copy(update={"id": (table.code,), "time": table.time, "target": ()})

    def rules(self, column: str) -> FillRules | None:
        return rules if isinstance(rules := self.fill.get(column), FillRules) else None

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
        if self.lifecycle and (self.time or self.aggregate or not self.id):
            raise ValueError(
                "`launch`, `end` and `replaces` belong in a table with one row for each id. "
                "List it as a source of its own, with `id` and without `time` or `aggregate`."
            )
        if not self.values and not self.lifecycle:
            raise ValueError("name at least one column under target, known, past, static, launch, end or replaces.")
        if not self.time and (self.target or self.known or self.past or self.known_at or self.available):
            raise ValueError("name the time column: only a table of static covariates can do without one.")
        if not self.time and not self.id:
            raise ValueError("name the id columns that the static covariates belong to.")
        if self.mode == "append" and (not (self.time and self.aggregate) or self.known_at):
            raise ValueError("`mode: append` is for transactions: it needs `time` and `aggregate`, and no `known_at`.")
        for column in self.categorical:
            if column not in self.covariates:
                raise ValueError(f"categorical names '{column}', which is not a covariate of this source.")
        for column in self.fill:
            if column in self.target and not self.rules(column):
                raise ValueError(
                    f"the `fill` of the target '{column}' needs `middle` or `back`. Or set `absent: zero`."
                )
            if column not in self.known + self.past + self.target:
                raise ValueError(f"fill names '{column}', which is not under known or past in this source.")
        return self

    @model_validator(mode="after")
    def _layout_makes_sense(self) -> Self:
        if (self.table and self.query) or (self.is_on_server and not (self.table or self.query)):
            raise ValueError(f"a database needs either `table` or `query`. {NEEDS_TABLE}")
        if self.is_in_bucket and (self.table or self.query):
            raise ValueError("`table` and `query` are for a database, and one in a bucket cannot be opened.")
        if self.wide and (self.wide not in (*self.id, self.time, *self.time_parts) or len(self.target) != 1):
            raise ValueError("`wide` names the id or time that the headers give, and needs one `target` for the cells.")
        if self.calendar and not self.time:
            raise ValueError("`calendar` needs `time`, which names the column of codes.")
        for column in self.ignore_rows:
            if column not in (*self.id, self.time):
                raise ValueError(f"ignore_rows names '{column}', which is neither an id nor the time.")
        if self.file_id and self.file_id not in self.id:
            raise ValueError(f"file_id names '{self.file_id}', which is not under id.")
        if self.sheet_id and not (self.sheet and self.sheet_id in self.id):
            raise ValueError("`sheet_id` names one of the ids, and needs a `sheet`.")
        return self
