"""The panel stage: fix the run's plan, and write the chunks that it may see."""

import logging
import math
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from nightcast.pipeline.backtest.schedule import Window, plan_windows
from nightcast.pipeline.calendar import Calendar
from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.fingerprint import fingerprint
from nightcast.pipeline.heritage import choose_parent, structure
from nightcast.pipeline.history import Covariate, Layout
from nightcast.pipeline.panel.assembly import VARIABLE, Assembly
from nightcast.pipeline.panel.chunk import ChunkFile
from nightcast.pipeline.panel.notes import gap_notes, no_backtest_note, time_notes
from nightcast.pipeline.panel.sizing import chunk_size, refuse_oversize
from nightcast.pipeline.panel.visible import Visible
from nightcast.pipeline.project.countries import holiday_covariates
from nightcast.pipeline.project.project import Project
from nightcast.pipeline.run import Plan, Run
from nightcast.pipeline.sql import connect
from nightcast.pipeline.store.cache import Output, Stage
from nightcast.pipeline.store.manifest import library_versions
from nightcast.pipeline.store.records import standing_publication
from nightcast.pipeline.timing import (
    Viewpoint,
    find_cutoff,
    fix_viewpoint,
    look_back,
    origin_moment,
    steps_to_forecast,
    without_partial_periods,
)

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
    kind, viewpoint = fix_viewpoint(project, store, run.as_of)
    with store.scratch() as scratch, connect(scratch, project) as database:
        viewpoint = without_partial_periods(database, project, store, viewpoint)
        cutoff, last_target = find_cutoff(database, project, store, viewpoint)
        steps = steps_to_forecast(project, viewpoint.snapshot.calendar, run.as_of, cutoff)

        def write(folder: Path) -> Panel:
            visible = Visible(database, project, store, viewpoint, cutoff, steps)
            return _write(run, visible, viewpoint, cutoff, scratch, folder)

        # Apart from the cutoff, the moment matters only where rows have versions.
        versioned = viewpoint.snapshot.number > 1 or any(source.known_at for source in project.sources)
        inputs = (project.digest(), viewpoint.snapshot, cutoff, list(steps), versioned and viewpoint.moment)
        panel = PANEL.compute(run, inputs, write)
    digest = fingerprint(panel.summary.digest, project.digest(), library_versions()["nightcast"])
    standing = standing_publication(store, run.as_of, kind, digest)
    # A run with nothing new retraces the one that it repeats, so that it finds all its work done.
    line, shape = (
        standing.as_of if standing else run.as_of,
        structure(project, viewpoint.snapshot.calendar, panel.summary.layout),
    )
    parent = choose_parent(project, store, line, viewpoint.snapshot.number, shape, cutoff - panel.summary.held_out)
    plan = Plan(
        kind=kind,
        moment=viewpoint.moment,
        snapshot=viewpoint.snapshot.number,
        reconstructed=viewpoint.reconstructed,
        calendar=viewpoint.snapshot.calendar,
        cutoff=cutoff,
        settings=project.digest(),
        fingerprint=digest,
        unchanged_since=standing.as_of if standing else None,
        structure=shape,
        parent=parent,
        notes=(*time_notes(project, viewpoint, cutoff, last_target, steps.start), *panel.summary.notes),
    )
    run.begin(plan)
    logger.info("%s series over %s periods", f"{panel.summary.series:,}", f"{panel.summary.steps:,}")
    for note in plan.notes:
        logger.info("%s", note)
    return PANEL.adopt(run, panel)


def _write(run: Run, visible: Visible, viewpoint: Viewpoint, cutoff: int, pieces: Path, folder: Path) -> Panel:
    project, calendar = run.project, viewpoint.snapshot.calendar
    steps = cutoff + 1 - visible.first_period
    refuse_oversize(project, visible, calendar, cutoff)
    rows = visible.series * len(project.columns("target"))
    windows = plan_windows(visible.typical_length, visible.steps.stop, rows, project.backtest_windows)
    windows = tuple(window for window in windows if window.steps > visible.steps.start)
    layout = _layout(project, visible, calendar, held_out=windows[0].back if windows else 0)
    size = chunk_size(layout, visible.series, steps, len(windows))

    covariates = {covariate.name: covariate for covariate in layout.known + layout.past + layout.static}
    vintages = _vintages(run, viewpoint, cutoff, windows)
    visible.write_series(pieces / "series", size)
    for number, source in enumerate(project.sources):
        visible.write_values(source, covariates, pieces / f"0-{number}", size)
        for back, then in vintages.items() if source.known else ():
            visible.write_vintage(source, covariates, then, cutoff - back, pieces / f"{back}-{number}", size)
    files = [ChunkFile(folder, index, layout) for index in range(math.ceil(visible.series / size))]
    backs = tuple(window.back for window in windows)
    assembly = Assembly(project, layout, calendar, visible.first_period, cutoff, backs, tuple(vintages), pieces)
    digests, tallies = zip(*run.executor.map(assembly, files), strict=True)
    gaps = sum(tallies, Counter[str]())
    if gaps["new"] == rows:
        raise NightcastError(f"No target up to {calendar.name(cutoff)} is left: `available` is false for all of them.")
    return Panel(
        layout=layout,
        series=visible.series,
        new_rows=gaps["new"],
        targets=visible.targets,
        first_period=visible.first_period,
        steps=steps,
        typical_length=visible.typical_length,
        chunks=len(files),
        windows=windows,
        notes=(*visible.notes, *gap_notes(project, gaps), *[no_backtest_note(project)] * (not windows)),
        digest=fingerprint(layout, calendar, cutoff, windows, digests),
    )


def _layout(project: Project, visible: Visible, calendar: Calendar, held_out: int) -> Layout:
    variables = project.columns("target")
    season = project.season or next(iter(calendar.seasons), 1)
    which_variable = (Covariate(name=VARIABLE, categories=variables),) * (len(variables) > 1)
    holidays = tuple(Covariate(name=name) for name in holiday_covariates(project.holidays))
    if holidays and calendar.numbered:
        raise NightcastError("`holidays` needs dates, but the times are period numbers.")
    return Layout(
        horizon=visible.steps.stop,
        gap=visible.steps.start,
        variables=variables,
        known=visible.covariates("known", held_out) + holidays,
        past=visible.covariates("past", held_out),
        static=visible.covariates("static") + visible.id_covariates() + which_variable,
        season=season,
        seasons=tuple(sorted({season, *calendar.seasons} - {1})),
        cycles=tuple(calendar.cycles.values()),
        keep_paths=project.store_paths,
    )


def _vintages(run: Run, viewpoint: Viewpoint, cutoff: int, windows: tuple[Window, ...]) -> dict[int, Viewpoint]:
    """The viewpoint at the origin of each window whose known covariates may have been different then."""
    project, calendar = run.project, viewpoint.snapshot.calendar
    sources = [source for source in project.sources if source.known]
    vintages = {}
    for window in windows if sources and not calendar.numbered else ():
        moment = origin_moment(project, calendar, viewpoint.moment, cutoff, cutoff - window.back)
        then = look_back(project, run.store, moment, viewpoint.snapshot)
        if then.snapshot != viewpoint.snapshot or any(source.known_at for source in sources):
            vintages[window.back] = then
    return vintages
