"""The project's settings, and the rules that hold between them."""

import re
from collections.abc import Collection
from datetime import time, timedelta
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import ByteSize, Field, PrivateAttr, field_validator, model_validator

from ..core.budget import Budget
from ..core.countries import holiday_covariates, public_holidays
from ..core.errors import NightcastError, suggestion
from ..core.fingerprint import fingerprint
from ..core.frequency import SECONDS, parse_frequency
from ..core.settings import Settings
from ..models.registry import ModelSpec
from .checks import CHECKS, Severity, allowed_severities, severity_of
from .cleaning import Bounds, CleaningSettings, Span
from .destination import OutputSpec
from .planning import PlanningTable, Replenishment, refuse_short_horizon
from .source import FillRules, Names, Source, Zone

DEFAULT_STORE = Path("nightcast-store")
MAX_HORIZON = 2000
MAX_COVARIATES = 500
LEAST_MEMORY = 2 * 10**9
# These say where and when the work is done, so no fingerprint covers them.
OPERATING_SETTINGS = {"name", "store", "keep_runs", "explain", "watch_files", "webhook", "retrain_every", "time_limit"}
OPERATING_SETTINGS |= {"schedule", "device", "memory", "cores", "dask", "checks", "outputs"}

Share = Annotated[float, Field(ge=0, le=1)]
Role = Literal["target", "known", "past", "static"]
ROLES: tuple[Role, ...] = ("target", "known", "past", "static")


def refuse_unknown_label(name: str, labels: Collection[str]) -> None:
    """Series are grouped and chosen by their labels: the ids and the static columns."""
    if name not in labels:
        raise NightcastError(f"'{name}' is neither an id nor a static column. {suggestion(name, labels)}")


class ScreeningSettings(Settings):
    enabled: bool = True
    correlation: Share = 0.7
    correlated_share: Share = 0.2
    significance: Share = 0.05
    significant_share: Share = 0.2
    keep: Names = ()


class Project(Settings):
    name: str = Field(min_length=1)
    frequency: str
    horizon: int = Field(ge=1, le=MAX_HORIZON)
    horizon_from: Literal["cutoff", "run_date"] = "cutoff"
    sources: tuple[Source, ...] = Field(min_length=1)
    quantiles: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = (0.1, 0.5, 0.9)
    effort: Literal["fast", "standard", "best"] = "standard"
    models: dict[str, ModelSpec] | None = None
    calibrate: bool | None = None
    totals: tuple[Names, ...] = ()
    rollups: Names = ()
    overrides: PlanningTable | None = None
    replenishment: Replenishment | None = None
    explain: bool = False
    holidays: Names = ()
    seed: int = 0
    store: Path = DEFAULT_STORE
    store_paths: bool = False
    season: int | None = Field(None, ge=1)
    lags: int = Field(3, ge=1, le=2000)
    backtest_windows: int | None = Field(None, ge=0, le=100)
    sampled_series: int = Field(50_000, ge=1)
    screening: ScreeningSettings = ScreeningSettings()
    cleaning: CleaningSettings = CleaningSettings()
    exclude: tuple[Span, ...] = ()
    bounds: dict[str, Bounds] = Field(default_factory=dict)
    checks: dict[str, Severity] = Field(default_factory=dict)
    timezone: Zone = "UTC"
    schedule: time = time(2)
    settles_after: timedelta = Field(timedelta(0), ge=timedelta(0))
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    memory: ByteSize | None = None
    cores: int | None = Field(None, ge=1)
    dask: str | None = None
    watch_files: bool = False
    retrain_every: int | Literal["never"] = 7  # days
    time_limit: timedelta = Field(timedelta(hours=2), gt=timedelta(0))
    webhook: str | None = Field(None, pattern=r"^(https?://|\$)", repr=False)
    keep_runs: int = Field(3, ge=1)
    outputs: tuple[OutputSpec, ...] = ()

    _folder: Path | None = PrivateAttr(None)

    def model_post_init(self, context: Any) -> None:
        self._folder = context

    @property
    def folder(self) -> Path | None:
        """The folder of the project file, if the settings came from one."""
        return self._folder

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def budget(self) -> Budget:
        return Budget.of(self.memory, self.cores)

    @property
    def lead(self) -> Source:
        """The lead is the first source with a target. It fixes the id columns and the calendar."""
        return next(source for source in self.sources if source.target)

    @property
    def ids(self) -> tuple[str, ...]:
        return self.lead.id

    @property
    def calibrates(self) -> bool:
        """Whether to calibrate. Someone who names one model expects that model's own forecast."""
        return len(self.models or ()) != 1 if self.calibrate is None else self.calibrate

    def columns(self, role: Role) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for source in self.sources for column in getattr(source, role)))

    @property
    def absent_means_zero(self) -> list[str]:
        return [name for source in self.sources if source.absent == "zero" for name in source.target]

    @property
    def ruled_spans(self) -> tuple[Span, ...]:
        """Return the spans that the user has ruled out, and then those ruled in."""
        return self.exclude + self.cleaning.keep

    @property
    def planning_tables(self) -> list[PlanningTable]:
        stock = (self.replenishment.stock, self.replenishment.open_orders) if self.replenishment else ()
        return [table for table in (self.overrides, *stock) if table]

    @property
    def named_outputs(self) -> dict[str, OutputSpec]:
        """Return the outputs by name. Those that would share one are numbered by their place in the list."""
        stems = [output.stem for output in self.outputs]
        return {
            output.stem if stems.count(output.stem) == 1 else f"{output.stem}_{number}": output
            for number, output in enumerate(self.outputs, 1)
        }

    def severity(self, check: str) -> Severity:
        return severity_of(check, self.checks)

    def fill_rules(self, column: str) -> FillRules | None:
        return next(filter(None, (source.rules(column) for source in self.sources)), None)

    def fill_window(self, column: str) -> int | None:
        return next((source.fill_window for source in self.sources if source.rules(column)), None)

    def digest(self, names: Collection[str] | None = None) -> str:
        """Fingerprint the named settings, or all that can change a forecast.

        Those at their defaults are left out, so that a release can add a setting without changing any fingerprint.
        """
        included = set(FORECAST_SETTINGS if names is None else names)
        return fingerprint(self.model_dump(include=included, exclude_defaults=True))

    def limited_to(self, names: Collection[str]) -> Self:
        """Return a copy in which only the named and the operating settings can be read."""
        limited = self.model_copy()
        for name in set(FORECAST_SETTINGS).difference(names):
            del limited.__dict__[name]
        return limited

    @field_validator("frequency")
    @classmethod
    def _known_frequency(cls, alias: str) -> str:
        parse_frequency(alias)
        return alias

    @field_validator("rollups")
    @classmethod
    def _distinct(cls, aliases: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(aliases))

    @field_validator("holidays")
    @classmethod
    def _known_countries(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        for code in codes:
            public_holidays(code, years=())
        return tuple(dict.fromkeys(code.upper() for code in codes))

    @field_validator("totals", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("totals")
    @classmethod
    def _levels(cls, levels: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
        """`all` is the grouping by no column."""
        return tuple(dict.fromkeys(() if level == ("all",) else tuple(dict.fromkeys(level)) for level in levels))

    @field_validator("checks")
    @classmethod
    def _known_checks(cls, checks: dict[str, Severity]) -> dict[str, Severity]:
        for name, severity in checks.items():
            if name not in CHECKS:
                raise ValueError(f"there is no check '{name}'. {suggestion(name, CHECKS)}")
            if severity not in allowed_severities(name):
                raise ValueError(f"'{name}' can only be set to {' or '.join(allowed_severities(name))}.")
        return checks

    @field_validator("memory")
    @classmethod
    def _enough_memory(cls, size: ByteSize | None) -> ByteSize | None:
        if size is not None and size < LEAST_MEMORY:
            raise ValueError("a run needs at least 2GB. Give a size with its unit, such as 8GB.")
        return size

    @field_validator("retrain_every", mode="before")
    @classmethod
    def _days_or_never(cls, given: Any) -> Any:
        if not re.fullmatch(r"never|0*[1-9]\d*", str(given)):
            raise ValueError(f"'{given}' is neither a number of days, from 1, nor `never`.")
        return given

    @field_validator("quantiles")
    @classmethod
    def _in_order(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(levels)))

    @field_validator("schedule", mode="before")
    @classmethod
    def _time_of_day(cls, given: Any) -> Any:
        if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(given))):
            raise ValueError(f"'{given}' is not a time of day. Use one such as 2:00 or 14:30.")
        return time(int(match[1]), int(match[2]))

    @field_validator("settles_after", "time_limit", mode="before")
    @classmethod
    def _duration(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if not (match := re.fullmatch(r"0|(\d+) *(s|min|h|d|w)[a-z]*", given.lower())):
            raise ValueError(f"'{given}' is not a duration. Use one such as 30min, 6h or 2d.")
        return int(match[1]) * SECONDS[match[2].upper()] if match[1] else 0

    @field_validator("models", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        """A list names types. In a mapping, the type defaults to the name."""
        if given in ([], {}):
            raise ValueError("name at least one model, or remove the key to let `effort` choose.")
        if isinstance(given, str):
            given = [given]
        if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
            given = dict.fromkeys(given)
        if not isinstance(given, dict):
            return given
        return {
            name: {"type": name} | (spec or {}) if isinstance(spec or {}, dict) else spec
            for name, spec in given.items()
        }

    @model_validator(mode="after")
    def _sources_fit_together(self) -> Self:
        if not self.columns("target"):
            raise ValueError("no source names a target.")
        labels = [source.label for source in self.sources]
        for source in self.sources:
            if labels.count(source.label) > 1:
                raise ValueError(f"two sources are called '{source.label}'. Give each its own name.")
            if set(source.id) - set(self.ids) or (source.target and set(source.id) != set(self.ids)):
                raise ValueError(
                    f"'{source.label}' has the id {list(source.id)}, but series are identified by "
                    f"{list(self.ids)}. A source with a target needs all of these, and others some or none."
                )
        names = [name.casefold() for role in ROLES for name in self.columns(role)]
        if (covariates := len(names) - len(self.columns("target"))) > MAX_COVARIATES:
            raise ValueError(f"the sources name {covariates:,} covariates, and the limit is {MAX_COVARIATES}.")
        for name in (name for role in ROLES for name in self.columns(role)):
            if names.count(name.casefold()) > 1:
                raise ValueError(f"column '{name}' has different roles or spellings in different sources.")
        return self

    @model_validator(mode="after")
    def _outputs_are_apart(self) -> Self:
        places = [(output.file(output.stem), output.table) for output in self.outputs]
        if len(set(places)) < len(places) or len(self.named_outputs) < len(places):
            raise ValueError("two outputs have the same name or destination. Give each its own.")
        return self

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for name in chain(*self.totals, *(span.where for span in self.ruled_spans)):
            refuse_unknown_label(name, (*self.ids, *self.columns("static")))
        for name in self.bounds:
            if name not in (targets := self.columns("target")):
                raise ValueError(f"`bounds` names '{name}', which is no target. {suggestion(name, targets)}")
        candidates = (*self.columns("known"), *self.columns("past"), *holiday_covariates(self.holidays))
        for name in self.screening.keep:
            if name not in candidates:
                raise ValueError(f"screening keeps '{name}', which is no covariate. {suggestion(name, candidates)}")
        return self

    @model_validator(mode="after")
    def _rollups_are_coarser(self) -> Self:
        for alias in self.rollups:
            if parse_frequency(alias).seconds <= parse_frequency(self.frequency).seconds:
                raise ValueError(f"`rollups` names '{alias}', which is no longer than the frequency {self.frequency}.")
        return self

    @model_validator(mode="after")
    def _replenishment_fits(self) -> Self:
        if not (settings := self.replenishment):
            return self
        static, targets = self.columns("static"), self.columns("target")
        for name, given in settings.terms.items():
            if isinstance(given, str) and given not in static:
                advice = suggestion(given, static) if static else ""
                raise ValueError(f"`{name}` is '{given}', which is neither a number nor a static column. {advice}")
        if settings.variable not in targets and (settings.variable or len(targets) > 1):
            raise ValueError(f"`replenishment` needs `variable` to name the demand: one of {', '.join(targets)}.")
        for table in filter(None, [settings.stock, settings.open_orders]):
            if table.id and len(table.id) != len(self.ids):
                raise ValueError(f"the `id` of '{table.label}' needs a column for each of {list(self.ids)}.")
        periods = (settings.lead_time, settings.review_period)
        refuse_short_horizon(sum(given for given in periods if not isinstance(given, str)), self.horizon)
        return self


FORECAST_SETTINGS = tuple(name for name in Project.model_fields if name not in OPERATING_SETTINGS)
