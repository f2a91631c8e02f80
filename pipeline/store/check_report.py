"""The checks by name, and what one run found."""

from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field

from .store import Store

BLOCKING = {
    "rows_have_not_fallen": "No sudden fall in rows or series since the last publication.",
    "units_are_unchanged": "The newest values are not many times larger or smaller than all before them.",
    "future_covariates_are_given": "Each known covariate in use has a future value in some series, or a `fill`.",
    "candidate_is_sound": "The candidate is complete and finite, and its quantiles are in order.",
    "candidate_is_plausible": "The candidate is not far outside all that its series have ever been.",
}
WARNINGS = {
    "sources_advance": "No source that used to advance has stopped.",
    "new_periods_are_whole": "Each new period has about as many rows as usual.",
    "models_ran": "No model failed or passed its time limit.",
    "beats_seasonal_naive": "The candidate is not clearly worse than seasonal naive in the backtest.",
}
AFTER_PUBLICATION = {"has_not_drifted": "Recent forecasts are about as good as their backtest scores."}

CheckResults = dict[str, str]  # for each check that failed, why


class Volume(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """How much data there is up to a cutoff."""

    subject: str  # volumes compare only under the same calendar, ids and targets
    series: int
    targets: int
    size: float  # the mean absolute target
    anomalies: list[tuple[str, int]] = Field(alias="oddities")  # These columns and periods look like a change of units.


class CheckReport(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """The checks of a date's latest run of one kind."""

    as_of: date
    kind: Literal["live", "backfill"]
    moment: datetime
    fingerprint: str
    volume: Volume
    results: CheckResults = Field(alias="findings")
    overridden: bool = False  # the owner published it anyway
    accuracy: dict[str, float] = {}  # of earlier forecasts, over the newest periods

    @property
    def refusal(self) -> str | None:
        if self.overridden or not (reasons := [why for name, why in self.results.items() if name in BLOCKING]):
            return None
        return (
            f"The forecast for {self.as_of} was not published. {' '.join(reasons)} "
            f"To publish it anyway, run `nightcast publish PROJECT --as-of {self.as_of}`."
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
        paths = sorted(store.dates.glob("*/checks-live.json"), reverse=True)
        return (cls.model_validate_json(path.read_bytes()) for path in paths)

    @classmethod
    def of_date(cls, store: Store, as_of: date) -> list[Self]:
        return [cls.model_validate_json(path.read_bytes()) for path in store.date_folder(as_of).glob("checks-*.json")]
