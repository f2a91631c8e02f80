"""Publishing a checked candidate, and clearing the cache of older runs."""

import logging
from datetime import date

import polars as pl

from nightcast.pipeline.errors import NightcastError, counted
from nightcast.pipeline.project.project import Project
from nightcast.pipeline.publication.candidate import CANDIDATE, FORECAST_PARTS, PATH_PARTS, STATUS_PARTS
from nightcast.pipeline.run import Run
from nightcast.pipeline.store.cache import prune_cache
from nightcast.pipeline.store.catalog import rebuild_catalog
from nightcast.pipeline.store.records import Record, add_record, list_records, prune_records, scan_parts
from nightcast.pipeline.store.store import Store
from nightcast.pipeline.timing import fix_viewpoint

CACHED_VIEWS = ("windows", "backtest_forecasts", "forecast_paths")
logger = logging.getLogger(__name__)


def refusal(problems: list[str]) -> str:
    return f"The candidate forecast was not published: {'; '.join(problems)}."


def is_published(project: Project, store: Store, as_of: date) -> bool:
    """Whether a past date has a forecast from the snapshot, moment and settings that a new run would use."""
    _, viewpoint = fix_viewpoint(project, store, as_of)
    wanted = (viewpoint.snapshot.number, viewpoint.moment, project.digest())
    latest = {record.kind: record for record in list_records(store, "forecasts") if record.as_of == as_of}
    manifests = (record.manifest for record in latest.values())
    return any((manifest.snapshot, manifest.moment, manifest.settings) == wanted for manifest in manifests)


def publish(run: Run) -> Record | None:
    """The new publication, or None if the run has nothing new."""
    candidate = CANDIDATE.output(run)
    if candidate.summary.problems:  # the asset can be materialized without its check
        raise NightcastError(refusal(candidate.summary.problems))
    add_record(run, "series_status", scan_parts(candidate.folder, STATUS_PARTS))
    if run.project.store_paths:
        add_record(run, "forecast_paths", scan_parts(candidate.folder, PATH_PARTS))
    publication = add_record(run, "forecasts", scan_parts(candidate.folder, FORECAST_PARTS))
    newest = list_records(run.store, "forecasts")[-1]
    if publication:
        rows = pl.scan_parquet(publication.path, glob=False).select(pl.len()).collect().item()
        logger.info(
            "Published %s as of %s (%s, version %d)",
            counted(rows, "row"),
            run.as_of,
            publication.kind,
            publication.version,
        )
    else:
        logger.info("Nothing new since %s, so nothing is published", run.plan.unchanged_since)
    kept = prune_cache(run.store, run.project.keep_runs, also_keep={newest.as_of.isoformat()})
    for view in CACHED_VIEWS:
        prune_records(run.store, view, kept)
    rebuild_catalog(run.store)  # in case an earlier run was killed between a record and its view
    return publication
