"""The state that a published run leaves for later dates: weights to continue from, and a volume to compare with."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel, TypeAdapter

from .check_report import Volume
from .store import Store

STATE, PARENT = "heritage.json", "parent.json"


class WarmStartState(BaseModel, frozen=True):
    as_of: date
    afresh_on: date  # Its weights go back to the fresh start of this date.
    structure: str
    snapshot: int
    cutoff: int
    trained_through: int  # This is the last period that its backtest weights have seen.
    screening: str
    weights: dict[str, str]
    volume: Volume

    def save(self, store: Store) -> None:
        store.write_text(store.date_folder(self.as_of) / STATE, self.model_dump_json(indent=1))


def published_states(store: Store, as_of: date, snapshot: int) -> Iterator[WarmStartState]:
    """Yield the states of the published runs that a run could have known of, its own date's too, newest first."""
    for path in sorted(store.dates.glob(f"*/{STATE}"), reverse=True):
        if path.parent.name <= as_of.isoformat():
            state = WarmStartState.model_validate_json(path.read_bytes())
            if state.snapshot <= snapshot:
                yield state


def parent_state(store: Store, as_of: date, snapshot: int) -> WarmStartState | None:
    """Return the newest earlier state. The choice is recorded, so that a rerun of the date keeps it."""
    record, recorded = store.date_folder(as_of) / PARENT, TypeAdapter[WarmStartState | None](WarmStartState | None)
    if not record.exists():
        earlier = (state for state in published_states(store, as_of, snapshot) if state.as_of < as_of)
        store.write_text(record, recorded.dump_json(next(earlier, None)).decode())
    return recorded.validate_json(record.read_bytes())
