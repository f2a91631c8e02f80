"""The publish stage, which adds a checked candidate and all that goes with it to the views."""

import logging
from collections.abc import Iterator
from datetime import datetime, time

import polars as pl

from ...core.errors import BlockedError, NightcastError, counted
from ...evaluation.metrics import metric_table
from ...store.point_in_time import ingested_snapshot, look_back
from ...store.records import RecordManifest, add_records, next_version, standing_publications
from ...store.run import Run
from ...store.scoring import OVERRIDE_CHANGES, SCORING_BASELINES, UNSCORED_PERIODS
from ...store.versions import FORECASTS
from ...store.warm_start import WarmStartState
from ..blend.stage import Blending
from ..candidate.stage import BASELINE_PARTS, STATUS_PARTS, Candidate
from ..checks.stage import Checks
from ..cleaning.output import CleanPanel
from ..ensemble.stage import Ensemble
from ..plan import Plan
from ..planning.overrides import FINAL_FORECAST, FINAL_PARTS, Overrides
from ..screening.stage import CORRELATION_FILE, REGRESSION_PARTS, Screening
from ..sums.stage import Sums
from ..training.stage import Training
from ..warm_start import WarmStart
from ..windows import GRID, Windows
from .backtest_scores import with_backtest_scores
from .finished_dates import confirm
from .publication import Publication

logger = logging.getLogger(__name__)


def publish(
    run: Run,
    plan: Plan,
    panel: CleanPanel,
    windows: Windows,
    warm_start: WarmStart,
    screening: Screening,
    training: Training,
    blending: Blending,
    ensemble: Ensemble,
    candidate: Candidate,
    overrides: Overrides,
    checks: Checks,
    sums: Sums,
) -> Publication:
    """Publish the candidate, or return the standing publication if the run has nothing new."""
    report, store = checks.report, run.store
    _refuse_if_stale(run, plan)
    if report.refusal and not run.publish_anyway:
        raise BlockedError(report.refusal)
    for record in standing_publications(store, run.as_of, plan.kind):
        # The publish stage can be run again alone, so the checks may predate the publication.
        is_repeat = checks.unchanged_since or record.manifest.outputs.get(Checks.name) == checks.key
        if is_repeat and record.manifest.stands_for(report.fingerprint):
            logger.info("Nothing new since %s, so nothing is published", record.as_of)
            _note_override(run, checks)  # An earlier run may have been killed just after it published.
            confirm(run, plan.point, record)
            return Publication.of(record)

    outputs = (plan, panel, warm_start, screening, training, blending, ensemble, candidate, checks, sums)
    version = next_version(store, run.as_of)
    manifest = RecordManifest(
        fingerprint=report.fingerprint,
        seed=run.project.seed,
        moment=plan.point.moment,
        snapshot=plan.snapshot,
        settings=run.project.digest(),
        reconstructed=plan.point.reconstructed,
        outputs={output.name: output.key for output in outputs},
        publication=version,
        overridden=report.blocking,
    )
    WarmStartState(
        as_of=run.as_of,
        afresh_on=warm_start.afresh_on,
        structure=warm_start.structure,
        snapshot=plan.snapshot,
        cutoff=plan.cutoff,
        trained_through=plan.cutoff - panel.held_out,
        screening=screening.key,
        weights=training.done,
        published_weights=warm_start.kept_weights | ensemble.done,
        volume=report.volume,
    ).save(store, version)
    views = dict(_views(run, panel, windows, screening, blending, candidate)) | sums.views()
    if overrides.digest:
        views |= {FINAL_FORECAST: overrides.scan(FINAL_PARTS), OVERRIDE_CHANGES: overrides.scored_changes()}
    record = add_records(store, run.as_of, plan.kind, version, manifest, views)
    _note_override(run, checks)
    size = counted(record.scan().select(pl.len()).collect().item(), "row")
    logger.info("Published %s as of %s (%s, version %d)", size, run.as_of, record.kind, record.version)
    return Publication.of(record, is_new=True)


def _refuse_if_stale(run: Run, plan: Plan) -> None:
    """A live forecast must have seen all that was ingested on its date, and a backfill all that it now would."""
    project, store = run.project, run.store
    moment = datetime.combine(run.as_of, time.max, project.zone) if plan.kind == "live" else plan.point.moment
    newest = look_back(project, store, moment, ingested_snapshot(project, store)).snapshot.number
    if newest > plan.snapshot:
        raise NightcastError(
            f"The candidate for {run.as_of} is stale: it was made from snapshot {plan.snapshot}, and snapshot "
            f"{newest} has been ingested since. Run that date again."
        )


def _note_override(run: Run, checks: Checks) -> None:
    """Record in the date's check report that its refusal was overruled."""
    if checks.report.refusal:
        checks.report.model_copy(update={"overridden": True}).save(run.store)


def _views(
    run: Run, panel: CleanPanel, windows: Windows, screening: Screening, blending: Blending, candidate: Candidate
) -> Iterator[tuple[str, pl.LazyFrame]]:
    """Yield the rows of each view."""
    yield FORECASTS, candidate.as_published(candidate.rows())
    yield "cleaned_periods", panel.cleaned_periods()
    yield UNSCORED_PERIODS, panel.unscored_periods()
    yield "windows", windows.scan(GRID)
    yield "screening_correlations", screening.scan(CORRELATION_FILE)
    yield "screening_regressions", screening.scan(REGRESSION_PARTS)
    yield "screening_decisions", screening.table().lazy()
    if panel.windows:
        yield "backtest_forecasts", blending.rows()
        yield "backtest_metrics", metric_table(blending.sums())
    yield SCORING_BASELINES, with_backtest_scores(run, panel, blending, candidate.scan(BASELINE_PARTS))
    yield "series_status", candidate.scan(STATUS_PARTS)
