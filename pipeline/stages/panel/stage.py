"""The panel stage: fix the run's plan, and write the chunks that it may see."""

import logging
import math
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from ...config.project import Project
from ...core.calendar import Calendar
from ...core.countries import holiday_covariates
from ...core.errors import NightcastError
from ...core.fingerprint import fingerprint
from ...core.history import Covariate, Layout
from ...core.sql import connect
from ...evaluation.splits import Window, plan_windows
from ...store.cache import Output, Stage
from ...store.manifest import library_versions
from ...store.point_in_time import (
    PointInTime,
    find_cutoff,
    fix_point_in_time,
    look_back,
    origin_moment,
    steps_to_forecast,
    without_partial_periods,
)
from ...store.records import standing_publication
from ...store.run import Plan, Run
from ...store.warm_start import choose_parent, structure
from .assembly import VARIABLE, Assembly
from .chunk import ChunkFile
from .notes import gap_notes, no_backtest_note, time_notes
from .query import PointInTimeQuery
from .sizing import chunk_size, refuse_oversize

logger = logging.getLogger(__name__)


class Panel(BaseModel):
    layout: Layout
    series: int
    new_rows: int  # those with no history
    targets: int
    first_period: int
    steps: int
    typical_length: int
    chunks: int
    windows: tuple[Window, ...]
    notes: tuple[str, ...]
    digest: str  # of everything in the chunks

    @property
    def held_out(self) -> int:
        """The periods at the end that nothing may be fitted on before the backtest."""
        return self.windows[0].back if self.windows else 0

    @property
    def rows(self) -> int:
        return self.series * len(self.layout.variables)


PANEL = Stage("panel", 2, Panel)


def chunk_files(panel: Output[Panel], kept: tuple[str, ...] | None = None, most: float = math.inf) -> list[ChunkFile]:
    """With only the `kept` covariates, and an even sample of about `most` series if there are more."""
    summary = panel.summary
    stride = max(int(summary.chunks / most), 1)  # a chunk that is read gives at least one series
    share = min(most * stride / summary.series, 1)
    return [ChunkFile(panel.folder, index, summary.layout, kept, share) for index in range(0, summary.chunks, stride)]


def build_panel(run: Run) -> Output[Panel]:
    project, store = run.project, run.store
    kind, point = fix_point_in_time(project, store, run.as_of)
    with store.scratch() as scratch, connect(scratch, project.budget) as database:
        point = without_partial_periods(database, project, store, point)
        cutoff, last_target = find_cutoff(database, project, store, point)
        steps = steps_to_forecast(project, point.snapshot.calendar, run.as_of, cutoff)

        def write(folder: Path) -> Panel:
            query = PointInTimeQuery(database, project, store, point, cutoff, steps)
            return _write(run, query, point, cutoff, scratch, folder)

        # Apart from the cutoff, the moment matters only where rows have versions.
        versioned = point.snapshot.number > 1 or any(source.known_at for source in project.sources)
        inputs = (project.digest(), point.snapshot, cutoff, list(steps), versioned and point.moment)
        panel = PANEL.compute(run, inputs, write)
    digest = fingerprint(panel.summary.digest, project.digest(), library_versions()["nightcast"])
    standing = standing_publication(store, run.as_of, kind, digest)
    # A run with nothing new retraces the one that it repeats, so that it finds all its work done.
    line, shape = (
        standing.as_of if standing else run.as_of,
        structure(project, point.snapshot.calendar, panel.summary.layout),
    )
    parent = choose_parent(project, store, line, point.snapshot.number, shape, cutoff - panel.summary.held_out)
    plan = Plan(
        kind=kind,
        moment=point.moment,
        snapshot=point.snapshot.number,
        reconstructed=point.reconstructed,
        calendar=point.snapshot.calendar,
        cutoff=cutoff,
        settings=project.digest(),
        fingerprint=digest,
        unchanged_since=standing.as_of if standing else None,
        structure=shape,
        parent=parent,
        notes=(*time_notes(project, point, cutoff, last_target, steps.start), *panel.summary.notes),
    )
    run.begin(plan)
    logger.info("%s series over %s periods", f"{panel.summary.series:,}", f"{panel.summary.steps:,}")
    for note in plan.notes:
        logger.info("%s", note)
    return PANEL.adopt(run, panel)


def _write(run: Run, query: PointInTimeQuery, point: PointInTime, cutoff: int, pieces: Path, folder: Path) -> Panel:
    project, calendar = run.project, point.snapshot.calendar
    steps = cutoff + 1 - query.first_period
    refuse_oversize(project, query, calendar, cutoff)
    rows = query.series * len(project.columns("target"))
    windows = plan_windows(query.typical_length, query.steps.stop, rows, project.backtest_windows)
    windows = tuple(window for window in windows if window.steps > query.steps.start)
    layout = _layout(project, query, calendar, held_out=windows[0].back if windows else 0)
    size = chunk_size(layout, query.series, steps, len(windows))

    covariates = {covariate.name: covariate for covariate in layout.known + layout.past + layout.static}
    vintages = _vintages(run, point, cutoff, windows)
    query.write_series(pieces / "series", size)
    for number, source in enumerate(project.sources):
        query.write_values(source, covariates, pieces / f"0-{number}", size)
        for back, then in vintages.items() if source.known else ():
            query.write_vintage(source, covariates, then, cutoff - back, pieces / f"{back}-{number}", size)
    files = [ChunkFile(folder, index, layout) for index in range(math.ceil(query.series / size))]
    backs = tuple(window.back for window in windows)
    assembly = Assembly(project, layout, calendar, query.first_period, cutoff, backs, tuple(vintages), pieces)
    digests, tallies = zip(*run.executor.map(assembly, files), strict=True)
    gaps = sum(tallies, Counter[str]())
    if gaps["new"] == rows:
        raise NightcastError(f"No target up to {calendar.name(cutoff)} is left: `available` is false for all of them.")
    return Panel(
        layout=layout,
        series=query.series,
        new_rows=gaps["new"],
        targets=query.targets,
        first_period=query.first_period,
        steps=steps,
        typical_length=query.typical_length,
        chunks=len(files),
        windows=windows,
        notes=(*query.notes, *gap_notes(project, gaps), *[no_backtest_note(project)] * (not windows)),
        digest=fingerprint(layout, calendar, cutoff, windows, digests),
    )


def _layout(project: Project, query: PointInTimeQuery, calendar: Calendar, held_out: int) -> Layout:
    variables = project.columns("target")
    season = project.season or next(iter(calendar.seasons), 1)
    which_variable = (Covariate(name=VARIABLE, categories=variables),) * (len(variables) > 1)
    holidays = tuple(Covariate(name=name) for name in holiday_covariates(project.holidays))
    if holidays and calendar.numbered:
        raise NightcastError("`holidays` needs dates, but the times are period numbers.")
    return Layout(
        horizon=query.steps.stop,
        gap=query.steps.start,
        variables=variables,
        known=query.covariates("known", held_out) + holidays,
        past=query.covariates("past", held_out),
        static=query.covariates("static") + query.id_covariates() + which_variable,
        season=season,
        seasons=tuple(sorted({season, *calendar.seasons} - {1})),
        cycles=tuple(calendar.cycles.values()),
        keep_paths=project.store_paths,
    )


def _vintages(run: Run, point: PointInTime, cutoff: int, windows: tuple[Window, ...]) -> dict[int, PointInTime]:
    """The point at the origin of each window whose known covariates may have been different then."""
    project, calendar = run.project, point.snapshot.calendar
    sources = [source for source in project.sources if source.known]
    vintages = {}
    for window in windows if sources and not calendar.numbered else ():
        moment = origin_moment(project, calendar, point.moment, cutoff, cutoff - window.back)
        then = look_back(project, run.store, moment, point.snapshot)
        if then.snapshot != point.snapshot or any(source.known_at for source in sources):
            vintages[window.back] = then
    return vintages
