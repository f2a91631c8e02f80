"""What one run's checks found."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field

from ..config.checks import Severity, severity_of
from .store import Store

OVERRIDE_TAG = "nightcast/publish_anyway"

CheckResults = dict[str, str]  # Each check that failed says why.


class Volume(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """How much data there is up to a cutoff."""

    subject: str  # Volumes compare only under the same calendar, ids and targets.
    series: int
    targets: int
    size: float  # This is the mean absolute target.
    anomalies: list[tuple[str, int]] = Field(alias="oddities")  # These columns and periods look like a change of units.
    complete_through: int | None = None  # This is the last period that was not mostly late or incomplete.
    doubts: dict[str, dict[int, float]] = {}  # For each kind of doubt, this share of each recent period had it.


class CheckReport(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """The checks of a date's latest run of one kind."""

    as_of: date
    kind: Literal["live", "backfill"]
    moment: datetime
    fingerprint: str
    volume: Volume
    results: CheckResults = Field(alias="findings")
    severities: dict[str, Severity] = {}  # The project had set these.
    cleaned: tuple[str, ...] = ()  # These sentences sum up what the cleaning stage did.
    overridden: bool = False  # The owner published it anyway.
    accuracy: dict[str, float] = {}  # Earlier forecasts scored this over the newest periods.

    def severity(self, check: str) -> Severity:
        return severity_of(check, self.severities)

    def outcome(self, check: str) -> str:
        severity = self.severity(check)
        if check not in self.results:
            return "off" if severity == "off" else "passed"
        if severity == "block":
            return "overridden" if self.overridden else "blocked"
        return "warned"

    @property
    def blocking(self) -> CheckResults:
        return {name: why for name, why in self.results.items() if self.severity(name) == "block"}

    @property
    def why_blocked(self) -> str:
        """Name the blocking checks without the advice to publish anyway, which a scratch store cannot follow."""
        return " ".join(f"The check `{check}` blocked it: {why}" for check, why in self.blocking.items())

    @property
    def refusal(self) -> str | None:
        if self.overridden or not self.blocking:
            return None
        return (
            f"The forecast for {self.as_of} was not published. {' '.join(self.blocking.values())} "
            f"To publish it anyway, run `nightcast publish PROJECT --as-of {self.as_of}`, or "
            f"materialize `published_forecast` in the UI with the run tag `{OVERRIDE_TAG}: true`."
        )

    def save(self, store: Store) -> None:
        store.write_text(self.path(store, self.as_of, self.kind), self.model_dump_json(indent=1))

    @staticmethod
    def path(store: Store, as_of: date, kind: str) -> Path:
        return store.date_folder(as_of) / f"checks-{kind}.json"

    @classmethod
    def read(cls, store: Store, as_of: date, kind: str) -> Self:
        return cls.model_validate_json(cls.path(store, as_of, kind).read_bytes())

    @classmethod
    def live(cls, store: Store) -> Iterator[Self]:
        """Yield the reports of the live runs, newest first."""
        return cls._read_each(store, sorted(store.dates.glob("*/checks-live.json"), reverse=True))

    @classmethod
    def of_date(cls, store: Store, as_of: date) -> list[Self]:
        return list(cls._read_each(store, store.date_folder(as_of).glob("checks-*.json")))

    @classmethod
    def _read_each(cls, store: Store, paths: Iterable[Path]) -> Iterator[Self]:
        return (report for path in paths if (report := store.read(path, cls.model_validate_json)))
