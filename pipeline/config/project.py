"""The project's settings, and what follows from them."""

from collections.abc import Collection
from datetime import time, timedelta
from pathlib import Path
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PrivateAttr, model_validator

from ..core.budget import Budget
from ..core.fingerprint import fingerprint
from ..core.settings import Settings
from .checks import Severity, severity_of
from .cleaning import Bounds, CleaningSettings, Span
from .consistency import refuse_contradictions
from .destination import OutputSpec
from .planning import PlanningTable, Replenishment
from .screening import ScreeningSettings
from .source import FillRules, Role, Source, Zone
from .values import (
    Countries,
    DaysOrNever,
    Delay,
    FrequencyAlias,
    Levels,
    Memory,
    NamedModels,
    Quantiles,
    Rollups,
    Severities,
    TimeLimit,
    TimeOfDay,
)

DEFAULT_STORE = Path("nightcast-store")
MAX_HORIZON = 2000
# These say where and when the work is done, so no fingerprint covers them.
OPERATING_SETTINGS = {"name", "store", "keep_runs", "explain", "watch_files", "webhook", "retrain_every", "time_limit"}
OPERATING_SETTINGS |= {"schedule", "device", "memory", "cores", "dask", "checks", "outputs"}


class Project(Settings):
    name: str = Field(min_length=1)
    frequency: FrequencyAlias
    horizon: int = Field(ge=1, le=MAX_HORIZON)
    horizon_from: Literal["cutoff", "run_date"] = "cutoff"
    sources: tuple[Source, ...] = Field(min_length=1)
    quantiles: Quantiles = (0.1, 0.5, 0.9)
    effort: Literal["fast", "standard", "best"] = "standard"
    models: NamedModels = None
    calibrate: bool | None = None
    totals: Levels = ()
    rollups: Rollups = ()
    overrides: PlanningTable | None = None
    replenishment: Replenishment | None = None
    explain: bool = False
    holidays: Countries = ()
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
    checks: Severities = Field(default_factory=dict)
    timezone: Zone = "UTC"
    schedule: TimeOfDay = time(2)
    settles_after: Delay = timedelta(0)
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    memory: Memory = None
    cores: int | None = Field(None, ge=1)
    dask: str | None = None
    watch_files: bool = False
    retrain_every: DaysOrNever = 7
    time_limit: TimeLimit = timedelta(hours=2)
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
    def inputs(self) -> list[Source]:
        """Return every table that a run reads: the sources, the planning tables and their calendars."""
        stock = (self.replenishment.stock, self.replenishment.open_orders) if self.replenishment else ()
        tables = [table for table in (*self.sources, self.overrides, *stock) if table]
        return tables + [calendar for table in tables if (calendar := table.calendar_source)]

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

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        refuse_contradictions(self)
        return self


FORECAST_SETTINGS = tuple(name for name in Project.model_fields if name not in OPERATING_SETTINGS)
