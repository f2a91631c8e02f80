"""The three things that a run fixes once: its moment, its snapshot and its cutoff."""

from datetime import date, datetime, time, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from ..config import clock
from ..config.project import MAX_HORIZON, Project
from ..config.source import Source
from ..core.calendar import Calendar
from ..core.coverage import partial_periods
from ..core.errors import NightcastError
from ..core.frequency import DAY
from ..core.sql import Database, connect
from .snapshots import Snapshot, by_period, latest_known, newest_snapshot, number_column
from .store import Store

Kind = Literal["live", "backfill"]
LIVE_MOMENT = "live-moment.txt"


class PointInTime(BaseModel, frozen=True):
    """A moment, and the snapshot that stands for what was known then."""

    moment: datetime
    snapshot: Snapshot
    reconstructed: bool = False
    partial: dict[str, tuple[int, ...]] = Field(default_factory=dict)  # periods with no usable target, by source

    def stored_rows(self, store: Store, source: Source) -> str:
        """SQL for the source's rows, each in the latest version known at the moment."""
        return latest_known(self.snapshot.rows(store, source), source, self.moment)

    def rows(self, store: Store, source: Source) -> str:
        """The same, with one row a period."""
        rows = by_period(self.stored_rows(store, source), source)
        if not (partial := self.partial.get(source.label)):
            return rows
        targets = (
            f"if(period IN {list(partial)}, NULL, {name}) AS {name}" for name in map(number_column, source.target)
        )
        return f"(SELECT * REPLACE ({', '.join(targets)}) FROM {rows})"


def look_back(project: Project, store: Store, moment: datetime, newest: Snapshot) -> PointInTime:
    """The newest snapshot at `moment`, or `newest` if the store did not hold this project's data then."""
    then = newest_snapshot(store, at=moment)
    if then and then.number <= newest.number and then.serves(project):
        return PointInTime(moment=moment, snapshot=then)
    return PointInTime(moment=moment, snapshot=newest, reconstructed=True)


def fix_point_in_time(project: Project, store: Store, as_of: date) -> tuple[Kind, PointInTime]:
    newest = newest_snapshot(store)
    if not newest or not newest.serves(project):
        raise NightcastError("The project's sources have not been ingested. Materialize `observations` first.")
    now = clock.now(project)
    if as_of == now.astimezone(project.zone).date():
        store.write_text(store.date_folder(as_of) / LIVE_MOMENT, now.isoformat())
        return "live", PointInTime(moment=now, snapshot=newest)
    record = store.date_folder(as_of) / LIVE_MOMENT
    moment = datetime.fromisoformat(record.read_text()) if record.exists() else clock.scheduled_time(project, as_of)
    return "backfill", look_back(project, store, moment, newest)


def without_partial_periods(database: Database, project: Project, store: Store, point: PointInTime) -> PointInTime:
    """A sum over part of a period would pass for a slump."""
    calendar, partial = point.snapshot.calendar, {}
    for source in project.sources:
        if source.aggregate and source.target and not calendar.numbered:
            rows = f"{point.stored_rows(store, source)} WHERE {_has_target(source)}"
            times = database.sql(f"SELECT DISTINCT date_trunc('minute', time) FROM {rows}").pl().to_series()
            partial[source.label] = partial_periods(calendar, times.to_numpy())
    return point.model_copy(update={"partial": partial})


def has_cutoff(project: Project, store: Store, as_of: date) -> bool:
    """Whether a run for the date would have anything to forecast from."""
    _, point = fix_point_in_time(project, store, as_of)
    with store.locked(), store.scratch() as scratch, connect(scratch, project.budget) as database:
        try:
            find_cutoff(database, project, store, without_partial_periods(database, project, store, point))
        except NightcastError:
            return False
    return True


def _has_target(source: Source) -> str:
    return f"coalesce({', '.join(map(number_column, source.target))}) IS NOT NULL"


def find_cutoff(database: Database, project: Project, store: Store, point: PointInTime) -> tuple[int, int]:
    """The last settled period in which any series has a target, and the last such period of all."""
    settled = point.snapshot.calendar.last_ended(point.moment - project.settles_after, project.zone)
    periods = " UNION ALL ".join(
        f"SELECT period FROM {point.rows(store, source)} WHERE {_has_target(source)}"
        for source in project.sources
        if source.target
    )
    limits = f"SELECT min(period), max(period) FILTER (period <= {settled}), max(period) FROM ({periods})"
    ((first, cutoff, last),) = database.execute(limits).fetchall()
    if cutoff is None:
        moment = f"{point.moment.astimezone(project.zone):%Y-%m-%d %H:%M}"
        start = "" if first is None else f" The data starts with {point.snapshot.calendar.name(first)}."
        raise NightcastError(f"No period with a target had ended and become known by {moment}.{start}")
    return cutoff, last


def origin_moment(project: Project, calendar: Calendar, moment: datetime, cutoff: int, origin: int) -> datetime:
    """When a forecast from the earlier cutoff `origin` would have been made.

    That is as long after `origin` as this run is after `cutoff`, but no later than the next scheduled
    run, since a file that ended years ago says nothing about the usual delay.
    """
    ended = calendar.end(origin, project.zone)
    settled = ended + project.settles_after
    day = settled.astimezone(project.zone).date()
    runs = (clock.scheduled_time(project, day + timedelta(days)) for days in (0, 1))
    return min(ended + (moment - calendar.end(cutoff, project.zone)), next(run for run in runs if run >= settled))


def steps_to_forecast(project: Project, calendar: Calendar, as_of: date, cutoff: int) -> range:
    """Step 0 is the period after the cutoff. Counted from the run's date, they start with tomorrow."""
    if project.horizon_from == "cutoff":
        return range(project.horizon)
    if calendar.numbered:
        raise NightcastError("`horizon_from: run_date` needs dates, but the times are period numbers.")

    def step_at_midnight(days_ahead: int) -> int:
        midnight = datetime.combine(as_of + timedelta(days_ahead), time(), project.zone)
        return calendar.last_ended(midnight, project.zone) - cutoff

    first, (days, rest) = step_at_midnight(1), divmod(project.horizon * calendar.step, DAY)
    # A day on which the clocks change has more or fewer periods.
    steps = range(first, step_at_midnight(1 + days) if calendar.within_days and not rest else first + project.horizon)
    if steps.stop > MAX_HORIZON:
        raise NightcastError(
            f"The data ends with {calendar.name(cutoff)}, so a horizon from {as_of} would be {steps.stop:,} periods "
            f"long, and the limit is {MAX_HORIZON:,}. Bring the data up to date, or set `horizon_from: cutoff`."
        )
    return steps
