"""Comparing a project with another, or with someone else's forecasts, on past dates."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from ..pipeline.config import clock
from ..pipeline.config.file import DEFAULT_NAME, ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.core.prediction import DECILES
from ..pipeline.store.point_in_time import ingested_snapshot
from ..pipeline.store.run import Run
from .running import ProjectPath, dates_between

if TYPE_CHECKING:
    from ..pipeline.outputs.comparison.result import Comparison


def compare(
    project: ProjectPath,
    other: ProjectPath,
    start: date | str,
    end: date | str,
    every: int = 1,
    *,
    by: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    source: Mapping[str, str] | None = None,
    allow_removal: bool = False,
) -> "Comparison":
    """Replay past dates in scratch stores, and score the project beside another forecast. Nothing is published.

    Args:
        project: The project file, or its folder. Its sources give the actuals.
        other: Another project file or its folder, or a CSV, Excel or Parquet file of forecasts.
        start: The first date.
        end: The last date.
        every: The days from one date to the next.
        by: What to break the scores down by: `series`, `step`, `as_of`, `variable`, an id or a static column.
        columns: A forecast file's columns by their roles, such as `{"forecast": "AutoETS"}`, where names do not tell.
        source: Settings of a source for reading a forecast file, such as `{"sheet": "March"}`.
        allow_removal: Whether to load the sources even if much of the stored history would go.
    """
    from ..pipeline.outputs.comparison.actuals import read_actuals
    from ..pipeline.outputs.comparison.forecast_file import read_forecast_file
    from ..pipeline.outputs.comparison.matching import dates_in_common, refuse_other_subject
    from ..pipeline.outputs.comparison.replay import replay
    from ..pipeline.outputs.comparison.result import compare_forecasts, grouping

    file, path = ProjectFile(project), Path(other)
    dates, by = dates_between(file, start, end, every), [by] if isinstance(by, str) else by
    for breakdown in by:  # A mistake must not show only after a long replay.
        grouping(file.project, breakdown)
    is_project = path.suffix.lower() in (".yaml", ".yml") or (path / DEFAULT_NAME).exists()
    rival = ProjectFile(path) if is_project else None
    if rival and (columns or source):
        raise NightcastError(f"--column and --source are for a file of forecasts, and {path} is a project.")
    name, other_name = _names(file.path, rival.path if rival else path)
    with ExitStack() as stack:
        run = stack.enter_context(_scratch_run(file, file, allow_removal))
        snapshot = ingested_snapshot(file.project, run.store)
        if rival:
            other_run = stack.enter_context(_scratch_run(rival, file, allow_removal))
            refuse_other_subject(run, other_run)
            theirs = replay(other_name, _with_levels(other_run, DECILES), dates)
        else:
            theirs = read_forecast_file(path, file.project, snapshot, columns or {}, source or {})
            dates, theirs = dates_in_common(dates, theirs)
        own = replay(name, _with_levels(run, (*DECILES, *theirs.levels)), dates)
        periods = own.rows["period"].sort()
        actuals = read_actuals(run, periods[0], periods[-1])
    return compare_forecasts(file.project, own, theirs, actuals, by)


@contextmanager
def _scratch_run(file: ProjectFile, beside: ProjectFile, allow_removal: bool) -> Iterator[Run]:
    """Give today's run in a scratch store, into which the sources have been ingested."""
    from ..pipeline.ingestion.ingest import ingest
    from ..pipeline.outputs.comparison.scratch_store import scratch_store
    from ..pipeline.stages.training.selection import check_model_settings
    from ..resources.executors import executor_of

    check_model_settings(file.project)
    with scratch_store(file, beside) as store, executor_of(file, store) as executor:
        ingest(file, allow_removal, store)
        yield Run(file.project, store, clock.today(file.project), executor)


def _with_levels(run: Run, levels: Sequence[float]) -> Run:
    """Publish the quantiles that are to be scored. They are read off the same forecast, whichever they are."""
    return replace(run, project=run.project.model_copy(update={"quantiles": tuple(sorted({*levels}))}))


def _names(own: Path, other: Path) -> tuple[str, str]:
    """Call each side by the shortest end of its path that tells them apart."""
    for length in range(1, len(own.parts) + 1):
        if own.parts[-length:] != other.parts[-length:]:
            return str(Path(*own.parts[-length:])), str(Path(*other.parts[-length:]))
    raise NightcastError(f"Both sides are {own}. Copy it, change a setting in the copy, and compare with that.")
