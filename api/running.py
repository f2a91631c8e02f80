"""Running a project for one date or many."""

import logging
import os
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import takewhile

from ..pipeline.config import clock
from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import BlockedError, NightcastError, suggestion
from ..pipeline.outputs.alarm import read_or_raise_alarm
from ..pipeline.store.check_report import CheckReport
from ..pipeline.store.store import Store
from ..pipeline.store.versions import FORECASTS

ProjectPath = str | os.PathLike[str]
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunResult:
    """The date of a run, and whether it published. It does not if there is nothing new."""

    as_of: date
    published: bool


def run(project: ProjectPath, as_of: date | str | None = None, *, allow_removal: bool = False) -> RunResult:
    """Run the whole graph for one date.

    Args:
        project: The project file, or its folder.
        as_of: The date to forecast as on. The default is today.
        allow_removal: Whether to load the sources even if much of the stored history would go.
    """
    from ..resources.warm_up import warming_up

    file = ProjectFile(project) if as_of else read_or_raise_alarm(project)
    day = _valid_date(file, as_of or clock.today(file.project))
    with warming_up(file.project):
        return _run(file, day, allow_removal)


def backfill(
    project: ProjectPath, start: date | str, end: date | str, every: int = 1, *, allow_removal: bool = False
) -> list[RunResult]:
    """Run every `every` days from `start` through `end`, passing over the dates that are done.

    A date that fails a check does not stop the others: the error is raised at the end.

    Args:
        project: The project file, or its folder.
        start: The first date.
        end: The last date.
        every: The days from one run to the next.
        allow_removal: Whether to load the sources even if much of the stored history would go.
    """
    from ..pipeline.stages.plan import has_cutoff
    from ..pipeline.stages.publish.finished_dates import is_published

    file = ProjectFile(project)
    dates = dates_between(file, start, end, every)
    ingest_now(file, allow_removal)  # A date must not be passed over if the data behind it has changed.
    results, blocked = [], []
    # The last date is run in any case, so that a range with nothing to forecast from is an error.
    for as_of in takewhile(lambda day: not has_cutoff(file.project, Store.of(file), day), dates[:-1]):
        logger.info("%s is passed over: no period with a target had ended and become known by then", as_of)
        results.append(RunResult(as_of, published=False))
    for number, as_of in enumerate(dates[len(results) :], len(results) + 1):
        done = as_of < clock.today(file.project) and is_published(file.project, Store.of(file), as_of)
        logger.info("%s (%d of %d)%s", as_of, number, len(dates), " is done already" if done else "")
        try:
            results.append(RunResult(as_of, published=False) if done else _run(file, as_of, allow_removal))
        except BlockedError as error:
            blocked.append(str(error))
    if blocked:
        raise BlockedError("\n".join(blocked))
    return results


def publish(project: ProjectPath, as_of: date | str | None = None, version: int | None = None) -> RunResult:
    """Publish a candidate that a check has blocked, or go back to an earlier version.

    Any part of the candidate that is gone or out of date is made again first.

    Args:
        project: The project file, or its folder.
        as_of: The date. The default is that of the newest live run or, with `version`, of the newest forecast.
        version: The version of that date to publish again, as a new one.
    """
    from ..pipeline.stages.publish.publication import Publication
    from ..pipeline.stages.publish.restoring import find_version
    from ..pipeline.store.snapshots import newest_snapshot
    from ..pipeline.store.upkeep import prepare_store

    file = ProjectFile(project)
    store, day = Store.of(file), _valid_date(file, as_of) if as_of else None
    with store.locked():
        prepare_store(store)
    if version is not None:
        earlier = find_version(store, day or Publication.shown(store).as_of, version)
        return _run(file, earlier.as_of, version=version)
    report = next(CheckReport.live(store), None)
    if day:
        report = max(CheckReport.of_date(store, day), key=lambda report: bool(report.refusal), default=None)
    if not report or not report.refusal:
        raise NightcastError(f"No blocked candidate is waiting{f' for {as_of}' if as_of else ''}.")
    if not (snapshot := newest_snapshot(store)) or not snapshot.serves(file.project):
        ingest_now(file)
    return _run(file, report.as_of, publish_anyway=True)


def write_outputs(project: ProjectPath, *names: str) -> None:
    """Write the project's `outputs` again from what is published, and run nothing else.

    Args:
        project: The project file, or its folder.
        *names: The outputs to write. The default is all.
    """
    from .execution import execute

    file = ProjectFile(project)
    if not (known := file.project.named_outputs):
        raise NightcastError("The project file has no `outputs`.")
    for name in names:
        if name not in known:
            raise NightcastError(f"There is no output '{name}'. {suggestion(name, known)}")
    execute(file, clock.today(file.project), job="outputs", outputs=names)


def ingest_now(file: ProjectFile, allow_removal: bool = False) -> None:
    from ..pipeline.ingestion.ingest import ingest

    with Store.of(file).locked():
        ingest(file, allow_removal)


def _run(
    file: ProjectFile,
    as_of: date,
    allow_removal: bool = False,
    publish_anyway: bool = False,
    version: int | None = None,
) -> RunResult:
    # Imported here, so that reading a view does not wait for Dagster.
    from ..pipeline.store.records import list_records
    from .execution import execute

    store = Store.of(file)
    before = set(list_records(store, FORECASTS))
    execute(file, as_of, allow_removal=allow_removal, publish_anyway=publish_anyway, version=version)
    return RunResult(as_of, any(record.as_of == as_of for record in set(list_records(store, FORECASTS)) - before))


def dates_between(file: ProjectFile, start: date | str, end: date | str, every: int) -> list[date]:
    start, end = _valid_date(file, start), _valid_date(file, end)
    if start > end or every < 1:
        raise NightcastError(f"There are no dates from {start} to {end}, {every} days apart.")
    return [start + timedelta(days) for days in range(0, (end - start).days + 1, every)]


def _valid_date(file: ProjectFile, given: date | str) -> date:
    try:
        day = date.fromisoformat(str(given.date() if isinstance(given, datetime) else given))
    except ValueError:
        raise NightcastError(f"'{given}' is not a date. Write it as YYYY-MM-DD.") from None
    if day > (today := clock.today(file.project)):
        raise NightcastError(f"{day} is in the future: today is {today} in {file.project.timezone}.")
    return day
