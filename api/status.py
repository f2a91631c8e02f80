"""A project's health, from small files alone, so that it is quick."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from ..pipeline.config import clock
from ..pipeline.config.checks import AFTER_PUBLICATION, BLOCKING, WARNINGS
from ..pipeline.config.file import ProjectFile
from ..pipeline.outputs.alarm import output_alarms, standing_alarm
from ..pipeline.store.activity import was_killed
from ..pipeline.store.catalog import repair_catalog
from ..pipeline.store.check_report import CheckReport
from ..pipeline.store.overrides import describe_overrides
from ..pipeline.store.records import list_records
from ..pipeline.store.store import Store
from ..pipeline.store.versions import FORECASTS
from .running import ProjectPath

OVERDUE = timedelta(hours=26)  # A day may be longer when the clocks change.


@dataclass(frozen=True)
class Status:
    published: date | None  # This is the newest date with a forecast.
    checked: date | None  # This is the newest live run that reached its checks.
    checks: dict[str, str]  # Each is passed, warned, blocked, overridden or off.
    accuracy: dict[str, float]  # Live forecasts scored this over the newest periods.
    attention: list[str]  # It is empty if all is well.
    cleaned: list[str] = field(default_factory=list)  # These sentences sum up what the cleaning stage did.
    overrides: list[str] = field(default_factory=list)  # These say how the owner overruled the newest forecast.


def status(project: ProjectPath) -> Status:
    """Say what is published, how the newest live run's checks went, and what needs attention.

    Args:
        project: The project file, or its folder.
    """
    file = ProjectFile(project)
    repair_catalog(store := Store.of(file))
    report, newest = next(CheckReport.live(store), None), list_records(store, FORECASTS)[-1:]
    published, overrides = (newest[0].as_of, describe_overrides(newest[0].manifest)) if newest else (None, [])
    attention, checks = [] if published else ["Nothing has been published."], dict[str, str]()
    attention += store.damage
    if alarm := standing_alarm(file):
        attention.append(f"The last run failed. {alarm.reason}")
    elif was_killed(store):  # With no daemon, the alarm waits for the next run.
        attention.append("The last run was killed before it finished.")
    attention += [alarm.reason for alarm in output_alarms(file)]
    if not report:
        return Status(
            published, None, checks, {}, [*attention, "No live run has reached its checks yet."], [], overrides
        )
    if clock.now(file.project) - report.moment > OVERDUE:
        attention.append(
            f"No run has reached its checks since {report.moment.astimezone(file.project.zone):%Y-%m-%d %H:%M}."
        )
    for name in (*BLOCKING, *WARNINGS, *(() if report.refusal else AFTER_PUBLICATION)):
        checks[name] = report.outcome(name)
        if checks[name] in ("warned", "blocked") and not any(report.results[name] in line for line in attention):
            attention.append(report.results[name])
    accuracy = next((each.accuracy for each in CheckReport.live(store) if not each.refusal), {})
    return Status(published, report.as_of, checks, accuracy, attention, list(report.cleaned), overrides)
