"""Publishing a checked candidate, and clearing the cache of older runs."""

import logging
from datetime import date

import polars as pl

from ...config.project import Project
from ...core.errors import BlockedError, counted
from ...store.cache import prune_cache
from ...store.catalog import rebuild_catalog
from ...store.check_report import Volume
from ...store.point_in_time import fix_point_in_time
from ...store.records import Record, add_record, list_records, prune_records, scan_parts
from ...store.run import Run
from ...store.scoring import SCORING_BASELINES
from ...store.store import Store
from ...store.warm_start import WarmStartState, hand_down
from ..candidate.baselines import with_promises
from ..candidate.stage import (
    CANDIDATE,
    PATH_PARTS,
    STATUS_PARTS,
    YARDSTICK_PARTS,
    as_published,
    candidate_rows,
)
from ..checks.stage import stored_review
from ..panel.stage import PANEL
from ..screening.stage import SCREENING
from ..training.stage import MODELS
from .totals import totals

CACHED_VIEWS = ("windows", "backtest_forecasts", "forecast_paths", "covariate_effects")
logger = logging.getLogger(__name__)


def is_published(project: Project, store: Store, as_of: date) -> bool:
    """Whether a past date has a forecast from the snapshot, moment and settings that a new run would use."""
    _, point = fix_point_in_time(project, store, as_of)
    wanted = (point.snapshot.number, point.moment, project.digest())
    latest = {record.kind: record for record in list_records(store, "forecasts") if record.as_of == as_of}
    manifests = (record.manifest for record in latest.values())
    return any((manifest.snapshot, manifest.moment, manifest.settings) == wanted for manifest in manifests)


def publish(run: Run) -> Record | None:
    """The new publication, or None if the run has nothing new."""
    candidate, review = CANDIDATE.output(run), stored_review(run)
    if review.refusal and not run.publish_anyway:
        raise BlockedError(review.refusal)
    add_record(run, SCORING_BASELINES, with_promises(run, scan_parts(candidate.folder, YARDSTICK_PARTS)))
    add_record(run, "series_status", scan_parts(candidate.folder, STATUS_PARTS))
    if any(candidate.folder.glob(PATH_PARTS)):
        add_record(run, "forecast_paths", scan_parts(candidate.folder, PATH_PARTS))
    if run.project.totals and not run.plan.unchanged_since:
        sums = totals(run, run.project.totals, with_series=True)
        add_record(run, "total_forecasts", as_published(sums.by_step, run.project))
        add_record(run, "horizon_totals", as_published(sums.over_horizon, run.project))
    publication = add_record(run, "forecasts", as_published(candidate_rows(run), run.project))
    if review.refusal:
        review.model_copy(update={"overridden": True}).save(run.store)
    if run.plan.unchanged_since in (None, run.as_of):
        hand_down(run.store, _heritage(run, review.volume))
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


def _heritage(run: Run, volume: Volume) -> WarmStartState:
    plan = run.plan
    return WarmStartState(
        as_of=run.as_of,
        afresh_on=plan.parent.afresh_on if plan.parent else run.as_of,
        structure=plan.structure,
        snapshot=plan.snapshot,
        cutoff=plan.cutoff,
        trained_through=plan.cutoff - PANEL.output(run).summary.held_out,
        screening=SCREENING.output(run).fingerprint,
        weights=MODELS.output(run).summary.done,
        volume=volume,
    )
