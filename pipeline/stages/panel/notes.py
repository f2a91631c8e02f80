"""What a run says about the data that it sees."""

from collections import Counter
from collections.abc import Iterator

from ...config.project import Project
from ...core.errors import counted
from ...store.point_in_time import PointInTime


def time_notes(project: Project, point: PointInTime, cutoff: int, last_target: int, gap: int) -> Iterator[str]:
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
        yield "The times are read as period numbers. If they are a spreadsheet's dates, save them as dates."
    if point.reconstructed:
        yield "The store did not hold these rows then, so what was known is reconstructed from today's rows."


def gap_notes(project: Project, gaps: Counter[str]) -> Iterator[str]:
    if gaps["zero"]:
        yield f"Filled {counted(gaps['zero'], 'period')} with zero, where a series has no row."
    if gaps["unknown"]:
        periods = counted(gaps["unknown"], "period")
        yield f"Left {periods} unknown, where a series has no row. If that means zero, set `absent: zero`."
    for name in (*project.columns("target"), *project.columns("known"), *project.columns("past")):
        if (rules := project.fill_rules(name)) and (count := gaps[f"filled {name}"]):
            how = ", ".join(f"{part}: {rule}" for part, rule in rules if rule != "unknown")
            yield f"Filled {counted(count, 'period')} of {name} ({how})."
    if gaps["ended"]:
        yield f"{gaps['ended']:,} series ended long ago. The view `series_status` names them."


def no_backtest_note(project: Project) -> str:
    choice = "the models count equally" if project.models else "a fixed choice of models is used"
    return f"There is no backtest, so {choice}."
