"""The panel stage, which writes the chunks of series that a run may see."""

import logging
import math
from collections import Counter
from pathlib import Path

from ...config.project import Project
from ...core.calendar import Calendar
from ...core.countries import holiday_covariates
from ...core.errors import NightcastError
from ...core.fingerprint import fingerprint
from ...core.history import Covariate, Layout
from ...core.sql import connect
from ...evaluation.splits import plan_windows
from ...store.run import Run
from ..plan import Plan
from .assembly import VARIABLE, Assembly
from .chunk import Chunk, ChunkFile
from .deliveries import Deliveries, examine_deliveries
from .notes import gap_notes
from .output import Panel
from .query import PointInTimeQuery
from .sizing import chunk_size, refuse_oversize
from .vintages import find_vintages

logger = logging.getLogger(__name__)


def build_panel(run: Run, folder: Path, plan: Plan) -> Panel:
    with run.store.scratch() as scratch, connect(scratch, run.project.budget) as database:
        steps = range(plan.gap, plan.horizon)
        query = PointInTimeQuery(database, run.project, run.store, plan.point, plan.cutoff, steps)
        panel = _write(run, plan, query, examine_deliveries(database, run, plan), scratch, folder)
    logger.info("%s series over %s periods", f"{panel.series:,}", f"{panel.steps:,}")
    for note in panel.notes:
        logger.info("%s", note)
    return panel


def _write(run: Run, plan: Plan, query: PointInTimeQuery, deliveries: Deliveries, pieces: Path, folder: Path) -> Panel:
    project, calendar, cutoff = run.project, plan.calendar, plan.cutoff
    refuse_oversize(project, query, calendar, cutoff)
    rows = query.series * len(project.columns("target"))
    windows = plan_windows(query.typical_length, plan.horizon, rows, project.backtest_windows)
    windows = tuple(window for window in windows if window.steps > plan.gap)
    layout = _layout(project, query, calendar, held_out=windows[0].back if windows else 0)
    size = chunk_size(layout, query.series, cutoff + 1 - query.first_period, len(windows))

    covariates = {covariate.name: covariate for covariate in layout.known + layout.past + layout.static}
    vintages = find_vintages(run, plan, windows)
    query.write_series(pieces / "series", size)
    for number, source in enumerate(project.sources):
        query.write_values(source, covariates, pieces / f"0-{number}", size)
        if source.known:
            for back, then in vintages.items():
                query.write_vintage(source, covariates, then, cutoff - back, pieces / f"{back}-{number}", size)

    files = [ChunkFile(Chunk, folder, index, layout) for index in range(math.ceil(query.series / size))]
    backs = tuple(window.back for window in windows)
    assembly = Assembly(project, layout, calendar, query.first_period, cutoff, backs, tuple(vintages), pieces)
    digests, counts = zip(*run.executor.map(assembly, files), strict=True)
    gaps = sum(counts, Counter[str]())
    if gaps["new"] == rows:
        raise NightcastError(f"No target up to {calendar.name(cutoff)} is left: `available` is false for all of them.")
    notes = [*plan.notes, *query.notes, *gap_notes(project, gaps)]
    if not windows:
        notes.append("There is no backtest, so the models count equally.")
    return Panel(
        layout=layout,
        calendar=calendar,
        ids=project.ids,
        series=query.series,
        new_rows=gaps["new"],
        observations=query.observations,
        first_period=query.first_period,
        cutoff=cutoff,
        typical_length=query.typical_length,
        chunks=len(files),
        windows=windows,
        notes=tuple(notes),
        digest=fingerprint(layout.model_dump(exclude_defaults=True), calendar, cutoff, windows, digests, deliveries),
        deliveries=deliveries,
        respelt=query.respelt,
    )


def _layout(project: Project, query: PointInTimeQuery, calendar: Calendar, held_out: int) -> Layout:
    variables = project.columns("target")
    season = project.season or next(iter(calendar.seasons), 1)
    static = query.covariates("static") + query.id_covariates()
    if len(variables) > 1:
        static += (Covariate(name=VARIABLE, categories=variables),)
    holidays = tuple(Covariate(name=name) for name in holiday_covariates(project.holidays))
    if holidays and calendar.numbered:
        raise NightcastError("`holidays` needs dates, but the times are period numbers.")
    return Layout(
        horizon=query.steps.stop,
        gap=query.steps.start,
        variables=variables,
        known=query.covariates("known", held_out) + holidays,
        past=query.covariates("past", held_out),
        static=static,
        season=season,
        seasons=tuple(sorted({season, *calendar.seasons} - {1})),
        cycles=tuple(calendar.cycles.values()),
    )
