"""The plan stage, which fixes a run's moment, snapshot, cutoff and horizon before any other stage works."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from ..config.project import MAX_HORIZON, Project
from ..core.calendar import Calendar
from ..core.coverage import partial_periods
from ..core.errors import NightcastError
from ..core.fingerprint import fingerprint
from ..core.frequency import DAY
from ..core.sql import Database, connect
from ..store.cache import Output
from ..store.check_report import CheckReport
from ..store.columns import has_target
from ..store.point_in_time import Kind, PointInTime, fix_point_in_time, ingested_snapshot, look_back
from ..store.run import Run
from ..store.store import Store


class Plan(Output):
    """What a run fixes once, so that its stages agree however long they take."""

    name = "plan"

    kind: Kind
    point: PointInTime
    cutoff: int
    gap: int  # This many periods after the cutoff are not published.
    horizon: int  # It includes the gap.
    notes: tuple[str, ...]

    @property
    def is_reusable(self) -> bool:
        return False

    @property
    def asset_version(self) -> str:
        """It leaves out the moment, since any row that a later moment brings shows in the panel's version."""
        return fingerprint(self.kind, self.snapshot, self.cutoff, self.gap, self.horizon)

    @property
    def calendar(self) -> Calendar:
        return self.point.snapshot.calendar

    @property
    def snapshot(self) -> int:
        return self.point.snapshot.number


def plan_run(run: Run) -> Plan:
    project, store = run.project, run.store
    kind, point = _point_in_time(run)
    with store.scratch() as scratch, connect(scratch, project.budget) as database:
        point = without_partial_periods(database, project, store, point)
        cutoff, last_target = find_cutoff(database, project, store, point)
    steps = steps_to_forecast(project, point.snapshot.calendar, run.as_of, cutoff)
    notes = tuple(_notes(project, point, cutoff, last_target, steps.start))
    return Plan(kind=kind, point=point, cutoff=cutoff, gap=steps.start, horizon=steps.stop, notes=notes)


def _point_in_time(run: Run) -> tuple[Kind, PointInTime]:
    """A blocked live run that is being published stays live, and sees no more than it did."""
    project, store = run.project, run.store
    if run.publish_anyway:
        for report in CheckReport.of_date(store, run.as_of):
            if report.kind == "live" and report.refusal:
                return "live", look_back(project, store, report.moment, ingested_snapshot(project, store))
    return fix_point_in_time(project, store, run.as_of)


def without_partial_periods(database: Database, project: Project, store: Store, point: PointInTime) -> PointInTime:
    """Hold back the periods that a source only partly covers, since their sums would pass for a slump."""
    calendar, partial = point.snapshot.calendar, {}
    for source in project.sources:
        if source.aggregate and source.target and not calendar.numbered:
            rows = f"{point.stored_rows(store, source)} WHERE {has_target(source.target)}"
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


def find_cutoff(database: Database, project: Project, store: Store, point: PointInTime) -> tuple[int, int]:
    """Return the last settled period in which any series has an observation, and the last such period of all."""
    settled = point.snapshot.calendar.last_ended(point.moment - project.settles_after, project.zone)
    periods = " UNION ALL ".join(
        f"SELECT period FROM {point.rows(store, source)} WHERE {has_target(source.target)}"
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


def steps_to_forecast(project: Project, calendar: Calendar, as_of: date, cutoff: int) -> range:
    """Return the steps to publish, of which 0 follows the cutoff. From the run's date, they start tomorrow."""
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


def _notes(project: Project, point: PointInTime, cutoff: int, last_target: int, gap: int) -> Iterator[str]:
    calendar = point.snapshot.calendar
    start = f"the forecast starts with {calendar.name(cutoff + 1 + gap)}."
    if cutoff < calendar.last_ended(point.moment - project.settles_after, project.zone):
        yield f"The data ends with {calendar.name(cutoff)}, so {start}"
    elif last_target > cutoff:
        yield f"Rows after {calendar.name(cutoff)} are held back until their period has settled, so {start}"
    for label, periods in point.partial.items():
        for period in (period for period in periods if period <= cutoff + 1):
            yield f"The rows of {label} cover only part of the period {calendar.name(period)}, so it is held back."
    if calendar.numbered:
        yield "The times are read as period numbers. If they are a spreadsheet's dates, set `time_format: excel`."
    if point.reconstructed:
        yield "The store did not hold these rows then, so what was known is reconstructed from today's rows."
