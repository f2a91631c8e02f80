"""The point in time from which a run sees the sources: a moment, and the snapshot of that moment."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from ..config import clock
from ..config.project import Project
from ..config.source import Source
from ..core.errors import NightcastError
from .columns import number_column
from .snapshots import Snapshot, by_period, latest_known, newest_snapshot
from .store import Store

Kind = Literal["live", "backfill"]
LIVE_MOMENT = "live-moment.txt"


class PointInTime(BaseModel, frozen=True):
    """A moment, and the snapshot that stands for what was known then."""

    moment: datetime
    snapshot: Snapshot
    reconstructed: bool = False
    partial: dict[str, tuple[int, ...]] = Field(default_factory=dict)  # Each source only partly covers these.

    def stored_rows(self, store: Store, source: Source) -> str:
        """Return SQL for the source's rows, each in the latest version known at the moment."""
        return latest_known(self.snapshot.rows(store, source), source, self.moment)

    def rows(self, store: Store, source: Source) -> str:
        """Return SQL for the same rows, combined into one a period."""
        rows = by_period(self.stored_rows(store, source), source)
        if not (partial := self.partial.get(source.label)):
            return rows
        targets = (
            f"if(period IN {list(partial)}, NULL, {name}) AS {name}" for name in map(number_column, source.target)
        )
        return f"(SELECT * REPLACE ({', '.join(targets)}) FROM {rows})"


def look_back(project: Project, store: Store, moment: datetime, newest: Snapshot) -> PointInTime:
    """Take the newest snapshot at `moment`, or `newest` if the store did not hold this project's data then."""
    then = newest_snapshot(store, at=moment)
    if then and then.number <= newest.number and then.serves(project):
        return PointInTime(moment=moment, snapshot=then)
    return PointInTime(moment=moment, snapshot=newest, reconstructed=True)


def ingested_snapshot(project: Project, store: Store) -> Snapshot:
    """Return the newest snapshot, which must hold the sources as the project now describes them."""
    newest = newest_snapshot(store)
    if not newest or not newest.serves(project):
        raise NightcastError("The project's sources have not been ingested as they are now set. Run the project first.")
    return newest


def fix_point_in_time(project: Project, store: Store, as_of: date) -> tuple[Kind, PointInTime]:
    newest, now = ingested_snapshot(project, store), clock.now(project)
    if as_of == now.astimezone(project.zone).date():
        store.write_text(store.date_folder(as_of) / LIVE_MOMENT, now.isoformat())
        return "live", PointInTime(moment=now, snapshot=newest)
    live_moment = store.read(store.date_folder(as_of) / LIVE_MOMENT, datetime.fromisoformat)
    moment = live_moment or clock.scheduled_time(project, as_of)
    return "backfill", look_back(project, store, moment, newest)
