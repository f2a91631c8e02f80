"""A project's health, from small files alone, so that it is quick."""

from dataclasses import dataclass
from datetime import date, timedelta

from ..pipeline.config import clock
from ..pipeline.config.file import ProjectFile
from ..pipeline.outputs.alarm import failure_note
from ..pipeline.store.check_report import AFTER_PUBLICATION, BLOCKING, WARNINGS, CheckReport
from ..pipeline.store.store import Store, record_name
from .running import ProjectPath

OVERDUE = timedelta(hours=26)  # a day, and some room for the clocks to change


@dataclass(frozen=True)
class Status:
    published: date | None  # the newest date with a forecast
    checked: date | None  # the newest live run that reached its checks
    checks: dict[str, str]  # for each: passed, warned, blocked or overridden
    accuracy: dict[str, float]  # of live forecasts, over the newest periods
    attention: list[str]  # empty if all is well


def status(project: ProjectPath) -> Status:
    """Say what is published, how the newest live run's checks went, and what needs attention.

    Args:
        project: The project file, or its folder.
    """
    file = ProjectFile(project)
    newest = Store.of(file).record_files("forecasts")[-1:]
    published = record_name(newest[0])[0] if newest else None
    attention, checks = [] if published else ["Nothing has been published."], dict[str, str]()
    if failure_note(file).exists():
        attention.append(f"The last run failed. {failure_note(file).read_text('utf-8')}")
    if not (report := next(CheckReport.live(Store.of(file)), None)):
        return Status(published, None, checks, {}, [*attention, "No live run has reached its checks yet."])
    if clock.now(file.project) - report.moment > OVERDUE:
        attention.append(
            f"No run has reached its checks since {report.moment.astimezone(file.project.zone):%Y-%m-%d %H:%M}."
        )
    for name in (*BLOCKING, *WARNINGS, *(() if report.refusal else AFTER_PUBLICATION)):
        failed = "warned" if name not in BLOCKING else "overridden" if report.overridden else "blocked"
        checks[name] = failed if name in report.results else "passed"
        if checks[name] in ("warned", "blocked") and not any(report.results[name] in line for line in attention):
            attention.append(report.results[name])
    accuracy = next((each.accuracy for each in CheckReport.live(Store.of(file)) if not each.refusal), {})
    return Status(published, report.as_of, checks, accuracy, attention)
