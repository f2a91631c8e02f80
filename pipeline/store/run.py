"""One run of the graph for one date, and the plan that its stages share."""

from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from ..config.project import Project
from ..core.calendar import Calendar
from ..core.errors import NightcastError
from .point_in_time import Kind
from .store import Store
from .warm_start import WarmStartState

PLAN = "plan.json"


class Plan(BaseModel, frozen=True):
    """Fixed by the panel stage, so that later stages agree however long they take."""

    kind: Kind
    moment: datetime
    snapshot: int
    reconstructed: bool
    calendar: Calendar
    cutoff: int
    settings: str  # the project's digest
    fingerprint: str  # of the rows seen, the settings and the version of Nightcast
    unchanged_since: date | None  # the date whose publication has this fingerprint already
    structure: str
    parent: WarmStartState | None  # the run whose backtest weights and screening this one takes over
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Run:
    project: Project
    store: Store
    as_of: date
    executor: Executor
    publish_anyway: bool = False

    @property
    def folder(self) -> Path:
        """Holds the plan, and a pointer to each output of this date's latest run."""
        return self.store.date_folder(self.as_of) / "run"

    @cached_property
    def plan(self) -> Plan:
        path = self.folder / PLAN
        plan = Plan.model_validate_json(path.read_bytes()) if path.exists() else None
        if plan is None or plan.settings != self.project.digest():
            raise NightcastError(f"Materialize `panel` for {self.as_of} first, with the present settings.")
        return plan

    def begin(self, plan: Plan) -> None:
        """Start afresh, so that no stage can pick up an output of an earlier plan."""
        if self.folder.exists():
            self.store.discard(self.folder)
        self.store.write_text(self.folder / PLAN, plan.model_dump_json(indent=1))
