"""The state that a published run leaves for later dates: weights to continue from, and a volume to compare with."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from .check_report import Volume
from .records import Record, shown_publications
from .store import Store

PARENT = "parent.json"


class WarmStartState(BaseModel, frozen=True):
    as_of: date
    afresh_on: date  # Its weights go back to the fresh start of this date.
    structure: str
    snapshot: int
    cutoff: int
    trained_through: int  # This is the last period that its backtest weights have seen.
    screening: str
    weights: dict[str, str]
    published_weights: dict[str, str] = {}  # These were continued to the cutoff.
    volume: Volume

    def save(self, store: Store, publication: int) -> None:
        """Save it under the version that is about to be published, so that it counts only once that has been."""
        store.write_text(_state_path(store, self.as_of, publication), self.model_dump_json(indent=1))


def _state_path(store: Store, as_of: date, publication: int | None) -> Path:
    """Release 0.1 kept one state for each date."""
    return store.date_folder(as_of) / (f"warm-start-{publication}.json" if publication else "heritage.json")


def state_of(store: Store, forecast: Record) -> WarmStartState | None:
    path = _state_path(store, forecast.as_of, forecast.manifest.publication)
    return store.read(path, WarmStartState.model_validate_json)


def published_states(store: Store, as_of: date, snapshot: int) -> Iterator[WarmStartState]:
    """Yield the states of the published runs that a run could have known of, its own date's too, newest first."""
    for forecast in reversed(shown_publications(store).values()):
        if forecast.as_of <= as_of and (state := state_of(store, forecast)) and state.snapshot <= snapshot:
            yield state


def parent_state(store: Store, as_of: date, snapshot: int) -> WarmStartState | None:
    """Return the newest earlier state. The choice is recorded, so that a rerun of the date keeps it."""
    record, recorded = store.date_folder(as_of) / PARENT, TypeAdapter[WarmStartState | None](WarmStartState | None)
    parent = store.read(record, recorded.validate_json)
    if not record.exists():
        earlier = (state for state in published_states(store, as_of, snapshot) if state.as_of < as_of)
        parent = next(earlier, None)
        store.write_text(record, recorded.dump_json(parent).decode())
    return parent
