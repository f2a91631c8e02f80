"""What was known at the origin of each backtest window."""

from datetime import datetime, timedelta

from ...config import clock
from ...config.project import Project
from ...core.calendar import Calendar
from ...evaluation.splits import Window
from ...store.point_in_time import PointInTime, look_back
from ...store.run import Run
from ..plan import Plan


def find_vintages(run: Run, plan: Plan, windows: tuple[Window, ...]) -> dict[int, PointInTime]:
    """Return the point in time of each window whose known covariates may have been different then, by its `back`."""
    sources = [source for source in run.project.sources if source.known]
    if not sources or plan.calendar.numbered:
        return {}
    vintages = {}
    for window in windows:
        moment = origin_moment(run.project, plan.calendar, plan.point.moment, plan.cutoff, plan.cutoff - window.back)
        then = look_back(run.project, run.store, moment, plan.point.snapshot)
        if then.snapshot != plan.point.snapshot or any(source.known_at for source in sources):
            vintages[window.back] = then
    return vintages


def origin_moment(project: Project, calendar: Calendar, moment: datetime, cutoff: int, origin: int) -> datetime:
    """Work out when a forecast from the earlier cutoff `origin` would have been made.

    That is as long after `origin` as this run is after `cutoff`, but no later than the next scheduled
    run, since a file that ended years ago says nothing about the usual delay.
    """
    ended = calendar.end(origin, project.zone)
    settled = ended + project.settles_after
    day = settled.astimezone(project.zone).date()
    runs = (clock.scheduled_time(project, day + timedelta(days)) for days in (0, 1))
    return min(ended + (moment - calendar.end(cutoff, project.zone)), next(run for run in runs if run >= settled))
