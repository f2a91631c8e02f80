"""What a published run hands down to later dates: weights to continue from, and a state to be compared with."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel, TypeAdapter

from ..config.project import Project
from ..core.calendar import Calendar
from ..core.fingerprint import fingerprint
from ..core.history import Layout
from .check_report import Volume
from .store import Store

HERITAGE, PARENT = "heritage.json", "parent.json"


class WarmStartState(BaseModel, frozen=True):
    as_of: date
    afresh_on: date  # when its line of weights began
    structure: str
    snapshot: int
    cutoff: int
    trained_through: int  # the last period that its backtest weights have seen
    screening: str
    weights: dict[str, str]
    volume: Volume


def structure(project: Project, calendar: Calendar, layout: Layout) -> str:
    """All that must stay the same for weights to carry over. Series and categories may come and go."""
    covariates = [(c.name, c.categories is None) for c in layout.known + layout.past + layout.static]
    return fingerprint(project.digest(), calendar, layout.horizon, covariates)


def hand_down(store: Store, heritage: WarmStartState) -> None:
    store.write_text(store.date_folder(heritage.as_of) / HERITAGE, heritage.model_dump_json(indent=1))


def ancestors(store: Store, as_of: date, snapshot: int) -> Iterator[WarmStartState]:
    """The published runs that a run could have known of, newest first."""
    for path in sorted(store.dates.glob(f"*/{HERITAGE}"), reverse=True):
        if path.parent.name < as_of.isoformat():
            heritage = WarmStartState.model_validate_json(path.read_bytes())
            if heritage.snapshot <= snapshot:
                yield heritage


def choose_parent(
    project: Project, store: Store, as_of: date, snapshot: int, wanted_structure: str, training_end: int
) -> WarmStartState | None:
    """The run whose backtest weights this one continues, if any. A rerun keeps its recorded choice."""
    record, recorded = store.date_folder(as_of) / PARENT, TypeAdapter[WarmStartState | None](WarmStartState | None)
    parent = recorded.validate_json(record.read_bytes()) if record.exists() else None
    if not record.exists():
        parent = next(ancestors(store, as_of, snapshot), None)
        store.write_text(record, recorded.dump_json(parent).decode())
    if parent is None:
        return None
    outputs = [store.cache / "screening" / parent.screening]
    outputs += [store.cache / "weights" / key for key in parent.weights.values()]
    usable = (
        (as_of - parent.afresh_on).days < project.retrain_every
        and parent.structure == wanted_structure
        and parent.snapshot <= snapshot
        and parent.trained_through <= training_end
        and all(folder.exists() for folder in outputs)
    )
    return parent if usable else None
