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
    file = ProjectFile(project)
    newest = Store.of(file).record_files("forecasts")[-1:]
    published = record_name(newest[0])[0] if newest else None
    attention, checks = ["Nothing has been published."] * (not published), dict[str, str]()
    if failure_note(file).exists():
        attention.append(f"The last run failed. {failure_note(file).read_text('utf-8')}")
    if not (review := next(CheckReport.live(Store.of(file)), None)):
        return Status(published, None, checks, {}, [*attention, "No live run has reached its checks yet."])
    if clock.now(file.project) - review.moment > OVERDUE:
        attention.append(
            f"No run has reached its checks since {review.moment.astimezone(file.project.zone):%Y-%m-%d %H:%M}."
        )
    for name in (*BLOCKING, *WARNINGS, *(() if review.refusal else AFTER_PUBLICATION)):
        failed = "warned" if name not in BLOCKING else "overridden" if review.overridden else "blocked"
        checks[name] = failed if name in review.findings else "passed"
        if checks[name] in ("warned", "blocked") and not any(review.findings[name] in line for line in attention):
            attention.append(review.findings[name])
    accuracy = next((each.accuracy for each in CheckReport.live(Store.of(file)) if not each.refusal), {})
    return Status(published, review.as_of, checks, accuracy, attention)
