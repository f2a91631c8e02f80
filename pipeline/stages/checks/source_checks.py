"""The checks of how the sources deliver."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from ...config.project import Project
from ...store.warm_start import WarmStartState
from ..panel.output import Panel
from ..plan import Plan

STOPPED_AFTER = 2.5  # A source has stopped after this many of its usual intervals.


def stopped_sources(project: Project, plan: Plan) -> Iterator[str]:
    for label, table in plan.point.snapshot.tables.items():
        if len(table.advances) < 3 or table.last_period is None:
            continue
        intervals = [(later - earlier).total_seconds() for earlier, later in pairwise(table.advances)]
        usual, idle = max(median(intervals), plan.calendar.period_seconds), plan.point.moment - table.advances[-1]
        if idle.total_seconds() > max(STOPPED_AFTER * usual, max(intervals) + usual / 2):
            day = table.advances[-1].astimezone(project.zone).date()
            yield f"{label} last advanced on {day}, and still ends with {plan.calendar.name(table.last_period)}."


def respelt_ids(panel: Panel, published: WarmStartState | None) -> Iterator[str]:
    """Yield a sentence for each change of spelling that has not been published yet."""
    for change in panel.respelt:
        if not published or change.period > published.cutoff:
            old, new_ids = (", ".join(map(repr, ids)) for ids in (change.old, change.new))
            yield (
                f"From {panel.calendar.name(change.period)}, {change.series:,} series have ids that are spelt "
                f"differently, such as {new_ids} for {old}. Each is taken to continue the series that ended then."
            )
